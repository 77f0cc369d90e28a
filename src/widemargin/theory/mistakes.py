"""The perceptron, beside Novikoff's bound on its mistakes."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import norm

from ..analysis.results import Result
from ..design import as_design
from ..design.rows import Rows, axpy, dot
from ..inputs import options
from ..machine.arrays import Array
from ..machine.compiled import compiled
from ..machine.threads import thread_budget
from .geometry import hard_margin, through_origin


@dataclass(frozen=True, eq=False, repr=False)
class Perceptron(Result):
    """The result of `perceptron`. With an intercept, lengths count it as one more weight.

    Attributes
    ----------
    status : {"separated", "not_separable", "epoch_limit"}
        The last means that a separator exists, and the perceptron has not yet found one.
    mistakes : int
    bound : float
        (radius / best_margin)^2, which `mistakes` cannot exceed. Infinite if not separable.
    margin : float
        The least y f / |w|: positive once separated.
    best_margin : float or None
        That of the exact SVM.
    radius : float
        The length of the longest row.
    mistakes_by_epoch : ndarray
    coef : ndarray of shape (n_features,)
    intercept : float
    """

    status: str
    mistakes: int
    bound: float
    margin: float
    best_margin: float | None
    radius: float
    mistakes_by_epoch: Array
    coef: Array
    intercept: float


@compiled
def _epoch(rows: Rows, y: Array, order: Array, w: Array) -> int:
    mistakes = 0
    for i in order:
        if y[i] * dot(rows, i, w) <= 0:
            axpy(rows, i, y[i], w)
            mistakes += 1
    return mistakes


def perceptron(
    X: Any,
    y: Any,
    *,
    fit_intercept: bool = True,
    max_epochs: int = 1000,
    shuffle: bool = False,
    random_state: Any = 0,
) -> Perceptron:
    """From w = 0, add y x to w for each row that it gets wrong, until an epoch has no mistake.

    Parameters
    ----------
    X, y
        As in `LinearSVM.fit`, with two classes.
    fit_intercept : bool, default=True
        Append a column of ones, in a copy of X. The radius and the margins are then those rows'.
    max_epochs : int, default=1000
    shuffle : bool, default=False
        Visit the rows in a new order in each epoch.
    random_state : int, NumPy generator or None, default=0

    Returns
    -------
    Perceptron

    Examples
    --------
    >>> from widemargin import theory
    >>> run = theory.perceptron([[1, 0], [0, 1]], [0, 1], fit_intercept=False)
    >>> run.status, run.mistakes, round(run.bound, 9)
    ('separated', 2, 2.0)
    """
    options.check_flag("shuffle", shuffle)
    epochs = options.count("max_epochs", max_epochs)
    rng = np.random.default_rng(options.seed_from(random_state))
    with thread_budget(None):
        X, y = through_origin(X, y, fit_intercept, "perceptron")
        svm, design = hard_margin(X, y, False), as_design(X)
        unit = 2.0 ** design.unit_exponent()  # which changes no mistake, and cannot overflow
        design = design.scaled(unit)
        rows, w, order = design.local(), np.zeros(X.shape[1]), np.arange(len(y))
        counts: list[int] = []
        while len(counts) < epochs and counts[-1:] != [0]:
            counts.append(_epoch(rows, y, rng.permutation(order) if shuffle else order, w))
        least = float((y * design.dot(w)).min())
        radius = math.sqrt(design.squared_norms().max()) / unit
    best = None if svm is None else float(svm.margin_[0])
    return Perceptron(
        status="separated" if least > 0 else "not_separable" if best is None else "epoch_limit",
        mistakes=sum(counts),
        bound=math.inf if best is None else (radius / best) ** 2,
        margin=least / (norm(w) or 1) / unit,
        best_margin=best,
        radius=radius,
        mistakes_by_epoch=np.array(counts),
        coef=w[: len(w) - fit_intercept] / unit,
        intercept=float(w[-1] / unit) if fit_intercept else 0.0,
    )
