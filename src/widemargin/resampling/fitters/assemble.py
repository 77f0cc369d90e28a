"""Chooses and stacks the fitters for a design and its settings."""

from typing import NamedTuple

from ...design import Design
from ...solvers.routes import shares_gram
from ..tasks import Fitter, Recipe
from .gram import GramFitter
from .nested import NestedFitter, Search
from .plain import PlainFitter
from .scaled import ScaledFitter


class Plan(NamedTuple):
    """How to fit any choice of the data's rows and columns."""

    recipe: Recipe
    C: float  # unless there is a search
    standardize: bool
    search: Search | None


def fitter_for(design: Design, plan: Plan, neighbours: bool = False) -> Fitter:
    """With `neighbours`, the tasks will be many and will differ in few rows."""
    recipe = plan.recipe
    on_one_gram = neighbours and plan.search is None and not plan.standardize
    gram = shares_gram(design, recipe.loss, recipe.coding, recipe.settings, on_one_gram)

    def make(view: Design) -> Fitter:
        return GramFitter(view, plan.recipe, plan.C) if gram else PlainFitter(view, plan.recipe)

    fitter = ScaledFitter(design, plan.recipe, make) if plan.standardize else make(design)
    return fitter if plan.search is None else NestedFitter(fitter, plan.search)
