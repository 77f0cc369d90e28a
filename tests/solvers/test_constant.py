"""An optimum of w = 0 is exactly 0 and is announced, and a tiny w is not mistaken for it."""

import warnings

import numpy as np
import pytest
import scipy.sparse as sp
from marks import slow
from numpy.testing import assert_allclose
from reference import assert_certified
from samples import LOSSES, gaussian
from scipy.optimize import linprog

import widemargin as wm

ADVICE = "w = 0.*class_weight to 'balanced'.*squared_hinge.*logistic"
XOR = np.array([[0.1, 0.3], [0.7, 0.9], [0.1, 0.9], [0.7, 0.3]])


def rare_positives(n, d, seed=0):
    """Data whose optimum is w = 0: a linear programme finds multipliers under which it cancels."""
    X = np.random.default_rng(seed).standard_normal((n, d))
    y = np.arange(n) % 12 == 0
    lifted = np.c_[X, np.ones(n)]
    flow = linprog(np.zeros(n - y.sum()), A_eq=lifted[~y].T, b_eq=lifted[y].sum(0), bounds=(0, 1))
    assert flow.success
    return X, y


def with_one_warning(call, *arguments, **keywords):
    with pytest.warns(UserWarning, match=ADVICE) as caught:
        result = call(*arguments, **keywords)
    assert len(caught) == 1
    return result


@pytest.mark.parametrize("solver", ["auto", "newton", "coordinate"])
@pytest.mark.parametrize("shape", [(120, 3), (1500, 6)])
@pytest.mark.parametrize(("C", "orders"), [(1, 0), (1e-8, 0), (1e4, 0), (1, 3), (1e-8, 3)])
def test_it_is_exact_at_any_C_and_in_any_units(solver, shape, C, orders):
    X, y = rare_positives(*shape)
    X = X * np.logspace(-orders, orders, shape[1]) + 5
    model = with_one_warning(wm.LinearSVM(C, solver=solver).fit, X, y)
    assert not model.coef_.any()
    assert model.intercept_.tolist() == [-1]
    assert model.margin_.tolist() == [np.inf]
    assert_certified(model, X, y)


@pytest.mark.parametrize("settings", [{"tol": 1e-2}, {"standardize": True}])
@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array, np.float32])
def test_it_is_exact_under_other_settings(settings, storage):
    X, y = rare_positives(1500, 6)
    assert not with_one_warning(wm.LinearSVM(**settings).fit, storage(X), y).coef_.any()


@pytest.mark.parametrize("loss", LOSSES)
def test_classes_with_one_mean_give_it_under_every_loss(loss):
    model = with_one_warning(wm.LinearSVM(loss=loss).fit, XOR, [0, 0, 1, 1], [1, 1, 3, 3])
    assert not model.coef_.any()
    best = {"hinge": 1, "squared_hinge": 0.5, "logistic": np.log(3)}
    assert model.intercept_[0] == pytest.approx(best[loss], rel=1e-15)


def test_the_warning_names_the_class():
    X, rare = rare_positives(240, 3)
    y = np.where(rare, "rare", np.where(X[:, 0] > 0, "right", "left"))
    with pytest.warns(UserWarning, match="For class 'rare' the optimum is w = 0.*multi_class"):
        model = wm.LinearSVM(multi_class="ovr").fit(X, y)
    assert model.coef_.any(axis=1).tolist() == [True, False, True]


def test_crammer_and_singers_is_exact():
    X, y = np.tile(XOR, (6, 1)), np.repeat([0, 0, 0, 0, 1, 2], 4)
    model = with_one_warning(wm.LinearSVM(multi_class="crammer_singer").fit, X, y)
    assert not model.coef_.any()
    assert np.ptp(model.intercept_) == pytest.approx(1, abs=1e-15)


@pytest.mark.parametrize("n", [240, slow(1200)])
def test_the_shortcuts_give_exact_zeros_and_one_warning(n):
    X, y = rare_positives(n, 3)
    svm = wm.LinearSVM()
    folds = with_one_warning(wm.cross_validate, svm, X, y, scoring="roc_auc")
    assert folds.scores.tolist() == [0.5] * 5
    assert (folds.decision_values == -1).all()
    assert with_one_warning(wm.leave_one_out, svm, X, y, scoring="roc_auc").score == 0.5
    test = with_one_warning(wm.permutation_test, svm, X, y, scoring="roc_auc", n_permutations=5)
    assert (test.score, test.pvalue) == (0.5, 1)
    settings = {"statistic": "weight", "n_permutations": 5}
    weights = with_one_warning(wm.weight_significance, svm, X, y, **settings)
    assert not weights.weights.any()
    assert (weights.pvalues == 1).all()
    assert not with_one_warning(wm.regularization_path, svm, X, y, Cs=5).coefs.any()
    assert not with_one_warning(wm.LinearSVMCV(3).fit, X, y).coef_.any()
    scores = with_one_warning(
        wm.searchlight, svm, X, y, neighborhoods=[[0], [1, 2]], scoring="roc_auc"
    )
    assert scores.tolist() == [0.5, 0.5]
    with_one_warning(wm.eliminate_features, svm, X, y, n_features=1)


@pytest.mark.parametrize("settings", [{"class_weight": "balanced"}, {"loss": "logistic"}])
def test_the_advice_works(settings):
    with warnings.catch_warnings(action="error"):
        assert wm.LinearSVM(**settings).fit(*rare_positives(240, 3)).coef_.all()


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("C", [1e-12, 1e-30])
def test_a_tiny_C_keeps_the_direction(loss, C):
    X, y = gaussian(200, 3)[0], np.arange(200) % 2
    apart = X[y == 1].mean(axis=0) - X[y == 0].mean(axis=0)
    with warnings.catch_warnings(action="error"):
        (w,) = wm.LinearSVM(C, loss=loss).fit(X, y).coef_
        (on_path,) = wm.regularization_path(wm.LinearSVM(loss=loss), X, y, Cs=[C]).coefs[0]
    assert_allclose(w / w[0], apart / apart[0], rtol=1e-6)
    assert_allclose(on_path, w, rtol=1e-6)


def test_a_small_column_with_a_signal_keeps_its_weight():
    X, y = rare_positives(240, 3)
    X = np.c_[X, 1e-6 * y]
    with warnings.catch_warnings(action="error"):
        model = wm.LinearSVM().fit(X, y)
        folds = wm.cross_validate(wm.LinearSVM(), X, y, scoring="roc_auc")
    assert model.coef_[0, -1] == pytest.approx(1e-6 * y.sum(), rel=1e-6)
    assert folds.score == 1


def test_a_huge_C_on_overlapping_classes_keeps_its_weights():
    X, y = gaussian(200, 3)
    assert_allclose(wm.LinearSVM(1e12).fit(X, y).coef_, wm.LinearSVM(1e6).fit(X, y).coef_, 1e-7)
