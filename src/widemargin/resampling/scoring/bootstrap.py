"""A confidence interval for a cross-validated score, by resampling the tested rows or their groups.

The folds' models stay as they are, and a unit that several folds test is drawn once for all of
them. The score is a mean over parts, which are folds or pooled repeats. In a draw, each part counts
in proportion to how many of its rows were drawn, so a fold of one row may count twice, or not at
all. A draw that leaves a small part without one of its classes would spoil a score such as F1, so
there the part keeps its own score. The percentiles are widened as Student's t is, for few units
(Hesterberg, 2015).
"""

import math
from collections.abc import Iterator

import numpy as np
from scipy import stats

from ...machine.arrays import Array
from .scorer import BatchScorer, OutOfFold, Scorer

CONFIDENCE = 0.95
DRAWS = 2000
DRAWS_OF_A_CALLED_SCORER = 1000  # each of which takes a millisecond or more
COUNTS_AT_ONCE = 2**20
SEED = 0  # so that one result has one interval


def _draws(n_units: int, count: int, width: int) -> Iterator[Array]:
    """How often each unit is drawn, for some draws at a time. `width` is the work for each."""
    rng = np.random.default_rng(SEED)
    size = max(1, COUNTS_AT_ONCE // width)
    for first in range(0, count, size):
        yield rng.multinomial(n_units, np.full(n_units, 1 / n_units), min(size, count - first))


class _Part:
    """Scores one part under any counts of its rows."""

    def __init__(self, scorer: Scorer, values: OutOfFold, codes: Array) -> None:
        self.scorer = scorer
        self.values = values
        self.codes = codes
        self._known: dict[bytes, float] = {}
        (self.own_score,) = self._scores(np.ones((1, len(values.rows)), np.intp))

    def _called(self, counts: Array) -> float:
        counts = counts // np.gcd.reduce(counts)
        key = counts.tobytes()
        if key not in self._known:
            drawn = self.values.take(np.arange(len(counts)).repeat(counts))
            self._known[key] = self.scorer.of_pool(drawn, self.codes)
        return self._known[key]

    def _scores(self, counts: Array) -> Array:
        if not isinstance(self.scorer, BatchScorer):
            return np.array([self._called(own) for own in counts])
        scores = np.broadcast_to(self.values.scores, (len(counts), *self.values.scores.shape))
        codes = np.broadcast_to(self.codes[self.values.rows], counts.shape)
        return self.scorer.metric(scores, codes, counts)

    def _can_be_scored(self, counts: Array) -> Array:
        coding = self.scorer.coding
        if self.scorer.mean_over_rows or coding.multilabel or coding.is_regression:
            return counts.sum(axis=1) > 0
        codes = self.codes[self.values.rows]
        of_each_class = counts @ (codes[:, None] == np.unique(codes))
        return of_each_class.all(axis=1)

    def scores(self, counts: Array) -> Array:
        """For each row of counts."""
        scores = np.full(len(counts), np.nan)
        can_be_scored = self._can_be_scored(counts)
        if can_be_scored.any():
            scores[can_be_scored] = self._scores(counts[can_be_scored])
        return np.where(np.isnan(scores), self.own_score, scores)


def _tail(n_units: int) -> float:
    """The share of the draws that lies beyond each end."""
    quantile = stats.t.ppf((1 + CONFIDENCE) / 2, n_units - 1)
    return float(stats.norm.sf(quantile * math.sqrt(n_units / (n_units - 1))))


def interval(
    scorer: Scorer, values: OutOfFold, codes: Array, part_of_value: Array, unit_of_value: Array
) -> tuple[float, float]:
    """The units are numbered from 0, and there are at least two."""
    n_units = int(unit_of_value.max()) + 1
    places = [np.flatnonzero(part_of_value == part) for part in np.unique(part_of_value)]
    parts = [_Part(scorer, values.take(own), codes) for own in places]
    count = DRAWS if isinstance(scorer, BatchScorer) else DRAWS_OF_A_CALLED_SCORER
    means = []
    for unit_counts in _draws(n_units, count, values.scores.size):
        totals = np.zeros(len(unit_counts))
        total_shares = np.zeros(len(unit_counts))
        for part, own in zip(parts, places, strict=True):
            counts = unit_counts[:, unit_of_value[own]]
            shares = counts.mean(axis=1)
            totals += shares * part.scores(counts)
            total_shares += shares
        means.append(totals / total_shares)
    tail = _tail(n_units)
    low, high = np.quantile(np.concatenate(means), [tail, 1 - tail])
    return float(low), float(high)


def wilson_interval(share: float, n_rows: int) -> tuple[float, float]:
    """Of a share of independent rows. Resampling shows no doubt about errors that it never saw."""
    z = stats.norm.ppf((1 + CONFIDENCE) / 2)
    pseudo_rows = z * z
    centre = (n_rows * share + pseudo_rows / 2) / (n_rows + pseudo_rows)
    half_width = (
        z * math.sqrt(n_rows * share * (1 - share) + pseudo_rows / 4) / (n_rows + pseudo_rows)
    )
    return float(centre - half_width), float(centre + half_width)
