"""The proof: weak duality bounds how far any (w, b) can be from the optimum."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from ..machine.arrays import Array, squared_length, stacked
from .problem import Problem

Status = Literal["optimal", "iteration_limit", "time_limit", "precision_limit"]


@dataclass(frozen=True)
class Certificate:
    """How close a fitted model is to the optimum of its problem.

    The optimal objective lies between `dual` and `primal`. Both are computed in float64 on the
    caller's data, from the model's `coef_`, `intercept_` and `alpha_`.

    Attributes
    ----------
    status : {"optimal", "iteration_limit", "time_limit", "precision_limit"}
        "optimal" if `gap` is at most `tol`, and otherwise why it is not.
    gap : float
        (primal - dual) / primal. It is infinite where the model proves nothing.
    primal : float
        The objective at the model's weights and intercept.
    dual : float
        The dual objective at the model's multipliers.
    route : str
        The methods that ran. For people to read: it may change between releases.

    Examples
    --------
    >>> from widemargin import LinearSVM
    >>> certificate = LinearSVM().fit([[-1.0], [1.0]], [0, 1]).certificate_
    >>> certificate.status, round(certificate.primal, 9)
    ('optimal', 0.5)
    """

    status: Status
    gap: float
    primal: float
    dual: float
    route: str

    def __repr__(self) -> str:
        return (
            f"Certificate(status={self.status!r}, gap={self.gap:.1e}, primal={self.primal:.10g}, "
            f"dual={self.dual:.10g}, route={self.route!r})"
        )


class Candidate(NamedTuple):
    """What a solver returns, and what it may be started from."""

    w: Array
    b: Any  # a float, or for a joint problem one for each class
    alpha: Array
    finished: bool = False  # the KKT equations of the final partition were solved

    @property
    def finite(self) -> bool:
        return math.isfinite(
            squared_length(self.w) + self.alpha.sum() + np.add.reduce(self.b, None)
        )


class Evidence(NamedTuple):
    """A candidate's objectives, and the margins that they rest on."""

    gap: float
    primal: float
    dual: float
    margins: Array

    def certificate(self, tol: float, otherwise: Status, route: str) -> Certificate:
        status = "optimal" if self.gap <= tol else otherwise
        return Certificate(status, self.gap, self.primal, self.dual, route)


def primal_objective(problem: Problem, w: Array, margins: Array) -> float:
    """Under a hard margin, the objective of w stretched until every row clears the margin."""
    weights = w if problem.scale is None else w * problem.scale
    penalty = squared_length(weights) / 2
    if not problem.hard:
        return penalty + float(problem.costs @ problem.loss.value(margins))
    least = min(1.0, float(margins.min()))
    return penalty / least / least if least > 0 else math.inf


def _weigh(problem: Problem, w: Array, margins: Array, alpha: Array, v: Array) -> Evidence:
    """The gap, given the two products: margins = y (X w + b) and v = X' (alpha y)."""
    pull = v if problem.scale is None else v / problem.scale
    primal = primal_objective(problem, w, margins)
    dual = problem.gain(alpha) - squared_length(pull) / 2
    # A dual above the primal is rounding, and is evidence of just as much doubt.
    gap = abs(primal - dual) / primal if primal > 1e-300 else math.inf
    if problem.hard:
        gap = max(gap, 1 - float(margins.min()))
    return Evidence(gap if math.isfinite(gap) else math.inf, primal, dual, margins)


def certify(problems: Sequence[Problem], candidates: Sequence[Candidate]) -> list[Evidence]:
    """Judge candidates for problems on one design, trusting nothing but their numbers."""
    design, pairs = problems[0].design, list(zip(problems, candidates, strict=True))
    W = stacked([candidate.w for candidate in candidates])
    B = stacked([candidate.alpha * problem.y for problem, candidate in pairs])
    scores, pulls = design.products(W.reshape(-1, W.shape[-1]), B.reshape(-1, B.shape[-1]))
    scores, pulls = scores.reshape(B.shape), pulls.reshape(W.shape)
    found = []
    for (problem, (w, b, alpha, _)), products, v in zip(pairs, scores, pulls, strict=True):
        evidence = _weigh(problem, w, problem.margins(products, b), alpha, v)
        if not problem.admits(alpha, b):
            evidence = evidence._replace(gap=math.inf, dual=-math.inf)
        found.append(evidence)
    return found


def certify_precisely(problem: Problem, candidate: Candidate) -> Evidence:
    """The objectives of an admissible candidate, free of the rounding in its products."""
    (w, b, alpha, _), (n, d) = candidate, problem.design.shape
    parts = w.reshape(-1, d), np.ravel(b), (alpha * problem.y).reshape(-1, n)
    scores, v = map(np.array, zip(*map(problem.design.precisely, *parts), strict=True))
    margins = problem.margins(scores.reshape(alpha.shape), 0.0)
    return _weigh(problem, w, margins, alpha, v.reshape(w.shape))
