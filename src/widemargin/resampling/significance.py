"""A p-value for each weight, from relabelled fits or from the interpolator's null distribution."""

import threading
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from ..design import Design
from ..machine.arrays import Array
from ..solvers.gram.tableau import inverse_gram
from .batches import in_batches
from .folds import whole
from .tasks import BLOCK, Fitter

TIE = 1e-9  # statistics this close, relative to the largest, are equal but for rounding


class PValues(NamedTuple):
    single: Array  # (k, d)
    familywise: Array
    gap: float
    support_share: float | None = None


def statistic(lines: Array, scale: Array, by_margin: bool) -> Array:
    """|w_j|, or |w_j| / |w|^2, in the units in which the problem was posed."""
    W = abs(lines[..., :-1]) * scale
    if by_margin:
        length = np.hypot.reduce(W, axis=-1, keepdims=True)
        W = np.divide(W / np.where(length > 0, length, 1), length, out=W, where=length > 0)
    return W


def by_permutation(
    fitter: Fitter,
    codes: Array,
    maps: Array,
    C: float,
    observed: Array,
    units: tuple[Array, bool],
    verbose: bool,
) -> PValues:
    """Only counts are kept, so memory does not grow with the number of relabellings."""
    fitter, bar = fitter.expecting(None), observed - TIE * observed.max()
    counts, lock = np.zeros(observed.shape, np.int64), threading.Lock()

    def run(index: Array) -> tuple[Array, float]:
        tasks = whole(codes[maps[index]], C, lambda t: f"permutation {index[t]}")
        fits = fitter.fit(tasks, lines=True)
        scale, by_margin = units
        if fitter.recipe.has_weightless_class:  # then the labels say which rows set the scale
            each_task = map(tasks.take, np.arange(len(index))[:, None])
            scale = np.array([fitter.units(task) for task in each_task])[:, None]
        values = statistic(fits.lines, scale, by_margin)
        reached = (values >= bar).sum(axis=0)
        with lock:
            counts[:] += reached
        return values.max(axis=(1, 2)), fits.gaps.max()

    size = min(64, fitter.batch_size(lines=True))
    maxima, gaps = zip(*in_batches(run, len(maps), size, "Permutations", verbose), strict=True)
    beyond = len(maps) - np.searchsorted(np.sort(np.concatenate(maxima)), bar)
    return PValues((1 + counts) / (1 + len(maps)), (1 + beyond) / (1 + len(maps)), float(max(gaps)))


def analytically(design: Design, Y: Array, observed: Array, by_margin: bool) -> tuple[Array, Array]:
    """(single, family-wise) p-values, as if every relabelled fit were the interpolator X' H y.

    Over free permutations its weight j has mean 0 and variance 4 p (1 - p) n / (n - 1) times the
    sum of squares of column j of H X, where p is the share of positive labels. The tail of the
    largest of the m Gaussian statistics is bounded by Sidak's 1 - (1 - p)^m.
    """
    n, d = design.shape
    design = design.scaled(unit := 2.0 ** design.unit_exponent())
    H = inverse_gram(design.gram(), fit_intercept=True) if d >= n - 1 else None
    if H is None:
        raise ValueError(
            f"method='analytic' needs independent rows, and these {n} rows of {d} columns are "
            "dependent or nearly so. Use method='permutation'."
        )
    step = max(1, 16 * BLOCK // d)
    squares = sum((design.tdot(H[i : i + step]) ** 2).sum(axis=0) for i in range(0, n, step))
    label_variance = Y.var(axis=1, ddof=1, keepdims=True)
    deviation = np.sqrt(label_variance * squares) * unit
    if by_margin:  # |w|^2 = y' H y stays close to its mean under the null
        deviation = deviation / unit / (label_variance * H.trace()) / unit
    varies = deviation > 1e-12 * deviation.max()
    single = 2 * ndtr(-observed * varies / np.where(varies, deviation, 1))
    return single, -np.expm1(np.count_nonzero(varies) * np.log1p(-single))


def support_share(fitter: Fitter, codes: Array, maps: Array, C: float) -> tuple[float, float]:
    """(The share of rows that relabelled fits put exactly on the margin, their worst gap)."""
    fits = fitter.expecting(None).fit(whole(codes[maps], C, lambda t: f"permutation {t}"))
    margins = fitter.recipe.coding.signs(codes[maps]) * fits.scores
    return float(np.mean(abs(margins - 1) < 0.01)), float(fits.gaps.max())
