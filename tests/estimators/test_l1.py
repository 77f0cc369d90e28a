"""`l1_ratio`: single fits."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from reference import assert_witness, outside_l1, outside_l1_tube
from samples import LOSSES, gaussian, measurements
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import ElasticNet, LogisticRegression
from sklearn.preprocessing import StandardScaler

import widemargin as wm
from widemargin import LinearSVM, LinearSVR
from widemargin.problem.tube import TUBE_LOSSES

X, y = gaussian(50, 120)
SHAPES = [(30, 250), (150, 12)]


def assert_same_weights(found, expected):
    assert_allclose(found, expected, atol=1e-6)
    assert_array_equal(found != 0, abs(expected) > 1e-6)


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("l1_ratio", [1.0, 0.4])
@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
@pytest.mark.parametrize("shape", SHAPES)
def test_an_outside_solver_agrees(shape, loss, l1_ratio, fit_intercept):
    X, y = gaussian(*shape)
    weights = np.linspace(0.5, 2, len(y))
    model = LinearSVM(0.1, loss=loss, l1_ratio=l1_ratio, fit_intercept=fit_intercept)
    model.fit(sp.csr_array(X), y, weights)
    settings = loss == "squared_hinge", l1_ratio, fit_intercept
    w, b = outside_l1(X, 2.0 * y - 1, np.ones(len(y)), 0.1 * weights, *settings)
    assert model.certificate_.status == "optimal"
    assert_same_weights(model.coef_[0], w)
    assert model.intercept_[0] == pytest.approx(b, abs=1e-6)


@pytest.mark.parametrize("l1_ratio", [1.0, 0.4])
@pytest.mark.parametrize("epsilon", [0.0, 30.0])
@pytest.mark.parametrize("loss", TUBE_LOSSES)
@pytest.mark.parametrize("shape", SHAPES)
def test_an_outside_solver_agrees_on_a_regression(shape, loss, epsilon, l1_ratio):
    X, y = measurements(*shape)
    y = 100 * y
    is_squared = "squared" in loss
    C = 1e-3 if is_squared else 0.2
    model = LinearSVR(C, epsilon=epsilon, loss=loss, l1_ratio=l1_ratio).fit(X, y)
    w, _ = outside_l1_tube(X, y, np.full(len(y), C), epsilon, is_squared, l1_ratio, True)
    assert model.certificate_.status == "optimal"
    assert_same_weights(model.coef_ / 100, w / 100)


@pytest.mark.parametrize("l1_ratio", [1.0, 0.4])
def test_the_smooth_losses_are_scikit_learns(l1_ratio):
    X, y = gaussian(60, 15)
    theirs = LogisticRegression(C=0.3, l1_ratio=l1_ratio, solver="saga", tol=1e-12, max_iter=10**5)
    ours = LinearSVM(0.3, loss="logistic", l1_ratio=l1_ratio)
    assert_same_weights(ours.fit(X, y).coef_, theirs.fit(X, y).coef_)
    X, y = measurements(60, 15)
    theirs = ElasticNet(1 / (2 * 0.05 * 60), l1_ratio=l1_ratio, tol=1e-14)
    ours = LinearSVR(0.05, epsilon=0, loss="squared_epsilon_insensitive", l1_ratio=l1_ratio)
    assert_same_weights(ours.fit(X, y).coef_, theirs.fit(X, y).coef_)


def test_the_hard_margin_is_the_least_l1_separator():
    model = LinearSVM(np.inf, l1_ratio=1).fit(X, y)
    w, _ = outside_l1(X, 2.0 * y - 1, np.ones(50), np.full(50, np.inf), False, 1, True)
    assert_same_weights(model.coef_[0], w)
    assert model.margins(X, y).margins.min() > 1 - 1e-12
    with pytest.raises(wm.NotSeparableError) as refusal:
        model.fit(X[:, :3], y)
    assert_witness(refusal.value.witness, X[:, :3], 2.0 * y - 1)


@pytest.mark.parametrize("loss", LOSSES)
def test_standardize_and_weights_are_a_scaler_and_copies(loss):
    raw = X * np.geomspace(1e-3, 1e3, 120) + 50
    counts = np.arange(50) % 3
    rows = np.arange(50).repeat(counts)
    scaler = StandardScaler().fit(raw[rows])
    plain = LinearSVM(loss=loss, l1_ratio=1).fit(scaler.transform(raw[rows]), y[rows])
    model = LinearSVM(loss=loss, l1_ratio=1, standardize=True).fit(raw, y, counts)
    assert_same_weights(model.coef_ * scaler.scale_, plain.coef_)


@pytest.mark.parametrize("scale", [1e-150, 1e-13, 1e9, 1e150])
def test_the_scale_of_X_trades_with_C(scale):
    expected = LinearSVM(l1_ratio=1).fit(X, y).coef_
    model = LinearSVM(1 / scale, l1_ratio=1).fit(scale * X, y)
    assert model.certificate_.status == "optimal"
    assert_same_weights(scale * model.coef_, expected)


@pytest.mark.parametrize("multi_class", ["ovr", "ovo"])
def test_each_problem_of_many_classes_is_a_fit_of_two(multi_class):
    X, y = gaussian(100, 30, classes=5)
    model = LinearSVM(l1_ratio=1, multi_class=multi_class).fit(X, y)
    rows = y <= (1 if multi_class == "ovo" else 4)
    labels = y[rows] == (1 if multi_class == "ovo" else 0)
    assert_same_weights(model.coef_[:1], LinearSVM(l1_ratio=1).fit(X[rows], labels).coef_)


def test_multilabel_targets():
    Y = np.c_[y, X[:, 0] > 0]
    model = LinearSVM(l1_ratio=1).fit(X, Y)
    assert_same_weights(model.coef_[1:], LinearSVM(l1_ratio=1).fit(X, Y[:, 1]).coef_)


@pytest.mark.parametrize("l1_ratio", [1.0, 0.5])
def test_twin_columns_share_a_weight(l1_ratio):
    model = LinearSVM(l1_ratio=l1_ratio).fit(np.c_[X, X], y)
    first, second = np.split(model.coef_[0], 2)
    assert model.certificate_.status == "optimal"
    if l1_ratio == 1:
        assert_allclose(first + second, LinearSVM(l1_ratio=1).fit(X, y).coef_[0], atol=1e-9)
    else:
        assert_allclose(first, second, atol=1e-9)


@pytest.mark.parametrize("loss", LOSSES)
def test_a_small_C_gives_the_constant_model_and_says_why(loss):
    with pytest.warns(UserWarning, match="l1_ratio of 1 .* Raise C"):
        model = LinearSVM(1e-4, loss=loss, l1_ratio=1).fit(X, np.arange(50) % 2)
    assert not model.coef_.any()
    assert model.intercept_[0] == 0
    assert model.certificate_.status == "optimal"


def test_a_limit_leaves_a_true_bound():
    best = LinearSVM(l1_ratio=1).fit(X, y).certificate_.primal
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        certificate = LinearSVM(l1_ratio=1, max_iter=3).fit(X, y).certificate_
    assert 0 < certificate.dual < best < certificate.primal


@pytest.mark.parametrize("loss", LOSSES)
def test_a_warm_start_may_come_from_another_penalty(loss):
    model = LinearSVM(loss=loss, warm_start=True).fit(X, y)
    for l1_ratio in 1.0, 0.5, 0.0:
        model.set_params(l1_ratio=l1_ratio).fit(X, y)
        assert_allclose(
            model.coef_, LinearSVM(loss=loss, l1_ratio=l1_ratio).fit(X, y).coef_, atol=1e-8
        )


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"l1_ratio": 1.5}, "l1_ratio must be"),
        ({"l1_ratio": None}, "l1_ratio must be"),
        ({"l1_ratio": np.nan}, "l1_ratio must be"),
        ({"l1_ratio": 1, "multi_class": "crammer_singer"}, "crammer_singer.*l1_ratio"),
        ({"l1_ratio": 1, "solver": "coordinate"}, "coordinate.*l1_ratio"),
        ({"l1_ratio": 1, "solver": "subgradient"}, "subgradient.*l1_ratio"),
    ],
)
def test_a_bad_mix_is_refused_by_name(settings, words):
    with pytest.raises(ValueError, match=words):
        LinearSVM(**settings).fit(X, y)


@pytest.mark.parametrize("l1_ratio", [0.0, 0.5])
def test_a_file_holds_the_penalty(l1_ratio, tmp_path):
    model = LinearSVM(l1_ratio=l1_ratio).fit(X, y)
    wm.save_model(model, tmp_path / "a")
    loaded = wm.load_model(tmp_path / "a")
    assert loaded.get_params() == model.get_params()
    assert_array_equal(loaded.decision_function(X), model.decision_function(X))
