"""Stacks the fitters for a design and a plan: steps, then the search for C, then the solver."""

from collections.abc import Sequence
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
    steps: Sequence[Step]  # in order; they come before the search, which has steps of its own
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


def _svm(design: Design, plan: Plan) -> Fitter:
    """What follows the plan's steps."""
    if plan.search is None:
        return _solver(design, plan)
    inner = _after_steps(plan.search.steps, design, plan.recipe, lambda view: _solver(view, plan))
    return NestedFitter(inner, plan.search)


def fitter_for(design: Design, plan: Plan, neighbours: bool = False) -> Fitter:
    """With `neighbours`, the tasks will be many and will differ in few rows."""
    if not plan.steps and plan.search is None:
        return _solver(design, plan, neighbours)
    return _after_steps(plan.steps, design, plan.recipe, lambda view: _svm(view, plan))
