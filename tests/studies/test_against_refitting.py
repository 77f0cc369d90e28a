"""Every shortcut gives what a loop over plain fits gives."""

import numpy as np
import pytest
import scipy.sparse as sp
from marks import slow_after
from reference import dense
from samples import gaussian, study
from sklearn.base import clone
from sklearn.feature_selection import RFE
from sklearn.metrics import get_scorer
from sklearn.model_selection import (
    GridSearchCV,
    KFold,
    LeaveOneOut,
    ShuffleSplit,
    StratifiedKFold,
    cross_val_score,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import widemargin as wm

SEEDS = slow_after(12, range(60))
FOLDS = KFold(4, shuffle=True, random_state=0)


def fitted(svm, X, y, weights, rows=slice(None)):
    return clone(svm).fit(X[rows], y[rows], None if weights is None else weights[rows])


def out_of_fold(svm, X, y, weights, cv):
    tests, values = [], []
    for train, test in cv.split(X, y):
        tests.append(test)
        values.append(fitted(svm, X, y, weights, train).decision_function(X[test]))
    return np.concatenate(values)[np.argsort(np.concatenate(tests))]


def assert_close(ours, theirs):
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-7 * abs(theirs).max() + 1e-13)


def mean_margin(model, X, y, sample_weight=None):
    """A score that any change in the model moves, where accuracy would hide it."""
    values = model.decision_function(X).reshape(len(y), -1)[:, -1]
    return np.average(values * (y - 0.4), weights=sample_weight)


def refit_score(svm, X, y, weights, cv, weighted=False):
    scores = []
    for train, test in cv.split(X, y):
        own = weights[test] if weighted and weights is not None else None
        scores.append(mean_margin(fitted(svm, X, y, weights, train), X[test], y[test], own))
    return np.mean(scores)


@pytest.mark.parametrize("seed", SEEDS)
def test_cross_validation(seed):
    X, y, weights, settings = study(seed)
    svm = wm.LinearSVM(**settings)
    found = wm.cross_validate(svm, X, y, cv=FOLDS, sample_weight=weights)
    assert_close(found.decision_values, out_of_fold(svm, X, y, weights, FOLDS))
    right = found.predictions == y
    assert found.scores.tolist() == [right[test].mean() for _, test in FOLDS.split(X)]
    assert found.gap <= 1e-8


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.slow
def test_leave_one_out(seed):
    X, y, weights, settings = study(100 + seed)
    svm = wm.LinearSVM(**settings)
    found = wm.leave_one_out(svm, X, y, sample_weight=weights)
    assert_close(found.decision_values, out_of_fold(svm, X, y, weights, LeaveOneOut()))
    assert found.score == np.mean(found.predictions == y)
    assert found.gap <= 1e-8


@pytest.mark.parametrize("seed", SEEDS)
def test_permutations(seed):
    X, y, weights, settings = study(200 + seed)
    svm, cv = wm.LinearSVM(**settings), StratifiedKFold(3) if seed % 2 else FOLDS
    options = {"cv": cv, "sample_weight": weights, "scoring": mean_margin, "n_permutations": 6}
    options["rebalance"] = False  # as a relabelling may leave a test fold with one class
    found = wm.permutation_test(svm, X, y, **options)
    refits = [refit_score(svm, X, t, weights, cv) for t in [y, *y[found.permutations]]]
    assert_close(np.r_[found.score, found.permutation_scores], np.array(refits))
    assert found.gap <= 1e-8


@pytest.mark.parametrize("seed", SEEDS)
def test_path(seed):
    X, y, weights, settings = study(300 + seed)
    found = wm.regularization_path(wm.LinearSVM(**settings), X, y, Cs=7, sample_weight=weights)
    for C, coef, intercept in zip(found.Cs, found.coefs, found.intercepts, strict=True):
        model = fitted(wm.LinearSVM(**settings | {"C": C}), X, y, weights)
        assert_close(coef, model.coef_)
        assert_close(X @ coef.T + intercept, X @ model.coef_.T + model.intercept_)
    assert found.gap <= 1e-8


