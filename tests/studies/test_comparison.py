"""`compare`: the same folds, and the interval against formulas that are worked out here."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import gaussian, measurements
from scipy import stats
from scipy.signal import lfilter
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, LeaveOneOut, RepeatedKFold, ShuffleSplit
from sklearn.pipeline import make_pipeline

import widemargin as wm

X, y = gaussian(100, 6, noise=0.4)


def reading(columns, model=None):
    return make_pipeline(make_column_transformer(("passthrough", columns)), model or wm.LinearSVM())


WHOLE, PART = wm.LinearSVM(), reading([0])


def width(found):
    return found.interval[1] - found.interval[0]


def test_accuracy_has_the_variance_of_its_rows_doubled():
    found = wm.compare(WHOLE, PART, X, y)
    alone = [wm.cross_validate(model, X, y) for model in (WHOLE, PART)]
    assert found.scores.tolist() == [own.score for own in alone]
    assert found.second.interval == alone[1].interval
    differences = (alone[0].predictions == y).astype(float) - (alone[1].predictions == y)
    error = np.sqrt(2 * (differences.var(ddof=1) / 100 + 1 / 100**2))
    assert found.difference == pytest.approx(differences.mean())
    assert width(found) == pytest.approx(2 * stats.t.ppf(0.975, 99) * error, rel=0.06)
    own_error = width(found) / 2 / stats.t.ppf(0.975, 99)
    assert found.pvalue == pytest.approx(2 * stats.t.sf(found.difference / own_error, 99))
    assert "interval=(0." in repr(found)


def test_groups_are_the_units():
    """Copies of each row in its own group show no more than the rows do."""
    rows = np.arange(100).repeat(4)
    folds = list(KFold(5).split(rows))
    models = wm.LinearSVM(0.25), reading([0], wm.LinearSVM(0.25))
    copied = wm.compare(*models, X[rows], y[rows], cv=folds, groups=rows)
    plain = wm.compare(WHOLE, PART, X, y, cv=KFold(5))
    assert copied.interval == pytest.approx(plain.interval, abs=0.003)


@pytest.mark.parametrize("rows_each", [5, 10])
def test_many_small_classes_leave_as_much_doubt_under_a_score_of_classes(rows_each):
    """With equal classes, the balanced accuracy is the accuracy."""
    labels = np.arange(12 * rows_each) % 12
    rows = np.random.default_rng(0).standard_normal((len(labels), 24))
    rows += 2.5 * np.tile(np.eye(12)[labels], 2)
    ridge = wm.MinNormClassifier(C=0.1)
    models = reading(slice(12), ridge), reading(slice(12, None), ridge)
    of_accuracy = width(wm.compare(*models, rows, labels))
    for scoring in "balanced_accuracy", "f1_macro":
        found = wm.compare(*models, rows, labels, scoring=scoring)
        assert width(found) == pytest.approx(of_accuracy, rel=0.2)


def test_repeats_of_the_same_folds_add_nothing():
    folds = list(KFold(5).split(X))
    once, twice = (wm.compare(WHOLE, PART, X, y, cv=folds * times) for times in (1, 2))
    assert twice.interval == pytest.approx(once.interval)


def test_the_order_of_the_models_only_turns_the_sign():
    forward, backward = wm.compare(WHOLE, PART, X, y), wm.compare(PART, WHOLE, X, y)
    assert backward.pvalue == forward.pvalue
    assert backward.interval == (-forward.interval[1], -forward.interval[0])


@pytest.mark.parametrize("cv", [lambda: KFold(4, shuffle=True), lambda: KFold(4).split(X)])
def test_folds_that_can_be_drawn_only_once_are_shared(cv):
    found = wm.compare(WHOLE, WHOLE, X, y, cv=cv(), return_models=True)
    assert_array_equal(found.first.decision_values, found.second.decision_values)
    assert_allclose(found.first.models[3].coef_, found.second.models[3].coef_)
    assert (found.difference, found.pvalue) == (0, 1)
    assert found.interval[0] < -0.02 < 0.02 < found.interval[1]  # no disagreement is no proof


def test_models_that_differ_by_rounding_do_not_differ():
    rows, targets = measurements(60, 4)
    found = wm.compare(wm.LinearSVR(), reading([3, 2, 1, 0], wm.LinearSVR()), rows, targets)
    assert found.pvalue > 0.99


def test_the_rows_are_a_series_if_either_model_sees_one():
    rng = np.random.default_rng(0)
    drifting = lfilter([1], [1, -0.9], rng.standard_normal((120, 20)), axis=0)
    table = pd.DataFrame(np.hstack([rng.standard_normal((120, 2)), drifting]))
    labels = np.arange(120) // 6 % 2
    steady, series = reading(slice(2)), reading(slice(2, None))
    assert wm.cross_validate(steady, table, labels).folds == "stratified"
    one, other = (wm.compare(*pair, table, labels) for pair in [(steady, series), (series, steady)])
    assert one.first.folds == other.first.folds == "stretches"
    assert one.pvalue == other.pvalue


@pytest.mark.parametrize(
    "keywords",
    [
        {"scoring": "roc_auc"},
        {"scoring": "balanced_accuracy", "cv": LeaveOneOut()},
        {"scoring": "f1", "cv": RepeatedKFold(n_splits=3, n_repeats=2, random_state=0)},
        {"scoring": "neg_log_loss", "cv": ShuffleSplit(2, test_size=0.6, random_state=0)},
        {"sample_weight": np.arange(100) % 3, "confounds": X[:, 0] ** 2},
        {"groups": np.arange(100) // 4, "scoring": "average_precision"},
    ],
    ids=" ".join,
)
def test_any_score_and_design_finds_the_better_model(keywords):
    models = wm.LinearSVM(loss="logistic"), wm.LinearSVM(1e-3, loss="logistic", l1_ratio=1)
    found = wm.compare(*models, X, y, **keywords)
    assert found.scores.tolist() == [wm.cross_validate(m, X, y, **keywords).score for m in models]
    assert 0 < found.interval[0] < found.difference
    assert found.pvalue < 0.05


def test_codings_labels_and_kernels():
    rows, three = gaussian(60, 4, classes=3)
    for labels in np.array(["a", "b", "c"])[three], np.eye(3, dtype=int)[three, :2]:
        models = (
            wm.LinearSVM(multi_class="ovo" if labels.ndim == 1 else "ovr"),
            wm.MinNormClassifier(),
        )
        found = wm.compare(*models, rows, labels)
        assert found.interval[0] < found.difference < found.interval[1] < found.difference + 0.4
    on_kernel = [wm.LinearSVM(C, kernel="precomputed") for C in (1, 0.01)]
    expected = wm.compare(wm.LinearSVM(), wm.LinearSVM(0.01), X, y)
    assert wm.compare(*on_kernel, X @ X.T, y).interval == pytest.approx(expected.interval)


def test_a_score_of_each_folds_own_model_has_the_spread_of_the_folds():
    def sparsity(model, X, y):
        return -abs(model.coef_).sum()

    found = wm.compare(WHOLE, wm.LinearSVM(0.1), X, y, scoring=sparsity)
    differences = found.first.scores - found.second.scores
    error = np.sqrt(2 * differences.var(ddof=1) / 5)
    assert width(found) == pytest.approx(2 * stats.t.ppf(0.975, 4) * error, rel=1e-4)


def test_what_cannot_be_compared_is_named():
    with pytest.raises(ValueError, match="a LinearSVM and a LinearSVR"):
        wm.compare(PART, wm.LinearSVR(), X, y)
    with pytest.raises(ValueError, match="kernel='precomputed' and the other takes features"):
        wm.compare(WHOLE, wm.LinearSVM(kernel="precomputed"), X @ X.T, y)
    with pytest.raises(TypeError, match=r"second must be .* a LogisticRegression"):
        wm.compare(WHOLE, LogisticRegression(), X, y)
    with pytest.raises(ValueError, match="two or more independent"):
        wm.compare(WHOLE, PART, X, y, cv=[(np.arange(99), [99])])
