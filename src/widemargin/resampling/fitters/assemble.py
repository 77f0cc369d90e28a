"""Stacks the fitters for a design and a plan: the steps, the search for C, and the solver.

A search fits the steps again inside each of its own folds. But a step that itself fits the SVM,
as elimination does, stands outside the search, and so has C chosen again for each of its fits.
The steps of a Pipeline stand outside everything, as they do in scikit-learn.
"""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import takewhile
from typing import NamedTuple

from ...design import Design
from ...solvers import routes
from ...steps.columnwise import Columnwise
from ...steps.protocol import Step
from ...tasks.fitter import Fitter
from ...tasks.formulation import Formulation
from ...tasks.tasks import Tasks
from .gram import GramFitter, LogisticGramFitter
from .least_squares import LeastSquaresFitter
from .nested import NestedFitter, Search
from .pipeline import PipelineFitter
from .plain import PlainFitter
from .rescaled import RescaledFitter, in_units, units_of
from .selection import SelectionFitter
from .stepwise import MakeFitter, Stage, StepwiseFitter


class Plan(NamedTuple):
    """How to fit any choice of the data's rows and columns."""

    formulation: Formulation
    C: float  # unless there is a search
    steps: Sequence[Step]  # in the order in which they are fitted
    search: Search | None = None
    pipeline: Sequence[Step] = ()  # the steps before the estimator, whose own are `steps`


def _in_standard_units(plan: Plan, make: Callable[[Plan], Fitter]) -> Fitter:
    """make(plan), for a plan without a search. A regression is posed in standard units of y."""
    formulation = plan.formulation
    units = units_of(formulation)
    if units is None:
        return make(plan)
    C = plan.C * units.cost_factor(formulation.loss)
    return RescaledFitter(
        make(plan._replace(formulation=in_units(formulation, units), C=C)), formulation, units
    )


def _solver(design: Design, plan: Plan, neighbours: bool = False) -> Fitter:
    return _in_standard_units(plan, partial(_solver_in_units, design, neighbours=neighbours))


def _solver_in_units(design: Design, plan: Plan, neighbours: bool) -> Fitter:
    formulation = plan.formulation
    route = formulation.route_on(design, neighbours)
    if route is routes.HELD_OUT_LEAST_SQUARES:
        return LeastSquaresFitter(design, formulation)
    if route is routes.ACTIVE_SET_ON_SHARED_GRAM:
        return GramFitter(design, formulation, plan.C)
    if route is routes.NEWTON_ON_SHARED_GRAM:
        return LogisticGramFitter(design, formulation, plan.C)
    return PlainFitter(design, formulation)


def _after_steps(
    steps: Sequence[Step], design: Design, formulation: Formulation, make_svm: MakeFitter
) -> Fitter:
    return StepwiseFitter(design, formulation, steps, make_svm) if steps else make_svm(design)


def _fitter_after(n_steps: int, plan: Plan) -> MakeFitter:
    """It makes the fitter of all that follows so many of the Pipeline's steps."""
    return partial(fitter_for, plan=plan._replace(pipeline=plan.pipeline[n_steps:]))


def _after_selection(design: Design, step: Columnwise, plan: Plan) -> Fitter:
    is_plain = plan.search is None and not plan.steps
    return SelectionFitter(design, plan.formulation, step, _fitter_after(1, plan), is_plain)


def _after_pipeline(design: Design, plan: Plan) -> Fitter:
    """Steps that learn nothing, and a last selection by the labels, each get their own fitter."""
    steps = plan.pipeline
    last = steps[-1]
    selects_last = isinstance(last, Columnwise) and last.reads_labels
    if isinstance(last, Columnwise) and selects_last and len(steps) == 1:
        if plan.search is None:
            return _in_standard_units(plan, partial(_after_selection, design, last))
        return _after_selection(design, last, plan)
    first_steps: Sequence[Step] = list(takewhile(lambda step: not step.reads_rows, steps))
    if not first_steps:
        first_steps = steps[:-1] if selects_last else steps
    return PipelineFitter(
        design, plan.formulation, first_steps, _fitter_after(len(first_steps), plan)
    )


def prepared(design: Design, plan: Plan, task: Tasks) -> Stage:
    """The data after the Pipeline's steps, fitted on one task. Its `svm` fits the rest."""
    make_rest = _fitter_after(len(plan.pipeline), plan)
    weights = plan.formulation.sample_weights(task)[0]
    return Stage(design, (), make_rest).after(plan.pipeline, task, weights, plan.formulation)


def fitter_for(design: Design, plan: Plan, neighbours: bool = False) -> Fitter:
    """With `neighbours`, the tasks will be many and will differ in few rows."""
    if plan.pipeline:
        return _after_pipeline(design, plan)
    formulation = plan.formulation
    search = plan.search
    if search is None and not plan.steps:
        return _solver(design, plan, neighbours)

    def make_solver(view: Design) -> Fitter:
        return _solver(view, plan)

    if search is None:
        return StepwiseFitter(design, formulation, plan.steps, make_solver)
    inner_steps = list(takewhile(lambda step: not step.fits_svm, plan.steps))
    outer_steps = plan.steps[len(inner_steps) :]

    def make_search(view: Design) -> Fitter:
        return NestedFitter(_after_steps(inner_steps, view, formulation, make_solver), search)

    return _after_steps(outer_steps, design, formulation, make_search)
