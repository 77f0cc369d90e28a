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
from ..tasks.tasks import grouped
from .intervals import Sample
from .scorer import OutOfFold, Scorer

DRAWS = 1000  # each of which takes a millisecond or more in each part
# From so many units on, a score is Gaussian, and fewer draws give its deviation.
MANY_UNITS = 2000
DRAWS_OF_MANY_UNITS = 100
MOST_REMEMBERED_ROWS = 12  # in a part whose draws come again often enough to keep their scores
COUNTS_AT_ONCE = 2**20
# With fewer in a fold, many draws lack the class and have no score, and the rest vary too little.
# All the folds are then resampled together too, class by class.
FEWEST_UNITS_OF_A_CLASS = 5
MIXED = -1
SEED = 0  # so that one result has one interval


class _Part:
    """Scores one part under any counts of its rows."""

    def __init__(self, scorer: Scorer, values: OutOfFold, codes: Array) -> None:
        self.scorer = scorer
        self.values = values
        self.codes = codes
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

    def score_without_errors(self) -> float:
        """Of a regression."""
        targets = self.scorer.coding.targets(self.codes[self.values.rows])
        return self.scorer.of_pool(self.values._replace(scores=targets), self.codes)

    def _can_be_scored(self, counts: Array) -> Array:
        coding = self.scorer.coding
        if self.scorer.mean_over_rows or not coding.has_one_class_a_row:
            return counts.sum(axis=1) > 0
        codes = self.codes[self.values.rows]
        of_each_class = counts @ (codes[:, None] == np.unique(codes))
        return of_each_class.all(axis=1)

    @lazy
    def _row_scores(self) -> Array | None:
        """Each row's own, if the score is their mean."""
        if not self.scorer.mean_over_rows:
            return None
        single_rows = np.arange(len(self.values.rows))[:, None]
        scores = [self.scorer.of_pool(self.values.take(row), self.codes) for row in single_rows]
        is_their_mean = math.isclose(np.mean(scores), self.own_score)  # normalize=False gives a sum
        return np.array(scores) if is_their_mean else None

    def _scores_of_draws(self, counts: Array, n_draws: int) -> Array:
        if self.scorer.of_draws is not None:
            return self.scorer.of_draws(self.values.scores, self.codes[self.values.rows], counts)
        rows_take_fewer_calls = len(self.values.rows) <= n_draws
        if rows_take_fewer_calls and self._row_scores is not None:
            return counts @ self._row_scores / counts.sum(axis=1)
        return np.array([self._score(own) for own in counts])

    def scores(self, counts: Array, n_draws: int) -> Array:
        """For each row of counts, which are some of so many draws."""
        scores = np.full(len(counts), np.nan)
        can_be_scored = self._can_be_scored(counts)
        scores[can_be_scored] = self._scores_of_draws(counts[can_be_scored], n_draws)
        return np.where(np.isnan(scores), self.own_score, scores)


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


def _class_of_each_unit(units: Array, classes: Array) -> Array:
    """From both of each value. It is MIXED for a unit that holds several."""
    of_units = np.empty(units.max() + 1, np.intp)
    of_units[units] = classes
    of_units[units[of_units[units] != classes]] = MIXED
    return of_units


