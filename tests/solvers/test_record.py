"""Which of the routes' results a record keeps."""

import numpy as np
import pytest

from widemargin.design import as_design
from widemargin.problem.losses import LOSSES
from widemargin.problem.problem import Problem
from widemargin.problem.proof.gap import certify
from widemargin.problem.solution import Candidate
from widemargin.solvers.budget import Budget, Job, Settings
from widemargin.solvers.finish.record import Attempt, Record
from widemargin.solvers.frame import Frame

# Rows at -1 and 1, whose optimum is w = 1 and b = 0, with alpha = 1/2 and an objective of 1/2.
SIGNS = np.array([-1.0, 1.0])
OPTIMUM = Candidate(np.ones(1), 0.0, SIGNS / 2, finished=True)
UNFINISHED = OPTIMUM._replace(finished=False)
ROUNDED = OPTIMUM._replace(beta=SIGNS / 4)  # as if the way back from the frame had spoilt it
ROUGH = UNFINISHED._replace(beta=SIGNS / 8)

# Each is a point in the frame, and the same for the caller.
PROVED = UNFINISHED, UNFINISHED
UNPROVABLE = OPTIMUM, ROUNDED
UNPROVED = ROUGH, ROUGH


def solution_after(attempts):
    problem = Problem(as_design(SIGNS[:, None]), SIGNS, np.ones(2), LOSSES["hinge"], True)
    frame = Frame([problem])
    record = Record(frame, Job(problem, None, Budget(Settings())), frame.problems[0])
    for posed, point in attempts:
        assert not record.closed
        record.consider(Attempt(posed, point, certify(problem, point)))
    return record.solution()


@pytest.mark.parametrize("later", [UNPROVABLE, UNPROVED])
def test_a_proof_is_never_given_up(later):
    certificate = solution_after([PROVED, later]).certificate
    assert (certificate.status, certificate.gap) == ("optimal", 0)


def test_without_a_proof_the_exact_point_is_kept():
    solution = solution_after([UNPROVED, UNPROVABLE])
    assert solution.certificate.status == "precision_limit"
    assert solution.beta.tolist() == ROUNDED.beta.tolist()
