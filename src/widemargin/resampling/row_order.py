"""What the order of the rows shows: a table sorted by its target, or a series such as scans.

In a series, neighbouring rows share both their label and their noise. Folds that separate them
score too well, and such shuffles give p-values that are too small. So both keep each stretch
of one label whole. A table that is merely sorted has long stretches too, and must not pay for
that, so the noise is tested as well.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from ..design import Design
from ..machine.arrays import Array
from ..machine.lazy import lazy
from ..problem.coding import Coding
from ..steps import covariates

BEYOND_CHANCE = 2.0  # standard deviations
# The test of whether neighbours are alike looks at so much of X, which takes a few milliseconds.
SAMPLED_ROWS = 400
SAMPLED_COLUMNS = 250
TRIALS = 199  # orders of the rows, of which at most one may match the true order: a level of 1%
SEED = 0
DRIFTING_COLUMN = 4.5  # standard deviations, which one of so many columns reaches once in 1,000
TIE = 1e-9  # sums this close, relative to the rows' squares, differ only by rounding
# Of a usual class. Two stretches, as in a pair of sorted cohorts, can neither make folds nor give
# a p-value below 1/3.
FEWEST_STRETCHES = 2.5
# A target that never stays the same is cut into as few segments as give so many relabellings,
# since each cut separates two neighbours.
SEGMENT_RELABELLINGS = 1000
ALIKE = 0.1  # rows whose noise is less correlated hardly tell of each other
ROWS_PER_REACH = 12  # so that a fold gives up only some of the rows beside its test rows
WANDERING = 0.3  # the target's correlation over half a segment, beyond which segments are too short
SORTED_SHARE = 0.9  # of the target's steps go one way in a sorted table, or in a few joined ones
TREND = 0.5  # the rank correlation with the row's number, from which contiguous folds extrapolate
CLEAR_TREND = 3.0  # standard errors of that correlation, which a short table needs as well
FEWEST_STEPS = 8  # fewer may go one way by chance


def _varying_columns(sample: Design) -> Array:
    """Some of them, standardised, with the mean for a missing value."""
    d = sample.shape[1]
    if sample.omits_zeros:
        stored = sp.csr_array(sample.array())
        columns, counts = np.unique(stored.indices, return_counts=True)
        values = stored[:, columns[np.argsort(-counts, kind="stable")[:SAMPLED_COLUMNS]]].toarray()
    else:
        values = sample.columns(np.arange(0, d, 1 + d // SAMPLED_COLUMNS)).array()
    is_known = np.isfinite(values)
    if not is_known.all():
        sums = values.sum(axis=0, where=is_known)
        values = np.where(is_known, values, sums / np.maximum(1, is_known.sum(axis=0)))
    return covariates.standardised(values)


def _noise(values: Array, cells: Array, known: Array) -> Array:
    """What is left once their cells' means and the `known` columns are taken out."""
    basis = covariates.orthonormal(covariates.centred_within(known, cells))
    residuals = covariates.centred_within(values, cells)
    residuals -= basis @ (basis.T @ residuals)
    return residuals * ((residuals**2).sum(axis=0) > TIE * (values**2).sum(axis=0))


def _any_column_drifts(noise: Array, cells: Array) -> bool:
    """As a few among many may, which hardly makes whole rows alike."""
    products = (noise[1:] * noise[:-1])[cells[1:] == cells[:-1]]
    deviations = np.sqrt((products**2).sum(axis=0))
    return bool((products.sum(axis=0) > DRIFTING_COLUMN * deviations).any())


def _neighbours_are_alike(similarities: Array, cells: Array) -> bool:
    """More than other rows of their cell are."""
    (firsts,) = np.nonzero(cells[1:] == cells[:-1])
    by_cell = np.argsort(cells, kind="stable")
    random_keys = cells + np.random.default_rng(SEED).random((TRIALS, len(cells)))
    orders = np.empty(random_keys.shape, np.intp)
    orders[:, by_cell] = random_keys.argsort(axis=1)
    by_chance = similarities[orders[:, firsts], orders[:, firsts + 1]].sum(axis=1)
    true = similarities[firsts, firsts + 1].sum()
    return int(np.count_nonzero(by_chance >= true - TIE * similarities.trace())) <= 1


