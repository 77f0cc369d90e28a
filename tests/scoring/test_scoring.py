"""Scores are scikit-learn's, of each fold or of the pooled out-of-fold values."""

import numpy as np
import pandas as pd
import pytest
from plain.folds import folds_of, rebalanced
from samples import gaussian
from sklearn import metrics
from sklearn.base import clone
from sklearn.model_selection import (
    KFold,
    LeaveOneGroupOut,
    LeaveOneOut,
    LeavePOut,
    RepeatedKFold,
    StratifiedKFold,
    cross_val_predict,
    cross_val_score,
)

import widemargin as wm
from widemargin.problem.coding import BINARY
from widemargin.scoring.metrics import roc_auc

SVM = wm.LinearSVM(0.3)
X = np.random.default_rng(1).standard_normal((36, 6))
Y = (np.arange(36) < 10).astype(int)
X[Y == 1, 0] += 1.2
OF_VALUES = {
    "balanced_accuracy": lambda y, f: metrics.balanced_accuracy_score(y, f > 0),
    "matthews_corrcoef": lambda y, f: metrics.matthews_corrcoef(y, f > 0),
    "f1": lambda y, f: metrics.f1_score(y, f > 0),
    "roc_auc": metrics.roc_auc_score,
    "average_precision": metrics.average_precision_score,
}


def values(cv, svm=SVM, y=Y, groups=None):
    """From folds with equal class counts, if any tests only one class."""
    folds = folds_of(cv, X, y, groups)
    cv = rebalanced(folds, y, "roc_auc", fit_weights=np.ones(36), score_weights=np.ones(36))
    return cross_val_predict(svm, X, y, cv=cv, method="decision_function")


@pytest.mark.parametrize("scoring", OF_VALUES)
def test_every_function_gives_one_score_under_leave_one_out(scoring):
    right = pytest.approx(OF_VALUES[scoring](Y, values(LeaveOneOut())))
    folds = {"cv": LeaveOneOut(), "scoring": scoring}
    found = wm.cross_validate(SVM, X, Y, **folds)
    assert found.pooled
    assert found.scores.tolist() == [right]
    assert wm.leave_one_out(SVM, X, Y, scoring=scoring).score == right
    assert wm.searchlight(SVM, X, Y, neighborhoods=[range(6)], **folds).tolist() == [right]
    assert wm.CrossValidatedSVM(SVM, **folds).score(X, Y) == right
    assert wm.LinearSVMCV([SVM.C], **folds).fit(X, Y).cv_results_["mean_test_score"] == right
    test = wm.permutation_test(SVM, X, Y, **folds, n_permutations=2)
    assert test.score == right
    for y, score in zip(Y[test.permutations], test.permutation_scores, strict=True):
        assert score == pytest.approx(OF_VALUES[scoring](y, values(LeaveOneOut(), y=y)))


def test_a_mean_over_rows_is_not_pooled():
    folds = {"cv": LeaveOneGroupOut(), "groups": np.sqrt(np.arange(36)).astype(int)}
    found = wm.cross_validate(SVM, X, Y, **folds)
    assert not found.pooled
    assert found.scores == pytest.approx(cross_val_score(SVM, X, Y, **folds))


def test_pooling_can_be_asked_for_and_refused():
    folds = StratifiedKFold(3)
    found = wm.cross_validate(SVM, X, Y, cv=folds, scoring="roc_auc", pooled=True)
    assert found.score == pytest.approx(metrics.roc_auc_score(Y, values(folds)))
    with pytest.raises(ValueError, match=r"undefined on fold 0.*pooled folds"):
        wm.cross_validate(SVM, X, Y, cv=LeaveOneOut(), scoring="roc_auc", pooled=False)
    with pytest.raises(ValueError, match="pooled='yes' is not valid"):
        wm.cross_validate(SVM, X, Y, pooled="yes")


def test_each_repeat_is_pooled_by_itself():
    folds = list(RepeatedKFold(n_splits=12, n_repeats=3, random_state=0).split(X))
    method = "decision_function"
    repeats = [
        cross_val_predict(SVM, X, Y, cv=folds[k : k + 12], method=method) for k in (0, 12, 24)
    ]
    found = wm.cross_validate(SVM, X, Y, cv=folds, scoring="roc_auc", rebalance=False)
    assert found.scores == pytest.approx([metrics.roc_auc_score(Y, own) for own in repeats])


def test_folds_that_form_no_repeats_are_one_pool():
    some, y, folds = X[6:14], Y[6:14], list(LeavePOut(2).split(X[6:14]))
    found = [clone(SVM).fit(some[train], y[train]).decision_function(some[t]) for train, t in folds]
    right = metrics.roc_auc_score(np.concatenate([y[test] for _, test in folds]), np.ravel(found))
    found = wm.cross_validate(SVM, some, y, cv=folds, scoring="roc_auc", rebalance=False)
    assert found.scores == pytest.approx([right])


def test_a_function_is_pooled_even_if_it_picks_rows():
    def sensitivity_and_specificity(model, X, y):
        return (model.predict(X[y == 1]).mean() + 1 - model.predict(X[y == 0]).mean()) / 2

    right = metrics.balanced_accuracy_score(Y, values(LeaveOneOut()) > 0)
    for scoring in sensitivity_and_specificity, metrics.get_scorer("balanced_accuracy"):
        found = wm.cross_validate(SVM, X, Y, cv=LeaveOneOut(), scoring=scoring)
        assert found.score == pytest.approx(right)
        assert wm.leave_one_out(SVM, X, Y, scoring=scoring).score == pytest.approx(right)


