"""ADMM's starts are near the optimum, and change no answer."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from samples import gaussian
from sklearn.model_selection import KFold, cross_val_predict

import widemargin as wm
from widemargin.design import as_design
from widemargin.problem.losses import HINGE
from widemargin.solvers.gram import admm, many
from widemargin.solvers.gram.matrix import Gram

X, y = gaussian(120, 12, noise=10)
FOLDS = KFold(6)


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_nearly_every_row_starts_on_its_final_side(fit_intercept):
    Y = np.tile(2.0 * y - 1, (6, 1))
    costs = np.where(np.arange(120) % 6 == np.arange(6)[:, None], 0.0, 3.0)
    problems = many.Problems.of(HINGE, Y, costs, fit_intercept)
    gram = Gram.of(as_design(X))
    starts = admm.starts(gram, problems.duals, costs)
    exact = many.solve(gram, problems, np.zeros(Y.shape)).beta
    assert np.mean((abs(starts) == costs) == (abs(exact) == costs)) > 0.95
    assert not starts[costs == 0].any()


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
@pytest.mark.parametrize(
    "columns", [X, X * np.geomspace(1e-3, 1e2, 12), np.hstack([X, X, np.ones((120, 1))]), X + 1e3]
)
def test_the_folds_are_those_of_single_fits(columns, loss):
    svm = wm.LinearSVM(loss=loss, class_weight={0: 1.3})
    expected = cross_val_predict(svm, columns, y, cv=FOLDS, method="decision_function")
    assert_allclose(
        wm.cross_validate(svm, columns, y, cv=FOLDS).decision_values, expected, atol=1e-7
    )
