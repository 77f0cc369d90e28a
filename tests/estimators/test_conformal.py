"""Prediction sets and intervals, against order statistics of plainly refitted folds."""

import math
import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from samples import gaussian, measurements
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import KFold, PredefinedSplit, RepeatedKFold, ShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import widemargin as wm
from widemargin.estimators.storage import estimator_document
from widemargin.io.models import model_file

X, t = measurements(60, 4)
FOLDS = list(KFold(4).split(X))


def residuals(folds, weights=None):
    """Of each fold's test rows in turn, and those rows."""
    found = []
    for train, test in folds:
        svr = wm.LinearSVR().fit(X[train], t[train], None if weights is None else weights[train])
        found.append(abs(t[test] - svr.predict(X[test])))
    return np.concatenate(found), np.concatenate([test for _, test in folds])


def half_width(model, coverage=0.9):
    ((low, high),) = model.predict_interval(np.zeros((1, model.n_features_in_)), coverage)
    return (high - low) / 2


def regression(cv=FOLDS, **keywords):
    return wm.LinearSVRCV([1.0], cv=cv).fit(X, t, **keywords)


@pytest.mark.parametrize("coverage", [0.01, 0.5, 0.9, 0.953, 60 / 61])
def test_an_interval_reaches_to_an_order_statistic_of_the_residuals(coverage):
    model = regression()
    reach = np.sort(residuals(FOLDS)[0])[math.ceil(coverage * 61 - 1e-9) - 1]
    expected = model.predict(X)[:, None] + [-reach, reach]
    assert_allclose(model.predict_interval(X, coverage), expected)


def test_the_residuals_are_those_at_the_chosen_C():
    chosen = wm.LinearSVRCV([1e-4, 1.0, 1e-3], cv=FOLDS).fit(X, t)
    assert half_width(chosen) == pytest.approx(half_width(regression()))


def test_only_tested_rows_count():
    split = list(ShuffleSplit(1, test_size=19, random_state=0).split(X))
    model = regression(split)
    assert half_width(model) == pytest.approx(np.sort(residuals(split)[0])[17])
    with pytest.raises(
        ValueError, match=r"at least 24 rows, .* tested 19\. Ask for at most 0\.95,"
    ):
        half_width(model, 0.96)


def test_a_row_that_is_tested_again_adds_nothing():
    assert half_width(regression(FOLDS + FOLDS[:1])) == pytest.approx(half_width(regression()))
    with pytest.raises(ValueError, match="tested 60"):
        half_width(regression(RepeatedKFold(n_repeats=3, random_state=0)), 0.99)


