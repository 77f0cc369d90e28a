"""`LinearSVR` and `LinearSVRCV`: single fits."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from reference import clarabel_tube
from samples import measurements
from sklearn import metrics
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, cross_val_predict
from sklearn.preprocessing import StandardScaler

import widemargin as wm
from widemargin import LinearSVR, plots
from widemargin.problem.tube import TUBE_LOSSES, Tube

X, y = measurements(60, 6)
WEIGHTS = np.arange(60) % 4


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("epsilon", [0.0, 0.3])
@pytest.mark.parametrize("loss", TUBE_LOSSES)
@pytest.mark.parametrize("shape", [(30, 80), (200, 5)])
def test_clarabel_agrees(shape, loss, epsilon, fit_intercept):
    X, y = measurements(*shape)
    y = 7 * y
    weights = np.linspace(0.5, 2, len(y))
    model = LinearSVR(0.3, epsilon=epsilon, loss=loss, fit_intercept=fit_intercept)
    model.fit(sp.csr_array(X), y, weights)
    w, b = clarabel_tube(X, y, 0.3 * weights, epsilon, "squared" in loss, fit_intercept)
    assert model.certificate_.status == "optimal"
    assert_allclose(model.predict(X), X @ w + b, atol=1e-5)
    assert_allclose(model.dual_coef_[0] @ X[model.support_], model.coef_, atol=1e-9)
    assert (abs(y - model.predict(X))[model.support_] >= epsilon - 1e-9).all()


def test_the_squared_loss_without_a_tube_is_ridge():
    model = LinearSVR(0.25, epsilon=0, loss="squared_epsilon_insensitive").fit(X, y)
    assert_allclose(model.predict(X), Ridge(alpha=2).fit(X, y).predict(X))


@pytest.mark.parametrize("loss", TUBE_LOSSES)
@pytest.mark.parametrize(("unit", "offset"), [(1e-12, 0), (1e12, 0), (3, 1e7), (1e5, -1e9)])
@pytest.mark.parametrize("shape", [(30, 80), (200, 5), (3000, 4)])
def test_the_units_of_y_change_nothing(shape, unit, offset, loss):
    X, y = measurements(*shape)
    expected = LinearSVR(loss=loss).fit(X, y)
    C = 1.0 if "squared" in loss else unit
    model = LinearSVR(C, epsilon=0.1 * unit, loss=loss).fit(X, offset + unit * y)
    assert model.certificate_.status == "optimal"
    assert_allclose((model.predict(X) - offset) / unit, expected.predict(X), atol=1e-7)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("shape", [(12, 2), (40, 3), (50, 300)])
def test_rows_that_are_all_at_a_bound_need_no_second_route(shape, seed):
    X, y = measurements(*shape, seed)
    assert LinearSVR().fit(X, 1000 * y).certificate_.route in ("SMO", "SMO, pivoting")


def test_wide_data_that_is_not_scaled_is_proved_in_a_narrower_tube():
    X, y = measurements(30, 800)
    model = LinearSVR(100.0).fit(1e4 * X, y)
    assert model.certificate_.status == "optimal"
    assert abs(y - model.predict(1e4 * X)).max() <= 0.1
    assert_allclose(1e4 * model.coef_, LinearSVR().fit(X, y).coef_, atol=1e-8)


def test_a_weight_is_so_many_copies_also_under_standardize():
    rows = np.arange(60).repeat(WEIGHTS)
    columns = X * np.geomspace(1e-3, 1e3, 6) + 50
    model = LinearSVR(standardize=True).fit(columns, y, WEIGHTS)
    scaler = StandardScaler().fit(columns[rows])
    expected = LinearSVR().fit(scaler.transform(columns[rows]), y[rows])
    assert_allclose(model.predict(columns), expected.predict(scaler.transform(columns)), atol=1e-8)
    assert WEIGHTS[model.support_].all()


@pytest.mark.parametrize("loss", TUBE_LOSSES)
def test_a_tube_that_holds_every_row(loss):
    with pytest.warns(UserWarning, match="epsilon=9 around one value holds every target"):
        model = LinearSVR(epsilon=9, loss=loss).fit(X, y)
    assert not model.coef_.any()
    assert model.intercept_ == pytest.approx((y.min() + y.max()) / 2)
    assert (len(model.support_), model.certificate_.gap) == (0, 0)


def test_a_tube_that_holds_every_row_but_for_rounding():
    with pytest.warns(ConvergenceWarning, match="exactly as wide as the targets' range"):
        model = LinearSVR().fit(X, np.resize([0.1, 0.1 + 0.2], 60))
    assert_allclose(model.predict(X), 0.2)


def test_an_interval_of_intercepts_gives_its_midpoint():
    model = LinearSVR(epsilon=0.5).fit(np.ones((4, 1)), [0, 2, 10, 100])
    assert model.predict([[1]]) == pytest.approx(6)


@pytest.mark.parametrize("loss", TUBE_LOSSES)
def test_the_best_constant(loss):
    tube = Tube(loss, 0.4)
    grid = np.linspace(y.min(), y.max(), 4001)
    losses = np.maximum(abs(y - grid[:, None]) - 0.4, 0) ** (1 + ("squared" in loss)) @ WEIGHTS
    best = grid[losses <= losses.min() + 1e-12]
    assert tube.constant_intercept(y, 1.0 * WEIGHTS) == pytest.approx(best.mean(), abs=2e-3)


def test_warm_starts_and_limits():
    X, y = measurements(400, 8)
    cold = LinearSVR(2.0).fit(X, y)
    warm = LinearSVR(1.9, warm_start=True).fit(X, y).set_params(C=2.0).fit(X, y)
    assert_allclose(warm.coef_, cold.coef_, atol=1e-10)
    assert_allclose(warm.fit(X[:50], y[:50]).coef_, cold.fit(X[:50], y[:50]).coef_, atol=1e-10)
    with pytest.warns(ConvergenceWarning, match="LinearSVR stopped with status 'iteration_limit'"):
        LinearSVR(max_iter=1).fit(X, y)
    with pytest.warns(ConvergenceWarning, match="Subtract their mean from y"):
        LinearSVR().fit(X, y + 1e13)


@pytest.mark.parametrize("scoring", ["neg_mean_absolute_error", "neg_max_error"])
def test_choosing_C_is_a_grid_search(scoring):
    Cs = [0.003, 0.1, 3.0]
    model = wm.LinearSVRCV(Cs, scoring=scoring).fit(X, 20 * y)
    search = GridSearchCV(LinearSVR(), {"C": Cs}, scoring=scoring).fit(X, 20 * y)
    assert_allclose(model.cv_results_["mean_test_score"], search.cv_results_["mean_test_score"])
    assert_allclose(model.predict(X), search.predict(X))


@pytest.mark.parametrize("scoring", [None, "explained_variance"])
def test_C_is_chosen_by_the_share_that_all_the_folds_explain(scoring):
    Cs = [0.003, 0.1, 3.0]
    metric = metrics.explained_variance_score if scoring else metrics.r2_score
    expected = [metric(20 * y, cross_val_predict(LinearSVR(C), X, 20 * y)) for C in Cs]
    model = wm.LinearSVRCV(Cs, scoring=scoring).fit(X, 20 * y)
    assert_allclose(model.cv_results_["mean_test_score"], expected)
    assert Cs[np.argmax(expected)] == model.C_


def test_the_default_range_of_C_follows_the_units():
    model = wm.LinearSVRCV().fit(X, y)
    scaled = wm.LinearSVRCV(epsilon=100).fit(X / 10, 1000 * y)
    assert_allclose(scaled.Cs_, 1e5 * model.Cs_)
    assert model.cv_results_["mean_test_score"][0] < 0.3 < 0.8 < model.score(X, y)


@pytest.mark.parametrize("model", [LinearSVR(epsilon=0.2), wm.LinearSVRCV(3, standardize=True)])
def test_saving(model, tmp_path):
    wm.save_model(model.fit(X, y), tmp_path / "a.model")
    for loaded in wm.load_model(tmp_path / "a.model"), pickle.loads(pickle.dumps(model)):
        assert_array_equal(loaded.predict(X), model.predict(X))
        assert_array_equal(loaded.dual_coef_, model.dual_coef_)
        assert (repr(loaded), loaded.certificate_) == (repr(model), model.certificate_)


def test_a_mapped_file(tmp_path):
    np.save(tmp_path / "X.npy", X.astype(np.float32))
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    assert_allclose(LinearSVR().fit(mapped, y).coef_, LinearSVR().fit(X, y).coef_, atol=1e-5)


@pytest.mark.optional
def test_a_dask_array():
    import dask.array as da

    X, y = measurements(3000, 4)
    chunked = da.from_array(X, (1000, 4))
    model = LinearSVR().fit(chunked, da.from_array(y, 1000))
    assert_allclose(model.predict(chunked).compute(), LinearSVR().fit(X, y).predict(X))
    assert model.score(chunked, y) == pytest.approx(model.score(X, y))


@pytest.mark.parametrize(
    ("settings", "targets", "message"),
    [
        ({"C": np.inf}, y, "Use a finite C"),
        ({"epsilon": -1}, y, "epsilon=-1 is not valid"),
        ({"loss": "hinge"}, y, "epsilon_insensitive"),
        ({"solver": "subgradient"}, y, "solver='subgradient' is not valid"),
        ({}, np.where(np.arange(60) == 4, np.nan, y), "NaN or infinity at row 4"),
        ({}, 60 * ["old"], "For classes, use LinearSVM"),
        ({}, y[:59], "59 targets"),
        ({}, np.column_stack([y, y]), "1d array"),
    ],
)
def test_bad_input_is_refused(settings, targets, message):
    with pytest.raises(ValueError, match=message):
        LinearSVR(**settings).fit(X, targets)


def test_what_describes_classes_does_not_answer():
    model = LinearSVR().fit(X[:, :2], y)
    assert not hasattr(model, "margins")
    for figure in plots.margins, plots.boundary:
        with pytest.raises(TypeError, match="got a LinearSVR"):
            figure(model, X[:, :2], y)
    for figure in plots.roc_curve, plots.confusion:
        with pytest.raises(ValueError, match="that of a regression"):
            figure(wm.cross_validate(model, X, y))
    with pytest.raises(ValueError, match="wrong with regression"):
        wm.weight_significance(model, X, y, method="analytic")


def test_targets_that_are_mostly_one_value_give_exactly_the_constant_model():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((200, 5))
    y = np.where(rng.random(200) < 0.2, rng.exponential(size=200), 0)
    with pytest.warns(UserWarning, match="w = 0.*cannot tilt it"):
        model = LinearSVR().fit(X, y)
    assert not model.coef_.any()
    assert model.certificate_.status == "optimal"
    with pytest.warns(UserWarning, match="w = 0"):
        found = wm.weight_significance(LinearSVR(), X, y, statistic="weight", n_permutations=39)
    assert_array_equal(found.pvalues_fwer, 1)


def test_errors_in_tiny_units_do_not_tie():
    def results(unit):
        given = {"scoring": "neg_mean_squared_error"}
        model = LinearSVR(unit, epsilon=0.1 * unit)
        test = wm.permutation_test(model, X, unit * y, n_permutations=19, **given)
        sets = [range(6), [0]]
        map_ = wm.searchlight_test(
            model, X, unit * y, neighborhoods=sets, n_permutations=19, **given
        )
        search = wm.LinearSVRCV(4, epsilon=0.1 * unit, **given).fit(X, unit * y)
        ranks = search.cv_results_["rank_test_score"]
        return [test.pvalue, *map_.pvalues, *map_.pvalues_fwer, search.C_ / unit, *ranks[:2]]

    assert_allclose(results(2.0**-30), results(1.0))
    assert results(1.0)[0] == 0.05


def test_without_an_intercept_the_range_of_C_reaches_the_targets():
    lifted = np.c_[X, np.ones(60)]
    assert wm.LinearSVRCV(fit_intercept=False).fit(lifted, y + 1e5).score(lifted, y + 1e5) > 0.7


def test_a_score_of_classes_is_refused():
    with pytest.raises(ValueError, match="this is a regression"):
        wm.cross_validate(LinearSVR(), X, y, scoring="roc_auc")
