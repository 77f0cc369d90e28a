"""`l1_ratio` in the functions of many fits, against scikit-learn's loops over single fits."""

import numpy as np
import pytest
import scipy.sparse as sp
from marks import slow_after
from numpy.testing import assert_allclose, assert_array_equal
from samples import LOSSES, gaussian, measurements, word_counts
from sklearn.base import clone, is_regressor
from sklearn.decomposition import PCA
from sklearn.feature_selection import RFE, SelectKBest, f_classif, f_regression
from sklearn.model_selection import KFold, LeaveOneOut, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import widemargin as wm
from widemargin.problem.tube import TUBE_LOSSES

X, y = gaussian(36, 60)
FOLDS = KFold(3, shuffle=True, random_state=0)
MODELS = [
    *(wm.LinearSVM(loss=loss) for loss in LOSSES),
    *(wm.LinearSVR(loss=loss, epsilon=4) for loss in TUBE_LOSSES),
]


def data_for(model, n=36, d=60, seed=0, classes=2):
    if not is_regressor(model):
        return gaussian(n, d, seed, classes=classes)
    X, y = measurements(n, d, seed)
    return X, 40 * y


def draw(seed):
    rng = np.random.default_rng(seed)

    def pick(*options):
        return options[rng.integers(len(options))]

    model = clone(pick(*MODELS))
    X, y = data_for(model, *pick((36, 250), (60, 12)), seed, classes=pick(2, 3))
    model.set_params(l1_ratio=pick(1, 1, 0.3), C=pick(0.7, 9.0), standardize=pick(False, True))
    model.set_params(fit_intercept=pick(True, True, False))
    if not is_regressor(model):
        model.set_params(multi_class=pick("ovr", "ovo"), class_weight=pick(None, "balanced"))
    if pick(False, False, True):
        settings = model.get_params()
        del settings["C"]
        model = (wm.LinearSVRCV if is_regressor(model) else wm.LinearSVMCV)(4, cv=2, **settings)
    by_score = SelectKBest(f_regression if is_regressor(model) else f_classif, k=8)
    steps = pick([], [], [StandardScaler(), by_score], [by_score], [PCA(6)])
    return make_pipeline(*steps, model), X if steps else pick(X, sp.csr_array(X), 3 * X + 20), y


@pytest.mark.parametrize("seed", slow_after(12, range(60)))
@pytest.mark.filterwarnings("ignore:.*w = 0")
@pytest.mark.slow
def test_folds_and_relabellings_equal_plain_refits(seed):
    model, X, y = draw(seed)
    method = "predict" if is_regressor(model) else "decision_function"
    expected = cross_val_predict(model, X, y, cv=FOLDS, method=method)
    found = wm.cross_validate(model, X, y, cv=FOLDS)
    assert_allclose(found.decision_values, expected, atol=1e-6)
    test = wm.permutation_test(model, X, y, cv=FOLDS, pooled=False, n_permutations=3)
    null = [cross_val_score(model, X, labels, cv=FOLDS).mean() for labels in y[test.permutations]]
    assert_allclose(test.permutation_scores, null, atol=1e-7)
    assert test.gap <= 1e-8


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("l1_ratio", [1.0, 0.5])
@pytest.mark.parametrize("model", MODELS, ids=str)
def test_the_default_path_starts_where_w_leaves_zero(model, l1_ratio, standardize):
    X, y = data_for(model)
    X = X * np.geomspace(0.1, 10, 60)
    model = clone(model).set_params(l1_ratio=l1_ratio, standardize=standardize)
    path = wm.regularization_path(model, X, y, Cs=6)
    assert not path.coefs[0].any()
    assert model.set_params(C=1.01 * path.Cs[0]).fit(X, y).coef_.any()
    for C, coefs in zip(path.Cs[1:], path.coefs[1:], strict=True):
        expected = np.atleast_2d(model.set_params(C=C).fit(X, y).coef_)
        assert_allclose(coefs, expected, atol=1e-7)
        assert_array_equal(coefs == 0, expected == 0)


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("loss", LOSSES)
def test_among_equal_optima_a_test_row_has_no_say(loss, standardize):
    """Columns that are equal in the training rows may differ in the row that is left out."""
    X = 1.0 * (np.random.default_rng(0).random((20, 300)) < 0.15)
    y = np.arange(20) % 2
    model = wm.LinearSVM(5.0, loss=loss, l1_ratio=1, standardize=standardize)
    expected = cross_val_predict(model, X, y, cv=LeaveOneOut(), method="decision_function")
    assert_allclose(wm.leave_one_out(model, X, y).decision_values, expected, atol=1e-7)
    found = wm.cross_validate(model, X, y, cv=LeaveOneOut())
    assert_allclose(found.decision_values, expected, atol=1e-7)


