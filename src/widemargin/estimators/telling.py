"""What one fit says: its progress, its warnings, and its refusal of a hard margin."""

import sys
import time
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from ..inputs.training import Training
from ..problem.solution import NotSeparableError, Solution
from ..solvers.budget import Listener
from ..solvers.routes import InseparableError


class ConstantModelWarning(UserWarning):
    """The optimum is w = 0."""


def constant_model(subject: str) -> Warning:
    return ConstantModelWarning(
        f"{subject} is w = 0, a model that gives every row the same score. That is the hinge's "
        "answer, at every C, when a rare class lies inside a common one. Use "
        "class_weight='balanced', or loss='squared_hinge' or loss='logistic'; those give w = 0 "
        "only if the classes have the same mean."
    )


class Teller:
    def __init__(self, svm: Any, data: Training) -> None:
        self.svm, self.data, self.began = svm, data, time.monotonic()

    def _sides(self, number: int) -> tuple[str, str]:
        """The two sides of a problem, in words."""
        coding, names = self.data.coding, self.data.names.tolist()
        if coding.kind in ("binary", "ovo"):
            first, second = coding.pairs[number]
            return f"class {names[first]!r}", repr(names[second])
        if coding.multilabel:
            return f"label {number}", "the other rows"
        return "each class" if coding.joint else f"class {names[number]!r}", "the other classes"

    def _name(self, number: int) -> str:
        """A problem's name, or nothing if it is the only one."""
        if self.data.coding.kind in ("binary", "crammer_singer"):
            return ""
        return " against ".join(self._sides(number)[: 1 + (self.data.coding.kind == "ovo")])

    def _show(self, number: int, iterations: int, stage: str, gap: float) -> None:
        name, clock = self._name(number), time.monotonic() - self.began
        line = f"{name}{': ' * bool(name)}iteration {iterations}, gap {gap:.1e} ({stage})"
        sys.stderr.write(f"{clock:7.2f} s  {line}\n")
        sys.stderr.flush()

    def listener(self) -> Listener | None:
        return self._show if self.svm.verbose else None

    def refusal(self, error: InseparableError) -> NotSeparableError:
        first, second = self._sides(error.number)
        plane = "linear model" if self.data.coding.joint else "hyperplane"
        plane += " through the origin" * (not self.svm.fit_intercept)
        return NotSeparableError(
            f"No {plane} separates {first} from {second}, so there is no hard margin "
            "(C=inf). Use a finite C, such as C=1.0. This error's `witness` holds the proof.",
            self.data.spread_out(error.witness),
        )

    def constant(self, numbers: Sequence[int]) -> Warning:
        names = [name for name in map(self._name, numbers) if name]
        if not names:
            return constant_model("The optimum")
        others = f" and {len(names) - 1} more" if len(names) > 1 else ""
        return constant_model(f"For {names[0]}{others} the optimum")

    def verdict(self, solutions: Sequence[Solution]) -> list[Warning]:
        """Close the progress report, and word the warnings that are due."""
        due: list[Warning] = []
        certificates = [solution.certificate for solution in solutions]
        for number, certificate in enumerate(certificates if self.svm.verbose else []):
            self._show(number, solutions[number].iterations, certificate.status, certificate.gap)
        combinations = self.data.coding.combinations
        if combinations is not None and len(
            same := np.flatnonzero(np.ptp(combinations, axis=0) == 0)
        ):
            text = f"Columns {same.tolist()} of y never vary, so those labels cannot be learnt."
            due.append(UserWarning(text))
        if short := [k for k, c in enumerate(certificates) if c.status != "optimal"]:
            number = max(short, key=lambda k: certificates[k].gap)
            worst, name = certificates[number], self._name(number)
            which = f" for {name} ({len(short)} of {len(solutions)} problems fell short)"
            text = (
                f"{type(self.svm).__name__} stopped with status {worst.status!r} and a duality "
                f"gap of {worst.gap:.2e}{which * bool(name)}, above tol={self.svm.tol:g}: "
                f"{solutions[number].cause}. The model is the best that was found."
            )
            due.append(ConvergenceWarning(text))
        return due