@pytest.mark.parametrize("seed", SEEDS[::2])
def test_choice_of_C(seed):
    X, y, weights, settings = study(400 + seed)
    Cs = [1.0, 1e-4, 30.0, 0.01]
    del settings["C"]
    model = wm.LinearSVMCV(Cs, cv=FOLDS, scoring=mean_margin, **settings).fit(X, y, weights)
    refits = [refit_score(wm.LinearSVM(C, **settings), X, y, weights, FOLDS, True) for C in Cs]
    assert_close(model.cv_results_["mean_test_score"], np.array(refits))
    assert_close(model.coef_, fitted(wm.LinearSVM(model.C_, **settings), X, y, weights).coef_)


@pytest.mark.parametrize("seed", SEEDS[::2])
def test_searchlight(seed):
    X, y, weights, settings = study(500 + seed)
    svm, d = wm.LinearSVM(**settings | {"C": min(settings["C"], 10)}), X.shape[1]
    sets = [[0], [3, 1], np.arange(d), np.arange(0, d, 2)]
    options = {"cv": FOLDS, "sample_weight": weights, "scoring": mean_margin}
    found = wm.searchlight(svm, X, y, neighborhoods=sets, **options)
    assert_close(found, np.array([refit_score(svm, X[:, s], y, weights, FOLDS) for s in sets]))


@pytest.mark.parametrize("seed", SEEDS[::2])
def test_elimination(seed):
    X, y, weights, settings = study(600 + seed)
    X = dense(X) + 1e-2 * np.random.default_rng(seed).standard_normal(X.shape)  # breaks ties
    svm, step = wm.LinearSVM(**settings | {"C": min(settings["C"], 10)}), [0.1, 7, 0.3][seed % 3]
    found = wm.eliminate_features(svm, X, y, n_features=3, step=step, sample_weight=weights)
    if svm.standardize:
        X = StandardScaler(with_mean=False).fit(X, sample_weight=weights).transform(X)
    plain = RFE(clone(svm).set_params(standardize=False), n_features_to_select=3, step=step)
    plain.fit(X, y, sample_weight=weights)
    assert found.ranking.tolist() == plain.ranking_.tolist()
    assert found.support.tolist() == plain.support_.tolist()


@pytest.mark.parametrize("seed", SEEDS[::2])
def test_significance_of_weights(seed):
    X, y, weights, settings = study(700 + seed)
    svm = wm.LinearSVM(**settings | {"standardize": False})
    rng = np.random.default_rng(seed)
    maps = np.array([rng.permutation(len(y)) for _ in range(9)])
    found = wm.weight_significance(
        svm, X, y, statistic="weight", permutations=maps, sample_weight=weights
    )
    true, *null = (fitted(svm, X, t, weights).coef_ for t in [y, *y[maps]])
    assert_close(found.weights, true)
    bar, null = abs(true) - 1e-9 * abs(true).max(), np.abs(null)
    assert np.array_equal(found.pvalues, (1 + (null >= bar).sum(axis=0)) / 10)
    largest = null.max(axis=(1, 2), keepdims=True)
    assert np.array_equal(found.pvalues_fwer, (1 + (largest >= bar).sum(axis=0)) / 10)


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
def test_elimination_happens_inside_each_fold(standardize, storage):
    X, y = gaussian(30, 200)
    X, svm = storage(X), wm.LinearSVM(standardize=standardize)
    scaler = StandardScaler(with_mean=False, with_std=standardize)
    selector = RFE(wm.LinearSVM(), n_features_to_select=12, step=0.1)
    pipeline = make_pipeline(scaler, selector, wm.LinearSVM())
    found = wm.permutation_test(svm, X, y, cv=FOLDS, n_features=12, n_permutations=3)
    refits = [cross_val_score(pipeline, X, t, cv=FOLDS).mean() for t in y[found.permutations]]
    assert found.permutation_scores == pytest.approx(refits, abs=1e-12)
    found = wm.cross_validate(svm, X, y, cv=FOLDS, n_features=12)
    assert_close(found.decision_values, out_of_fold_of(pipeline, X, y))


def out_of_fold_of(model, X, y):
    values = np.empty(len(y))
    for train, test in FOLDS.split(X):
        values[test] = clone(model).fit(X[train], y[train]).decision_function(X[test])
    return values


