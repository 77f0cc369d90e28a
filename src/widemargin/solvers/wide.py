"""The route through the Gram matrix K = X X', for wide, square and small data.

K is formed once for all classes, at a cost of n^2 d. Wide data starts from the minimum-norm
interpolator, which is the SVM if its signs agree with the labels, and block pivots repair it.
Otherwise SMO guesses the support set. The active-set walk ends both. Where K was rounded (float32,
or badly scaled columns) the residuals are then taken from X itself and the walk goes on.
"""

from collections.abc import Sequence

import numpy as np

from ..machine.arrays import Array, stacked
from ..machine.threads import spread
from ..problem.certificate import Candidate
from ..problem.problem import Problem
from . import pivoting, smo
from .budget import Budget
from .face import Dual, Face, intercept, load

ROUNDING = 1e-11  # a margin error that needs no refinement
JITTER = {8: 8e-15, 4: 2e-7}  # times the diagonal, by the bytes in an entry of K
FEW_ROWS = 150  # below this, threads would only queue for the interpreter
GUESSED = 0.02  # the margin error at which SMO hands over


class _Fit:
    """One problem's progress on the shared K."""

    def __init__(self, problem: Problem, budget: Budget, K: Array, norms: Array) -> None:
        self.problem, self.budget, self.norms = problem, budget, norms
        y, n = problem.y, len(K)
        typical = float(norms.sum()) / n or 1.0
        self.jitter = JITTER[K.itemsize] * (norms + typical)
        bound = y * problem.upper
        box = np.minimum(bound, 0), np.maximum(bound, 0)
        shift = typical if problem.fit_intercept else 0.0
        self.dual = Dual(K, problem.ridge + self.jitter, shift, *box, np.zeros(n), y.copy())
        self.face = Face.empty(n)
        self.solved, self.pivots_left = False, 200 + 4 * n
        self.error = 0.0  # about how far the rounding of K, and the jitter, have moved the margins
        self._measured = 1.0  # the last error seen on X itself; 0 once refining has ended

    def _factor(self) -> bool:
        return self.problem.design.factorise(self.face.R, load(self.dual, self.face))

    def interpolation_factor(self) -> Array | None:
        """The factor of the face on which every row is free. It does not depend on the labels."""
        self.face.free[:] = True
        return self.face.R.copy() if self._factor() else None

    def _move_to(self, beta: Array) -> None:
        pivoting.move_to(self.dual, self.problem.y, beta)

    def _repair(self, factor: Array | None) -> bool:
        """Block pivots from the interpolator, for as long as they make headway."""
        face, budget, n = self.face, self.budget, len(self.norms)
        face.free[:], state, factored = True, np.array([n + 1, 2]), factor is not None
        if factored:
            face.R[:], face.members[:], face.size[0] = factor, np.arange(n), n
        budget.begin("interpolator")
        budget.report(self.problem, self.candidate)
        before = budget.iterations
        while state[0] > 0 and state[1] >= 0 and (limit := budget.allows(1 + 10**8 // n**3)):
            factored = factored or (limit == 1 and self._factor())  # a large one is the design's
            budget.spend(pivoting.block_pivots(self.dual, face, factored, state, limit))
            factored = False
            budget.report(self.problem, self.candidate)
        if budget.iterations > before + 1:
            budget.begin("pivoting")
        self.solved = bool(state[0] == 0)
        return self.solved

    def _guess(self) -> bool:
        """SMO from the current beta. False if it crawls, as on heavily overlapping classes."""
        dual, budget, n = self.dual, self.budget, len(self.norms)
        budget.begin("SMO")
        curvature, b, worst = self.norms + dual.diagonal, 0.0, np.inf
        for _ in range(1 if n <= 1000 else 12):
            if worst <= GUESSED or not budget.allows():
                break
            budget.spend(1)
            b, worst = smo.sweep(dual, curvature, b, n, GUESSED)
            budget.report(self.problem, self.candidate)
        self.face.free[:] = (dual.low < dual.beta) & (dual.beta < dual.high)
        return (n <= 1000 or worst <= 10 * GUESSED) and self._factor()

    def walk(self) -> None:
        budget, n = self.budget, len(self.norms)
        self.solved, work = False, np.zeros((2, n))
        while not self.solved and self.pivots_left > 0 and self._estimate_error():
            limit = budget.allows(min(self.pivots_left, 1 + 10**8 // (n * n)))
            if limit == 0:
                break
            pivots, self.solved = pivoting.walk(self.dual, self.face, work, limit)
            if pivots:
                budget.begin("pivoting")
            budget.spend(min(pivots, limit))
            self.pivots_left -= max(pivots, 1)
            budget.report(self.problem, self.candidate)

    def run(self, start: Candidate | None, wide: bool, factor: Array | None) -> None:
        if start is not None:
            self._move_to(start.alpha * self.problem.y)
        elif wide and not self._repair(factor) and not self.budget.limit:
            self._move_to(np.zeros(len(self.norms)))
        if not self.solved and not self.budget.limit and self._guess():
            self.walk()
        self.solved &= self._estimate_error()

    def _estimate_error(self) -> bool:
        """False if the jitter is doing the separating: K is too coarse, or there is no margin."""
        self.error = float(abs(self.dual.beta * self.jitter).max())
        return self.error < 0.01

    def refined(self, scores: Array) -> Array:
        """Take the residuals from X's own scores, and return the change in beta they call for."""
        dual, before = self.dual, self.dual.beta.copy()
        dual.residual[:] = self.problem.y - scores - self.problem.ridge * dual.beta
        error, last = pivoting.largest_violation(dual, self.face), self._measured
        if error > ROUNDING and error < last / 4:
            self.walk()
            # Each refinement shrinks the error by about the same factor as the last.
            self.error, self._measured = error * min(1, 3 * error / last), error
        else:
            self.solved, self.error, self._measured = error <= 30 * ROUNDING, error, 0.0
        return dual.beta - before

    @property
    def rough(self) -> bool:
        return self.solved and self.error > ROUNDING and self._measured > 0

    def candidate(self, w: Array | None = None) -> Candidate:
        beta = self.dual.beta
        w = self.problem.design.tdot(beta) if w is None else w
        # The error leaves margins just short of 1, which a large cost would magnify.
        stretch = 1 + 2 * self.error if self.solved else 1.0
        w *= stretch
        return Candidate(w, stretch * intercept(self.dual, self.face), abs(beta), self.solved)


def _refine(fits: list[_Fit], W: Array) -> None:
    """Iterative refinement. W is added to, never recomputed, so that its rounding is corrected."""
    design = fits[0].problem.design
    while rough := [k for k, fit in enumerate(fits) if fit.rough]:
        changes = np.array(
            [fits[k].refined(f) for k, f in zip(rough, design.dot(W[rough]), strict=True)]
        )
        if changes.any():
            W[rough] += design.tdot(changes)


def solve(
    K: Array,
    problems: Sequence[Problem],
    starts: Sequence[Candidate | None],
    budgets: Sequence[Budget],
) -> list[Candidate]:
    """Solve problems that differ only in their labels."""
    design, norms = problems[0].design, K.diagonal().astype(np.float64)
    n, d = design.shape
    factor, found = None, []
    if d >= n > FEW_ROWS and sum(start is None for start in starts) > 1:
        factor = _Fit(problems[0], budgets[0], K, norms).interpolation_factor()
    batch = max(2, 2**25 // (n * n))  # each fit may come to hold an n x n factor
    for first in range(0, len(problems), batch):
        numbers = range(first, min(first + batch, len(problems)))
        fits = [_Fit(problems[k], budgets[k], K, norms) for k in numbers]
        jobs = [(fit, starts[k], d >= n, factor) for k, fit in zip(numbers, fits, strict=True)]
        if n > FEW_ROWS:
            spread(lambda job: _Fit.run(*job), jobs)
        else:
            for job in jobs:
                _Fit.run(*job)
        W = design.tdot(stacked([fit.dual.beta for fit in fits]))
        _refine(fits, W)
        found += [fit.candidate(w) for fit, w in zip(fits, W, strict=True)]
    return found
