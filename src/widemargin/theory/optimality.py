"""The objectives and the KKT residuals of a solution from anywhere."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.linalg import norm

from ..design.foreign_arrays import to_host
from ..estimators.linear_svm import LinearSVM
from ..machine.arrays import Array
from ..machine.threads import thread_budget
from ..problem.losses import LOSSES
from ..problem.problem import Problem
from ..problem.proof.gap import relative_gap
from ..studies.results import Result
from .geometry import checked, signs

# How far alpha may miss the dual's constraints, as a share of its sum, and still give a gap. It is
# looser than a fit's own proof, since other solvers round more.
FEASIBILITY_TOLERANCE = 1e-9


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
        |primal - dual| / primal, or infinite if alpha is not feasible to 1e-9 of its sum.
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
    """`given` as `size` finite numbers. A single row or column of a matrix will do."""
    values = np.array(to_host(given), np.float64)
    right_shape = values.size == size and values.squeeze().ndim <= 1
    if not (right_shape and np.isfinite(values).all()):
        raise ValueError(f"{name} has shape {values.shape}. It must hold {size} finite: {meaning}.")
    return values.ravel()


def _complementarity(problem: Problem, margins: Array, alpha: Array) -> float:
    """The rows' Fenchel-Young gaps, which with `stationarity`^2 / 2 make up primal - dual."""
    if problem.hard:
        return float(alpha @ abs(margins - 1))
    losses = problem.costs @ problem.loss.value(margins)
    return abs(float(losses + alpha @ margins - problem.gain(alpha * problem.y)))


def _with_dual_side(
    found: Optimality, problem: Problem, w: Array, margins: Array, alpha: Array
) -> Optimality:
    """`found`, with the dual objective, the gap and the residuals that need alpha."""
    beta = problem.y * alpha
    clipped_beta = np.clip(beta, *problem.bounds)
    clipped_alpha = abs(clipped_beta)
    v = problem.design.tdot(beta)
    # The logistic loss's dual is an entropy, which has no value outside the bounds.
    gain = problem.gain(beta if problem.has_box_dual else clipped_beta)
    dual = gain - problem.penalty.conjugate(v)

    balance = abs(float(alpha @ problem.y)) if problem.fit_intercept else 0.0
    bounds = float(abs(alpha - clipped_alpha).max())
    feasible = max(balance, bounds) <= FEASIBILITY_TOLERANCE * clipped_alpha.sum()
    has_gap = feasible and math.isfinite(found.primal)
    return replace(
        found,
        dual=dual,
        gap=relative_gap(found.primal, dual) if has_gap else math.inf,
        stationarity=float(norm(w - v)),
        balance=balance,
        bounds=bounds,
        complementarity=_complementarity(problem, margins, clipped_alpha),
    )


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
        labels = signs(data, "check_solution")
        n, d = X.shape
        w = _vector("w", w, d, "one weight a column")
        (b,) = _vector("b", b, 1, "the intercept")
        if b != 0 and not fit_intercept:
            raise ValueError(
                f"b is {b:g}, and fit_intercept=False holds it at 0. Drop one of them."
            )
        if alpha is not None:
            alpha = _vector("alpha", alpha, n, "one for every row, with 0 off the support")
            alpha = alpha if data.rows is None else alpha[data.rows]

        svm = LinearSVM(C, loss=loss, fit_intercept=fit_intercept).fit(X, y, sample_weight)
        row_weights = np.ones(len(labels)) if data.weights is None else data.weights
        costs = C * row_weights
        problem = Problem(data.design, labels, costs, LOSSES[loss].at(C), fit_intercept)
        margins = problem.margins(data.design.dot(w), b)
        primal = problem.objective(w, margins)
        shortfall = max(0.0, 1 - float(margins.min())) if problem.hard else 0.0
        optimum = svm.certificate_.primal
        found = Optimality(primal, optimum, dual=None, gap=None, feasibility=shortfall)
        if alpha is None:
            return found
        return _with_dual_side(found, problem, w, margins, alpha)
