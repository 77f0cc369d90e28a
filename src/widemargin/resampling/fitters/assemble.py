"""Stacks the fitters for a design and a plan: the steps, the search for C, and the solver.

A search fits the steps again inside each of its own folds. But a step that itself fits the SVM,
as elimination does, stands outside the search, and so has C chosen again for each of its fits.
"""

from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from ...design import Design
from ...solvers.routes import shares_gram
from ..steps.protocol import Step
from ..tasks import Fitter, Recipe
from .gram import GramFitter
from .nested import NestedFitter, Search
from .plain import PlainFitter
from .stepwise import MakeFitter, StepwiseFitter


class Plan(NamedTuple):
    """How to fit any choice of the data's rows and columns."""

    recipe: Recipe
    C: float  # unless there is a search
    steps: Sequence[Step]  # in the order in which they are fitted
    search: Search | None = None


def _solver(design: Design, plan: Plan, neighbours: bool = False) -> Fitter:
    recipe = plan.recipe
    if shares_gram(design, recipe.loss, recipe.coding, recipe.settings, neighbours):
        return GramFitter(design, recipe, plan.C)
    return PlainFitter(design, recipe)


def _after_steps(
    steps: Sequence[Step], design: Design, recipe: Recipe, make_svm: MakeFitter
) -> Fitter:
    return StepwiseFitter(design, recipe, steps, make_svm) if steps else make_svm(design)


def fitter_for(design: Design, plan: Plan, neighbours: bool = False) -> Fitter:
    """With `neighbours`, the tasks will be many and will differ in few rows."""
    recipe = plan.recipe
    search = plan.search
    if search is None and not plan.steps:
        return _solver(design, plan, neighbours)

    def make_solver(view: Design) -> Fitter:
        return _solver(view, plan)

    if search is None:
        return StepwiseFitter(design, recipe, plan.steps, make_solver)
    inner_steps = list(takewhile(lambda step: not step.fits_svm, plan.steps))
    outer_steps = plan.steps[len(inner_steps) :]

    def make_search(view: Design) -> Fitter:
        return NestedFitter(_after_steps(inner_steps, view, recipe, make_solver), search)

    return _after_steps(outer_steps, design, recipe, make_search)
