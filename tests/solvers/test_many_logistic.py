"""Logistic fits on a shared Gram matrix, against scikit-learn's Newton solver."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from samples import gaussian
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_predict

import widemargin as wm
from widemargin.design import as_design
from widemargin.problem.proof import logistic_on_gram
from widemargin.resampling.fitters.plain import PlainFitter
from widemargin.solvers.gram.matrix import Gram
from widemargin.solvers.logistic import many

FOLDS = KFold(4, shuffle=True, random_state=0)


@pytest.mark.parametrize("C", [0.003, 1.0, 300.0])
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("shape", [(40, 300), (40, 35), (120, 4)])
@pytest.mark.slow
def test_the_folds_need_no_plain_fit(shape, fit_intercept, C, monkeypatch):
    monkeypatch.delattr(PlainFitter, "_fit_one")
    X, y = gaussian(*shape, factors=2)
    found = wm.cross_validate(
        wm.LinearSVM(C, loss="logistic", fit_intercept=fit_intercept), X, y, cv=FOLDS
    )
    peer = LogisticRegression(C=C, fit_intercept=fit_intercept, solver="newton-cholesky", tol=1e-12)
    expected = cross_val_predict(peer, X, y, cv=FOLDS, method="decision_function")
    assert_allclose(found.decision_values, expected, atol=1e-6)
    assert found.gap <= 1e-9


def test_the_proof_rejects_a_spoiled_answer():
    X, y = gaussian(30, 50)
    gram = Gram.of(as_design(X))
    Y = 2.0 * y[None] - 1
    costs = np.ones((1, 30))
    answers = many.solve(gram, many.Problems(Y, costs, fit_intercept=True), starts=None)

    def gap(B, b):
        return logistic_on_gram.prove_all(Y, costs, True, gram.norms, B, B @ gram.K + b, b).gaps[0]

    b = answers.proofs.intercepts
    assert gap(answers.beta, b) < 1e-12
    assert gap(answers.beta * 1.000001, b) == gap(answers.beta, b + 1e-6) == np.inf
