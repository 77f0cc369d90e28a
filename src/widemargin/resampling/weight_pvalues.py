"""A p-value for each weight, from relabelled fits or from the interpolator's null distribution."""

import threading
from typing import NamedTuple

import numpy as np
from scipy.linalg.blas import dnrm2
from scipy.special import ndtr

from ..design import Design
from ..machine.arrays import Array
from ..solvers.gram.tableau import inverse_gram
from ..tasks.batches import in_batches
from ..tasks.fitter import WEIGHTS_PER_BATCH, Fitter
from ..tasks.tasks import Tasks, on_all_rows

TIE = 1e-9  # statistics this close, relative to the largest, are equal but for rounding
NO_DEVIATION = 1e-12  # relative to the largest: the rounding of a weight that never varies
ON_THE_MARGIN = 0.01  # how near 1 a margin must be for the interpolator to describe its row
MOST_FITS_PER_BATCH = 64


class PValues(NamedTuple):
    uncorrected: Array  # (k, d)
    familywise: Array
    gap: float = 0.0  # the worst of the relabelled fits
    support_share: float | None = None
    lengths: Array | None = None  # of the relabelled fits' weights


class Statistic(NamedTuple):
    """|w_j|, or with `by_margin` |w_j| / |w|^2, in the units in which the problem was posed."""

    scale: Array  # of the columns
    by_margin: bool

    def lengths(self, coef: Array) -> Array:
        """Of each fit's weights, over all its problems."""
        sizes = (coef * self.scale).reshape(len(coef), -1)
        return np.array([dnrm2(own) for own in sizes])  # which cannot overflow

    def of(self, coef: Array) -> Array:
        sizes = abs(coef) * self.scale
        if not self.by_margin:
            return sizes
        length = np.hypot.reduce(sizes, axis=-1, keepdims=True)
        length[length == 0] = 1  # w = 0 has statistics of 0
        return sizes / length / length  # its square could overflow


class _NullFits(NamedTuple):
    maxima: Array  # of each relabelling's statistics
    lengths: Array
    gap: float


def _for_tasks(statistic: Statistic, fitter: Fitter, tasks: Tasks) -> Statistic:
    """A task's labels may say which rows set its scale, or which columns a scaler meets."""
    if not (fitter.formulation.weighting.has_weightless_class or fitter.scale_reads_labels):
        return statistic
    scales = np.array([fitter.column_scale(tasks.one(t)) for t in range(tasks.size)])
    return statistic._replace(scale=scales[:, None])


def by_permutation(
    fitter: Fitter,
    codes: Array,
    maps: Array,
    C: float,
    statistic: Statistic,
    observed: Array,
    verbose: bool,
) -> PValues:
    """Only counts are kept, so memory does not grow with the number of relabellings."""
    fitter = fitter.expecting(None)
    threshold = observed - TIE * observed.max()
    times_reached = np.zeros(observed.shape, np.int64)
    lock = threading.Lock()

    def run(index: Array) -> _NullFits:
        tasks = on_all_rows(codes[maps[index]], C, lambda t: f"permutation {index[t]}")
        fits = fitter.fit(tasks, with_coef=True)
        own_statistic = _for_tasks(statistic, fitter, tasks)
        values = own_statistic.of(fits.coef)
        reached = (values >= threshold).sum(axis=0)
        with lock:
            times_reached[:] += reached
        return _NullFits(values.max(axis=(1, 2)), own_statistic.lengths(fits.coef), fits.gaps.max())

    size = min(MOST_FITS_PER_BATCH, fitter.batch_size(with_coef=True))
    batches = in_batches(run, len(maps), size, "Permutations", verbose)
    maxima = np.sort(np.concatenate([batch.maxima for batch in batches]))
    times_maximum_reached = len(maps) - np.searchsorted(maxima, threshold)
    return PValues(
        uncorrected=(1 + times_reached) / (1 + len(maps)),
        familywise=(1 + times_maximum_reached) / (1 + len(maps)),
        gap=float(max(batch.gap for batch in batches)),
        lengths=np.concatenate([batch.lengths for batch in batches]),
    )


def _column_squares_of_product(H: Array, design: Design) -> Array:
    """The sum of squares of each column of H X, which is formed a few rows at a time."""
    n, d = design.shape
    step = max(1, WEIGHTS_PER_BATCH // d)
    squares = np.zeros(d)
    for top in range(0, n, step):
        squares += (design.tdot(H[top : top + step]) ** 2).sum(axis=0)
    return squares


def analytically(design: Design, Y: Array, observed: Array, by_margin: bool) -> PValues:
    """As if every relabelled fit were the interpolator X' H y.

    Over free permutations its weight j has mean 0 and variance 4 p (1 - p) n / (n - 1) times the
    sum of squares of column j of H X, where p is the share of positive labels. The tail of the
    largest of the m Gaussian statistics is bounded by Sidak's 1 - (1 - p)^m.
    """
    n, d = design.shape
    unit = 2.0 ** design.unit_exponent()  # entries of about 1 keep K from overflowing
    design = design.scaled(unit)
    H = inverse_gram(design.gram(), fit_intercept=True) if d >= n - 1 else None
    if H is None:
        raise ValueError(
            f"method='analytic' needs independent rows, and these {n} rows of {d} columns are "
            "dependent or nearly so. Use method='permutation'."
        )
    label_variance = Y.var(axis=1, ddof=1, keepdims=True)
    scaled_deviation = np.sqrt(label_variance * _column_squares_of_product(H, design))
    if by_margin:
        mean_squared_length = label_variance * H.trace()  # |w|^2 = y' H y stays close to it
        deviation = scaled_deviation / mean_squared_length / unit
    else:
        deviation = scaled_deviation * unit
    varies = deviation > NO_DEVIATION * deviation.max()
    z = np.divide(observed, deviation, out=np.zeros(observed.shape), where=varies)
    uncorrected = 2 * ndtr(-z)
    familywise = -np.expm1(np.count_nonzero(varies) * np.log1p(-uncorrected))
    return PValues(uncorrected, familywise)


def with_trial_fits(
    pvalues: PValues, fitter: Fitter, codes: Array, maps: Array, C: float
) -> PValues:
    """Adds what a few relabelled fits show: the share of rows on the margin, and their lengths."""
    labellings = codes[maps]
    tasks = on_all_rows(labellings, C, lambda t: f"permutation {t}")
    fits = fitter.expecting(None).fit(tasks)
    margins = fitter.formulation.coding.targets(labellings) * fits.scores
    share = float(np.mean(abs(margins - 1) < ON_THE_MARGIN))
    lengths = np.sqrt(abs((fits.beta * fits.scores).sum(axis=(1, 2))))  # as sum(beta) is 0
    return pvalues._replace(gap=fits.quality.gap, support_share=share, lengths=lengths)
