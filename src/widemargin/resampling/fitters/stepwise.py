"""Runs a list of steps inside each task's training rows, and then fits the SVM on what they give.

The steps before the first that reads labels are fitted once for each training set. All its tasks
share them, and where no other step follows they also share the SVM's fitter, with its Gram matrix.
"""

import copy
from collections.abc import Generator, Hashable, Iterator, Sequence
from itertools import takewhile

import numpy as np

from ...design import Design
from ...machine.arrays import Array
from ...model.fits import Fits
from ...model.steps import Scale
from ...steps.stage import MANY_TASKS, Stage
from ...steps.step import Step
from ...tasks.fitter import Anchor, Fitter, MakeFitter, masked
from ...tasks.formulation import Formulation
from ...tasks.tasks import Tasks, grouped
from ..range_of_C import default_range

# Limits on the training sets that are remembered, in case they come again.
MOST_STAGES = 128
MOST_NUMBERS = 2**25  # 256 MB
# Up to this many rows a fit is so quick that a batch of them saves time.
SMALL_ROWS = 600
SMALL_BATCH = 64


class StepwiseFitter(Fitter):
    def __init__(
        self, design: Design, formulation: Formulation, steps: Sequence[Step], make_svm: MakeFitter
    ) -> None:
        """There is at least one step."""
        self.design = design
        self.formulation = formulation
        self.steps = steps
        self.make_svm = make_svm
        self.shared_steps = list(takewhile(lambda step: not step.reads_labels, steps))
        self.per_task_steps = steps[len(self.shared_steps) :]
        self.first_stage = Stage(design, (), make_svm)
        self.shared_stages: dict[Hashable, Stage] = {}  # by `_training_set`
        self.shares_training_rows = not self.per_task_steps
        self.relabelled = False  # whether it expects many relabellings
        if steps[0].fits_svm:
            self.first_stage.svm()  # made here, or each thread would form its own Gram matrix
        if not self.per_task_steps and design.shape[0] <= SMALL_ROWS:
            self.batch = SMALL_BATCH

    def _training_set(self, counts: Array, weights: Array) -> Hashable:
        """What the steps that read no labels depend on."""
        return counts.tobytes(), weights.tobytes()

    def _shared_stage(self, tasks: Tasks, weights: Array) -> Stage:
        """The stage before any step reads labels, for tasks whose rows all have these weights."""
        if not self.shared_steps:
            return self.first_stage
        key = self._training_set(tasks.counts[0], weights)
        if key in self.shared_stages:
            return self.shared_stages[key]
        stage = self.first_stage.after(self.shared_steps, tasks.one(0), weights, self.formulation)
        if len(self.shared_stages) < min(MOST_STAGES, MOST_NUMBERS // stage.numbers):
            self.shared_stages[key] = stage
        return stage

    def _stages(self, tasks: Tasks) -> Iterator[tuple[Array, Tasks, Stage]]:
        """Each set of tasks that share a last stage: their numbers, the tasks, and the stage."""
        weights = self.formulation.checked_weights(tasks)
        if self.per_task_steps:
            sharing = [np.array([t]) for t in range(tasks.size)]
        else:
            sharing = grouped(map(self._training_set, tasks.counts, weights))
        for index in sharing:
            own_tasks = tasks.take(index)
            yield index, own_tasks, self._last_stage(own_tasks, weights[index[0]])

    def fit(self, tasks: Tasks, with_coef: bool = False, start: Fits | None = None) -> Fits:
        fits = self.blank(tasks, with_coef)
        may_share = self.formulation.folds_may_share_starts
        last_index = np.empty(0, np.intp)
        for index, own_tasks, stage in self._stages(tasks):
            own_start = None
            if start is not None:
                own_start = start.take(index)
            elif may_share and np.array_equal(tasks.codes[last_index], own_tasks.codes):
                own_start = fits.take(last_index)  # another fold of the same labels
            fits.put(index, stage.fit(own_tasks, with_coef, own_start, self.relabelled))
            if self.shares_training_rows and len(index) < MANY_TASKS:  # many have better starts
                last_index = index
        return fits

    def hat_rows(self, task: Tasks, tested: Array) -> Array | None:
        if self.per_task_steps:
            return None
        return self.stage_of(task).svm().hat_rows(task, tested)

    def stage_of(self, task: Tasks) -> Stage:
        """The data after all the steps, fitted on one task."""
        return self._last_stage(task, self.formulation.checked_weights(task)[0])

    def _last_stage(self, tasks: Tasks, weights: Array) -> Stage:
        """For tasks with these weights. There is only one if any step reads labels."""
        shared = self._shared_stage(tasks, weights)
        return shared.after(self.per_task_steps, tasks, weights, self.formulation)

    def narrowing(self, task: Tasks) -> Generator[Fits, Array, None]:
        stage = self.stage_of(task)
        if not stage.only_rescales:
            yield from super().narrowing(task)
            return
        rounds = stage.svm().narrowing(task)
        fits = next(rounds)
        while True:
            dropped = yield fits.traced(stage.fitted_steps)
            fits = rounds.send(dropped)

    def without(self, columns: Array) -> Fitter:
        design = masked(self.design, columns)
        narrower = StepwiseFitter(design, self.formulation, self.steps, self.make_svm)
        for key, stage in self.shared_stages.items():
            if stage.only_rescales:
                narrower.shared_stages[key] = stage.without(columns)
        return narrower

    def expecting(self, anchor: Anchor | None) -> Fitter:
        # Only relabellings can share a stage, and only if no step reads their labels.
        if anchor is not None or self.per_task_steps:
            return self
        new = copy.copy(self)
        new.relabelled = True
        return new

    def fresh(self) -> Fitter:
        return StepwiseFitter(self.design, self.formulation, self.steps, self.make_svm)

    def column_scale(self, task: Tasks) -> Array:
        """The scale from the first steps, as far as they only rescale the caller's columns."""
        stage = self._shared_stage(task, self.formulation.checked_weights(task)[0])
        scale = np.ones(self.design.shape[1])
        for step in stage.fitted_steps:
            if not isinstance(step, Scale):
                break
            scale *= step.divisors
        return scale

    def after_steps(self, task: Tasks) -> Fitter:
        if not self.per_task_steps:
            return self
        # An elimination needs a C. It gets the middle one of the range for all the columns.
        before = self._shared_stage(task, self.formulation.checked_weights(task)[0])
        (middle_C,) = default_range(before.svm(), task, count=1)
        return self.stage_of(task.at(middle_C)).svm()
