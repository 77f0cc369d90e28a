import numpy as np
import pytest
from marks import slow_after
from numpy.testing import assert_allclose
from reference import assert_certified, assert_witness, clarabel_svm
from samples import awkward, gaussian
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression

from widemargin import LinearSVM, NotSeparableError


@pytest.mark.parametrize("solver", ["auto", "newton", "coordinate"])
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize(("loss", "C"), [("hinge", 0.02), ("hinge", 5), ("squared_hinge", 1)])
@pytest.mark.parametrize("shape", [(25, 120), (70, 50), (1300, 6)])
def test_clarabel_agrees(shape, loss, C, fit_intercept, solver):
    X, y = gaussian(*shape, factors=2)
    weights = np.random.default_rng(1).uniform(0.2, 3, len(y))
    model = LinearSVM(C, loss=loss, fit_intercept=fit_intercept, solver=solver).fit(X, y, weights)
    w, b, objective = clarabel_svm(X, 2.0 * y - 1, C * weights, loss, fit_intercept)
    assert_allclose([*model.coef_[0], *model.intercept_], [*w, b], atol=1e-6)
    assert model.certificate_.primal == pytest.approx(objective, rel=1e-8)


@pytest.mark.parametrize("shape", [(25, 120), (200, 8)])
def test_clarabel_agrees_on_the_hard_margin(shape):
    X, y = gaussian(*shape, noise=0, factors=2)
    w, b, _ = clarabel_svm(X, 2.0 * y - 1, np.full(len(y), np.inf))
    model = LinearSVM(np.inf).fit(X, y)
    assert_allclose([*model.coef_[0], *model.intercept_], [*w, b], atol=1e-6)


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("shape", [(25, 400), (500, 8)])
def test_the_logistic_loss_is_logistic_regression(shape, fit_intercept):
    X, y = gaussian(*shape)
    peer = LogisticRegression(C=2, solver="newton-cg", tol=1e-11, fit_intercept=fit_intercept)
    model = LinearSVM(2, loss="logistic", fit_intercept=fit_intercept).fit(X, y)
    assert_allclose(model.decision_function(X), peer.fit(X, y).decision_function(X), atol=1e-6)


def test_the_raw_breast_cancer_data_has_a_hard_margin():
    X, y = load_breast_cancer(return_X_y=True)
    model = LinearSVM(np.inf).fit(X, y)
    assert model.margin_[0] == pytest.approx(4.1371368e-05, rel=1e-7)
    assert_certified(model, X, y)


@pytest.mark.filterwarnings("ignore:The columns of X vary by")
@pytest.mark.parametrize("seed", slow_after(100, range(400)))
def test_awkward_data_ends_in_a_proof_one_way_or_the_other(seed):
    X, y, weights, settings = awkward(seed)
    try:
        model, witness = LinearSVM(**settings).fit(X, y, weights), None
    except NotSeparableError as error:
        witness = error.witness
    if witness is None:
        assert_certified(model, X, y, weights)
    else:
        assert_witness(witness, X, 2.0 * y - 1, settings["fit_intercept"])
        assert not witness[weights == 0].any()
