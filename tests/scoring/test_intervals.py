"""Confidence intervals: their formulas by hand, and what must not change them."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from samples import gaussian, measurements
from scipy import stats
from sklearn import metrics
from sklearn.model_selection import KFold, LeaveOneOut, ShuffleSplit

import widemargin as wm
from widemargin.scoring import bootstrap, intervals
from widemargin.scoring.intervals import Sample

X, y = gaussian(120, 8, noise=1)
FOLDS = KFold(4, shuffle=True, random_state=0)
SVM = wm.LinearSVM()
CLOSED_FORMS = ["accuracy", "balanced_accuracy", "recall", "roc_auc"]


def wilson(share, rows, units):
    """With the variance doubled."""
    k = 2 * stats.t.ppf(0.975, units - 1) ** 2 / rows
    return np.sort(np.roots([1 + k, -2 * share - k, share**2]))


@pytest.mark.parametrize("cv", [FOLDS, LeaveOneOut()])
@pytest.mark.parametrize("distance", [0, 20])
def test_an_accuracy_has_wilsons_on_half_the_rows(cv, distance):
    found = wm.cross_validate(SVM, X + distance * y[:, None], y, cv=cv)
    assert_allclose(found.interval, wilson(found.score, 120, 120))


def test_one_split_shares_no_training_rows():
    found = wm.cross_validate(SVM, X, y, cv=[(np.arange(60), np.arange(60, 120))])
    expected = stats.binomtest(round(60 * found.score), 60).proportion_ci(method="wilson")
    assert_allclose(found.interval, expected)


@pytest.mark.parametrize("label", [0, 1])
def test_a_recall_counts_only_its_own_class(label):
    scoring = metrics.make_scorer(metrics.recall_score, pos_label=label)
    found = wm.cross_validate(SVM, X, y, scoring=scoring, pooled=True)
    count = np.count_nonzero(y == label)
    assert_allclose(found.interval, wilson(found.score, count, count))


def test_perfect_groups_count_as_one_row_each():
    found = wm.cross_validate(SVM, X + 20 * y[:, None], y, cv=4, groups=np.arange(120) // 10)
    assert_allclose(found.interval, wilson(1, 12, 12))


@pytest.mark.parametrize("scoring", CLOSED_FORMS)
def test_repeats_and_copies_within_a_group_do_not_narrow_it(scoring):
    folds = list(FOLDS.split(X))
    once = wm.cross_validate(SVM, X, y, cv=folds, scoring=scoring).interval
    assert_allclose(wm.cross_validate(SVM, X, y, cv=10 * folds, scoring=scoring).interval, once)
    rows = np.arange(120).repeat(9)
    folds = [(np.isin(rows, train), np.isin(rows, test)) for train, test in folds]
    copied = wm.cross_validate(
        wm.LinearSVM(1 / 9), X[rows], y[rows], cv=folds, groups=rows, scoring=scoring
    )
    assert_allclose(copied.interval, once, atol=0.01)


def test_overlapping_test_sets_count_each_row_once():
    found = wm.cross_validate(SVM, X, y, cv=ShuffleSplit(50, test_size=0.3, random_state=0))
    assert_allclose(found.interval, wilson(found.score, 120, 120), atol=0.005)


@pytest.mark.parametrize("scoring", [*CLOSED_FORMS, "f1"])
def test_leave_one_out_has_the_same(scoring):
    expected = wm.cross_validate(SVM, X[:30], y[:30], cv=LeaveOneOut(), scoring=scoring).interval
    assert_allclose(wm.leave_one_out(SVM, X[:30], y[:30], scoring=scoring).interval, expected)


def accuracy(model, X, y):
    return np.mean(model.predict(X) == y)


def test_resampling_gives_about_the_closed_form():
    expected = wm.cross_validate(SVM, X, y, cv=2).interval
    assert_allclose(
        wm.cross_validate(SVM, X, y, cv=2, scoring=accuracy).interval, expected, atol=0.03
    )


@pytest.mark.parametrize("scoring", ["f1", "matthews_corrcoef", "average_precision", "roc_auc"])
@pytest.mark.slow
def test_a_perfect_score_keeps_some_doubt(scoring):
    labels = np.arange(24) % 2
    found = wm.cross_validate(SVM, X[:24] + 20 * labels[:, None], labels, cv=6, scoring=scoring)
    low, high = found.interval
    assert 0.3 < low < 0.95
    assert high == found.score == 1


@pytest.mark.slow
def test_a_metric_that_is_turned_round_or_reads_other_values():
    X, y = measurements(40, 5)
    model = wm.LinearSVR()
    low, high = wm.cross_validate(model, X, y, scoring="neg_mean_absolute_error").interval
    as_it_is = metrics.make_scorer(metrics.mean_absolute_error)
    assert_allclose(wm.cross_validate(model, X, y, scoring=as_it_is).interval, [-high, -low])
    of_predictions = metrics.make_scorer(metrics.roc_auc_score)  # and so the balanced accuracy
    found = wm.cross_validate(SVM, X, y > y.mean(), cv=2, scoring=of_predictions, pooled=True)
    assert found.interval[0] < found.score < found.interval[1]


@pytest.mark.parametrize("name", [*intervals.OF_REGRESSION, "correlation"])
@pytest.mark.parametrize("rows_each", [1, 4])
def test_those_of_a_fixed_regression_cover_the_truth(name, rows_each):
    truths = {
        "mean_absolute_error": np.sqrt(2 / np.pi),
        "mean_squared_error": 1,
        "root_mean_squared_error": 1,
        "r2_score": 1 / 2,
        "correlation": np.sqrt(1 / 2),
    }
    estimate = intervals.OF_REGRESSION.get(name, intervals.correlation)
    units = np.arange(40).repeat(rows_each)
    covered = []
    for predictions, errors in np.random.default_rng(0).standard_normal((400, 2, 40))[..., units]:
        _, low, high = estimate(predictions + errors, predictions, Sample.of_one_model(units))
        covered.append(low <= truths[name] <= high)
    assert 0.93 <= np.mean(covered) <= 0.99


@pytest.mark.parametrize("rows_each", [3, 30])
@pytest.mark.slow
def test_those_of_many_classes_cover_the_truth(rows_each):
    classes = np.arange(12).repeat(rows_each)
    is_positive = classes == np.arange(12)[:, None]
    sample = Sample.of_one_model(np.arange(len(classes)))
    rng = np.random.default_rng(0)
    covered = []
    for _ in range(800):
        hits = rng.random(len(classes)) < 0.7
        _, low, high = intervals.balanced_accuracy(hits, classes, sample)
        values = rng.standard_normal(is_positive.shape) + is_positive
        _, least, most = intervals.roc_auc(values, is_positive, sample)
        covered.append([low <= 0.7 <= high, least <= stats.norm.cdf(np.sqrt(1 / 2)) <= most])
    assert_allclose(np.mean(covered, axis=0), 0.96, atol=0.035)


@pytest.mark.slow
def test_that_of_f1_covers_the_truth_where_a_fold_has_two_rows_of_a_class():
    def draw(rows_each, rng):
        y = np.arange(10 * rows_each) % 10
        return rng.standard_normal((len(y), 130)) + 3.5 * np.eye(10, 130)[y], y

    covered = []
    for seed in range(40):
        rng = np.random.default_rng(seed)
        (X, y), (new, true) = draw(10, rng), draw(100, rng)
        truth = metrics.f1_score(true, wm.LinearSVM().fit(X, y).predict(new), average="macro")
        low, high = wm.cross_validate(wm.LinearSVM(), X, y, scoring="f1_macro").interval
        covered.append(low <= truth <= high)
    assert np.mean(covered) >= 0.9


def test_a_pickled_result_keeps_its_interval_or_says_why_not():
    found = wm.cross_validate(SVM, X, y, scoring="roc_auc")
    assert pickle.loads(pickle.dumps(found)).interval == found.interval
    found = wm.cross_validate(SVM, X, y, scoring=lambda *given: accuracy(*given))
    with pytest.raises(ValueError, match="before pickling"):
        _ = pickle.loads(pickle.dumps(found)).interval


def test_one_group_has_none():
    halves = np.arange(120) // 60
    found = wm.cross_validate(SVM, X, y, cv=[(halves == 0, halves == 1)], groups=halves)
    with pytest.raises(ValueError, match="only one group"):
        _ = found.interval


def test_the_largest_error_has_none():
    found = wm.cross_validate(wm.LinearSVR(), *measurements(40, 5), scoring="neg_max_error")
    with pytest.raises(ValueError, match="has no interval"):
        _ = found.interval


def test_many_rows_need_few_draws():
    X, y = gaussian(3000, 4, noise=1)
    expected = wm.cross_validate(SVM, X, y, cv=2).interval
    found = wm.cross_validate(SVM, X, y, cv=2, scoring=accuracy).interval
    assert_allclose(found, expected, atol=np.ptp(expected) / 8)


def by_shortcut_and_by_calls(svm, data, cv, metric, **keywords):
    """A metric inside another function is not known, and so is called for each draw."""

    def unknown(true, values, pos_label=1, **others):
        if "pos_label" in keywords:
            others["pos_label"] = pos_label
        return metric(true, values, **others)

    scorers = (metrics.make_scorer(own, **keywords) for own in (metric, unknown))
    return [wm.cross_validate(svm, *data, cv=cv, scoring=own) for own in scorers]


RANKS = {"response_method": "decision_function"}


@pytest.mark.parametrize(
    ("classes", "metric", "keywords"),
    [
        (2, metrics.f1_score, {"pos_label": 0}),
        (2, metrics.precision_score, {}),
        (3, metrics.f1_score, {"average": "macro"}),
        (3, metrics.precision_score, {"average": "macro"}),
        (3, metrics.matthews_corrcoef, {}),
        (2, metrics.average_precision_score, RANKS),
        (2, metrics.average_precision_score, RANKS | {"pos_label": 0}),
    ],
)
@pytest.mark.filterwarnings("ignore:Precision is ill-defined")
@pytest.mark.slow
def test_draws_that_are_scored_at_once_equal_scikit_learns(classes, metric, keywords, monkeypatch):
    monkeypatch.setattr(bootstrap, "DRAWS", 40)
    data = gaussian(45, 4, classes=classes, noise=2)
    first, second = by_shortcut_and_by_calls(SVM, data, 3, metric, **keywords)
    assert first._tested_rows().scorer().of_draws is not None
    assert_allclose(first.interval, second.interval, atol=1e-12)


@pytest.mark.parametrize(
    ("metric", "keywords"),
    [
        (metrics.log_loss, {"response_method": "predict_proba"}),
        (metrics.zero_one_loss, {"normalize": False}),  # which is no mean
        (metrics.average_precision_score, {}),  # of the predicted classes, and not of the scores
    ],
)
@pytest.mark.slow
def test_other_scores_equal_a_call_for_each_draw(metric, keywords, monkeypatch):
    monkeypatch.setattr(bootstrap, "DRAWS", 40)
    svm = wm.LinearSVM(loss="logistic")
    first, second = by_shortcut_and_by_calls(svm, (X, y), 4, metric, **keywords)
    assert_allclose(first.interval, second.interval, atol=1e-12)
