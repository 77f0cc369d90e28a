"""One fit on the Gram matrix, under its budget: the route for wide, square and small data.

K is formed once for all classes, at a cost of n^2 d. Wide data starts from the minimum-norm
interpolator, which is the SVM if its signs agree with the labels, and block pivots repair it.
Otherwise SMO guesses the free rows. The active-set method ends both. Where K was rounded (float32,
or badly scaled columns) the residuals are then taken from X itself, and the pivots go on.
"""

from collections.abc import Sequence

import numpy as np

from ...machine.arrays import Array, stacked
from ...machine.threads import spread
from ...problem.problem import Problem
from ...problem.proof.stretch import clearing
from ...problem.solution import Candidate
from ..budget import Budget, Job
from . import face as faces, pivoting, smo
from .matrix import Gram
from .pivoting import KKT_TOLERANCE
from .state import State, pose, reset

THREADED_ROWS = 150  # up to here, threads would only queue for the interpreter
FACTORED_HERE = 500  # rows up to which a factorisation is too short to share out
FACTOR_NUMBERS = 2**25  # held at once in the factors of the problems being solved
WORK_BETWEEN_CHECKS = 10**8  # operations in compiled code between two looks at the budget
STALLED_BLOCK_PIVOTS = 2  # those that may fail to move fewer rows than any before
# Up to this many rows pivots are cheap, so one round of n SMO updates is guess enough.
CHEAP_PIVOT_ROWS = 1000
SMO_ROUNDS = 12  # on more rows
CRAWLING = 10 * smo.GUESSED  # a violation after all those rounds that calls for another route
JITTER_SEPARATES = 0.01  # a margin error from the jitter at which K says nothing of the solution
CONVERGING = 1 / 4  # the factor on the error from which a refinement is worth another
STALLED_ERROR = 30 * KKT_TOLERANCE  # one that is accepted once refinements stop lowering it


class _Fit:
    """One problem's progress on the shared K."""

    def __init__(self, gram: Gram, problem: Problem, budget: Budget) -> None:
        n = len(gram)
        self.gram = gram
        self.problem = problem
        self.budget = budget
        self.state = State.on(gram, problem.fit_intercept)
        self.face = faces.Face.empty(n)
        self.scratch = pivoting.Scratch.for_rows(n)
        self.solved = False
        self.pivots_left = pivoting.most_pivots(n)
        self.error = 0.0  # about how far the rounding of K, and the jitter, have moved the margins
        self._last_measured = 1.0  # the last error that was seen on X itself
        self._refining = True
        self._start_at(np.zeros(n))

    def _start_at(self, beta: Array) -> None:
        reset(self.state)
        pose(self.state, self.problem.dual, self.gram.jitter, beta)

    def _report(self) -> None:
        self.budget.report(self.problem, self.candidate)

    def _factor(self) -> bool:
        """A large block goes to the design, which may have threads or a device for it."""
        if len(self.gram) <= FACTORED_HERE:
            return faces.refactor(self.state, self.face)
        size = faces.load(self.state, self.face)
        return self.gram.design.factorise(self.face.R, size)

    def interpolation_factor(self) -> Array | None:
        """The factor of the face on which every row is free. It does not depend on the labels."""
        self.face.free[:] = True
        return self.face.R.copy() if self._factor() else None

    def _pivot_from_interpolator(self, factor: Array | None) -> None:
        """Block pivots, for as long as they make headway."""
        face, budget = self.face, self.budget
        n = len(self.gram)
        face.free[:] = True
        factored = factor is not None
        if factored:
            face.R[:] = factor
            face.members[:] = np.arange(n)
            face.size[0] = n
        budget.begin("interpolator")
        self._report()
        fewest_moved = n + 1
        stalls = 0
        while not self.solved and stalls <= STALLED_BLOCK_PIVOTS and budget.allows():
            if not (factored or self._factor()) or face.size[0] == 0:
                return
            if fewest_moved <= n:
                budget.begin("pivoting")
            moved = pivoting.block_pivot(self.state, face)
            budget.spend(1)
            factored = False
            if moved >= fewest_moved:
                stalls += 1
            fewest_moved = min(fewest_moved, moved)
            self.solved = moved == 0
            self._report()

    def _guess_face(self) -> bool:
        """SMO from the current beta. False if it crawls, as on heavily overlapping classes."""
        n = len(self.gram)
        pivots_are_cheap = n <= CHEAP_PIVOT_ROWS
        self.budget.begin("SMO")
        b = 0.0
        worst = np.inf
        for _ in range(1 if pivots_are_cheap else SMO_ROUNDS):
            if worst <= smo.GUESSED or not self.budget.allows():
                break
            self.budget.spend(1)
            b, worst = smo.improve(self.state, self.gram.norms, self.scratch.values, b, n)
            self._report()
        faces.free_the_interior(self.state, self.face)
        return (pivots_are_cheap or worst <= CRAWLING) and self._factor()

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
                self.state, self.face, self.problem.dual, self.scratch, limit
            )
            if pivots:
                budget.begin("pivoting")
            budget.spend(min(pivots, limit))
            self.pivots_left -= max(pivots, 1)
            self._report()

    def _jitter_is_small(self) -> bool:
        """False if the jitter is doing the separating: K is too coarse, or there is no margin."""
        self.error = float(abs(self.state.beta * self.gram.jitter).max())
        return self.error < JITTER_SEPARATES

    def run(self, start: Candidate | None, factor: Array | None) -> None:
        n, d = self.gram.design.shape
        if start is not None:
            self._start_at(start.beta.copy())
        elif d >= n and self.problem.dual.epsilon == 0:
            self._pivot_from_interpolator(factor)
            if not (self.solved or self.budget.limit):
                self._start_at(np.zeros(n))
        if not (self.solved or self.budget.limit) and self._guess_face():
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
            # Each refinement shrinks the error by about the same factor as the last did. Three
            # times that leaves a margin of safety.
            self.error = error * min(1, 3 * error / self._last_measured)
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


def _solve_batch(gram: Gram, jobs: Sequence[Job], factor: Array | None) -> list[Candidate]:
    fits = [_Fit(gram, job.problem, job.budget) for job in jobs]

    def run(number: int) -> None:
        fits[number].run(jobs[number].start, factor)

    if len(gram) > THREADED_ROWS:
        spread(run, range(len(jobs)))
    else:
        for number in range(len(jobs)):
            run(number)
    W = gram.weights(stacked([fit.state.beta for fit in fits]))
    _refine(fits, W)
    return [fit.candidate(w) for fit, w in zip(fits, W, strict=True)]


def solve(gram: Gram, jobs: Sequence[Job]) -> list[Candidate]:
    """Solve problems that differ only in their labels."""
    n, d = gram.design.shape
    cold_starts = sum(job.start is None for job in jobs)
    factor = None
    if cold_starts > 1 and d >= n and n > THREADED_ROWS:
        factor = _Fit(gram, jobs[0].problem, jobs[0].budget).interpolation_factor()
    size = max(2, FACTOR_NUMBERS // n**2)
    found = []
    for first in range(0, len(jobs), size):
        found += _solve_batch(gram, jobs[first : first + size], factor)
    return found
