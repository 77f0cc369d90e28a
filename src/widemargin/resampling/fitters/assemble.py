"""Stacks the fitters for a design and a plan: the steps, the search for C, and the solver.

A search fits the estimator's own steps again inside each of its folds. The steps of a Pipeline
stand outside it, as they do in scikit-learn, unless the search `surrounds_pipeline`.
"""

from collections.abc import Sequence
from functools import partial
from itertools import takewhile
from typing import NamedTuple

from ...design import Design
from ...solvers.routes import many_fits
from ...steps.columnwise import Columnwise
from ...steps.stage import Stage
from ...steps.step import Step
from ...tasks.fitter import Fitter, MakeFitter
from ...tasks.formulation import Formulation
from ...tasks.tasks import Tasks
from .crammer_singer import CrammerSingerFitter
from .gram import GramFitter, LogisticGramFitter
from .kernel import KernelFitter
from .least_squares import LeastSquaresFitter
from .multinomial import MultinomialFitter
from .nested import NestedFitter, Search
from .pipeline import PipelineFitter
from .plain import PlainFitter
from .rescaled import in_standard_units
from .selection import SelectionFitter
from .stepwise import StepwiseFitter


class Plan(NamedTuple):
    """How to fit any choice of the data's rows and columns."""

    formulation: Formulation
    C: float  # unless there is a search
    steps: Sequence[Step]  # in the order in which they are fitted
    search: Search | None = None
    pipeline: Sequence[Step] = ()  # the steps before the estimator, whose own are `steps`


def _solver(design: Design, plan: Plan, neighbours: bool = False) -> Fitter:
    return in_standard_units(partial(_routed, design, neighbours), plan.formulation, plan.C)


def _routed(design: Design, neighbours: bool, formulation: Formulation, C: float) -> Fitter:
    if not design.has_features:
        on_factor = partial(_routed, neighbours=neighbours, formulation=formulation, C=C)
        return KernelFitter(design, formulation, on_factor)
    route = formulation.route_on(design, neighbours)
    if route is many_fits.HELD_OUT_LEAST_SQUARES:
        return LeastSquaresFitter(design, formulation)
    if route is many_fits.ACTIVE_SET_ON_SHARED_GRAM:
        return GramFitter(design, formulation, C)
    if route is many_fits.NEWTON_ON_SHARED_GRAM:
        return LogisticGramFitter(design, formulation, C)
    if route is many_fits.MULTINOMIAL_ON_SHARED_AXES:
        return MultinomialFitter(design, formulation)
    if route is many_fits.CRAMMER_SINGER_IN_BATCHES:
        return CrammerSingerFitter(design, formulation)
    return PlainFitter(design, formulation)


def _fitter_after(n_steps: int, plan: Plan) -> MakeFitter:
    """It makes the fitter of all that follows so many of the Pipeline's steps."""
    return partial(fitter_for, plan=plan._replace(pipeline=plan.pipeline[n_steps:]))


def _after_selection(design: Design, step: Columnwise, plan: Plan) -> Fitter:
    is_plain = plan.search is None and not plan.steps

    def make(formulation: Formulation, C: float) -> Fitter:
        make_svm = _fitter_after(1, plan._replace(formulation=formulation, C=C))
        return SelectionFitter(design, formulation, step, make_svm, is_plain)

    if plan.search is None:
        return in_standard_units(make, plan.formulation, plan.C)
    return make(plan.formulation, plan.C)


def _after_pipeline(design: Design, plan: Plan) -> Fitter:
    """Steps that learn nothing, and a last selection by the labels, each get their own fitter."""
    steps = plan.pipeline
    last = steps[-1]
    selects_last = isinstance(last, Columnwise) and last.reads_labels
    if isinstance(last, Columnwise) and selects_last and len(steps) == 1:
        return _after_selection(design, last, plan)
    first_steps: Sequence[Step] = list(takewhile(lambda step: not step.reads_rows, steps))
    if not first_steps:
        first_steps = steps[:-1] if selects_last else steps
    make_rest = _fitter_after(len(first_steps), plan)
    return PipelineFitter(design, plan.formulation, first_steps, make_rest)


def prepared(design: Design, plan: Plan, task: Tasks) -> Stage:
    """The data after the Pipeline's steps, fitted on one task. Its `svm` fits the rest."""
    make_rest = _fitter_after(len(plan.pipeline), plan)
    weights = plan.formulation.sample_weights(task)[0]
    return Stage(design, (), make_rest).after(plan.pipeline, task, weights, plan.formulation)


def fitter_for(design: Design, plan: Plan, neighbours: bool = False) -> Fitter:
    """With `neighbours`, the tasks will be many and will differ in few rows."""
    search = plan.search
    if search is not None and (search.surrounds_pipeline or not plan.pipeline):
        return NestedFitter(fitter_for(design, plan._replace(search=None)), search)
    if plan.pipeline:
        return _after_pipeline(design, plan)
    if plan.steps:
        return StepwiseFitter(design, plan.formulation, plan.steps, partial(_solver, plan=plan))
    return _solver(design, plan, neighbours)


def search_in(design: Design, plan: Plan, task: Tasks) -> NestedFitter:
    """The plan's search, after any steps that stand outside it have been fitted on the task."""
    search = plan.search
    assert search is not None
    if not search.surrounds_pipeline:
        design = prepared(design, plan, task).design
        plan = plan._replace(pipeline=())
    return NestedFitter(fitter_for(design, plan._replace(search=None)), search)
