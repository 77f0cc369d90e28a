"""The values of C to try, when the caller gives only their number."""

import math

import numpy as np

from ..machine.arrays import Array
from ..model.fits import Fits
from ..tasks.fitter import Fitter
from ..tasks.formulation import Formulation
from ..tasks.tasks import Tasks

VARIANCE_LIMITS = 1e-290, 1e290  # within these, the range of C stays inside float64's
BEYOND_HARD_MARGIN = 1e3  # times the C at which the multipliers of wide data stop growing

# Under L1, a column of pure noise joins at about sqrt(n) times the C of the strongest column. The
# range goes on to this many times that.
BEYOND_NOISE = 100
SURELY_EMPTY = 1e-3  # times a bound on the C at which w leaves 0
JUST_BELOW = 1 - 1e-6  # at that C itself, a linear programme has other optima beside w = 0
MOST_DOUBLINGS = 10  # of C, after which a w that is still 0 is taken to stay so
BISECTIONS = 7  # which place the C at which w leaves 0 to half a percent

# A search narrows that range to rungs of this ratio, so that rounding seldom moves its ends.
RUNG = math.sqrt(2)
FEWEST_RUNGS = 6
FEWEST_NARROWED = 10  # values. Fewer are a coarse look at the whole range
STREET_WIDTH = 1.9  # until the scores span the street, the hinge's w is proportional to C
FAINT_WIDTH = 0.45  # under the other losses. A regression's is in y's mean absolute deviations
SETTLED_SHARE = 0.01  # of the scores' deviation: a change that is not worth a value of C
# Under L1 a hinge's support keeps changing long after its rows are fitted, and the fits grow dear.
# So there only the scores within the street are compared, and to this share.
FITTED_SHARE = 0.03


def _target_deviation(formulation: Formulation, task: Tasks, weights: Array) -> float:
    """Of a regression's y, about 0 if there is no intercept. For classes it is 1."""
    if not formulation.coding.is_regression:
        return 1.0
    y = formulation.coding.targets(task.codes)[0, 0]
    centre = np.average(y, weights=weights) if formulation.fit_intercept else 0.0
    if formulation.fit_intercept and np.ptp(y[weights > 0]) == 0:
        return 1.0
    return float(np.sqrt(np.average((y - centre) ** 2, weights=weights))) or 1.0


def _is_empty_at(fitter: Fitter, task: Tasks, C: float) -> bool:
    return not fitter.fit(task.at(C), with_coef=True).coef.any()


def _bisected(fitter: Fitter, task: Tasks, least: float) -> float:
    """The C at which w leaves 0, which is at least `least`."""
    empty = least
    for _ in range(MOST_DOUBLINGS):
        if not _is_empty_at(fitter, task, 2 * empty):
            break
        empty *= 2
    else:
        return least
    factor = 2.0
    for _ in range(BISECTIONS):
        factor = math.sqrt(factor)
        if _is_empty_at(fitter, task, factor * empty):
            empty *= factor
    return empty


def _where_w_leaves_zero(fitter: Fitter, task: Tasks, small_C: float) -> float | None:
    """While w is 0, beta is proportional to C, and w stays 0 until |X' beta| reaches l1."""
    fit = fitter.fit(task.at(small_C), with_coef=True)
    while fit.coef.any():  # as large columns without an intercept, or class weights, can cause
        small_C *= SURELY_EMPTY
        fit = fitter.fit(task.at(small_C), with_coef=True)
    pull = abs(fitter.design.tdot(fit.beta[0]) / fitter.column_scale(task)).max()
    if pull == 0:
        return None
    C = JUST_BELOW * float(small_C * fitter.formulation.penalty.l1 / pull)
    # A piecewise linear loss has many such beta, and another may hold w at 0 for longer.
    return _bisected(fitter, task, C) if fitter.formulation.loss.piecewise_linear else C


