import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from samples import gaussian

from widemargin import MinNormClassifier
from widemargin.solvers import least_norm
from widemargin.solvers.least_squares import methods
from widemargin.solvers.routes.least_squares import LEAST_SQUARES_ROUTES

DEFECTS = {
    "none": lambda X: X,
    "repeated rows": lambda X: X[np.arange(len(X)) // 2],
    "repeated columns": lambda X: X[:, np.arange(X.shape[1]) // 2] * (1 + np.arange(X.shape[1])),
    "constant column": lambda X: np.c_[X[:, 1:], np.full(len(X), 3.0)],
    "low rank": lambda X: X[:, :4] @ X[:4],
    "zeros": np.zeros_like,
}


def pseudoinverse(X, y, fit_intercept):
    Y = 2.0 * (y[:, None] == np.unique(y)) - 1
    mean, level = X.mean(axis=0) * fit_intercept, Y.mean(axis=0) * fit_intercept
    W = np.linalg.pinv(X - mean, rcond=1e-11) @ (Y - level)
    return W.T, level - mean @ W


@pytest.mark.parametrize("first", range(3), ids=lambda first: LEAST_SQUARES_ROUTES[first].name)
@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("defect", DEFECTS)
@pytest.mark.parametrize("shape", [(20, 90), (21, 20), (20, 20), (90, 12)])
def test_it_is_the_pseudoinverse(shape, defect, fit_intercept, storage, first, monkeypatch):
    monkeypatch.setattr(methods, "BLOCK", 300)
    monkeypatch.setattr(least_norm, "LEAST_SQUARES_ROUTES", LEAST_SQUARES_ROUTES[first:])
    X, y = gaussian(*shape, classes=3)
    X = DEFECTS[defect](X)
    model = MinNormClassifier(fit_intercept=fit_intercept).fit(storage(X), y)
    W, b = pseudoinverse(X, y, fit_intercept)
    assert_allclose(model.coef_, W, atol=1e-9)
    assert_allclose(model.intercept_, b, atol=1e-9)


@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
def test_wide_data_is_interpolated_despite_an_offset_and_a_huge_column(scale):
    X, y = gaussian(30, 200)
    X[:, 3] *= 1e8
    X = (X + 1e5) * scale
    assert_allclose(MinNormClassifier().fit(X, y).decision_function(X), 2 * y - 1, atol=1e-8)


@pytest.mark.parametrize("repeat", [False, True])
def test_on_tall_data_a_columns_scale_does_not_change_the_fit(repeat):
    X, y = gaussian(200, 4)
    scaled = X[:, [0, 1, 2, 3, *[1] * repeat]] * [1e-9, 1, 1, 1e9, *[2] * repeat]
    expected = MinNormClassifier().fit(X, y).decision_function(X)
    assert_allclose(MinNormClassifier().fit(scaled, y).decision_function(scaled), expected)
