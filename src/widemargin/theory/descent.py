"""Gradient descent on an unpenalised loss, and the direction in which it ends up."""

import math
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from scipy.linalg import norm

from ..design import Design, as_design
from ..inputs import options
from ..machine.arrays import Array
from ..machine.threads import thread_budget
from ..studies.results import Result
from .geometry import (
    angle,
    geometric_margin,
    hard_margin,
    interpolator_weights,
    split_intercept,
    through_origin,
)
from .iterates import METHODS, iterates
from .networks import Network
from .risks import RISKS, Risk

MOST_RECORDS = 200  # enough for a smooth curve
MOST_LAYERS = 20


@dataclass(frozen=True, eq=False, repr=False)
class Descent(Result):
    """The result of `gradient_descent`. Each series has an entry for each of `steps`.

    Attributes
    ----------
    loss, method : str
    depth : int
    steps : ndarray
        The steps after which it was recorded: at most 200, spaced geometrically.
    angle_to_svm : ndarray or None
        In degrees, to the hard-margin SVM through the origin. None if there is no such SVM.
    angle_to_interpolator : ndarray
    margin : ndarray
        The least y f / |w|.
    best_margin : float or None
        That of the SVM.
    log_loss : ndarray
        The logarithm of the mean loss, which itself soon underflows.
    norm : ndarray
        |w|.
    coef : ndarray of shape (n_features,)
    intercept : float
    """

    loss: str
    method: str
    depth: int
    steps: Array
    angle_to_svm: Array | None
    angle_to_interpolator: Array
    margin: Array
    best_margin: float | None
    log_loss: Array
    norm: Array
    coef: Array
    intercept: float


def _unit_scale(design: Design) -> float:
    """The factor that gives the longest row a length of 1."""
    power_of_two = 2.0 ** design.unit_exponent()  # taken first, so that no square overflows
    longest = math.sqrt(design.scaled(power_of_two).squared_norms().max())
    if longest == 0:
        raise ValueError("Every entry of X is 0, so there is no gradient to follow.")
    return power_of_two / longest


def gradient_descent(
    X: Any,
    y: Any,
    *,
    loss: str = "logistic",
    method: str = "plain",
    depth: int = 1,
    steps: int = 10_000,
    step_size: float = 1.0,
    fit_intercept: bool = False,
    random_state: Any = 0,
) -> Descent:
    """Minimise the mean loss from w = 0, and record where w points.

    On separable data the logistic and exponential losses turn w towards the hard-margin SVM, and
    the squared loss takes it to the interpolator.

    Parameters
    ----------
    X, y
        As in `LinearSVM.fit`, with two classes.
    loss : {"logistic", "exponential", "squared"}, default="logistic"
    method : {"plain", "normalized", "momentum"}, default="plain"
        "normalized" divides the gradient by the mean size of the loss's slope, so that steps do not
        fade with it. "momentum" adds the momentum of Ji, Srebro and Telgarsky (2021) to those
        steps, or for the squared loss Nesterov's to plain ones.
    depth : int, default=1
        Write w as a product of this many matrices, and descend on those.
    steps : int, default=10_000
    step_size : float, default=1.0
        In units of 1 / R^2, where R is the length of the longest row; for plain steps, of one over
        the top eigenvalue of X'X / n. It is halved whenever a step would raise the loss.
    fit_intercept : bool, default=False
        Append a column of ones, in a copy of X. The SVM to compare with is then those rows'.
    random_state : int, NumPy generator or None, default=0
        Seeds the later layers.

    Returns
    -------
    Descent

    Examples
    --------
    >>> from widemargin import theory
    >>> X, y = [[1, 2], [3, 1], [9, 9], [-2, -1]], [1, 1, 1, 0]
    >>> run = theory.gradient_descent(X, y, method="momentum", steps=2000)
    >>> bool(run.angle_to_svm[-1] < 0.01 < run.angle_to_interpolator[-1])
    True
    """
    options.one_of("loss", loss, RISKS)
    options.one_of("method", method, METHODS)
    depth = options.count("depth", depth, MOST_LAYERS)
    steps = options.count("steps", steps)
    step_size = options.positive("step_size", step_size)
    rng = np.random.default_rng(options.seed_from(random_state))
    recorded_steps = set(np.geomspace(1, steps, MOST_RECORDS).round().astype(int).tolist())

    with thread_budget(None), np.errstate(all="ignore"):
        X, y = through_origin(X, y, fit_intercept, "gradient_descent")
        svm = hard_margin(X, y, fit_intercept=False)
        w_svm = np.zeros(X.shape[1]) if svm is None else svm.coef_[0]
        (w_interpolator,) = interpolator_weights(X, y, fit_intercept=False)

        design = as_design(X)
        scale = _unit_scale(design)
        risk = Risk(loss, design.scaled(scale), y)
        start = Network.start(X.shape[1], depth, rng)
        descent = islice(iterates(risk, start, method, step_size), steps)
        records = []
        for step, iterate in enumerate(descent, start=1):
            if step in recorded_steps:
                w = iterate.network.w
                angles = angle(w, w_svm), angle(w, w_interpolator)
                margin = geometric_margin(iterate.margins, w)
                records.append((*angles, margin, iterate.log_loss, norm(w)))

    to_svm, to_interpolator, margins, log_losses, norms = np.transpose(records)
    coef, intercept = split_intercept(w * scale, fit_intercept)
    return Descent(
        loss=loss,
        method=method,
        depth=depth,
        steps=np.array(sorted(recorded_steps)),
        angle_to_svm=None if svm is None else to_svm,
        angle_to_interpolator=to_interpolator,
        margin=margins / scale,
        best_margin=None if svm is None else float(svm.margin_[0]),
        log_loss=log_losses,
        norm=norms * scale,
        coef=coef,
        intercept=intercept,
    )
