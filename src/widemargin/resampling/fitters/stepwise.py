"""Runs a list of steps inside each task's training rows, and then fits the SVM on what they give.

The steps before the first that reads labels are fitted once for each training set. All its tasks
share them, and where no other step follows they also share the SVM's fitter, with its Gram matrix.
"""

import copy
from collections.abc import Callable, Generator, Hashable, Iterator, Sequence
from itertools import takewhile

import numpy as np

from ...design import Design
from ...machine.arrays import Array
from ...model.fits import Fits
from ...steps.protocol import Fold, Memo, Step, Transform
from ...tasks.fitter import Anchor, Fitter, masked
from ...tasks.formulation import Formulation
from ...tasks.tasks import Tasks, grouped

MakeFitter = Callable[[Design], Fitter]

# Limits on the training sets that are remembered, in case they come again.
MOST_STAGES = 128
MOST_NUMBERS = 2**25  # 256 MB
# Up to this many rows a fit is so quick that a batch of them saves time.
SMALL_ROWS = 600
SMALL_BATCH = 64
MANY_TASKS = 3  # on one stage, from which it pays to prepare for many relabellings


class Stage:
    """The data after some fitted steps."""

    def __init__(
        self, design: Design, transforms: tuple[Transform, ...], make_svm: MakeFitter
    ) -> None:
        self.design = design
        self.transforms = transforms
        self.make_svm = make_svm
        self.once = Memo(design)
        self._svm: Fitter | None = None
        self._svm_for_many: Fitter | None = None

    def svm(self) -> Fitter:
        """The fitter of the SVM on these columns. It is made when it is first needed."""
        if self._svm is None:
            self._svm = self.make_svm(self.design)
        return self._svm

    def svm_for_many(self) -> Fitter:
        """The same, for many relabellings."""
        if self._svm_for_many is None:
            self._svm_for_many = self.svm().expecting(None)
        return self._svm_for_many

    @property
    def numbers(self) -> int:
        """About how many it holds: a Gram matrix, its tableau, a few vectors, and any copy of X."""
        n, d = self.design.shape
        is_copy = any(transform.copies for transform in self.transforms)
        return 2 * n * n + 6 * d + (self.design.stored if is_copy else 0)

    def after(
        self, steps: Sequence[Step], task: Tasks, weights: Array, formulation: Formulation
    ) -> "Stage":
        """The stage that these further steps lead to, when fitted on one task."""
        stage = self
        for step in steps:
            transform = step.fit(
                Fold(stage.design, weights, task, formulation, stage.svm, stage.once)
            )
            transforms = (*stage.transforms, transform)
            stage = Stage(transform.apply(stage.design), transforms, self.make_svm)
        return stage

    def fit(self, tasks: Tasks, lines: bool, start: Fits | None, relabelled: bool) -> Fits:
        """The SVM's fits, with their lines in the columns from before the steps."""
        fits = self.transforms[-1].svm_fit
        if fits is None:
            svm = self.svm_for_many() if relabelled and tasks.size >= MANY_TASKS else self.svm()
            if start is not None:  # whose lines are in other columns than these
                start = start._replace(lines=start.lines[..., :0])
            fits = svm.fit(tasks, lines, start)
        if not lines:
            return fits._replace(lines=fits.lines[..., :0])
        return fits._replace(lines=self.map_back(fits.lines))

    def map_back(self, lines: Array) -> Array:
        for transform in reversed(self.transforms):
            lines = transform.map_back(lines)
        return lines

    def scale_back(self, scale: Array) -> Array:
        for transform in reversed(self.transforms):
            scale = transform.scale_back(scale)
        return scale

    def sources(self, columns: Array) -> Array:
        for transform in reversed(self.transforms):
            columns = transform.sources(columns)
        return columns

    def apply(self, design: Design) -> Design:
        """Other values of the first stage's columns, after the same steps."""
        for transform in self.transforms:
            design = transform.apply(design)
        return design

    @property
    def only_rescales(self) -> bool:
        return all(transform.scale is not None for transform in self.transforms)

    def without(self, columns: Array) -> "Stage":
        """For a stage that `only_rescales`, whose steps need not then be fitted again."""
        stage = Stage(masked(self.design, columns), self.transforms, self.make_svm)
        if self._svm is not None:
            stage._svm = self._svm.without(columns)
        return stage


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

    def _checked_weights(self, tasks: Tasks) -> Array:
        """The sample weights. A task without two classes is refused before a step can meet it."""
        weights = self.formulation.sample_weights(tasks)
        self.formulation.class_totals(tasks, weights)
        return weights

    def _stages(self, tasks: Tasks) -> Iterator[tuple[Array, Tasks, Stage]]:
        """Each set of tasks that share a last stage: their numbers, the tasks, and the stage."""
        weights = self._checked_weights(tasks)
        if self.per_task_steps:
            sharing = [np.array([t]) for t in range(tasks.size)]
        else:
            sharing = grouped(map(self._training_set, tasks.counts, weights))
        for index in sharing:
            own_tasks = tasks.take(index)
            yield index, own_tasks, self._last_stage(own_tasks, weights[index[0]])

    def fit(self, tasks: Tasks, lines: bool = False, start: Fits | None = None) -> Fits:
        fits = self.blank(tasks, lines)
        may_share = self.formulation.folds_may_share_starts
        last_index = np.empty(0, np.intp)
        for index, own_tasks, stage in self._stages(tasks):
            own_start = None
            if start is not None:
                own_start = start.take(index)
            elif may_share and np.array_equal(tasks.codes[last_index], own_tasks.codes):
                own_start = fits.take(last_index)  # another fold of the same labels
            fits.put(index, stage.fit(own_tasks, lines, own_start, self.relabelled))
            if self.shares_training_rows and len(index) < MANY_TASKS:  # many have better starts
                last_index = index
        return fits

    def hat_rows(self, task: Tasks, tested: Array) -> Array | None:
        if self.per_task_steps:
            return None
        return self.stage_of(task).svm().hat_rows(task, tested)

    def stage_of(self, task: Tasks) -> Stage:
        """The data after all the steps, fitted on one task."""
        return self._last_stage(task, self._checked_weights(task)[0])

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
            dropped = yield fits._replace(lines=stage.map_back(fits.lines))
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
        stage = self._shared_stage(task, self._checked_weights(task)[0])
        scale = np.ones(self.design.shape[1])
        for transform in stage.transforms:
            if transform.scale is None:
                break
            scale *= transform.scale
        return scale
