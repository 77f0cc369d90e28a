"""The scores of many draws at once are scikit-learn's, on rows that are really repeated."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import metrics

from widemargin.problem.coding import Coding
from widemargin.scoring import draws

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # of scores that are undefined


def drawn(n_classes):
    """Scores with ties, and small draws, in which a class may be missing or never predicted."""
    rng = np.random.default_rng(n_classes)
    coding = Coding.of(np.arange(n_classes))
    codes = np.arange(24) % n_classes
    scores = np.round(coding.targets(codes) / 2 + rng.normal(size=(coding.problems, 24)))
    counts = np.array([rng.multinomial(size, np.full(24, 1 / 24)) for size in (1, 2, 3, 5, 24, 60)])
    return coding, scores, codes, counts


def call_for_each(name, codes, values, counts, **keywords):
    metric = getattr(metrics, name)
    return [metric(codes.repeat(own), values.repeat(own, axis=0), **keywords) for own in counts]


@pytest.mark.parametrize("name", draws.FRACTIONS)
@pytest.mark.parametrize("positive", [0, 1])
def test_scores_of_one_class(name, positive):
    coding, scores, codes, counts = drawn(2)
    found = draws.at_once(name, "predict", None, positive, coding)(scores, codes, counts)
    assert_allclose(found, call_for_each(name, codes, scores[0] > 0, counts, pos_label=positive))


@pytest.mark.parametrize("name", draws.FRACTIONS)
@pytest.mark.parametrize("average", ["micro", "macro", "weighted"])
def test_averages_over_the_classes(name, average):
    coding, scores, codes, counts = drawn(4)
    found = draws.at_once(name, "predict", average, None, coding)(scores, codes, counts)
    assert_allclose(found, call_for_each(name, codes, scores.argmax(0), counts, average=average))


@pytest.mark.parametrize("n_classes", [2, 4])
def test_matthews_correlation(n_classes):
    name = "matthews_corrcoef"
    coding, scores, codes, counts = drawn(n_classes)
    found = draws.at_once(name, "predict", None, None, coding)(scores, codes, counts)
    assert_allclose(found, call_for_each(name, codes, coding.chosen(scores), counts))


@pytest.mark.parametrize(("n_classes", "positive"), [(2, 0), (2, 1), (4, None)])
def test_average_precision(n_classes, positive):
    name = "average_precision_score"
    coding, scores, codes, counts = drawn(n_classes)
    counts = counts + (np.arange(24) < n_classes)  # it needs every class
    found = draws.at_once(name, "decision_function", None, positive, coding)(scores, codes, counts)
    if positive is None:
        expected = call_for_each(name, codes, scores.T, counts)
    else:
        values = scores[0] if positive else -scores[0]
        expected = call_for_each(name, codes, values, counts, pos_label=positive)
    assert_allclose(found, expected)