def test_leave_one_out_under_the_elastic_net():
    model = wm.LinearSVM(l1_ratio=0.5)
    expected = cross_val_predict(model, X, y, cv=LeaveOneOut(), method="decision_function")
    assert_allclose(wm.leave_one_out(model, X, y).decision_values, expected, atol=1e-7)


def test_elimination_and_the_weights_pvalues():
    model = wm.LinearSVM(l1_ratio=0.2)
    expected = RFE(model, n_features_to_select=5, step=0.1).fit(X, y).support_
    assert_array_equal(wm.eliminate_features(model, X, y, n_features=5).support, expected)
    maps = np.random.default_rng(0).permuted(np.tile(np.arange(36), (9, 1)), axis=1)
    true, *null = (abs(clone(model).fit(X, labels).coef_) for labels in [y, *y[maps]])
    found = wm.weight_significance(model, X, y, statistic="weight", permutations=maps)
    assert_allclose(found.pvalues, (1 + (np.array(null) >= true).sum(axis=0)) / 10)
    with pytest.raises(ValueError, match=r"analytic.*l1_ratio=0\.2"):
        wm.weight_significance(model, X, y, method="analytic")


def test_maps():
    model = wm.LinearSVM(3.0, l1_ratio=1)
    sets = np.arange(60).reshape(4, 15)
    expected = [cross_val_score(model, X[:, own], y, cv=FOLDS).mean() for own in sets]
    found = wm.searchlight_test(model, X, y, neighborhoods=sets, cv=FOLDS, n_permutations=2)
    assert_allclose(found.scores, expected)
    epochs = X.reshape(36, 4, 15).swapaxes(1, 2)
    found = wm.decode_over_time(model, epochs, y, cv=FOLDS, generalize=True, n_permutations=0)
    assert_allclose(found.scores.diagonal(), expected)


def test_the_margin_statistic_draws_a_warning():
    with pytest.warns(UserWarning, match="no power under an L1 penalty"):
        wm.weight_significance(wm.LinearSVM(l1_ratio=1), X, y, statistic="margin", n_permutations=3)


def test_a_path_that_never_leaves_zero_says_so():
    X = np.linspace(-1, 1, 21)[:, None]
    with pytest.warns(UserWarning, match="w = 0"):
        path = wm.regularization_path(wm.LinearSVM(l1_ratio=1), X, np.isin(range(21), [8, 14]))
    assert not path.coefs.any()


@pytest.mark.parametrize("model", MODELS, ids=str)
def test_on_scaled_text_a_fold_equals_a_refit(model):
    """Rare words tie by the hundred, and only the test rows tell them apart."""
    X, y = word_counts(240, 3000)
    model = clone(model).set_params(l1_ratio=1, standardize=True)
    method = "predict" if is_regressor(model) else "decision_function"
    y = 40.0 * y if is_regressor(model) else y
    expected = cross_val_predict(model, X, y, cv=FOLDS, method=method)
    assert_allclose(wm.cross_validate(model, X, y, cv=FOLDS).decision_values, expected, atol=1e-7)
