"""Coordinate descent on the `BoxDual`, then an exact finish: the route for large sparse data.

The `sweeps` find the support set quickly and then crawl. So the KKT equations on the free rows go
to conjugate gradients: cheap ones (`conjugate_finish`), or where those would crawl too, as on word
counts, ones with a good preconditioner (`pivot_finish`). In all that is some hundreds of passes
over the non-zeros.
"""

from ...machine.arrays import Array
from ...problem.problem import Problem
from ...problem.proof.gap import certify_on_the_way
from ...problem.solution import Candidate
from ..budget import Budget
from . import pivot_finish
from .conjugate_finish import ConjugateFinish
from .sweeps import Descent

# The first sweeps hand over to the finish at this violation, or after so many. Each later attempt
# asks for a tenth of the one, in four times the other.
HANDOVER = 0.03
SWEEPS = 40
ATTEMPTS = 3
HOPELESS_GAP = 0.5  # after an attempt: the sweeps are far too slow, or the classes inseparable
CRAWLING = 1.0  # a violation after the sweeps at which the cheap finish has no chance


def _finish(descent: Descent, norms: Array, violation: float) -> bool:
    """The cheap one is 3.6 times as quick on tf-idf. Pivots save 6 times on raw counts of news."""
    if descent.problem.design.is_dense:
        return ConjugateFinish(descent, norms).run()
    if violation < CRAWLING and ConjugateFinish(descent, norms).run():
        return True
    return pivot_finish.finish(descent, norms)


def solve(problem: Problem, start: Candidate | None, budget: Budget, norms: Array) -> Candidate:
    """`norms` holds the rows' squared lengths."""
    descent = Descent(problem, start, budget)
    budget.begin("coordinate descent")
    for attempt in range(ATTEMPTS):
        violation = descent.sweep(norms, goal=HANDOVER / 10**attempt, most=SWEEPS * 4**attempt)
        if budget.may_end_at(problem, descent.point()) or _finish(descent, norms, violation):
            return descent.point()._replace(finished=True)
        if certify_on_the_way(problem, descent.point()).gap > HOPELESS_GAP:
            break
    return descent.point()