class Resampling:
    """Of one model's tested values. Any other of the same sample gets the same draws."""

    def __init__(
        self,
        scorer: Scorer,
        values: OutOfFold,
        codes: Array,
        sample: Sample,
        by_class: bool = False,
    ) -> None:
        """With `by_class`, a draw has as many units of each class as the sample has."""
        self.scorer = scorer
        self.values = values
        self.codes = codes
        self.sample = sample
        _, units = np.unique(sample.units, return_inverse=True)
        self.strata = [np.arange(sample.n_units)]
        if by_class:
            self.strata = grouped(_class_of_each_unit(units, codes[values.rows]).tolist())
        places = [np.flatnonzero(sample.parts == part) for part in np.unique(sample.parts)]
        self.parts = [_Part(scorer, values.take(own), codes) for own in places]
        self.units_of_parts = [units[own] for own in places]
        self.score = float(np.mean([part.own_score for part in self.parts]))

    @property
    def is_quick(self) -> bool:
        """Whether many draws cost little more than few."""
        return self.scorer.of_draws is not None

    @property
    def lost_to_centring(self) -> float:
        """The factor by which the draws' variance is too small."""
        n_units = self.sample.n_units
        return n_units / max(1, n_units - len(self.strata))

    @property
    def compares_small_classes(self) -> bool:
        """Whether the score needs each class of a part, and some part has few units of one."""
        if self.scorer.mean_over_rows or not self.scorer.coding.has_one_class_a_row:
            return False
        classes = self.codes[self.values.rows]
        units_in_cells = np.unique([self.sample.parts, classes, self.sample.units], axis=1)
        _, sizes = np.unique(units_in_cells[:2], axis=1, return_counts=True)
        return bool(sizes.min() < FEWEST_UNITS_OF_A_CLASS)

    def pooled_by_class(self) -> "Resampling":
        return Resampling(self.scorer, self.values, self.codes, self.sample.pooled(), by_class=True)

    def _unit_counts(self, n_draws: int, rng: np.random.Generator) -> Array:
        counts = np.empty((n_draws, self.sample.n_units), np.int64)
        for members in self.strata:
            size = len(members)
            counts[:, members] = rng.multinomial(size, np.full(size, 1 / size), n_draws)
        return counts

    def scores(self, count: int) -> Array:
        """Of so many draws."""
        size = max(1, COUNTS_AT_ONCE // (len(self.values.rows) * self.scorer.coding.n_classes))
        rng = np.random.default_rng(SEED)
        means = []
        for first in range(0, count, size):
            n_draws = min(size, count - first)
            unit_counts = self._unit_counts(n_draws, rng)
            totals = np.zeros(len(unit_counts))
            total_shares = np.zeros(len(unit_counts))
            for part, units in zip(self.parts, self.units_of_parts, strict=True):
                counts = unit_counts[:, units]
                shares = counts.mean(axis=1)
                totals += shares * part.scores(counts, count)
                total_shares += shares
            means.append(totals / total_shares)
        return np.concatenate(means)

    def score_under(self, codes: Array) -> float:
        """With other labels for the rows."""
        return float(np.mean([part.score_under(codes) for part in self.parts]))

    def worth_of_a_row(self) -> float:
        """How far the score moves for a row that goes from right to wrong, or back."""
        if self.scorer.coding.is_regression:
            best_score = np.mean([part.score_without_errors() for part in self.parts])
            worth = float(abs(best_score - self.score)) / len(np.unique(self.sample.rows))
            return worth if math.isfinite(worth) else 0.0
        worths = []
        for doubted in _doubted_labels(self.scorer, self.values, self.codes, self.sample):
            n_changed = max(1, int(np.count_nonzero(doubted != self.codes)))
            worths.append(abs(self.score_under(doubted) - self.score) / n_changed)
        return max(worths)


def _ends(resampling: Resampling, by_percentiles: bool) -> list[float]:
    """Otherwise they lie on either side of the score, by the draws' deviation."""
    sample = resampling.sample
    resampled = resampling.scores(DRAWS if sample.n_units < MANY_UNITS else DRAWS_OF_MANY_UNITS)
    critical = sample.critical_value * math.sqrt(resampling.lost_to_centring)
    if by_percentiles:
        return np.quantile(resampled, ndtr([-critical, critical])).tolist()
    half_width = critical * resampled.std(ddof=1)
    floor = 0 if resampled.min() >= 0 else -math.inf  # as most scores end at these two
    ceiling = 1 if resampled.max() <= 1 else math.inf
    return [max(resampling.score - half_width, floor), min(resampling.score + half_width, ceiling)]


def interval(
    scorer: Scorer, values: OutOfFold, codes: Array, sample: Sample
) -> tuple[float, float]:
    """There are at least two units."""
    resampling = Resampling(scorer, values, codes, sample)
    held = [resampling.score, *_ends(resampling, by_percentiles=sample.n_units < MANY_UNITS)]
    if resampling.compares_small_classes:  # whose draws have a lower F1 than the sample itself
        held += _ends(resampling.pooled_by_class(), by_percentiles=False)
    if not scorer.coding.is_regression:
        held += map(resampling.score_under, _doubted_labels(scorer, values, codes, sample))
    return float(min(held)), float(max(held))
