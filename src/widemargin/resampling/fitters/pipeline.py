"""The steps that come before the estimator: `confounds`, and those of a Pipeline.

Unlike the estimator's own, they need not be affine.
"""

from collections.abc import Hashable, Sequence

import numpy as np

from ...design import Design
from ...machine.arrays import Array
from ...model.fits import Fits
from ...model.steps import scale_before
from ...steps.step import Step
from ...tasks.fitter import Fitter, MakeFitter
from ...tasks.formulation import Formulation
from ...tasks.tasks import Tasks
from .stepwise import StepwiseFitter


class PipelineFitter(StepwiseFitter):
    def __init__(
        self, design: Design, formulation: Formulation, steps: Sequence[Step], make_svm: MakeFitter
    ) -> None:
        super().__init__(design, formulation, steps, make_svm)
        self.batch = 1  # a step takes long enough for the folds to be shared between the threads
        self.scale_reads_labels = bool(self.per_task_steps)
        self.learns = any(step.reads_rows for step in steps)
        if not self.learns:  # then the one stage is as good as the caller's own X
            no_task = Tasks(np.empty((1, 0)), np.empty((1, 0)), np.empty(1), lambda _: "the data")
            stage = self.first_stage.after(steps, no_task, np.empty(0), formulation)
            self.shared_stages[None] = stage
            self.batch = stage.svm().batch
            self.shares_training_rows = stage.svm().shares_training_rows
            self.scale_reads_labels = stage.svm().scale_reads_labels

    def _training_set(self, counts: Array, weights: Array) -> Hashable:
        return super()._training_set(counts, weights) if self.learns else None

    def column_scale(self, task: Tasks) -> Array:
        stage = self.stage_of(task)
        return scale_before(stage.fitted_steps, stage.svm().column_scale(task))

    def after_steps(self, task: Tasks) -> Fitter:
        return self.stage_of(task).svm().after_steps(task)

    def transfer(self, tasks: Tasks, others: Sequence[Design]) -> tuple[Fits, Array]:
        """The fits come without their weights."""
        fits = self.blank(tasks, with_coef=False)
        scores = np.empty((len(others), *fits.scores.shape))
        for index, own_tasks, stage in self._stages(tasks):
            transformed = [stage.transfer(other) for other in others]
            own_fits, scores[:, index] = stage.svm().transfer(own_tasks, transformed)
            fits.put(index, own_fits.without_coef())
        return fits, scores