def test_groups_count_in_place_of_rows():
    model = regression(4, groups=np.arange(60) // 5)
    with pytest.raises(ValueError, match=r"at least 19 groups, .* tested 12\."):
        half_width(model, 0.95)
    # 0.8 of 13 groups of 5 rows are 52 rows.
    with pytest.warns(UserWarning, match="groups parameter is ignored"):
        model = regression(KFold(4), groups=np.arange(60) // 5)
    assert half_width(model, 0.8) == pytest.approx(np.sort(residuals(FOLDS)[0])[51])


@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
@pytest.mark.parametrize("is_regression", [True, False])
def test_a_weight_is_so_many_copies_in_one_group(is_regression):
    weights = np.arange(60) % 4
    rows = np.arange(60).repeat(weights)
    folds = np.arange(60) % 3

    def answers(rows, **keywords):
        cv = PredefinedSplit(folds[rows])
        if is_regression:
            model = wm.LinearSVRCV([1.0], cv=cv).fit(X[rows], t[rows], **keywords)
            return [model.predict_interval(X, coverage) for coverage in (0.6, 0.9)]
        model = wm.LinearSVMCV([1.0], cv=cv, probability=True)
        model.fit(X[rows, :2], t[rows] > 3, **keywords)
        return [model.predict_set(3 * X[:, :2], coverage) for coverage in (0.9, 0.97)]

    assert_allclose(answers(np.arange(60), sample_weight=weights), answers(rows, groups=rows))


def test_large_weights_are_no_more_rows():
    with pytest.raises(ValueError, match="tested 60"):
        half_width(regression(sample_weight=np.full(60, 1000)), 0.99)
    with pytest.raises(ValueError, match=r"as good as 1\.1, as their sizes or weights differ"):
        half_width(regression(sample_weight=[1000] + 59 * [1]))


@pytest.mark.parametrize("coverage", [0, 1, 90, -0.1, np.nan, "0.9", None, True, [0.9]])
def test_a_coverage_is_a_share(coverage):
    with pytest.raises(ValueError, match="between 0 and 1"):
        half_width(regression(), coverage)


def test_a_set_has_the_classes_whose_margins_the_folds_have_seen():
    y = t > 3
    model = wm.LinearSVMCV([1.0], cv=FOLDS, loss="logistic").fit(X[:, :2], y)
    scores = np.empty(60)
    for train, test in FOLDS:
        fold = wm.LinearSVM(loss="logistic").fit(X[train, :2], y[train])
        scores[test] = fold.decision_function(X[test, :2])
    scores = scores.mean() + (scores - scores.mean()) * math.sqrt(4 / 3)
    least_margin = np.sort(np.where(y, scores, -scores))[::-1][math.ceil(0.9 * 61) - 1]
    new = model.decision_function(X[:, :2])
    expected = np.column_stack([-new, new]) >= least_margin
    assert 0 < expected.all(axis=1).mean() < 1
    assert_array_equal(model.predict_set(X[:, :2]), expected)


@pytest.mark.parametrize(
    ("classes", "settings"),
    [
        (2, {}),
        (2, {"class_weight": {0: 4}}),
        (2, {"loss": "squared_hinge", "l1_ratio": 0.5, "standardize": True}),
        (4, {}),
        (4, {"multi_class": "ovo"}),
        (4, {"multi_class": "ovr", "class_weight": "balanced"}),
        (4, {"class_weight": {1: 0}}),
        (4, {"loss": "logistic", "probability": False}),
        (4, {"loss": "logistic", "probability": False, "multi_class": "ovo"}),
    ],
)
def test_sets_cover_new_rows_and_grow_around_the_prediction(classes, settings):
    rows, y = gaussian(2400, 3, noise=0.6, classes=classes)
    model = wm.LinearSVMCV([1.0], **{"probability": True} | settings).fit(rows[:400], y[:400])
    is_known = np.isin(y, model.classes_) & (np.arange(2400) >= 400)
    new, is_true = rows[is_known], y[is_known, None] == model.classes_
    smallest, usual, largest = (model.predict_set(new, coverage) for coverage in (0.05, 0.9, 0.99))
    assert_array_equal(smallest, model.predict(new)[:, None] == model.classes_)
    assert (smallest <= usual).all()
    assert (usual <= largest).all()
    assert 0.87 < usual[is_true].mean() < 0.95


def test_a_set_of_labels_holds_all_the_true_ones():
    rows = gaussian(2400, 3)[0]
    Y = (rows + np.random.default_rng(1).standard_normal(rows.shape) > 0.5).astype(int)
    model = wm.LinearSVMCV([1.0], probability=True).fit(rows[:400], Y[:400])
    sets = model.predict_set(rows[400:])
    assert (sets >= model.predict(rows[400:])).all()
    assert 0.87 < (sets >= Y[400:]).all(axis=1).mean() < 0.95


@pytest.mark.parametrize("multi_class", ["ovr", "ovo"])
@pytest.mark.filterwarnings("ignore:The least populated class")
def test_a_class_that_a_fold_never_saw_can_be_covered_only_by_every_class(multi_class):
    rows, y = gaussian(39, 3, noise=0, classes=3)
    y[0] = 3
    model = wm.LinearSVMCV([1.0], probability=True, multi_class=multi_class).fit(rows, y)
    assert model.predict_set(rows, 39 / 40).all()
    assert not model.predict_set(rows, 0.9).all()


@pytest.mark.filterwarnings("ignore:.*w = 0")
def test_tied_rows_are_all_covered():
    y = np.arange(40) % 4 == 0
    model = wm.LinearSVMCV([1.0], probability=True).fit(np.ones((40, 1)), y)
    assert model.predict_set([[1]], 0.7).tolist() == [[True, False]]
    assert model.predict_set([[1]], 0.8).tolist() == [[True, True]]


def test_any_form_of_the_data_gives_the_same_sets():
    rows, y = gaussian(60, 3, noise=1, classes=3)
    words = np.array(["ant", "bee", "cat"])[y]

    def sets(X, y, **settings):
        model = wm.LinearSVMCV([1.0], probability=True, multi_class="ovr", **settings)
        return model.fit(X, y).predict_set(X)

    expected = sets(rows, y)
    assert_array_equal(sets(sp.csr_array(rows), words), expected)
    assert_array_equal(sets(pd.DataFrame(rows, columns=list("abc")), pd.Series(words)), expected)
    assert_array_equal(sets(rows @ rows.T, y, kernel="precomputed"), expected)


def test_stored_and_compact_models_keep_their_sets_and_intervals(tmp_path):
    classifier = wm.LinearSVMCV([1.0], probability=True).fit(X[:, :2], t > 3)
    for model, method in (classifier, "predict_set"), (regression(4), "predict_interval"):
        rows = X[:, : model.n_features_in_]
        wm.save_model(model.compact(), tmp_path / "a.model")
        for copy in wm.load_model(tmp_path / "a.model"), pickle.loads(pickle.dumps(model)):
            assert_array_equal(getattr(copy, method)(rows), getattr(model, method)(rows))
    pipeline = make_pipeline(StandardScaler(), wm.LinearSVRCV([1.0])).fit(X, t)
    wm.save_model(pipeline, tmp_path / "a.model")
    assert half_width(wm.load_model(tmp_path / "a.model")[-1]) == half_width(pipeline[-1])


def test_a_model_keeps_few_errors_of_many_rows():
    rows, targets = measurements(20_000, 2)
    model = wm.LinearSVRCV([1.0], cv=2).fit(rows, targets)
    assert len(pickle.dumps(model.compact())) < 7000
    errors = np.sort(
        abs(targets - wm.cross_validate(wm.LinearSVR(), rows, targets, cv=2).predictions)
    )
    for coverage in 0.9, 0.975, 0.999:
        assert half_width(model, coverage) == pytest.approx(
            errors[math.ceil(coverage * 20_001) - 1]
        )
    assert half_width(model, 0.9012) == half_width(model, 0.905)
    assert half_width(model, 20_000 / 20_001) == pytest.approx(errors[-1])


def test_a_model_without_errors_says_so(tmp_path):
    model = regression(4)
    document = estimator_document(model, model._model)
    stored = document.pop("conformal")
    model_file.write(tmp_path / "a.model", model, document)
    with pytest.raises(NotFittedError, match=r"no out-of-fold errors.*Fit it again"):
        half_width(wm.load_model(tmp_path / "a.model"))
    document["conformal"] = stored | {"errors": stored["errors"][::-1]}
    model_file.write(tmp_path / "a.model", model, document)
    with pytest.raises(ValueError, match=r"damaged.*out-of-fold errors"):
        wm.load_model(tmp_path / "a.model")
    with pytest.raises(NotFittedError):
        wm.LinearSVRCV().predict_interval(X)


def test_sets_need_probabilities():
    model = wm.LinearSVMCV([1.0]).fit(X, t > 3)
    with pytest.raises(AttributeError) as caught:
        model.predict_set(X)
    assert "probability=True" in f"{caught.value} {caught.value.__cause__}"
    with pytest.raises(NotFittedError, match="Fit it again"):
        model.set_params(probability=True).predict_set(X)
