"""`MinNormClassifier` in the functions of many fits, against NumPy's own least squares."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from plain.folds import decision_values_of, folds_of, refit, scores_of
from samples import gaussian
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.feature_selection import RFE, SelectKBest
from sklearn.model_selection import KFold, LeaveOneOut, RepeatedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import widemargin as wm
from widemargin.resampling import cross_validation


class ByNumPy(ClassifierMixin, BaseEstimator):
    multi_class = "ovr"

    def __init__(self, C=np.inf, fit_intercept=True):
        self.C = C
        self.fit_intercept = fit_intercept

    def fit(self, X, y, sample_weight=None, groups=None):
        self.classes_ = np.unique(y)
        Y = np.where(y[:, None] == self.classes_, 1.0, -1.0)
        Y = Y[:, 1:] if len(self.classes_) == 2 else Y
        X_mean, Y_mean = (self.fit_intercept * array.mean(axis=0) for array in (X, Y))
        d = X.shape[1]
        rows = np.vstack([X - X_mean, np.eye(d) / np.sqrt(2 * self.C)])
        labels = np.vstack([Y - Y_mean, np.zeros((d, Y.shape[1]))])
        self.coef_ = np.linalg.lstsq(rows, labels, rcond=1e-11)[0].T
        self.intercept_ = Y_mean - self.coef_ @ X_mean
        return self

    def decision_function(self, X):
        values = X @ self.coef_.T + self.intercept_
        return values[:, 0] if len(self.coef_) == 1 else values

    def predict(self, X):
        values = self.decision_function(X)
        return self.classes_[(values > 0).astype(int) if values.ndim == 1 else values.argmax(1)]


def with_repeats(X, y):
    return np.hstack([X, X[:, :2], np.ones((len(X), 1))])[[0, *range(len(X) - 1)]], y


DATA = {
    "wide": gaussian(24, 70),
    "tall": gaussian(40, 5),
    "wide only in the folds": gaussian(24, 20),
    "square": gaussian(24, 23),
    "three classes": gaussian(30, 6, classes=3),
    "dependent columns": with_repeats(*gaussian(30, 5)),
    "dependent rows": with_repeats(*gaussian(20, 50)),
    "an offset": (gaussian(24, 70)[0] + 1e4, gaussian(24, 70)[1]),
}
FOLDS = KFold(4, shuffle=True, random_state=0)


def pair(**settings):
    return wm.MinNormClassifier(**settings), ByNumPy(**settings)


def plain_score(model, X, y, cv, scoring=None, pooled=None):
    folds = folds_of(cv, X, y, None)
    ones = np.ones(len(y))
    answers = refit(model, X, y, folds, scoring, fit_weights=ones, score_weights=ones)
    return scores_of(answers, folds, scoring, pooled).mean()


@pytest.mark.parametrize("C", [0.02, 1e5, np.inf])
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("name", DATA)
@pytest.mark.slow
def test_fits_folds_and_relabellings(name, fit_intercept, C):
    X, y = DATA[name]
    ours, theirs = pair(C=C, fit_intercept=fit_intercept)
    assert_allclose(ours.fit(X, y).coef_, theirs.fit(X, y).coef_, atol=1e-7)
    found = wm.cross_validate(ours, sp.csr_array(X), y, cv=FOLDS)
    for train, test in FOLDS.split(X):
        expected = theirs.fit(X[train], y[train]).decision_function(X[test])
        assert_allclose(found.decision_values[test], expected, atol=1e-6)
    for cv in FOLDS, 3:
        test = wm.permutation_test(ours, X, y, cv=cv, n_permutations=4)
        expected = [plain_score(theirs, X, labels, cv) for labels in y[test.permutations]]
        assert_allclose(test.permutation_scores, expected)


@pytest.mark.parametrize("pooled", [None, True])
@pytest.mark.parametrize("scoring", [None, "balanced_accuracy", "roc_auc"])
@pytest.mark.parametrize("cv", [KFold(6), RepeatedKFold(n_splits=3, random_state=0), LeaveOneOut()])
@pytest.mark.filterwarnings("ignore:y_pred contains classes")
@pytest.mark.slow
def test_all_relabellings_are_one_product(cv, scoring, pooled, monkeypatch):
    monkeypatch.delattr(cross_validation, "score_labellings")
    X, y = gaussian(24, 5)
    ours, theirs = pair(C=1.0)
    folds = {"cv": cv, "scoring": scoring, "pooled": pooled, "rebalance": False}
    found = wm.permutation_test(ours, X, y, n_permutations=6, **folds)
    expected = [plain_score(theirs, X, t, cv, scoring, pooled) for t in y[found.permutations]]
    assert_allclose(found.permutation_scores, expected)


def test_only_the_relabellings_with_rebalanced_folds_are_fitted(monkeypatch):
    X, y = gaussian(24, 5)
    ours, _ = pair(C=1.0)
    folds = {"cv": KFold(6), "scoring": "roc_auc"}
    fitted = []
    score_labellings = cross_validation.score_labellings

    def counted(how, posed, *others):
        fitted.append(posed.labellings.max() + 1)
        return score_labellings(how, posed, *others)

    monkeypatch.setattr(cross_validation, "score_labellings", counted)
    found = wm.permutation_test(ours, X, y, n_permutations=30, **folds)
    expected = [wm.cross_validate(ours, X, t, **folds) for t in y[found.permutations]]
    assert_allclose(found.permutation_scores, [own.score for own in expected])
    assert 0 < sum(fitted) == sum(own.rebalanced for own in expected) < 30


@pytest.mark.parametrize("step", [StandardScaler(), SelectKBest(k=9)])
def test_after_a_step(step):
    X, y = DATA["wide"]
    ours, theirs = (make_pipeline(step, model) for model in pair(C=0.1))
    found = wm.permutation_test(ours, X, y, cv=FOLDS, n_permutations=5)
    expected = [cross_val_score(theirs, X, t, cv=FOLDS).mean() for t in y[found.permutations]]
    assert_allclose(found.permutation_scores, expected)


def test_a_class_that_a_training_fold_lacks_and_rows_that_it_repeats():
    X, y = DATA["three classes"]
    ours, theirs = pair(C=1.0)
    without = np.flatnonzero(y != 2), np.flatnonzero(y == 2)
    repeated = np.flatnonzero(y == 2).repeat(2), np.flatnonzero(y != 2)
    folds = [without, (np.r_[repeated[0], without[0][:9]], repeated[1])]
    found = wm.cross_validate(ours, X, y, cv=folds)
    for train, test in folds:
        expected = decision_values_of(theirs.fit(X[train], y[train]), X[test], np.arange(3))
        assert_allclose(found.decision_values[test], expected, atol=1e-9)


@pytest.mark.parametrize("name", ["wide", "tall", "three classes", "dependent columns"])
def test_the_other_functions(name):
    X, y = DATA[name]
    ours, theirs = pair(C=0.5)
    assert wm.leave_one_out(ours, X, y).score == plain_score(theirs, X, y, LeaveOneOut())
    path = wm.regularization_path(ours, X, y, Cs=[np.inf, 0.01])
    for C, coef, intercept in zip(path.Cs, path.coefs, path.intercepts, strict=True):
        assert_allclose(coef, ByNumPy(C).fit(X, y).coef_, atol=1e-9)
        assert_allclose(intercept, ByNumPy(C).fit(X, y).intercept_, atol=1e-9)
    weights = wm.weight_significance(ours, X, y, n_permutations=3).weights
    assert_allclose(weights, theirs.fit(X, y).coef_, atol=1e-9)
    if name != "dependent columns":  # whose weights tie
        ranking = wm.eliminate_features(ours, X, y, n_features=2, step=1).ranking
        assert_array_equal(ranking, RFE(theirs, n_features_to_select=2).fit(X, y).ranking_)


def test_a_model_file_holds_C(tmp_path):
    X, y = DATA["tall"]
    for C in np.inf, 0.5:
        wm.save_model(wm.MinNormClassifier(C=C).fit(X, y), tmp_path / "a.model")
        assert wm.load_model(tmp_path / "a.model").get_params()["C"] == C


def test_bad_settings_are_refused():
    X, y = DATA["tall"]
    with pytest.raises(ValueError, match="C=0 is not valid"):
        wm.cross_validate(wm.MinNormClassifier(C=0), X, y)
    with pytest.raises(ValueError, match="takes no sample_weight"):
        wm.cross_validate(wm.MinNormClassifier(), X, y, sample_weight=np.ones(40))
