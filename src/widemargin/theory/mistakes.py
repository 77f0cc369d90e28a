"""The perceptron, beside Novikoff's bound on its mistakes."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..design import as_design
from ..design.rows import Rows, axpy, dot
from ..inputs import options
from ..machine.arrays import Array
from ..machine.compiled import compiled
from ..machine.threads import thread_budget
from ..studies.results import Result
from .geometry import geometric_margin, hard_margin, split_intercept, through_origin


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
    """Visits each row once and updates w in place. Returns the number of mistakes."""
    mistakes = 0
    for i in order:
        if y[i] * dot(rows, i, w) <= 0:
            axpy(rows, i, y[i], w)
            mistakes += 1
    return mistakes


def _train(
    rows: Rows, y: Array, w: Array, max_epochs: int, shuffler: np.random.Generator | None
) -> list[int]:
    """Updates w in place until an epoch has no mistake. Returns each epoch's mistakes."""
    in_order = np.arange(len(y))
    mistakes_by_epoch = []
    for _ in range(max_epochs):
        order = in_order if shuffler is None else shuffler.permutation(in_order)
        mistakes = _epoch(rows, y, order, w)
        mistakes_by_epoch.append(mistakes)
        if mistakes == 0:
            break
    return mistakes_by_epoch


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
    max_epochs = options.count("max_epochs", max_epochs)
    rng = np.random.default_rng(options.seed_from(random_state))
    with thread_budget(None):
        X, y = through_origin(X, y, fit_intercept, "perceptron")
        svm = hard_margin(X, y, fit_intercept=False)
        design = as_design(X)
        scale = 2.0 ** design.unit_exponent()  # which changes no mistake, and prevents overflow
        scaled = design.scaled(scale)
        w = np.zeros(X.shape[1])
        mistakes_by_epoch = _train(scaled.local(), y, w, max_epochs, rng if shuffle else None)
        margins = y * scaled.dot(w)
        radius = math.sqrt(scaled.squared_norms().max()) / scale

    best_margin = None if svm is None else float(svm.margin_[0])
    failure = "not_separable" if svm is None else "epoch_limit"
    coef, intercept = split_intercept(w / scale, fit_intercept)
    return Perceptron(
        status="separated" if margins.min() > 0 else failure,
        mistakes=sum(mistakes_by_epoch),
        bound=math.inf if best_margin is None else (radius / best_margin) ** 2,
        margin=geometric_margin(margins, w) / scale,
        best_margin=best_margin,
        radius=radius,
        mistakes_by_epoch=np.array(mistakes_by_epoch),
        coef=coef,
        intercept=intercept,
    )
