"""Runs a list of steps inside each task's training rows, and then fits the SVM on what they give.

The steps before the first that reads labels are fitted once for each training set. All its tasks
share them, and where no other step follows they also share the SVM's fitter, with its Gram matrix.
"""

from collections.abc import Callable, Generator, Sequence
from itertools import takewhile

import numpy as np

from ...design import Design
from ...machine.arrays import Array
from ..steps.protocol import Fold, Step, Transform
from ..tasks import Anchor, Fits, Fitter, Recipe, Tasks, masked

MakeFitter = Callable[[Design], Fitter]

# Limits on the training sets that are remembered, in case they come again.
MOST_STAGES = 128
MOST_NUMBERS = 2**25  # 256 MB
# Up to this many rows a fit is so quick that a batch of them saves time.
SMALL_ROWS = 600
SMALL_BATCH = 64


class Stage:
    """The data after some fitted steps."""

    def __init__(
        self, design: Design, transforms: tuple[Transform, ...], make_svm: MakeFitter
    ) -> None:
        self.design = design
        self.transforms = transforms
        self.make_svm = make_svm
        self._svm: Fitter | None = None

    def svm(self) -> Fitter:
        """The fitter of the SVM on these columns. It is made when it is first needed."""
        if self._svm is None:
            self._svm = self.make_svm(self.design)
        return self._svm

    def after(self, steps: Sequence[Step], task: Tasks, weights: Array, recipe: Recipe) -> "Stage":
        """The stage that these further steps lead to, when fitted on one task."""
        stage = self
        for step in steps:
            transform = step.fit(Fold(stage.design, weights, task, recipe, stage.svm))
            transforms = (*stage.transforms, transform)
            stage = Stage(transform.apply(stage.design), transforms, self.make_svm)
        return stage

    def fit(self, tasks: Tasks, lines: bool, start: Fits | None) -> Fits:
        """The SVM's fits, with their lines in the columns from before the steps."""
        fits = self.transforms[-1].svm_fit
        if fits is None:
            fits = self.svm().fit(tasks, lines, start)
        if not lines:
            return fits._replace(lines=fits.lines[..., :0])
        return fits._replace(lines=self.map_back(fits.lines))

    def map_back(self, lines: Array) -> Array:
        for transform in reversed(self.transforms):
            lines = transform.map_back(lines)
        return lines

    @property
    def only_rescales(self) -> bool:
        return all(transform.scale is not None for transform in self.transforms)

    def without(self, columns: Array) -> "Stage":
        """For a stage that `only_rescales`, whose steps need not then be fitted again."""
        stage = Stage(masked(self.design, columns), self.transforms, self.make_svm)
        if self._svm is not None:
            stage._svm = self._svm.without(columns)
        return stage


def _by_training_set(weights: Array) -> list[Array]:
    """The tasks' numbers, in sets that have the same row of weights."""
    sets: dict[bytes, list[int]] = {}
    for t, own in enumerate(weights):
        sets.setdefault(own.tobytes(), []).append(t)
    return [np.array(numbers) for numbers in sets.values()]


class StepwiseFitter(Fitter):
    def __init__(
        self, design: Design, recipe: Recipe, steps: Sequence[Step], make_svm: MakeFitter
    ) -> None:
        """There is at least one step."""
        self.design = design
        self.recipe = recipe
        self.steps = steps
        self.make_svm = make_svm
        self.shared_steps = list(takewhile(lambda step: not step.reads_labels, steps))
        self.per_task_steps = steps[len(self.shared_steps) :]
        self.first_stage = Stage(design, (), make_svm)
        self.shared_stages: dict[bytes, Stage] = {}  # by the training rows' weights
        if steps[0].fits_svm:
            self.first_stage.svm()  # made here, or each thread would form its own Gram matrix
        if not self.per_task_steps and design.shape[0] <= SMALL_ROWS:
            self.batch = SMALL_BATCH

    def _has_space_for_a_stage(self) -> bool:
        n, d = self.design.shape
        numbers_per_stage = 2 * n * n + 6 * d  # a Gram matrix, its tableau, and a few vectors
        return len(self.shared_stages) < min(MOST_STAGES, MOST_NUMBERS // numbers_per_stage)

    def _shared_stage(self, tasks: Tasks, weights: Array) -> Stage:
        """The stage before any step reads labels, for tasks whose rows all have these weights."""
        if not self.shared_steps:
            return self.first_stage
        key = weights.tobytes()
        if key in self.shared_stages:
            return self.shared_stages[key]
        stage = self.first_stage.after(self.shared_steps, tasks.one(0), weights, self.recipe)
        if self._has_space_for_a_stage():
            self.shared_stages[key] = stage
        return stage

    def _checked_weights(self, tasks: Tasks) -> Array:
        """The sample weights. A task without two classes is refused before a step can meet it."""
        weights = self.recipe.sample_weights(tasks)
        self.recipe.class_totals(tasks, weights)
        return weights

    def fit(self, tasks: Tasks, lines: bool = False, start: Fits | None = None) -> Fits:
        weights = self._checked_weights(tasks)
        if self.per_task_steps:
            sharing = [np.array([t]) for t in range(tasks.size)]
        else:
            sharing = _by_training_set(weights)
        fits = self.blank(tasks, lines)
        for index in sharing:
            own_tasks = tasks.take(index)
            own_start = None if start is None else start.take(index)
            stage = self._last_stage(own_tasks, weights[index[0]])
            fits.put(index, stage.fit(own_tasks, lines, own_start))
        return fits

    def _last_stage(self, tasks: Tasks, weights: Array) -> Stage:
        """For tasks with these weights. There is only one if any step reads labels."""
        shared = self._shared_stage(tasks, weights)
        return shared.after(self.per_task_steps, tasks, weights, self.recipe)

    def narrowing(self, task: Tasks) -> Generator[Fits, Array, None]:
        stage = self._last_stage(task, self._checked_weights(task)[0])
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
        narrower = StepwiseFitter(design, self.recipe, self.steps, self.make_svm)
        for key, stage in self.shared_stages.items():
            if stage.only_rescales:
                narrower.shared_stages[key] = stage.without(columns)
        return narrower

    def expecting(self, anchor: Anchor | None) -> Fitter:
        # Only relabellings can share a stage, and only if no step reads their labels.
        if anchor is not None or self.per_task_steps:
            return self

        def make_svm(design: Design) -> Fitter:
            return self.make_svm(design).expecting(None)

        return StepwiseFitter(self.design, self.recipe, self.steps, make_svm)

    def fresh(self) -> Fitter:
        return StepwiseFitter(self.design, self.recipe, self.steps, self.make_svm)

    def column_scale(self, task: Tasks) -> Array:
        """The scale from the first steps, as far as they only rescale the caller's columns."""
        stage = self._shared_stage(task, self._checked_weights(task)[0])
        scale = np.ones(self.design.shape[1])
        for transform in stage.transforms:
            if transform.scale is None:
                break
            scale *= transform.scale
        return scale
