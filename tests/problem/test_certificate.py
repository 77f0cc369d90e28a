import numpy as np
import pytest
from samples import LOSSES, SIDES, STREET, gaussian

from widemargin import LinearSVM
from widemargin.design import as_design
from widemargin.problem import losses
from widemargin.problem.problem import Problem
from widemargin.problem.proof.gap import certify
from widemargin.problem.solution import Candidate


@np.errstate(invalid="ignore")
def judge(X, y, C, loss, point, fit_intercept=True):
    """The point's multipliers come unsigned, as `alpha_` has them."""
    costs = np.full(len(y), float(C))
    problem = Problem(as_design(X), 2.0 * y - 1, costs, losses.LOSSES[loss], fit_intercept)
    return certify(problem, point._replace(beta=point.beta * problem.y))


def test_objectives_worked_by_hand():
    point = Candidate(np.array([0.25, 0]), -0.5, np.array([0.125, 0, 0, 0.125, 0, 0]))
    evidence = judge(STREET, SIDES, 2, "hinge", point)
    assert evidence.primal == 1 / 32 + 2 * (0.75 + 0.75 + 0.25)
    assert evidence.dual == 0.25 - (0.5**2 + 0.125**2) / 2
    assert evidence.gap == (evidence.primal - evidence.dual) / evidence.primal


SPOILS = {
    "longer w": lambda p: p._replace(w=p.w * 1.01),
    "shorter w": lambda p: p._replace(w=p.w * 0.99, b=p.b * 0.99),
    "moved b": lambda p: p._replace(b=p.b + 0.01),
    "smaller alpha": lambda p: p._replace(beta=p.beta * 0.99),
    "shuffled alpha": lambda p: p._replace(beta=p.beta[::-1].copy()),
    "negative alpha": lambda p: p._replace(beta=p.beta - 1e-3),
    "NaN": lambda p: p._replace(w=p.w * np.nan),
}


@pytest.mark.parametrize("spoil", SPOILS)
@pytest.mark.parametrize(("loss", "C"), [*((loss, 1) for loss in LOSSES), ("hinge", np.inf)])
def test_a_spoiled_answer_is_rejected(loss, C, spoil):
    X, y = gaussian(60, 5, noise=0.5 * (C == 1))
    model = LinearSVM(C, loss=loss).fit(X, y)
    point = Candidate(model.coef_[0], model.intercept_[0], model.alpha_[0])
    assert judge(X, y, C, loss, point).gap == model.certificate_.gap < 1e-10
    certificate = judge(X, y, C, loss, SPOILS[spoil](point)).certificate(1e-8, "time_limit", "")
    assert certificate.gap > 1e-6
    assert certificate.status == "time_limit"


@pytest.mark.parametrize(
    ("alpha", "b", "fit_intercept"),
    [([2, 2], 0, True), ([1, 0.5], 0, True), ([0.5, 0.5], 1, False)],
)
def test_an_infeasible_point_proves_nothing(alpha, b, fit_intercept):
    X, point = np.array([[-0.1], [0.1]]), Candidate(np.array([0.2]), b, np.array(alpha, float))
    assert judge(X, np.array([0, 1]), 1, "hinge", point, fit_intercept).gap == np.inf
