"""The shortcuts of many fits succeed by themselves, and their proof can fail."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from reference import clarabel_svm
from samples import gaussian

import widemargin as wm
from widemargin.design import as_design
from widemargin.problem.losses import LOSSES
from widemargin.problem.proof.on_gram import prove_all, unproved
from widemargin.solvers import certified
from widemargin.solvers.gram import many, tableau, tableau_pivots
from widemargin.solvers.gram.matrix import Gram

X, LABELS = gaussian(48, 300, factors=2)
GRAM = Gram.of(as_design(X))
IN_FOLD = np.arange(48) % 6 != np.arange(6)[:, None]
SETTINGS = [("hinge", 0.008), ("hinge", np.inf), ("squared_hinge", 0.01)]


def folds(loss, C, fit_intercept):
    Y = np.tile(2.0 * LABELS - 1, (6, 1))
    return many.Problems.of(LOSSES[loss], Y, np.where(IN_FOLD, C, 0.0), fit_intercept)


def gaps(problems, B):
    return prove_all(problems.duals, GRAM.norms, True, B, B @ GRAM.K).gaps


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize(("loss", "C"), SETTINGS)
def test_block_pivots_alone_reach_clarabels_answer(loss, C, fit_intercept):
    problems, B = folds(loss, C, fit_intercept), np.zeros(IN_FOLD.shape)
    ridge = problems.loss.ridge(np.full(48, C))
    base = tableau.around(GRAM.K, ridge, tableau.all_free(48), fit_intercept)
    tableau_pivots.solve(base, problems.duals, B)
    assert gaps(problems, B).max() < 1e-9
    assert (B[IN_FOLD] == 0).any()  # so it was not simply the interpolator
    assert (abs(B) == C).any() == (loss == "hinge" and np.inf > C)
    for rows, beta in zip(IN_FOLD, B, strict=True):
        w = clarabel_svm(X[rows], 2.0 * LABELS[rows] - 1, np.full(40, C), loss, fit_intercept)[0]
        assert_allclose(beta @ X, w, atol=1e-7)


def test_relabellings_and_left_out_rows_need_only_block_pivots(monkeypatch):
    by_active_set, solved = many._by_active_set, []
    monkeypatch.delattr(certified, "solve")
    monkeypatch.setattr(
        many, "_by_active_set", lambda *a: solved.append(len(a[2])) or by_active_set(*a)
    )
    wm.permutation_test(wm.LinearSVM(), X, LABELS, n_permutations=40)
    assert sum(solved) == 5  # the true labels' folds
    solved.clear()
    wm.leave_one_out(wm.LinearSVM(), X, LABELS)
    assert sum(solved) == 1  # the fit on all rows


def shifted(beta):
    """Feasible, and only just wrong: two free rows of one class trade a little."""
    first, second = np.flatnonzero((beta > 0) & (beta < beta.max()))[:2]
    return beta + 1e-7 * (np.eye(48)[first] - np.eye(48)[second])


SPOILS = {
    "longer": lambda beta: beta * (1 + 1e-6),
    "shorter": lambda beta: beta * (1 - 1e-6),
    "shifted": shifted,
    "another fold's rows": lambda beta: np.roll(beta, 1),
    "a held-out row": lambda beta: beta + 1e-13 * (np.arange(48) == 2),
    "unbalanced": lambda beta: beta * np.where(beta > 0, 1 - 1e-10, 1),
    "zero": np.zeros_like,
    "NaN": lambda beta: beta * np.nan,
}


@pytest.mark.parametrize("spoil", SPOILS)
@pytest.mark.parametrize(("loss", "C"), SETTINGS)
def test_the_proof_rejects_a_spoiled_answer(loss, C, spoil):
    problems = folds(loss, C, fit_intercept=True)
    B = many.solve(GRAM, problems, None).beta
    assert unproved(gaps(problems, B), 1e-8).tolist() == []
    B[2] = SPOILS[spoil](B[2])
    assert unproved(gaps(problems, B), 1e-8).tolist() == [2]


def test_a_spoiled_shortcut_is_replaced_by_a_plain_fit(monkeypatch):
    right = wm.cross_validate(wm.LinearSVM(), X, LABELS).decision_values
    by_active_set = many._by_active_set

    def spoiling(gram, duals, B, *others):
        by_active_set(gram, duals, B, *others)
        B *= 0.99

    monkeypatch.setattr(many, "_by_active_set", spoiling)
    assert_allclose(wm.cross_validate(wm.LinearSVM(), X, LABELS).decision_values, right, atol=1e-8)
