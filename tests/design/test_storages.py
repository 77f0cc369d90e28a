"""One suite for every storage, under every view, against plain NumPy."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose

from widemargin.design import as_design, dense
from widemargin.machine.threads import thread_budget


def with_wide_indices(X):
    X = sp.csr_array(X)
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    return X


STORAGES = {
    "float64": lambda X: X,
    "float32": lambda X: X.astype(np.float32),
    "fortran": np.asfortranarray,
    "int16": lambda X: X.astype(np.int16),
    "strided": lambda X: X.repeat(2, axis=1)[:, ::2],
    "csr": sp.csr_array,
    "csr_int64": with_wide_indices,
    "csc": sp.csc_matrix,
}


@pytest.fixture(params=STORAGES)
def storage(request, monkeypatch):
    monkeypatch.setattr(dense, "SMALL", 0)  # so that these small arrays are read in blocks
    monkeypatch.setattr(dense, "BLOCK", 200)
    monkeypatch.setattr("widemargin.machine.threads.WORTH_A_THREAD", 100)
    with thread_budget(2):
        yield STORAGES[request.param]


@pytest.fixture(params=["whole", "view", "wide"])
def pair(request, storage):
    """A design, and the dense matrix that it should be."""
    rng = np.random.default_rng(0)
    shape = (23, 1100) if request.param == "wide" else (61, 13)
    X = rng.integers(-9, 9, shape) * (rng.random(shape) < 0.4) * 1.0
    X[:, 2], X[:, 3], X[:, 4] = X[:, 2] + 1000, 5, 0
    design = as_design(storage(X))
    if request.param == "whole":
        return design, X
    design, centre = design.centred()
    assert abs(centre[2] - 1000) < 10
    first, factors = rng.permutation(len(X))[:-3], rng.random(shape[1]) + 0.5
    second = np.arange(len(first))[::-1][2:]
    return design.rows(first).scaled(factors).rows(second), ((X - centre) * factors)[first][second]


def random(*shape):
    values = np.random.default_rng(1).standard_normal(shape)
    return values * (abs(values) > 0.5)


def close(found, expected, tolerance=1e-13):
    assert found.shape == expected.shape
    assert_allclose(found, expected, rtol=0, atol=tolerance * abs(expected).max())


@pytest.mark.parametrize("vectors", [(), (1,), (7,)])
def test_products(pair, vectors):
    design, X = pair
    W, B = random(*vectors, X.shape[1]), random(*vectors, len(X))
    close(design.dot(W), W @ X.T)
    close(design.tdot(B), B @ X)


def test_gram(pair):
    design, X = pair
    close(design.gram(), X @ X.T)
    close(design.gram(np.float32), X @ X.T, 1e-6)


def test_products_with_the_gram_matrix(pair):
    design, X = pair
    close(design.gram_times()(random(len(X))), X @ (X.T @ random(len(X))))


def test_precise_products(pair):
    design, X = pair
    w, beta = random(X.shape[1]), random(len(X))
    scores, pull = design.precisely(w, 0.5, beta)
    close(scores, X @ w + 0.5)
    close(pull, beta @ X)


def test_precise_products_keep_what_float64_cancels():
    scores, _ = as_design(np.array([[1e16, 1, -1e16]])).precisely(np.ones(3), 0, np.ones(1))
    assert scores.tolist() == [1]


def test_moments_add_rows_and_take_them_away(pair):
    design, X = pair
    weights, bordered = random(len(X)), np.c_[X, np.ones(len(X))]
    out = np.ones((X.shape[1] + 1,) * 2)
    design.add_moments(weights, out)
    close(np.triu(out), np.triu(1 + bordered.T * weights @ bordered))


def test_scan(pair):
    design, X = pair
    w, costs, y = random(X.shape[1]) / 500, abs(random(len(X))), (-1.0) ** np.arange(len(X))
    margins = y * (X @ w + 0.1)
    low, high = np.quantile(margins, [0.3, 0.7])
    weights = costs * np.clip((high - margins) / (high - low), 0, 1) * [y < 0, y > 0]
    scan = design.scan(w, 0.1, y, costs, low, high)
    close(scan.margins, margins)
    close(scan.sums, weights @ X)
    close(scan.masses, weights.sum(axis=1))


def test_statistics(pair):
    design, X = pair
    weights = abs(random(len(X))) + 0.1
    close(design.squared_norms(), (X**2).sum(axis=1))
    close(design.column_squares(weights), weights @ X**2)
    close(np.array(design.column_ranges()), np.array([X.min(axis=0), X.max(axis=0)]))
    centred = X - np.average(X, axis=0, weights=weights)
    deviations = design.column_deviations(weights)
    close(deviations, np.average(centred**2, axis=0, weights=weights) ** 0.5)
    assert deviations[3] == deviations[4] == 0


def test_copies(pair):
    design, X = pair
    extra = random(2, X.shape[1])
    close(design.panel(1, 6), X[:, 1:6])
    close(design.columns(np.array([0, 2, 7])).panel(0, 3), X[:, [0, 2, 7]])
    close(design.gathered(extra).panel(0, X.shape[1]), np.vstack([X, extra]))


def test_corrupt_sparse_indices_are_refused():
    X = sp.csr_array(np.eye(3))
    X.indices[1] = 7
    with pytest.raises(ValueError, match="indices"):
        as_design(X)