@dataclass(eq=False)
class RowOrder:
    """A row's neighbours are the rows before and after it in its group."""

    codes: Array
    coding: Coding
    groups: Array | None
    confounds: Array | None
    features: Callable[[], Design]  # which is called only if the labels leave a doubt

    @lazy
    def group_numbers(self) -> Array:
        if self.groups is None:
            return np.zeros(len(self.codes), np.intp)
        return np.unique(self.groups, return_inverse=True)[1]

    @lazy
    def _by_group(self) -> Array:
        return np.argsort(self.group_numbers, kind="stable")

    @lazy
    def _continues_group(self) -> Array:
        """For each row but the first, in the order of `_by_group`."""
        return np.diff(self.group_numbers[self._by_group]) == 0

    @lazy
    def _label_changes(self) -> Array:
        """In the same order."""
        return self._continues_group & (np.diff(self.codes[self._by_group]) != 0)

    @lazy
    def _cells(self) -> Array:
        """A number for each row's group and label."""
        pairs = self.group_numbers * (int(self.codes.max()) + 1) + self.codes
        return np.unique(pairs, return_inverse=True)[1]

    @lazy
    def _labels_persist(self) -> bool:
        """Whether they change from row to row less often than chance has them."""
        # In random order, m rows with m_c of label c change it m - sum(m_c^2) / m times.
        n = len(self.codes)
        group_sizes = np.bincount(self.group_numbers)[self.group_numbers]
        cell_sizes = np.bincount(self._cells)[self._cells]
        chance_of_a_change = 1 - cell_sizes / group_sizes
        deviation = math.sqrt((chance_of_a_change * (1 - chance_of_a_change)).sum())
        shortfall = chance_of_a_change.sum() - np.count_nonzero(self._label_changes)
        return bool(shortfall > BEYOND_CHANCE * max(deviation, 1 / n))

    @lazy
    def _centred_ranks(self) -> Array:
        """Of a regression's targets, about their group's mean, in the order of `_by_group`."""
        ranks = covariates.centred_within(self.codes[:, None] * 1.0, self.group_numbers)
        return ranks[self._by_group, 0]

    @lazy
    def _targets_persist(self) -> bool:
        """Whether they are correlated with their neighbours'."""
        ranks = self._centred_ranks
        products = (ranks[1:] * ranks[:-1])[self._continues_group]
        return bool(products.sum() > BEYOND_CHANCE * math.sqrt((products**2).sum()))

    @lazy
    def _sample(self) -> tuple[Array, Array]:
        """The `_noise` of the first rows in the order of `_by_group`, and their cells."""
        rows = self._by_group[:SAMPLED_ROWS]
        known = np.empty((len(rows), 0))
        if self.confounds is not None:
            known = covariates.standardised(self.confounds[rows])
        cells = self._cells[rows]
        if self.coding.is_regression:
            targets = self.coding.targets(self.codes[rows]).T
            known = np.hstack([known, covariates.splines(targets, len(rows))])
            cells = self.group_numbers[rows]
        design = self.features()
        sample = design.rows(rows)
        values = sample.array() if design.stands_for_kernel else _varying_columns(sample)
        return _noise(values, cells, known), cells

    @lazy
    def _similarities(self) -> Array:
        noise, _ = self._sample
        return noise @ noise.T

    @lazy
    def _rows_are_alike(self) -> bool:
        _, cells = self._sample
        return _neighbours_are_alike(self._similarities, cells)

    @lazy
    def _noise_persists(self) -> bool:
        return self._rows_are_alike or _any_column_drifts(*self._sample)

    @lazy
    def reach(self) -> int:
        """Over how many rows a series' noise stays alike, from one stretch into the next."""
        similarities = self._similarities
        stretches = self.stretches[self._by_group[:SAMPLED_ROWS]]
        least = ALIKE * similarities.diagonal().mean()
        longest = min(len(self.codes) // ROWS_PER_REACH, len(stretches) - 1)
        for lag in range(1, longest + 1):
            across = similarities.diagonal(lag)[stretches[lag:] != stretches[:-lag]]
            if len(across) == 0 or across.mean() < least:
                return lag - 1
        return longest

    @lazy
    def _share_of_rises(self) -> float:
        """Among the changes of a regression's target; or 1/2, if they are too few to tell."""
        steps = np.diff(self.codes[self._by_group].astype(np.intp))[self._label_changes]
        is_monotone = (steps > 0).all() or (steps < 0).all()
        can_tell = len(steps) >= FEWEST_STEPS or (is_monotone and self._labels_persist)
        return float(np.mean(steps > 0)) if can_tell and len(steps) > 0 else 0.5

    @property
    def _is_sorted(self) -> bool:
        if not self.coding.is_regression:
            return False
        return max(self._share_of_rises, 1 - self._share_of_rises) >= SORTED_SHARE

    @lazy
    def direction(self) -> int:
        """1 or -1 if a regression's target rises or falls down a table that is no series, or 0."""
        if self._is_sorted:
            return 1 if self._share_of_rises > 0.5 else -1
        n = len(self.codes)
        if n < FEWEST_STEPS or np.ptp(self.codes) == 0:
            return 0
        trend = np.corrcoef(self.codes, np.arange(n))[0, 1]
        is_clear = abs(trend) > max(TREND, CLEAR_TREND / math.sqrt(n))
        return int(np.sign(trend)) if is_clear and not self._rows_are_alike else 0

    @property
    def _may_be_a_series(self) -> bool:
        return self._labels_persist or (self.coding.is_regression and self._targets_persist)

    @property
    def is_series(self) -> bool:
        return self._may_be_a_series and self._noise_persists

    @lazy
    def has_steady_labels(self) -> bool:
        """Whether a label is usually that of a neighbour too, unlike most targets of regression."""
        changes = np.count_nonzero(self._label_changes)
        return not self.coding.is_regression or 2 * changes <= self._continues_group.sum()

    def _segment_starts(self) -> Array:
        """Those of equal parts of each group, in the form of `_label_changes`."""
        sizes = np.bincount(self.group_numbers)
        count = 2
        while len(sizes) * math.lgamma(count + 1) < math.log(SEGMENT_RELABELLINGS):
            count += 1
        groups = self.group_numbers[self._by_group]
        place_in_group = np.arange(len(groups)) - (sizes.cumsum() - sizes)[groups]
        return np.diff(place_in_group * count // sizes[groups]) != 0

    @lazy
    def stretches(self) -> Array:
        """A number for each row's stretch: of one label, or else a segment of the series."""
        starts = self._label_changes if self.has_steady_labels else self._segment_starts()
        numbers = np.zeros(len(self.codes), np.intp)
        numbers[self._by_group[1:]] = np.cumsum(starts | ~self._continues_group)
        return numbers

    @property
    def _has_enough_stretches(self) -> bool:
        """They count as n^2 / sum(length^2), to which a sorted table's stray rows add little."""
        if self._is_sorted:
            return False
        lengths = np.bincount(self.stretches)[self.stretches]
        if self.coding.is_regression:
            return len(lengths) / lengths.mean() >= 2 * FEWEST_STRETCHES
        sizes = np.bincount(self.codes)
        effective_counts = sizes**2 / np.bincount(self.codes, lengths)
        return float(np.quantile(effective_counts, 0.5, method="lower")) >= FEWEST_STRETCHES

    @lazy
    def keeps_stretches(self) -> bool:
        """Whether the rows are a series, with enough stretches to take the place of rows."""
        return self._may_be_a_series and self._has_enough_stretches and self._noise_persists

    @property
    def outlasts_its_segments(self) -> bool:
        """Whether a regression's target wanders, so that no segments of it are independent."""
        if self.has_steady_labels:
            return False
        lag = max(1, int(np.median(np.bincount(self.stretches))) // 2)
        ranks = self._centred_ranks
        return bool(ranks[lag:] @ ranks[:-lag] > WANDERING * (ranks @ ranks))

    def independent_units(self) -> Array:
        """A number for each row's group; or for its stretch in a series, or else for the row."""
        if self.groups is not None:
            return self.group_numbers
        return self.stretches if self.keeps_stretches else np.arange(len(self.codes))
