"""A regression solved again in a tube that is narrower by a rounding error.

A row on the tube's edge may be rounded to just outside it. Where the cost is far above the
multipliers, as on wide data that is not scaled, that loss is the whole gap. In a tube narrower by
h, those rows lie inside the true one, and the gap is only h sum(|beta|). This does for regression
what `proof.stretch` does for a margin.
"""

from dataclasses import replace

from ..problem.tube import Tube
from .budget import Job

SPENT_GAP = 3e-9  # a third of the default tol
BLIND_NARROWING = 1e-11  # in standard units, if there is no solution to judge by


def narrowed(job: Job) -> Job:
    problem, start, budget = job
    loss = problem.loss
    assert isinstance(loss, Tube)
    narrowing = BLIND_NARROWING
    if start is not None and start.beta.any():
        objective = problem.dual_objective(start.beta, problem.design.tdot(start.beta))
        narrowing = SPENT_GAP * abs(objective) / abs(start.beta).sum()
    budget.begin("narrower tube")
    tube = Tube(loss.name, max(0.0, loss.epsilon - narrowing))
    return Job(replace(problem, loss=tube), start, budget)
