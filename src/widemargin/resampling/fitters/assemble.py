"""Chooses and stacks the fitters for a design and its settings."""

from typing import NamedTuple

from ...design import Design
from ...problem.losses import LOGISTIC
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


def _gram_pays(design: Design, plan: Plan, neighbours: bool) -> bool:
    (n, d), settings = design.shape, plan.recipe.settings
    if plan.recipe.loss is LOGISTIC or plan.recipe.coding.joint or not settings.exact:
        return False
    if neighbours and not plan.standardize and n <= 6000:
        return True
    return n <= max(600, min(4 * d, 8000 if design.is_dense else 2000))


def fitter_for(design: Design, plan: Plan, neighbours: bool = False) -> Fitter:
    """With `neighbours`, the tasks will be many and will differ in few rows."""
    gram = _gram_pays(design, plan, neighbours and plan.search is None)

    def make(view: Design) -> Fitter:
        return GramFitter(view, plan.recipe, plan.C) if gram else PlainFitter(view, plan.recipe)

    fitter = ScaledFitter(design, plan.recipe, make) if plan.standardize else make(design)
    return fitter if plan.search is None else NestedFitter(fitter, plan.search)
