"""Conjugate gradients on the free rows."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from samples import word_counts
from sklearn.preprocessing import normalize
from stress.judge import judge
from stress.problems import Case

from widemargin.design import as_design
from widemargin.solvers.coordinate.free_rows import FreeRows


@pytest.mark.parametrize("zero_total", [True, False])
@pytest.mark.parametrize("storage", ["sparse", "dense"])
def test_the_answer_is_that_of_a_dense_solve(storage, zero_total):
    n, total = 100, 0.5 * zero_total
    sparse = normalize(word_counts(n, 2000)[0])
    X = sparse.toarray()
    rng = np.random.default_rng(0)
    ridge, rhs, free = np.full(n, 0.1), rng.standard_normal(n), rng.random(n) < 0.8
    design = as_design(sparse if storage == "sparse" else X)
    equations = FreeRows(design.gram_root(), ridge, (X**2).sum(axis=1), zero_total)
    equations.pose(free, rhs, total, np.full(n, -1e6), np.full(n, 1e6), goal=1e-11)
    _, reached = equations.iterate(1000)
    u, b = equations.answer()

    ones = np.full(free.sum(), 1.0 * zero_total)
    gram = X[free] @ X[free].T + np.diag(ridge[free])
    bordered = np.block([[gram, ones[:, None]], [ones, 1.0 * (not zero_total)]])
    assert reached
    assert_allclose(
        np.r_[u[free], b], np.linalg.solve(bordered, np.r_[rhs[free], total]), atol=1e-8
    )
    assert not u[~free].any()


@pytest.mark.parametrize(
    "settings",
    [{}, {"loss": "squared_hinge", "fit_intercept": False}, {"class_weight": "balanced"}],
    ids=str,
)
def test_a_fit_on_text_is_optimal(settings):
    X, y = word_counts(1500, 20_000)
    settings = {"class_weight": None, "multi_class": "ovr"} | settings
    assert judge(Case(normalize(X), y, None, settings, "")).outcome == "optimal"
