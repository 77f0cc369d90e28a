"""What one fit says: its progress, its warnings, and its refusal of a hard margin."""

import sys
import time
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from ..inputs.kernels import is_precomputed
from ..inputs.training import Training
from ..machine.progress import watcher
from ..model.fits import Quality
from ..problem.solution import InseparableError, NotSeparableError, Solution
from ..solvers.budget import Listener
from .progress import AnyProblem, EachProblem


class ConstantModelWarning(UserWarning):
    """The optimum is w = 0."""


def gap_warning(text: str, gap: float) -> Warning:
    """It carries the gap, by which the commands tell a near miss from a failure."""
    warning = ConvergenceWarning(text)
    warning.gap = gap
    return warning


def _why_constant(model: Any) -> str:
    is_regression = hasattr(model, "epsilon")
    if model.l1_ratio:
        other_remedy = "lower epsilon" if is_regression else "set class_weight to 'balanced'"
        return (
            f"Under an l1_ratio of {model.l1_ratio:g} that is the answer until C is large enough "
            f"to pay for a first feature. Raise C, turn on standardize, or {other_remedy}."
        )
    if is_regression:
        return (
            f"That is because a tube of epsilon={model.epsilon:g} around one value holds every "
            "target, or so many that the others cannot tilt it. Lower epsilon, rescale y, or set "
            "the loss to 'squared_epsilon_insensitive'."
        )
    return (
        "That is the hinge's answer, at every C, when a rare class lies inside a common one, or "
        "when several overlap so much that none is in the majority anywhere. Set class_weight to "
        "'balanced', or the loss to 'squared_hinge' or 'logistic'; those losses give w = 0 only if "
        "the classes have the same mean."
    )


def constant_model_warning(subject: str, model: Any, is_one_vs_rest: bool = False) -> Warning:
    text = (
        f"{subject} is w = 0, a model that gives every row the same score. {_why_constant(model)}"
    )
    if is_one_vs_rest and not model.l1_ratio:
        text += " If a class lies among the others, set multi_class to 'crammer_singer' or 'ovo'."
    return ConstantModelWarning(text)


def quality_warnings(svm: Any, quality: Quality) -> list[Warning]:
    """The warnings that a batch of fits calls for: of its worst gap, and of any w = 0."""
    due = []
    if quality.gap > svm.tol:
        other_remedy = "" if is_precomputed(svm) else ", or turn on standardize"
        text = (
            f"At least one fit ended with a duality gap of {quality.gap:.2e}, above "
            f"tol={svm.tol:g}. Raise max_iter or max_time if they are set; otherwise lower C"
            f"{other_remedy}."
        )
        due.append(gap_warning(text, quality.gap))
    if quality.constant:
        due.append(constant_model_warning("In at least one fit the optimum", svm))
    return due


class FitMessages:
    """Words them with the caller's own labels. A problem is known by its number."""

    def __init__(self, svm: Any, training: Training) -> None:
        self.svm = svm
        self.training = training
        self.coding = training.coding
        self.began = time.monotonic()

    def _sides(self, problem: int) -> tuple[str, str]:
        """The two sides of a problem, in words."""
        names = self.coding.class_names(self.training.classes).tolist()
        if self.coding.kind in ("binary", "ovo"):
            first, second = self.coding.pairs[problem]
            return f"class {names[first]!r}", repr(names[second])
        if self.coding.multilabel:
            return f"label {problem}", "the other rows"
        if self.coding.is_joint:
            return "each class", "the other classes"
        return f"class {names[problem]!r}", "the other classes"

    def _name(self, problem: int) -> str:
        """A problem's name, or nothing if it is the only one."""
        if self.coding.kind in ("binary", "regression") or self.coding.is_joint:
            return ""
        first, second = self._sides(problem)
        return f"{first} against {second}" if self.coding.kind == "ovo" else first

    def _state(self, problem: int, iterations: int, stage: str, gap: float) -> str:
        name = self._name(problem)
        prefix = f"{name}: " if name else ""
        return f"{prefix}iteration {iterations}, gap {gap:.1e} ({stage})"

    def _write(self, state: str) -> None:
        seconds = time.monotonic() - self.began
        sys.stderr.write(f"{seconds:7.2f} s  {state}\n")
        sys.stderr.flush()

    def listener(self) -> Listener | None:
        if self.svm.verbose:
            return EachProblem(self._state, self._write)
        show = watcher()
        return None if show is None else AnyProblem(self._state, show)

    def show_outcome(self, solutions: Sequence[Solution]) -> None:
        """Close the report of progress."""
        if not self.svm.verbose:
            return
        for problem, solution in enumerate(solutions):
            status, gap = solution.certificate.status, solution.certificate.gap
            self._write(self._state(problem, solution.iterations, status, gap))

    def not_separable_error(self, error: InseparableError) -> NotSeparableError:
        first, second = self._sides(error.number)
        separator = "linear model" if self.coding.is_joint else "hyperplane"
        if not self.svm.fit_intercept:
            separator += " through the origin"
        return NotSeparableError(
            f"No {separator} separates {first} from {second}, so there is no hard margin "
            "(C=inf). Use a finite C, such as 1.",
            self.training.on_all_rows(error.witness),
        )

    def constant_model_warning(self, problems: Sequence[int]) -> Warning:
        name = self._name(problems[0])
        if not name:
            return constant_model_warning("The optimum", self.svm)
        others = f" and {len(problems) - 1} more" if len(problems) > 1 else ""
        subject = f"For {name}{others} the optimum"
        return constant_model_warning(subject, self.svm, self.coding.kind == "ovr")

    def constant_label_warnings(self) -> list[Warning]:
        """A warning if a column of multilabel targets never varies, and otherwise none."""
        combinations = self.coding.combinations
        if combinations is None:
            return []
        columns = np.flatnonzero(np.ptp(combinations, axis=0) == 0).tolist()
        if not columns:
            return []
        text = f"Columns {columns} of y never vary, so those labels cannot be learnt."
        return [UserWarning(text)]

    def convergence_warnings(self, solutions: Sequence[Solution]) -> list[Warning]:
        """A warning about the worst problem if any fell short, and otherwise none."""
        certificates = [solution.certificate for solution in solutions]
        short = [k for k, certificate in enumerate(certificates) if certificate.status != "optimal"]
        if not short:
            return []
        problem = max(short, key=lambda k: certificates[k].gap)
        worst = certificates[problem]
        name = self._name(problem)
        where = ""
        if name:
            where = f" for {name} ({len(short)} of {len(solutions)} problems fell short)"
        text = (
            f"{type(self.svm).__name__} stopped with status {worst.status!r} and a duality "
            f"gap of {worst.gap:.2e}{where}, above tol={self.svm.tol:g}: "
            f"{solutions[problem].cause}. The model is the best that was found."
        )
        return [gap_warning(text, worst.gap)]
