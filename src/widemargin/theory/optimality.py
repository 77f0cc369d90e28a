"""The objectives and the KKT residuals of a solution from anywhere."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import norm

from ..analysis.results import Result
from ..design.kinds import to_host
from ..estimators.linear_svm import LinearSVM
from ..machine.arrays import Array
from ..machine.threads import thread_budget
from ..problem.losses import LOSSES
from ..problem.problem import Problem
from .geometry import checked, signs


@dataclass(frozen=True, eq=False, repr=False)
class Optimality(Result):
    """The result of `check_solution`. What needs alpha is None without it.

    The last five are the KKT residuals, which are all 0 exactly at an optimum.

    Attributes
    ----------
    primal : float
        Under a hard margin, that of w stretched until every row clears the margin.
    optimum : float
        The least that it can be, from a certified fit.
    dual : float or None
        The dual objective. It bounds the optimum only if `bounds` and `balance` are 0.
    gap : float or None
        (primal - dual) / primal, or infinite if alpha is not feasible to 1e-9 of its sum.
    feasibility : float
        Under a hard margin, the most by which a row falls short of it. Otherwise 0.
    stationarity : float or None
        The length of w - X' (alpha y).
    balance : float or None
        The size of alpha . y, if there is an intercept.
    bounds : float or None
        The most by which an alpha is negative, or above its cost.
    complementarity : float or None
        The sum over the rows of how far alpha is from the loss's slope at the row's margin m. For
        the hinge it is alpha (m - 1) outside the street, and (C - alpha) (1 - m) inside it.
    """

    primal: float
    optimum: float
    dual: float | None
    gap: float | None
    feasibility: float
    stationarity: float | None = None
    balance: float | None = None
    bounds: float | None = None
    complementarity: float | None = None


def _vector(name: str, given: Any, size: int, meaning: str) -> Array:
    values = np.array(to_host(given), np.float64)
    if values.size != size or values.squeeze().ndim > 1 or not np.isfinite(values).all():
        raise ValueError(f"{name} has shape {values.shape}. It must hold {size} finite: {meaning}.")
    return values.ravel()


def _complementarity(problem: Problem, margins: Array, alpha: Array) -> float:
    """The rows' Fenchel-Young gaps, which with `stationarity`^2 / 2 make up primal - dual."""
    if problem.hard:
        return float(alpha @ abs(margins - 1))
    losses = problem.costs @ problem.loss.value(margins)
    return abs(float(losses + alpha @ margins - problem.gain(alpha * problem.y)))


def check_solution(
    X: Any,
    y: Any,
    w: Any,
    b: Any = 0.0,
    alpha: Any = None,
    *,
    C: float = 1.0,
    loss: str = "hinge",
    fit_intercept: bool = True,
    sample_weight: Any = None,
) -> Optimality:
    """How close any (w, b, alpha) is to solving the problem of `LinearSVM`.

    Parameters
    ----------
    X, y, sample_weight
        As in `LinearSVM.fit`, with two classes. The later in sorted order is positive.
    w : array-like of shape (n_features,)
    b : float, default=0.0
    alpha : array-like of shape (n_samples,), default=None
        Unsigned, and for every row. Those of rows without weight are not read.
    C, loss, fit_intercept
        As in `LinearSVM`.

    Returns
    -------
    Optimality

    Examples
    --------
    >>> from widemargin import theory
    >>> found = theory.check_solution([[-1], [1]], [0, 1], w=[0.5], alpha=[0.25, 0.25])
    >>> found.primal, round(found.optimum, 9), found.dual, found.complementarity
    (1.125, 0.5, 0.375, 0.75)
    """
    with thread_budget(None), np.errstate(all="ignore"):
        X, data = checked(X, y, sample_weight)
        labels, (n, d) = signs(data, "check_solution"), X.shape
        w, (b,) = _vector("w", w, d, "one weight a column"), _vector("b", b, 1, "the intercept")
        if b and not fit_intercept:
            raise ValueError(
                f"b is {b:g}, and fit_intercept=False holds it at 0. Drop one of them."
            )
        if alpha is not None:
            alpha = _vector("alpha", alpha, n, "one for every row, with 0 off the support")
            alpha = alpha if data.live is None else alpha[data.live]
        svm = LinearSVM(C, loss=loss, fit_intercept=fit_intercept).fit(X, y, sample_weight)
        costs = C * (np.ones(len(labels)) if data.weights is None else data.weights)
        problem = Problem(data.design, labels, costs, LOSSES[loss].at(C), fit_intercept)
        margins = labels * (data.design.dot(w) + b)
        primal, optimum = problem.objective(w, margins), svm.certificate_.primal
        shortfall = max(0.0, 1 - float(margins.min())) if problem.hard else 0.0
        if alpha is None:
            return Optimality(primal, optimum, None, None, shortfall)
        v, inside = data.design.tdot(alpha * labels), abs(np.clip(alpha * labels, *problem.bounds))
        balance = abs(float(alpha @ labels)) * fit_intercept
        bounds = float(abs(alpha - inside).max())
        # The entropy has no value outside the bounds.
        beta = labels * (alpha if problem.has_box_dual else inside)
        dual = problem.gain(beta) - problem.penalty.conjugate(v)
        sound = max(balance, bounds) <= 1e-9 * inside.sum() and primal < math.inf
        residuals = float(norm(w - v)), balance, bounds, _complementarity(problem, margins, inside)
        return Optimality(
            primal, optimum, dual, 1 - dual / primal if sound else math.inf, shortfall, *residuals
        )
