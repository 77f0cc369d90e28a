"""The data after some fitted steps, and the way back from there."""

from collections.abc import Sequence

from ..design import Design, as_design
from ..machine.arrays import Array
from ..machine.lazy import lazy
from ..model.fits import Fits
from ..model.steps import FittedStep, Scale, applied
from ..tasks.fitter import Fitter, MakeFitter, masked
from ..tasks.formulation import Formulation
from ..tasks.tasks import Tasks
from .step import Fold, Memo, Step, Transformed

MANY_TASKS = 3  # on one stage, from which it pays to prepare for many relabellings


class Stage:
    def __init__(
        self, design: Design, outputs: tuple[Transformed, ...], make_svm: MakeFitter
    ) -> None:
        """`outputs` are those of the steps so far."""
        self.design = design
        self.outputs = outputs
        self.make_svm = make_svm
        self.once = Memo(design)
        self._svm: Fitter | None = None

    def svm(self) -> Fitter:
        """The fitter of the SVM on these columns. It is made when it is first needed."""
        if self._svm is None:
            self._svm = self.make_svm(self.design)
        return self._svm

    @lazy
    def _svm_for_relabellings(self) -> Fitter:
        return self.svm().expecting(None)

    @lazy
    def fitted_steps(self) -> list[FittedStep]:
        return [step for output in self.outputs for step in output.fitted()]

    @property
    def numbers(self) -> int:
        """About how many it holds: a Gram matrix, its tableau, a few vectors, and copies of X."""
        n, d = self.design.shape
        copied = sum(output.design.stored for output in self.outputs if output.copies)
        return 2 * n * n + 6 * d + copied

    def after(
        self, steps: Sequence[Step], task: Tasks, weights: Array, formulation: Formulation
    ) -> "Stage":
        """The stage that these further steps lead to, when fitted on one task."""
        stage = self
        for step in steps:
            output = step.fit(Fold(stage.design, weights, task, formulation, stage.svm, stage.once))
            stage = Stage(output.design, (*stage.outputs, output), self.make_svm)
        return stage

    def fit(self, tasks: Tasks, with_coef: bool, start: Fits | None, relabelled: bool) -> Fits:
        """The SVM's fits, with their weights in the columns from before the steps."""
        fits = self.outputs[-1].svm_fit
        if fits is None:
            are_many = relabelled and tasks.size >= MANY_TASKS
            svm = self._svm_for_relabellings if are_many else self.svm()
            if start is not None:  # whose weights are in other columns than these
                start = start.without_coef()
            fits = svm.fit(tasks, with_coef, start)
        return fits.traced(self.fitted_steps) if with_coef else fits.without_coef()

    def transfer(self, other: Design) -> Design:
        """Other values of the first stage's columns, after the same steps."""
        for output in self.outputs:
            if output.transfer is None:
                other = as_design(applied(output.fitted(), other.array()))
            else:
                other = output.transfer(other)
        return other

    @property
    def only_rescales(self) -> bool:
        return all(isinstance(step, Scale) for step in self.fitted_steps)

    def without(self, columns: Array) -> "Stage":
        """For a stage that `only_rescales`, whose steps need not then be fitted again."""
        stage = Stage(masked(self.design, columns), self.outputs, self.make_svm)
        if self._svm is not None:
            stage._svm = self._svm.without(columns)
        return stage
