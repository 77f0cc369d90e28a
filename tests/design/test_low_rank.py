"""Sparse text less a product of low rank, against the dense matrix that it stands for."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from samples import word_counts

from widemargin.design import as_design
from widemargin.design.low_rank import TextLessLowRank


def residuals():
    rng = np.random.default_rng(0)
    X, _ = word_counts(80, 1200)
    Z = np.c_[np.ones(80), rng.standard_normal((80, 2))]
    B = np.linalg.pinv(Z) @ X
    return TextLessLowRank(as_design(X), Z, B), X.toarray() - Z @ B


def views():
    design, dense = residuals()
    rng = np.random.default_rng(1)
    rows, offsets, factors = rng.permutation(80)[:50], rng.random(1200), rng.uniform(1, 9, 1200)
    yield design, dense
    yield design.rows(rows).transformed(offsets / 9, factors), (dense[rows] - offsets / 9) * factors


@pytest.mark.parametrize(("design", "dense"), list(views()))
def test_its_statistics(design, dense):
    weights = np.random.default_rng(2).uniform(0, 2, len(dense))
    variances = np.average(
        (dense - np.average(dense, axis=0, weights=weights)) ** 2, axis=0, weights=weights
    )
    assert not design.is_dense
    assert_allclose(design.squared_norms(), (dense**2).sum(axis=1))
    assert_allclose(design.column_squares(weights), weights @ dense**2, atol=1e-12)
    assert_allclose(design.column_deviations(weights), np.sqrt(variances), atol=1e-12)


@pytest.mark.parametrize(("design", "dense"), list(views()))
def test_its_root_gives_the_gram_matrix(design, dense):
    left, right, diagonal, width = design.gram_root()
    left, right = (
        sp.csr_array((rows.values, rows.indices, rows.indptr), shape=(len(dense), width))
        for rows in (left, right)
    )
    assert_allclose((left @ right.T).toarray() + np.diag(diagonal), dense @ dense.T, atol=1e-9)


def test_a_column_that_the_product_nearly_explains_is_noticed():
    design, _ = residuals()
    assert design.keeps_digits(np.ones(80))
    X = design.X.array().tolil()
    X[:, [5]] = 1e6 * design.Z[:, [1]] + np.arange(80)[:, None] % 2
    X = sp.csr_array(X)
    nearly = TextLessLowRank(as_design(X), design.Z, np.linalg.pinv(design.Z) @ X)
    assert not nearly.keeps_digits(np.ones(80))
    assert_allclose(nearly.column_deviations(np.ones(80))[5], nearly.array()[:, 5].std())
