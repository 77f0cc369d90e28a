"""The one answer among the joint problem's equally good ones."""

import numpy as np

from ...machine.arrays import Array
from ...machine.threads import checkpoint
from ...problem.certificate import Candidate
from ...problem.joint import JointProblem
from .simplex import all_tied


def _middle_intercepts(problem: JointProblem, point: Candidate, free: Array) -> Array:
    """Each row keeps its free classes in the lead, which bounds the intercepts' differences.

    Raising or lowering one class as far as it goes gives 2 k corners of that region. Their mean is
    taken, which for two classes would be the midpoint.
    """
    lead = problem.design.dot(point.w) + point.b[:, None] + (problem.y < 0)
    # room[a, c] is how far b_c may rise against b_a.
    room = np.array(
        [
            (own[rows] - lead[:, rows]).min(axis=1, initial=np.inf)
            for own, rows in zip(lead, free, strict=True)
        ]
    ).clip(0)
    for via in range(len(room)):
        checkpoint()
        room = np.minimum(room, room[:, via, None] + room[via])
    return point.b + (room - room.T).mean(axis=0) / 2


def canonical(problem: JointProblem, point: Candidate) -> Candidate:
    scale = np.minimum(problem.costs, problem.gain(point.alpha) / len(problem.costs))
    alpha = problem.completed(point.alpha * (point.alpha > 1e-13 * scale))
    if point.finished and problem.fit_intercept:
        free = np.where(problem.y > 0, alpha < (1 - 1e-10) * problem.costs, alpha > 1e-10 * scale)
        if not all_tied(free) and np.isfinite(b := _middle_intercepts(problem, point, free)).all():
            point = point._replace(b=b)
    return point._replace(b=point.b - point.b.mean(), alpha=problem.balanced(alpha))
