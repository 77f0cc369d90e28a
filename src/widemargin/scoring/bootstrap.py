"""A 95% confidence interval for any score of the tested values, by resampling their units.

The folds' models stay as they are, and a unit that several folds test is drawn once for all of
them. In a draw, each part counts in proportion to how many of its rows were drawn, so a fold of one
row may count twice, or not at all. A draw that leaves a small part without one of its classes would
spoil a score such as F1, so there the part keeps its own score. The percentiles reach as far out as
the closed forms of `intervals` do.

Resampling shows no doubt about errors that it never saw, and so none about a perfect score. So the
interval of a classifier also holds its score with a few more rows wrong, and a few more right: as
many as Wilson's interval allows for where none was seen.
"""

import math
from collections.abc import Iterator

import numpy as np
from scipy.special import ndtr

from ..machine.arrays import Array
from ..machine.lazy import lazy
from .intervals import Sample
from .scorer import OutOfFold, Scorer

DRAWS = 1000  # each of which takes a millisecond or more in each part
# From so many units on, a score is Gaussian, and fewer draws give its deviation.
MANY_UNITS = 2000
DRAWS_OF_MANY_UNITS = 100
MOST_REMEMBERED_ROWS = 12  # in a part whose draws come again often enough to keep their scores
COUNTS_AT_ONCE = 2**20
SEED = 0  # so that one result has one interval


class _Part:
    """Scores one part under any counts of its rows."""

    def __init__(self, scorer: Scorer, values: OutOfFold, codes: Array, n_draws: int) -> None:
        self.scorer = scorer
        self.values = values
        self.codes = codes
        self.n_draws = n_draws
        self._known: dict[bytes, float] = {}
        self.own_score = scorer.of_pool(values, codes)

    def _score(self, counts: Array) -> float:
        counts = counts // np.gcd.reduce(counts)
        key = counts.tobytes()
        if key in self._known:
            return self._known[key]
        drawn = self.values.take(np.arange(len(counts)).repeat(counts))
        score = self.scorer.of_pool(drawn, self.codes)
        if len(counts) <= MOST_REMEMBERED_ROWS:
            self._known[key] = score
        return score

    def score_under(self, codes: Array) -> float:
        """With other labels for its rows."""
        score = self.scorer.of_pool(self.values, codes)
        return self.own_score if np.isnan(score) else score

    def _can_be_scored(self, counts: Array) -> Array:
        coding = self.scorer.coding
        if self.scorer.mean_over_rows or not coding.has_one_class_a_row:
            return counts.sum(axis=1) > 0
        codes = self.codes[self.values.rows]
        of_each_class = counts @ (codes[:, None] == np.unique(codes))
        return of_each_class.all(axis=1)

    @lazy
    def _row_scores(self) -> Array | None:
        """Each row's own, if the score is their mean, and they take fewer calls than the draws."""
        n_rows = len(self.values.rows)
        if not self.scorer.mean_over_rows or n_rows > self.n_draws:
            return None
        single_rows = np.arange(n_rows)[:, None]
        scores = [self.scorer.of_pool(self.values.take(row), self.codes) for row in single_rows]
        is_their_mean = math.isclose(np.mean(scores), self.own_score)  # normalize=False gives a sum
        return np.array(scores) if is_their_mean else None

    def _scores_of_draws(self, counts: Array) -> Array:
        if self.scorer.of_draws is not None:
            return self.scorer.of_draws(self.values.scores, self.codes[self.values.rows], counts)
        if self._row_scores is not None:
            return counts @ self._row_scores / counts.sum(axis=1)
        return np.array([self._score(own) for own in counts])

    def scores(self, counts: Array) -> Array:
        """For each row of counts."""
        scores = np.full(len(counts), np.nan)
        can_be_scored = self._can_be_scored(counts)
        scores[can_be_scored] = self._scores_of_draws(counts[can_be_scored])
        return np.where(np.isnan(scores), self.own_score, scores)


def _resampled_scores(
    parts: list[_Part], units_of_parts: list[Array], n_units: int, count: int
) -> Array:
    size = max(1, COUNTS_AT_ONCE // sum(map(len, units_of_parts)))
    rng = np.random.default_rng(SEED)
    means = []
    for first in range(0, count, size):
        n_draws = min(size, count - first)
        unit_counts = rng.multinomial(n_units, np.full(n_units, 1 / n_units), n_draws)
        totals = np.zeros(len(unit_counts))
        total_shares = np.zeros(len(unit_counts))
        for part, units in zip(parts, units_of_parts, strict=True):
            counts = unit_counts[:, units]
            shares = counts.mean(axis=1)
            totals += shares * part.scores(counts)
            total_shares += shares
        means.append(totals / total_shares)
    return np.concatenate(means)


def _some_of(rows: Array, count: float) -> Array:
    """Evenly spread. Of n rows it takes the share count / (n + count), as Wilson's bound does."""
    rows = np.unique(rows)
    n_chosen = math.ceil(count * len(rows) / (count + len(rows)))
    return rows[np.linspace(0, len(rows) - 1, n_chosen).astype(np.intp)]


def _doubted_labels(
    scorer: Scorer, values: OutOfFold, codes: Array, sample: Sample
) -> Iterator[Array]:
    """Labels under which some right rows are wrong, in either direction; or the reverse."""
    coding = scorer.coding
    tested = codes[values.rows]
    is_right = coding.is_right(values.scores, tested)
    weights = sample.weights()
    design_effect = sample.design_effect(weights * (is_right - weights @ is_right), weights)
    count = design_effect * sample.critical_value**2
    classes, sizes = np.unique(tested, return_counts=True)
    rarest_and_commonest = classes[sizes.argsort(kind="stable")[[0, -1]]]
    for code in rarest_and_commonest:
        doubted = codes.copy()
        doubted[_some_of(values.rows[is_right & (tested != code)], count)] = code
        yield doubted
    if not coding.multilabel:  # whose predictions may be no combination that has a code
        is_mended = np.isin(values.rows, _some_of(values.rows[~is_right], count)) & ~is_right
        doubted = codes.copy()
        doubted[values.rows[is_mended]] = coding.chosen(values.scores)[is_mended]
        yield doubted


def _ends(resampled: Array, score: float, sample: Sample) -> list[float]:
    n_units = sample.n_units
    critical = sample.critical_value * math.sqrt(n_units / (n_units - 1))
    if n_units < MANY_UNITS:
        return np.quantile(resampled, ndtr([-critical, critical])).tolist()
    half_width = critical * resampled.std(ddof=1)
    ceiling = 1 if resampled.max() <= 1 else math.inf  # as most scores end there
    return [score - half_width, min(score + half_width, ceiling)]


def interval(
    scorer: Scorer, values: OutOfFold, codes: Array, sample: Sample
) -> tuple[float, float]:
    """There are at least two units."""
    _, units = np.unique(sample.units, return_inverse=True)
    places = [np.flatnonzero(sample.parts == part) for part in np.unique(sample.parts)]
    n_units = sample.n_units
    n_draws = DRAWS if n_units < MANY_UNITS else DRAWS_OF_MANY_UNITS
    parts = [_Part(scorer, values.take(own), codes, n_draws) for own in places]
    resampled = _resampled_scores(parts, [units[own] for own in places], n_units, n_draws)
    score = float(np.mean([part.own_score for part in parts]))
    held = [score, *_ends(resampled, score, sample)]
    if not scorer.coding.is_regression:
        for doubted in _doubted_labels(scorer, values, codes, sample):
            held.append(float(np.mean([part.score_under(doubted) for part in parts])))
    return float(min(held)), float(max(held))