def default_range(fitter: Fitter, task: Tasks, count: int) -> Array:
    """From a C that leaves the model nearly constant to one that wide data cannot tell from inf.

    Under L2, both ends scale as one over the rows' mean squared distance from their mean.
    """
    formulation = fitter.formulation
    all_weights = formulation.sample_weights(task)[0]
    rows = np.flatnonzero(all_weights)
    weights = all_weights[rows]
    deviations = fitter.design.rows(rows).column_deviations(weights) / fitter.column_scale(task)
    variance = np.clip(deviations @ deviations, *VARIANCE_LIMITS) if deviations.any() else 1.0
    y_deviation = _target_deviation(formulation, task, all_weights)
    n_rows = max(len(rows), weights.sum())  # a weight of k is k rows
    least = 1 / (variance * weights.sum())
    if formulation.loss.piecewise_linear:  # C is then in the units of y
        least *= y_deviation
    most = least * n_rows * BEYOND_HARD_MARGIN

    penalty = formulation.penalty
    if penalty.is_sparse:
        usual_beta = 1.0 if formulation.loss.piecewise_linear else y_deviation  # at a C of 1
        bound = penalty.l1 / (math.sqrt(variance) * weights.sum() * usual_beta)
        least = bound
        if deviations.any() or not formulation.fit_intercept:
            least = _where_w_leaves_zero(fitter, task, SURELY_EMPTY * bound) or bound
        most = least * BEYOND_NOISE * math.sqrt(n_rows) + penalty.l2 * most
    if count == 1:
        geometric_middle = np.geomspace(least, most, 3)[1]
        return np.array([geometric_middle])
    return np.geomspace(least, most, count)


class _Trials:
    """Fits on the training rows of one task, at the rungs of a ladder of C."""

    def __init__(self, fitter: Fitter, task: Tasks, least: float) -> None:
        self.fitter = fitter
        self.task = task
        self.least = least
        weights = fitter.formulation.sample_weights(task)[0]
        self.rows = np.flatnonzero(weights)
        self.shares = weights[self.rows] / weights.sum()
        self._last: Fits | None = None

    def scores(self, C: float, is_warm: bool = False) -> Array:
        """(problems, training rows), without any problem whose class is missing."""
        with_coef = self.fitter.formulation.penalty.is_sparse  # whose next fit starts from those
        self._last = self.fitter.fit(self.task.at(C), with_coef, self._last if is_warm else None)
        scores = self._last.scores[0][:, self.rows]
        return scores[np.isfinite(scores).all(axis=1)]

    def _faint_width(self) -> float:
        """The range of the scores up to which C changes their size and little else."""
        formulation = self.fitter.formulation
        if not formulation.coding.is_regression:
            return STREET_WIDTH if formulation.loss.piecewise_linear else FAINT_WIDTH
        y = formulation.coding.targets(self.task.codes)[0, 0, self.rows]
        return FAINT_WIDTH * float(abs(y - y @ self.shares) @ self.shares)

    def last_faint_rung(self) -> int:
        """Under a small C the scores are proportional to it. Under L1 there is no such stretch."""
        if self.fitter.formulation.penalty.is_sparse:
            return 0
        width = float(np.ptp(self.scores(self.least), axis=1).max())
        if not 0 < width < self._faint_width():
            return 0
        return math.floor(math.log(self._faint_width(), RUNG) - math.log(width, RUNG))

    def first_settled_rung(self, lowest: int, top: int, most: float) -> int:
        """From `lowest` to `top`: the first at which the scores are those of the C `most`."""
        formulation = self.fitter.formulation
        share, reach = SETTLED_SHARE, math.inf
        if formulation.penalty.is_sparse and formulation.loss.has_margin:
            share, reach = FITTED_SHARE, 1.0
        final = self.scores(most).clip(-reach, reach)
        variance = ((final - (final @ self.shares)[:, None]) ** 2 @ self.shares).sum()
        while lowest < top:
            middle = (lowest + top) // 2
            scores = self.scores(self.least * RUNG**middle, is_warm=True).clip(-reach, reach)
            if ((scores - final) ** 2 @ self.shares).sum() <= share**2 * variance:
                top = middle
            else:
                lowest = middle + 1
        return top


def search_range(fitter: Fitter, task: Tasks, count: int) -> Array:
    """`default_range`, less the stretch at either end in which C makes no difference.

    About seven fits find those. They see the task's training rows alone, and are judged by their
    scores, which are the same whether a row has a weight or copies.
    """
    whole = default_range(fitter, task, count)
    if count < FEWEST_NARROWED:
        return whole
    least, most = whole[0], whole[-1]
    top = math.ceil(math.log(most / least, RUNG))
    trials = _Trials(fitter, task, least)
    first = max(0, min(trials.last_faint_rung(), top - FEWEST_RUNGS))
    last = trials.first_settled_rung(first + FEWEST_RUNGS, top, most)
    return np.geomspace(least * RUNG**first, min(most, least * RUNG**last), count)
