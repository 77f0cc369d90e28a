"""scikit-learn's metrics for all the draws of a resampling at once, in place of a call for each.

Each takes the scores (k, m) and the class codes (m,) of some test rows, and `counts` (draws, m):
how often each draw holds each row. It returns a score for each draw.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from ..machine.arrays import Array
from ..problem.coding import Coding

OfDraws = Callable[[Array, Array, Array], Array]


class Tallies(NamedTuple):
    """Numbers of rows. Each is (draws, classes)."""

    hits: Array
    true: Array
    predicted: Array


# The numerator and the denominator of each class's score.
FRACTIONS: dict[str, Callable[[Tallies], tuple[Array, Array]]] = {
    "precision_score": lambda rows: (rows.hits, rows.predicted),
    "recall_score": lambda rows: (rows.hits, rows.true),
    "f1_score": lambda rows: (2 * rows.hits, rows.true + rows.predicted),
    "jaccard_score": lambda rows: (rows.hits, rows.true + rows.predicted - rows.hits),
}


def _ratio(numerators: Array, denominators: Array) -> Array:
    """0 where it is undefined, as in scikit-learn."""
    return numerators / np.where(denominators > 0, denominators, np.inf)


def _tallies(coding: Coding, scores: Array, codes: Array, counts: Array) -> Tallies:
    classes = np.arange(coding.n_classes)
    has_class = codes[:, None] == classes
    is_predicted = coding.chosen(scores)[:, None] == classes
    counts = counts.astype(float)
    return Tallies(counts @ (has_class & is_predicted), counts @ has_class, counts @ is_predicted)


def _of_one_class(
    name: str, positive: int, coding: Coding, scores: Array, codes: Array, counts: Array
) -> Array:
    tallies = _tallies(coding, scores, codes, counts)
    return _ratio(*FRACTIONS[name](tallies))[:, positive]


def _averaged(
    name: str, average: str, coding: Coding, scores: Array, codes: Array, counts: Array
) -> Array:
    tallies = _tallies(coding, scores, codes, counts)
    numerators, denominators = FRACTIONS[name](tallies)
    if average == "micro":
        return _ratio(numerators.sum(axis=1), denominators.sum(axis=1))
    occurs = tallies.true + tallies.predicted > 0
    weights = occurs if average == "macro" else tallies.true
    return np.average(_ratio(numerators, denominators), axis=1, weights=weights)


def _matthews_correlation(coding: Coding, scores: Array, codes: Array, counts: Array) -> Array:
    hits, true, predicted = _tallies(coding, scores, codes, counts)
    n = true.sum(axis=1)
    covariance = n * hits.sum(axis=1) - np.vecdot(true, predicted)
    true_variance = n**2 - np.vecdot(true, true)
    predicted_variance = n**2 - np.vecdot(predicted, predicted)
    return _ratio(covariance, np.sqrt(true_variance * predicted_variance))


def _precision_at_positives(values: Array, is_positive: Array, counts: Array) -> Array:
    """Its mean over the positive rows, each with the threshold at its own value."""
    order = np.argsort(-values)
    values, is_positive, counts = values[order], is_positive[order], counts[:, order]
    last_of_ties = np.searchsorted(-values, -values, side="right") - 1
    positives = counts * is_positive
    precisions = _ratio(positives.cumsum(axis=1), counts.cumsum(axis=1))[:, last_of_ties]
    return _ratio(np.vecdot(positives, precisions), positives.sum(axis=1))


def _average_precision(
    positive: int | None, coding: Coding, scores: Array, codes: Array, counts: Array
) -> Array:
    """Of several classes, the mean of each against the rest."""
    if coding.is_binary:
        values = scores[0] if positive == 1 else -scores[0]
        return _precision_at_positives(values, codes == positive, counts)
    of_each_class = [
        _precision_at_positives(values, codes == code, counts)
        for code, values in enumerate(coding.decisions(scores))
    ]
    return np.mean(of_each_class, axis=0)


def at_once(
    name: str, reads: str, average: str | None, positive: int | None, coding: Coding
) -> OfDraws | None:
    """The metric of this name, if it is here. `reads` is the method whose values it gets."""
    if (name, reads, average) == ("average_precision_score", "decision_function", None):
        return partial(_average_precision, positive, coding)
    if reads != "predict":
        return None
    if name == "matthews_corrcoef":
        return partial(_matthews_correlation, coding)
    if name in FRACTIONS and positive is not None:
        return partial(_of_one_class, name, positive, coding)
    if name in FRACTIONS and average in ("micro", "macro", "weighted"):
        return partial(_averaged, name, average, coding)
    return None
