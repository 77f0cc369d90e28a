import numpy as np
import pytest
import scipy.sparse as sp
from samples import LOSSES, gaussian
from sklearn.svm import SVC

from widemargin import LinearSVM, theory

X, y = gaussian(20, 30, noise=0.2)
OVERLAPPING = gaussian(80, 3, noise=2)


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("seed", range(5))
def test_the_perceptron_is_the_textbook_loop_and_keeps_its_bound(seed, fit_intercept):
    X, y = gaussian(25, 20, seed, noise=0)
    rows = np.c_[X, np.full(25, fit_intercept)] * (2 * y - 1)[:, None]
    w, mistakes = np.zeros(21), 0
    while (rows @ w).min() <= 0:
        for row in rows:
            if row @ w <= 0:
                w, mistakes = w + row, mistakes + 1
    for stored in (X, sp.csr_array(X)):
        run = theory.perceptron(stored, y, fit_intercept=fit_intercept)
        assert (run.status, run.mistakes) == ("separated", mistakes)
        assert np.allclose(np.r_[run.coef, run.intercept], w)
        assert mistakes <= run.bound
        assert run.margin == pytest.approx((rows @ w).min() / np.linalg.norm(w))
        assert run.margin < run.best_margin


def test_the_perceptron_ends_and_says_why():
    run = theory.perceptron(*OVERLAPPING, max_epochs=30)
    assert (run.status, run.bound, len(run.mistakes_by_epoch)) == ("not_separable", np.inf, 30)
    assert theory.perceptron([[1], [1.001]], [0, 1], max_epochs=3).status == "epoch_limit"


@pytest.mark.parametrize("loss", ["logistic", "exponential"])
@pytest.mark.parametrize(("method", "power"), [("plain", 0.15), ("normalized", 1), ("momentum", 2)])
@pytest.mark.slow
def test_the_margins_shortfall_falls_at_each_methods_rate(loss, method, power):
    run = theory.gradient_descent(X, y, loss=loss, method=method, steps=5000)
    late = run.steps > 500
    shortfall = 1 - run.margin[late] / run.best_margin
    slope = np.polyfit(np.log(run.steps[late]), np.log(shortfall), 1)[0]
    assert -slope == pytest.approx(power, abs=0.1)


def test_momentum_is_the_published_recursion():
    Z = -(2 * y - 1)[:, None] * X / (longest := np.linalg.norm(X, axis=1).max())
    w, g, q = np.zeros(30), np.zeros(30), np.full(20, 1 / 20)
    for t in range(60):
        g = t / (t + 1) * (g + Z.T @ q)
        w = w - g - Z.T @ q
        q = np.exp(Z @ w) / np.exp(Z @ w).sum()
    run = theory.gradient_descent(X, y, loss="exponential", method="momentum", steps=60)
    assert np.allclose(run.coef, w / longest)


@pytest.mark.parametrize("depth", [1, 3])
@pytest.mark.parametrize("method", ["plain", "normalized", "momentum"])
@pytest.mark.slow
def test_the_squared_loss_reaches_the_interpolator(method, depth):
    run = theory.gradient_descent(X, y, loss="squared", method=method, depth=depth, steps=4000)
    assert run.angle_to_interpolator[-1] < 0.05
    assert run.angle_to_svm[-1] > 5


@pytest.mark.slow
def test_a_deep_network_turns_towards_the_svm():
    run = theory.gradient_descent(X, y, method="normalized", depth=3, steps=20_000)
    assert run.margin[-1] > 0.99 * run.best_margin


@pytest.mark.parametrize("scale", [1e-100, 1e100])
def test_descent_does_not_overflow(scale):
    settings = {"loss": "exponential", "method": "momentum", "steps": 2000}
    plain, run = (theory.gradient_descent(X * s, y, **settings) for s in (1, scale))
    assert run.log_loss[-1] < -1000
    assert run.margin[-1] / scale == pytest.approx(plain.margin[-1])


def test_descent_on_overlapping_classes_is_logistic_regression():
    run = theory.gradient_descent(*OVERLAPPING, fit_intercept=True, steps=2000)
    model = LinearSVM(1e9, loss="logistic").fit(*OVERLAPPING)
    assert run.angle_to_svm is run.best_margin is None
    assert np.allclose(np.r_[run.coef, run.intercept], np.r_[model.coef_[0], model.intercept_])


@pytest.mark.parametrize("loss", LOSSES)
def test_residuals_vanish_at_the_optimum_and_make_up_the_gap_elsewhere(loss):
    model = LinearSVM(0.5, loss=loss).fit(*OVERLAPPING)
    w, b, alpha = model.coef_, model.intercept_, model.alpha_
    at = theory.check_solution(*OVERLAPPING, w, b, alpha, C=0.5, loss=loss)
    assert max(abs(at.gap), at.stationarity, at.balance, at.bounds, at.complementarity) < 1e-9
    off = theory.check_solution(*OVERLAPPING, w + 0.1, b, alpha / 2, C=0.5, loss=loss)
    assert off.dual < off.optimum < off.primal
    assert off.primal - off.dual == pytest.approx(off.stationarity**2 / 2 + off.complementarity)


def test_an_infeasible_solution_proves_nothing():
    found = theory.check_solution([[-1], [1]], [0, 1], [0.25], 0, [3, -1], C=np.inf)
    assert (found.gap, found.balance, found.bounds, found.feasibility) == (np.inf, 4, 1, 0.75)


def test_another_librarys_solution_can_be_checked():
    other, alpha = SVC(kernel="linear").fit(X, y), np.zeros(20)
    alpha[other.support_] = abs(other.dual_coef_[0])
    assert 1e-8 < theory.check_solution(X, y, other.coef_, other.intercept_, alpha).gap < 0.1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: theory.perceptron(np.eye(3), [0, 1, 2]), "two classes, and y holds 3"),
        (lambda: theory.perceptron(X, y, max_epochs=0), "max_epochs=0"),
        (lambda: theory.gradient_descent(X, y, loss="hinge"), "one of 'logistic'"),
        (lambda: theory.gradient_descent(X, y, step_size=-1), "step_size=-1"),
        (lambda: theory.gradient_descent(0 * X, y), "no gradient"),
        (lambda: theory.check_solution(X, y, [1, 2]), "w has shape"),
        (lambda: theory.check_solution(X, y, X[0], 1, fit_intercept=False), "holds it at 0"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()
