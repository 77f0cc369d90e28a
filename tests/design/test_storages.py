"""One suite for every storage, under every view, against plain NumPy."""

from contextlib import suppress

import numpy as np
import pytest
import scipy.sparse as sp
from minimal_storage import ListDesign
from numpy.testing import assert_allclose
from storages import cuda, mapped

from widemargin.design import Ramp, as_design, remote
from widemargin.design.derived import products
from widemargin.design.host import dense
from widemargin.machine.threads import thread_budget

# The quick suite lacks these packages. It leaves out OPTIONAL_STORAGES, which fail without them.
with suppress(ModuleNotFoundError):
    import array_api_strict as strict
    import dask
    import dask.array as da
    import torch

    from widemargin.design import device
    from widemargin.design.chunked import grid as chunked


def with_wide_indices(X):
    X = sp.csr_array(X)
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    return X


def grid(X):
    return da.from_array(X, chunks=(17, 1 + X.shape[1] // 3))


STORAGES = {
    "minimal": lambda X: ListDesign(X.tolist()),
    "float64": lambda X: X,
    "float32": lambda X: X.astype(np.float32),
    "fortran": np.asfortranarray,
    "int16": lambda X: X.astype(np.int16),
    "strided": lambda X: X.repeat(2, axis=1)[:, ::2],
    "unaligned": lambda X: np.frombuffer(b"." + X.tobytes(), offset=1).reshape(X.shape),
    "csr": sp.csr_array,
    "csr_int64": with_wide_indices,
    "csc": sp.csc_matrix,
    "mapped": mapped,
    "mapped_fortran": lambda X: mapped(X.T).T,
}
OPTIONAL_STORAGES = {
    "dask_rows": lambda X: da.from_array(X, chunks=(17, -1)),
    "dask_columns": lambda X: da.from_array(X.astype(np.int16), chunks=(-1, 1 + X.shape[1] // 3)),
    "dask_both": grid,
    "dask_sparse": lambda X: grid(X).map_blocks(sp.csr_array),
    "dask_sparse_rows": lambda X: da.from_array(X, chunks=(17, -1)).map_blocks(sp.csc_matrix),
    "dask_unknown_sizes": lambda X: grid(np.vstack([X, X]))[da.arange(2 * len(X)) < len(X)],
    "dask_of_tensors": lambda X: grid(X).map_blocks(torch.tensor, meta=np.empty((0, 0))),
    "torch": lambda X: torch.tensor(X),
    "torch_float32": lambda X: torch.tensor(X.T, dtype=torch.float32, requires_grad=True).T,
    "array_api": lambda X: strict.asarray(X, device=strict.Device("device1")),
    "torch_cuda": lambda X: torch.tensor(X, device=cuda()),
    "cupy": lambda X: pytest.importorskip("cupy", reason="needs CuPy and CUDA").asarray(X),
}
OPTIONAL_CASES = [pytest.param(name, marks=pytest.mark.optional) for name in OPTIONAL_STORAGES]


@pytest.fixture(params=[*STORAGES, *OPTIONAL_CASES])
def storage(request, monkeypatch):
    monkeypatch.setattr(dense, "CONVERTED_WHOLE", 0)  # so these small arrays are read in blocks
    monkeypatch.setattr(dense, "CONVERTED_BLOCK", 200)
    monkeypatch.setattr("widemargin.design.host.tiled.TILE_ENTRIES", 2**12)
    monkeypatch.setattr("widemargin.machine.threads.WORTH_A_THREAD", 100)
    if request.param in STORAGES:
        with thread_budget(2):
            yield STORAGES[request.param]
        return
    monkeypatch.setattr(device, "CPU_BLOCK", 200)
    monkeypatch.setattr(device, "GPU_BLOCK", 200)
    monkeypatch.setattr(device, "LARGE_SYSTEM", 5)
    monkeypatch.setattr(remote.RemoteDesign, "copy_limit", 500)
    if request.param in ("dask_both", "dask_sparse_rows"):  # as large ones are added and sent
        monkeypatch.setattr(chunked, "MERGED_HERE", 0)
        monkeypatch.setattr(chunked, "LONG_VECTOR", 0)
    with thread_budget(2), dask.config.set(scheduler="sync"):
        yield OPTIONAL_STORAGES[request.param]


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


@pytest.mark.parametrize("vectors", [(), (1,), (7,), (20,)])
def test_products(pair, vectors):
    design, X = pair
    W, B = random(*vectors, X.shape[1]), random(*vectors, len(X))
    close(design.dot(W), W @ X.T)
    close(design.tdot(B), B @ X)
    for found, expected in zip(design.products(W, B), (W @ X.T, B @ X), strict=True):
        close(found, expected)


def test_repeated_rows_and_none(pair):
    design, X = pair
    index = np.array([3, 3, 0, 17, 3])
    close(design.rows(index).gram(), X[index] @ X[index].T)
    none = design.rows(index[:0])
    assert none.tdot(np.empty((2, 0))).tolist() == np.zeros((2, X.shape[1])).tolist()
    assert none.array().shape == (0, X.shape[1])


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
    scores, combination = design.precisely(w, 0.5, beta)
    close(scores, X @ w + 0.5)
    close(combination, beta @ X)


def test_precise_products_keep_what_float64_cancels(storage):
    big = np.zeros(40)
    big[[0, 18, 39]] = 2.0**60, 1, -(2.0**60)
    scores, combination = as_design(storage(np.ones((40, 40)))).precisely(big, 0.5, big)
    assert (scores.tolist(), combination.tolist()) == ([1.5] * 40, [1] * 40)


def test_factorisations(storage):
    design, root = as_design(storage(np.eye(3))), random(7, 20)
    A, R = np.triu(root @ root.T), np.full((9, 9), np.nan)
    design.factorise_sum(A, 2.0, 7, np.arange(7.0), R)
    close(np.triu(R[:7, :7]), np.linalg.cholesky(2 * root @ root.T + np.diag(range(7))).T)
    R[:7, :7] = A - 100 * np.eye(7)
    assert not design.factorise(R, 7)


def test_moments_add_rows_and_take_them_away(pair):
    design, X = pair
    weights, bordered = random(len(X)), np.c_[X, np.ones(len(X))]
    out = np.ones((X.shape[1] + 1,) * 2)
    design.add_moments(weights, out)
    close(np.triu(out), np.triu(1 + bordered.T * weights @ bordered))


def test_moments_in_float32(pair):
    design, X = pair
    weights, bordered = random(len(X)), np.c_[X, np.ones(len(X))]
    out = np.zeros((X.shape[1] + 1,) * 2, np.float32)
    design.add_moments(weights, out)
    rounding = 1e-5 * (abs(bordered.T * weights) @ abs(bordered))
    assert (np.triu(abs(out - bordered.T * weights @ bordered)) <= rounding).all()


def test_large_moments_go_by_panels(pair, monkeypatch):
    monkeypatch.setattr(products, "LARGE_MOMENTS", 1)
    monkeypatch.setattr(products, "MOMENTS_PANEL_ROWS", 3)
    test_moments_add_rows_and_take_them_away(pair)


def test_a_converted_design_has_the_same_rows(pair):
    design, X = pair
    close(design.converted().panel(0, X.shape[1]), X)


def test_scan(pair):
    design, X = pair
    w, costs, y = random(X.shape[1]) / 500, abs(random(len(X))), (-1.0) ** np.arange(len(X))
    margins = y * (X @ w + 0.1)
    low, high = np.quantile(margins, [0.31, 0.71])
    weights = costs * np.clip((high - margins) / (high - low), 0, 1) * [y < 0, y > 0]
    scan = design.scan(w, y, costs, Ramp(0.1, low, high), len(X))
    close(scan.margins(), margins)
    bent = (high - np.clip(margins, low, high)) ** 2 / (2 * (high - low))
    assert scan.loss == pytest.approx(costs @ (bent + np.maximum(low - margins, 0)))
    close(scan.sums, weights @ np.c_[X, np.ones(len(X))])
    bend = (low < margins) & (margins < high)
    close(scan.bend.tdot(scan.bend_costs), costs * bend @ X)
    few = design.scan(w, y, np.ones(len(X)), Ramp(0.1, low, high), 4)
    assert 2 <= few.bend.shape[0] <= 8
    assert few.bend_costs.sum() == pytest.approx(bend.sum()) == few.on_bend


def test_statistics(pair):
    design, X = pair
    weights = abs(random(len(X))) + 0.1
    close(design.squared_norms(), (X**2).sum(axis=1))
    assert design.longest() == pytest.approx((X**2).sum(axis=1).max())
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
    close(sp.csr_array(design.array()).toarray(), X)
    close(design.gathered(extra).panel(0, X.shape[1]), np.vstack([X, extra]))


def test_corrupt_sparse_indices_are_refused():
    X = sp.csr_array(np.eye(3))
    X.indices[1] = 7
    with pytest.raises(ValueError, match="indices"):
        as_design(X)
