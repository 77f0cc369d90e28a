"""One fit of the `BoxDual` on the Gram matrix: the route for wide, square and small data.

K is formed once for all classes, at a cost of n^2 d. SMO guesses the free rows, and the active-set
method ends the fit, each at up to n^2 an iteration. Where K was rounded (float32, or badly scaled
columns) the residuals are then taken from X itself, and the pivots go on.
"""

from collections.abc import Sequence

import numpy as np

from ...machine.arrays import Array, stacked
from ...machine.threads import spread
from ...problem.dual import KKT_TOLERANCE
from ...problem.proof.stretch import clearing
from ...problem.solution import Candidate
from ..budget import Job
from . import face as faces, pivoting, smo
from .matrix import Gram
from .state import State, pose, switch_sides

FACTOR_NUMBERS = 2**25  # held at once in the factors of the problems being solved
WORK_BETWEEN_CHECKS = 10**8  # operations in compiled code between two looks at the budget
# Up to this many rows pivots are cheap, so one round of n SMO updates is guess enough.
# More rounds made 800 rows of overlapping classes take 3.5 times as long.
CHEAP_PIVOT_ROWS = 1000
SMO_ROUNDS = 12  # on more rows
CRAWLING = 10 * smo.GUESSED  # a violation after all those rounds that calls for another route
FEW_SWITCHED = 5  # rows that changed their side of 0 after a round, which are left to the pivots
JITTER_SEPARATES = 0.01  # a margin error from the jitter at which K says nothing of the solution
CONVERGING = 1 / 4  # the factor on the error from which a refinement is worth another
SAFETY = 3  # on the estimate of a refinement's error
STALLED_ERROR = 15 * KKT_TOLERANCE  # one that is accepted once refinements stop lowering it


class _Fit:
    """One problem's progress on the shared K."""

    def __init__(self, gram: Gram, job: Job) -> None:
        n = len(gram)
        self.gram = gram
        self.problem, start, self.budget = job
        self.state = State.on(gram, self.problem.fit_intercept)
        beta = np.zeros(n) if start is None else start.beta.copy()
        pose(self.state, self.problem.dual, beta)
        self.face = faces.Face.empty(n)
        self.solved = False
        self.pivots_left = pivoting.most_pivots(n)
        self.error = 0.0  # about how far the rounding of K, and the jitter, have moved the margins
        self._last_measured = 1.0  # the last error that was seen on X itself
        self._refining = True

    def _guess_face(self) -> bool:
        """False if SMO crawls, as on heavily overlapping classes, or the face has no factor."""
        n = len(self.gram)
        pivots_are_cheap = n <= CHEAP_PIVOT_ROWS
        dual = self.problem.dual
        is_tube = dual.epsilon > 0
        self.budget.begin("SMO")
        b = 0.0
        worst = np.inf
        for _ in range(1 if pivots_are_cheap else SMO_ROUNDS):
            if worst <= smo.GUESSED or not self.budget.allows():
                break
            self.budget.spend(1)
            b, worst = smo.improve(self.state, b, n, smo.GUESSED)
            if is_tube and switch_sides(self.state, dual, self.face.free, b) > FEW_SWITCHED:
                worst = max(worst, CRAWLING)  # so that another round follows
            self.budget.report(self.problem, self.candidate)
        faces.free_the_interior(self.state, self.face)
        # On wide data no other route is quicker for a regression, however SMO has done.
        is_wide_tube = is_tube and self.gram.design.shape[1] >= n
        if not (pivots_are_cheap or is_wide_tube or worst <= CRAWLING):
            return False
        # The design may have threads or a device for the factor.
        return self.gram.design.factorise(self.face.R, faces.load(self.state, self.face))

    def _pivot(self) -> None:
        """The active-set method, from a factored face."""
        budget = self.budget
        pivots_between_checks = 1 + WORK_BETWEEN_CHECKS // len(self.gram) ** 2
        self.solved = False
        while not self.solved and self.pivots_left > 0 and self._jitter_is_small():
            limit = budget.allows(min(self.pivots_left, pivots_between_checks))
            if limit == 0:
                break
            pivots, self.solved = pivoting.active_set(
                self.state, self.face, self.problem.dual, limit
            )
            if pivots:
                budget.begin("pivoting")
            budget.spend(min(pivots, limit))
            self.pivots_left -= max(pivots, 1)
            budget.report(self.problem, self.candidate)

    def _jitter_is_small(self) -> bool:
        """False if the jitter is doing the separating: K is too coarse, or there is no margin."""
        self.error = float(abs(self.state.beta * self.gram.jitter).max())
        return self.error < JITTER_SEPARATES

    def run(self) -> None:
        if self._guess_face():
            self._pivot()
        if not self._jitter_is_small():
            self.solved = False

    @property
    def needs_refining(self) -> bool:
        return self.solved and self._refining and self.error > KKT_TOLERANCE

    def refine(self, scores: Array) -> Array:
        """Take the residuals from X's own scores, and return the change in beta they call for."""
        state = self.state
        before = state.beta.copy()
        state.residual[:] = state.target - scores - self.problem.dual.ridge * state.beta
        error = pivoting.largest_violation(state, self.face)
        if KKT_TOLERANCE < error < CONVERGING * self._last_measured:
            self._pivot()
            # Each refinement shrinks the error by about the same factor as the last did.
            self.error = error * min(1, SAFETY * error / self._last_measured)
            self._last_measured = error
        else:
            self.solved = error <= STALLED_ERROR
            self.error = error
            self._refining = False
        return state.beta - before

    def candidate(self, w: Array | None = None) -> Candidate:
        beta = self.state.beta
        w = self.gram.weights(beta) if w is None else w
        point = Candidate(w, faces.intercept(self.state, self.face), beta.copy(), self.solved)
        if self.solved and self.problem.loss.has_margin:
            return point.stretched(clearing(self.error))
        return point


def _refine(fits: list[_Fit], W: Array) -> None:
    """Iterative refinement. W is added to, never recomputed, so that its rounding is corrected."""
    design = fits[0].gram.design
    while True:
        rough = [k for k, fit in enumerate(fits) if fit.needs_refining]
        if not rough:
            return
        scores = design.dot(W[rough])
        changes = np.array([fits[k].refine(f) for k, f in zip(rough, scores, strict=True)])
        if changes.any():
            W[rough] += design.tdot(changes)


def _solve_batch(gram: Gram, jobs: Sequence[Job]) -> list[Candidate]:
    fits = [_Fit(gram, job) for job in jobs]
    spread(_Fit.run, fits)
    W = gram.weights(stacked([fit.state.beta for fit in fits]))
    _refine(fits, W)
    return [fit.candidate(w) for fit, w in zip(fits, W, strict=True)]


def solve(gram: Gram, jobs: Sequence[Job]) -> list[Candidate]:
    """Solve problems that differ only in their labels."""
    size = max(2, FACTOR_NUMBERS // len(gram) ** 2)
    found = []
    for first in range(0, len(jobs), size):
        found += _solve_batch(gram, jobs[first : first + size])
    return found