def test_a_function_of_the_weights_is_scored_fold_by_fold():
    folds = {"cv": LeaveOneOut(), "scoring": lambda model, X, y: model.coef_[0, 0]}
    with pytest.warns(UserWarning, match="scored one by one"):
        found = wm.cross_validate(SVM, X, Y, **folds)
    assert found.scores == pytest.approx(cross_val_score(SVM, X, Y, **folds))
    with pytest.raises(ValueError, match="cannot be pooled"):
        wm.cross_validate(SVM, X, Y, **folds, pooled=True)


def test_the_area_under_the_curve_with_ties_and_weights():
    rng = np.random.default_rng(0)
    scores, weights = rng.integers(5, size=(2, 20, 40))
    codes = rng.integers(2, size=(20, 40))
    right = [
        metrics.roc_auc_score(y, f, sample_weight=own)
        for y, f, own in zip(codes, scores, weights, strict=True)
    ]
    assert roc_auc(BINARY, 1.0 * scores[:, None], codes, weights) == pytest.approx(right)


@pytest.mark.parametrize(
    "scoring", ["f1", "recall", "precision", "jaccard", "average_precision", "neg_brier_score"]
)
@pytest.mark.parametrize(
    "names", [np.array(["ill", "well"]), np.array([2, 7]), pd.Index(["a", "b"])]
)
def test_the_later_class_is_positive(scoring, names):
    svm = wm.LinearSVM(loss="logistic")
    found = wm.cross_validate(svm, X, names[1 - Y], cv=3, scoring=scoring)
    assert found.scores == pytest.approx(cross_val_score(svm, X, 1 - Y, cv=3, scoring=scoring))


@pytest.mark.parametrize("classes", [2, 3])
def test_log_loss_needs_no_fold_to_hold_every_class(classes):
    some, y = gaussian(24, 3, classes=classes)
    y[0] = classes  # which one training fold lacks as well
    svm, losses = wm.LinearSVM(loss="logistic"), []
    for train, test in KFold(8).split(some):
        model, shares = clone(svm).fit(some[train], y[train]), np.zeros((3, classes + 1))
        shares[:, model.classes_] = model.predict_proba(some[test])
        losses.append(metrics.log_loss(y[test], shares, labels=range(classes + 1)))
    found = wm.cross_validate(svm, some, y, cv=KFold(8), scoring="neg_log_loss")
    assert -found.scores == pytest.approx(losses)


@pytest.mark.parametrize("loss", ["hinge", "logistic"])
@pytest.mark.parametrize("class_weight", [None, "balanced"])
@pytest.mark.slow
def test_probabilities_are_calibrated_inside_each_fold(loss, class_weight):
    svm = wm.LinearSVMCV([0.1, 10], cv=3, probability=True, loss=loss, class_weight=class_weight)
    right = cross_val_score(svm, X, Y, cv=3, scoring="neg_log_loss")
    for scoring in "neg_log_loss", lambda m, X, y: -metrics.log_loss(y, m.predict_proba(X)):
        assert wm.cross_validate(svm, X, Y, cv=3, scoring=scoring).scores == pytest.approx(right)
    shares = cross_val_predict(svm, X, Y, cv=LeaveOneOut(), method="predict_proba")
    left_out = wm.leave_one_out(svm, X, Y, scoring="neg_brier_score")
    assert -left_out.score == pytest.approx(metrics.brier_score_loss(Y, shares[:, 1]))


def test_a_hinge_without_probabilities_says_so():
    with pytest.raises(ValueError, match=r"needs probabilities.*loss to 'logistic'"):
        wm.cross_validate(SVM, X, Y, scoring="neg_log_loss")


@pytest.mark.parametrize(
    "scoring", [None, *OF_VALUES, lambda model, X, y: np.mean(model.predict(X) == y)]
)
def test_a_weight_of_k_is_k_copies_when_C_is_chosen(scoring):
    groups = np.arange(36) % 4
    weights = np.random.default_rng(0).integers(4, size=36) * (groups < 3)  # one fold has none
    rows = np.arange(36).repeat(weights)
    svm = wm.LinearSVMCV(6, cv=LeaveOneGroupOut(), scoring=scoring, class_weight="balanced")
    copies = clone(svm).fit(X[rows], Y[rows], groups=groups[rows])
    svm.fit(X, Y, weights, groups)
    assert svm.Cs_ == pytest.approx(copies.Cs_)
    for key in "mean_test_score", "std_test_score", "rank_test_score":
        assert svm.cv_results_[key] == pytest.approx(copies.cv_results_[key])


def test_a_function_that_cannot_be_weighted_draws_a_warning():
    svm = wm.LinearSVMCV(2, scoring=lambda model, X, y: model.score(X, y))
    with pytest.warns(UserWarning, match="no sample_weight argument"):
        svm.fit(X, Y, np.linspace(1, 2, 36))


def test_a_splitter_sees_the_callers_rows_and_labels_at_every_depth():
    seen = []

    class Watching(KFold):
        def split(self, X, y=None, groups=None):
            seen.extend(zip(X[:, 0], y, strict=True))
            return super().split(X)

    y = pd.Series(np.where(np.arange(36) % 2, "ill", "well"))
    wm.cross_validate(wm.LinearSVMCV(2, cv=Watching(2)), X, y, cv=Watching(2))
    assert len(seen) == 72
    assert set(seen) == set(zip(X[:, 0], y, strict=True))
