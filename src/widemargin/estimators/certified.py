"""What `LinearSVM` and `LinearSVMCV` share: one certified fit at a given C."""

import sys
import time
from typing import Any

import numpy as np
from scipy.linalg.blas import dnrm2

from ..machine.arrays import Array, stacked
from ..problem.certificate import Candidate
from ..problem.losses import HINGE, LOSSES
from ..problem.problem import Problem, column_scale
from ..problem.solution import NotSeparableError, Solution
from ..solvers import choose
from ..solvers.budget import Listener
from ..solvers.frame import NotFiniteError
from . import inputs, options
from .linear import LinearClassifier
from .margins import Margins, place_rows


class CertifiedSVM(LinearClassifier):
    alpha_: Array

    def _fit_at(self, C: float, X: Any, y: Any, sample_weight: Any) -> str:
        """Set the fitted attributes. Returns the text of a warning, or nothing if none is due."""
        data = inputs.training(X, y, sample_weight, self.class_weight)
        problems, listener = self._problems(C, X, data), self._listener(data)
        try:
            solutions = choose.solve(problems, options.settings(self, listener), self._starts(data))
        except NotFiniteError:
            solutions = []
        except choose.InseparableError as error:
            raise self._refusal(data, error) from None
        if not solutions:
            inputs.refuse_non_finite(X)
        self._adopt(data, problems, solutions)
        return self._tell(data, solutions, listener)

    def margins(self, X: Any, y: Any) -> Margins:
        """Each row's margin y f, its slack, and its place against the street.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)

        Returns
        -------
        Margins
        """
        scores = self.decision_function(X)
        y = inputs.label_array(y, len(scores))
        member = np.column_stack([y == label for label in self.classes_])
        unknown = np.flatnonzero(~member.any(axis=1))
        if len(unknown):
            raise ValueError(
                f"y is {y[unknown].tolist()[0]!r} at row {unknown[0]}, a class that the model was "
                f"not fitted on. Give labels among {self.classes_.tolist()}."
            )
        return place_rows(np.where(member if scores.ndim == 2 else member[:, 1], scores, -scores))

    def _problems(self, C: float, X: Any, data: inputs.Training) -> list[Problem]:
        n, scale, hard = len(data.codes), None, np.inf == C
        costs = np.full(n, float(C))
        if data.weights is not None and not hard:
            with np.errstate(over="ignore", under="ignore"):
                costs *= data.weights
            if not 0 < costs.min() <= costs.max() < np.inf:
                raise ValueError(
                    f"C={C} times the weights leaves the range of float64. Rescale them."
                )
        if self.standardize:
            inputs.require_finite(X, data.design)
            weights = np.ones(n) if data.sample_weight is None else data.sample_weight
            scale = column_scale(data.design, weights)
        loss = HINGE if hard else LOSSES[self.loss]
        intercept = bool(self.fit_intercept)
        return [Problem(data.design, y, costs, loss, intercept, scale) for y in data.signs()]

    def _starts(self, data: inputs.Training) -> list[Candidate]:
        if not (self.warm_start and hasattr(self, "coef_")):
            return []
        n, d = data.design.shape
        if self.coef_.shape[1] != d or self.classes_.tolist() != data.classes.tolist():
            return []
        if self.alpha_.shape[1] != data.n_samples:
            alphas = np.zeros((len(self.coef_), n))
        else:
            alphas = self.alpha_ if data.live is None else self.alpha_[:, data.live]
        return [
            Candidate(*point) for point in zip(self.coef_, self.intercept_, alphas, strict=True)
        ]

    def _refusal(self, data: inputs.Training, error: choose.InseparableError) -> NotSeparableError:
        labels = data.classes.tolist()
        sides = labels if len(labels) == 2 else [labels[error.number]]
        other = repr(sides[1]) if len(sides) == 2 else "the other classes"
        plane = "hyperplane" if self.fit_intercept else "hyperplane through the origin"
        return NotSeparableError(
            f"No {plane} separates class {sides[0]!r} from {other}, so there is no hard margin "
            "(C=inf). Use a finite C, such as C=1.0. This error's `witness` holds the proof.",
            data.spread_out(error.witness),
        )

    def _adopt(
        self, data: inputs.Training, problems: list[Problem], solutions: list[Solution]
    ) -> None:
        alpha, scale = stacked([solution.alpha for solution in solutions]), problems[0].scale
        support = ((alpha[0] if len(alpha) == 1 else alpha.max(axis=0)) > 0).nonzero()[0]
        self.classes_ = data.classes
        self.coef_ = stacked([solution.w for solution in solutions])
        self.intercept_ = np.array([solution.b for solution in solutions])
        norms = [dnrm2(w if scale is None else w * scale) for w in self.coef_]
        self.margin_ = np.array([1 / norm if norm else np.inf for norm in norms])
        self.alpha_ = data.spread_out(alpha)
        self.support_ = support if data.live is None else data.live[support]
        self.dual_coef_ = stacked(
            [(a * p.y).take(support) for a, p in zip(alpha, problems, strict=True)]
        )
        self.certificates_ = tuple(solution.certificate for solution in solutions)
        self.certificate_ = max(self.certificates_, key=lambda certificate: certificate.gap)
        self.n_iter_ = max(solution.iterations for solution in solutions)

    def _listener(self, data: inputs.Training) -> Listener | None:
        if not self.verbose:
            return None
        began, labels = time.monotonic(), data.classes.tolist()

        def show(number: int, iterations: int, stage: str, gap: float) -> None:
            name = f"class {labels[number]!r}: " if len(labels) > 2 else ""
            clock = time.monotonic() - began
            sys.stderr.write(
                f"{clock:7.2f} s  {name}iteration {iterations}, gap {gap:.1e} ({stage})\n"
            )
            sys.stderr.flush()

        return show

    def _tell(
        self, data: inputs.Training, solutions: list[Solution], listener: Listener | None
    ) -> str:
        """Close the progress report, and word the warning if one is due."""
        if listener is not None:
            for number, solution in enumerate(solutions):
                certificate = solution.certificate
                listener(number, solution.iterations, certificate.status, certificate.gap)
        worst = self.certificate_
        if worst.status == "optimal":
            return ""
        number = self.certificates_.index(worst)
        short = sum(certificate.status != "optimal" for certificate in self.certificates_)
        label = data.classes.tolist()[number]
        which = f" for class {label!r} ({short} of {len(solutions)} classes fell short)"
        return (
            f"{type(self).__name__} stopped with status {worst.status!r} and a duality gap of "
            f"{worst.gap:.2e}{which * (len(solutions) > 1)}, above tol={self.tol:g}: "
            f"{solutions[number].cause}. The model is the best that was found."
        )
