"""Gradient descent with no penalty, and the direction in which it ends up."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import norm

from ..analysis.results import Result
from ..design import as_design
from ..estimators.min_norm import MinNormClassifier
from ..inputs import options
from ..machine.arrays import Array
from ..machine.threads import thread_budget
from .dimensions import top_eigenvalue
from .geometry import angle, hard_margin, through_origin
from .networks import Network
from .risks import RISKS, Risk

RECORDS = 200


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


def _iterates(
    risk: Risk, network: Network, method: str, size: float
) -> Iterator[tuple[Array, Array, float]]:
    """(w, the margins, the log loss) after each step."""
    nesterov = (method, risk.name) == ("momentum", "squared")
    normalised = method != "plain" and not nesterov
    memory = [np.zeros_like(layer) for layer in network.layers]
    margins = risk.margins(network.w)
    level, t = risk.log_mean(margins), 0
    # Momentum overshoots by design, so only a loss far above the first counts against its step.
    ceiling = level + 3
    while True:
        slopes = network.slopes(risk.gradient(margins, normalised))
        if method == "momentum":
            kept = t / (t + 1 + 2 * nesterov)
            memory = [kept * (old + new) for old, new in zip(memory, slopes, strict=True)]
            slopes = [old + new for old, new in zip(memory, slopes, strict=True)]
        for _ in range(1100):  # enough to halve any size to zero
            moved = network.moved(slopes, size)
            margins = risk.margins(moved.w)
            after = risk.log_mean(margins)
            if after <= (ceiling if method == "momentum" else level + 1e-12 * (1 + abs(level))):
                break
            size /= 2
        network, level, t = moved, after, t + 1
        yield network.w, margins, level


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
    options.one_of("method", method, ("plain", "normalized", "momentum"))
    depth, steps = options.count("depth", depth, 20), options.count("steps", steps)
    size = options.positive("step_size", step_size)
    rng = np.random.default_rng(options.seed_from(random_state))
    with thread_budget(None), np.errstate(all="ignore"):
        X, y = through_origin(X, y, fit_intercept, "gradient_descent")
        svm, design = hard_margin(X, y, False), as_design(X)
        interpolator = MinNormClassifier(fit_intercept=False).fit(X, y).coef_[0]
        unit = 2.0 ** design.unit_exponent()
        longest = math.sqrt(design.scaled(unit).squared_norms().max())
        if longest == 0:
            raise ValueError("Every entry of X is 0, so there is no gradient to follow.")
        design = design.scaled(unit := unit / longest)
        if method == "plain" or (method, loss) == ("momentum", "squared"):
            size *= len(y) / top_eigenvalue(design, centred=False) / (1 + (method != "plain"))
        times = np.unique(np.geomspace(1, steps, RECORDS).round().astype(int))
        iterates = _iterates(
            Risk(loss, design, y), Network.start(X.shape[1], depth, rng), method, size
        )
        records = []
        for stride in np.diff(times, prepend=0):
            for _ in range(stride):
                w, margins, level = next(iterates)
            to_svm = math.nan if svm is None else angle(w, svm.coef_[0])
            margin = margins.min() / (norm(w) or 1) / unit
            records.append((to_svm, angle(w, interpolator), margin, level, norm(w) * unit))
    to_svm, to_interpolator, margins, levels, lengths = np.transpose(records)
    return Descent(
        loss=loss,
        method=method,
        depth=depth,
        steps=times,
        angle_to_svm=None if svm is None else to_svm,
        angle_to_interpolator=to_interpolator,
        margin=margins,
        best_margin=None if svm is None else float(svm.margin_[0]),
        log_loss=levels,
        norm=lengths,
        coef=w[: len(w) - fit_intercept] * unit,
        intercept=float(w[-1] * unit) if fit_intercept else 0.0,
    )