@pytest.mark.parametrize("Cs", [5, [1e-3, 0.02, 1]])
@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.slow
def test_C_is_chosen_inside_each_fold(Cs, standardize):
    X, y = gaussian(36, 50, noise=1)
    svm = wm.LinearSVMCV(Cs, cv=3, standardize=standardize)
    found = wm.cross_validate(svm, X, y, cv=FOLDS)
    assert_close(found.decision_values, out_of_fold(svm, X, y, None, FOLDS))
    left = wm.leave_one_out(svm, X, y)
    assert_close(left.decision_values, out_of_fold(svm, X, y, None, LeaveOneOut()))
    found = wm.permutation_test(svm, X, y, cv=FOLDS, n_permutations=3)
    refits = [cross_val_score(svm, X, t, cv=FOLDS).mean() for t in y[found.permutations]]
    assert found.permutation_scores == pytest.approx(refits, abs=1e-12)


def test_the_table_of_a_search_is_grid_search_s():
    X, y = gaussian(50, 80, classes=3)
    Cs = [1e-3, 1e-2, 1, 10]
    ours = wm.LinearSVMCV(Cs).fit(X, y)
    theirs = GridSearchCV(wm.LinearSVM(), {"C": Cs}).fit(X, y)
    assert ours.cv_results_.pop("params") == theirs.cv_results_["params"]
    for key, column in ours.cv_results_.items():
        assert column == pytest.approx(np.array(theirs.cv_results_[key], float), abs=1e-12)
    assert theirs.best_params_ == {"C": ours.C_}


@pytest.mark.parametrize(
    ("scoring", "classes"),
    [
        *((name, 2) for name in ("balanced_accuracy", "roc_auc", "f1", "average_precision")),
        *((name, 3) for name in ("balanced_accuracy", "f1_macro", get_scorer("recall_macro"))),
    ],
)
def test_scores_are_scikit_learn_s(scoring, classes):
    X, y = gaussian(60, 20, classes=classes)
    cv = ShuffleSplit(4, test_size=0.4, random_state=0)
    found = wm.cross_validate(wm.LinearSVM(), X, y, cv=cv, scoring=scoring)
    theirs = cross_val_score(wm.LinearSVM(), X, y, cv=cv, scoring=scoring)
    assert found.scores == pytest.approx(theirs, abs=1e-12)
    assert found.decision_values is found.predictions is None


def test_a_row_listed_twice_is_trained_on_twice():
    X, y = gaussian(40, 60)
    train, test = np.random.default_rng(0).integers(30, size=45), np.arange(30, 40)
    svm = wm.LinearSVM(0.005, class_weight="balanced", standardize=True)
    found = wm.cross_validate(svm, X, y, cv=[(train, test)], scoring=mean_margin)
    plain = fitted(svm, X, y, None, train)
    assert found.score == pytest.approx(mean_margin(plain, X[test], y[test]), rel=1e-8)


@pytest.mark.parametrize("classes", [3, 4])
def test_a_class_that_the_fold_lacks_is_never_predicted(classes):
    X, y = gaussian(30, 50, classes=classes - 1)
    y[0] = classes - 1
    found = wm.leave_one_out(wm.LinearSVM(), X, y)
    plain = fitted(wm.LinearSVM(), X, y, None, slice(1, None))
    assert found.predictions[0] == plain.predict(X[:1])[0]
    assert found.decision_values[0, -1] == -np.inf
    assert_close(
        found.decision_values[0, -1 - len(plain.coef_) : -1], plain.decision_function(X[:1])[0]
    )


@pytest.mark.parametrize(("n", "d"), [(900, 6), (700, 500)])
@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
@pytest.mark.slow
def test_larger_data(n, d, loss):
    X, y = gaussian(n, d)
    svm = wm.LinearSVM(0.1, loss=loss)
    found = wm.cross_validate(svm, X, y, cv=FOLDS)
    assert_close(found.decision_values, out_of_fold(svm, X, y, None, FOLDS))
    rows, left = np.arange(0, n, 70), wm.leave_one_out(svm, X, y)
    refits = [fitted(svm, X, y, None, np.arange(n) != i).decision_function(X[[i]]) for i in rows]
    assert_close(left.decision_values[rows], np.concatenate(refits))
    found = wm.regularization_path(svm, X, y, Cs=6)
    for C, coef in zip(found.Cs, found.coefs, strict=True):
        assert_close(coef, wm.LinearSVM(C, loss=loss).fit(X, y).coef_)
