"""The route through the Gram matrix K = X X', for wide, square and small data.

K is formed once for all classes, at a cost of n^2 d. Wide data starts from the minimum-norm
interpolator, which is the SVM if its signs agree with the labels, and block pivots repair it.
Otherwise SMO guesses the support set. The active-set walk ends both. Where K was rounded (float32,
or badly scaled columns) the residuals are then taken from X itself and the walk goes on.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import DTypeLike

from ..machine.arrays import Array
from ..machine.threads import blas_threads, spread
from ..problem.certificate import Candidate
from ..problem.problem import Problem
from . import pivoting, smo
from .budget import Budget
from .face import Dual, Face, intercept, refactor

ROUNDING = 2e-12  # a margin error that needs no refinement
GUESSED = 0.02  # the margin error at which SMO hands over


class _Fit:
    """One problem's progress on the shared K."""

    def __init__(self, problem: Problem, budget: Budget, K: Array, norms: Array) -> None:
        self.problem, self.budget, self.norms = problem, budget, norms
        y, n = problem.y, len(K)
        typical = float(norms.sum()) / n or 1.0
        self.jitter = (2e-14 if K.dtype == np.float64 else 1e-6) * (norms + typical)
        bound = y * problem.upper
        box = np.minimum(bound, 0), np.maximum(bound, 0)
        shift = typical if problem.fit_intercept else 0.0
        self.dual = Dual(K, problem.ridge + self.jitter, shift, *box, np.zeros(n), y.copy())
        self.face, self.work = Face.empty(n), np.zeros((2, n))
        self.solved = False
        self.pivots_left = 200 + 4 * n

    def _factor(self) -> bool:
        with blas_threads(np.count_nonzero(self.face.free) ** 3 / 3):
            return refactor(self.dual, self.face)

    def interpolation_face(self) -> Face | None:
        """The face on which every row is free. It does not depend on the labels."""
        self.face.free[:] = True
        return self.face if self._factor() else None

    def _move_to(self, beta: Array) -> None:
        pivoting.move_to(self.dual, self.problem.y, beta)

    def _repair(self, face: Face) -> bool:
        """Block pivots from the interpolator, for as long as they make headway."""
        dual, budget, fewest, patience = self.dual, self.budget, len(face.free) + 1, 2
        budget.begin("interpolator")
        while budget.allows():
            budget.spend(1)
            pivoting.settle(dual, face._replace(step=self.face.step, spare=self.face.spare))
            moved = pivoting.repartition(dual, face, self.face.free)
            if moved == 0:
                if face is not self.face:  # the interpolator it is: refinement needs its factor
                    self.face = Face(*(part.copy() for part in face))
                return True
            budget.begin("pivoting")
            budget.report(self.problem, self.candidate)
            fewest, patience = min(fewest, moved), patience - (moved >= fewest)
            face = self.face
            if patience < 0 or not face.free.any() or not self._factor():
                break
        return False

    def _guess(self) -> bool:
        """SMO from the current beta. False if it crawls, as it does where K is far from full rank."""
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
        self.solved = False
        while not self.solved and self.pivots_left > 0 and not self.overwhelmed():
            limit = budget.allows(min(self.pivots_left, 1 + 10**8 // (n * n)))
            if limit == 0:
                break
            pivots, self.solved = pivoting.walk(self.dual, self.face, self.work, limit)
            if pivots:
                budget.begin("pivoting")
            budget.spend(min(pivots, limit))
            self.pivots_left -= max(pivots, 1)
            budget.report(self.problem, self.candidate)

    def run(self, start: Candidate | None, interpolation: Face | None) -> None:
        near = False
        if start is not None:
            self._move_to(start.alpha * self.problem.y)
        elif interpolation is not None:
            near = self._repair(interpolation)
            if not near and not self.budget.limit:
                self._move_to(np.zeros(len(self.norms)))
        if near or (not self.budget.limit and self._guess()):
            self.walk()

    def error(self) -> float:
        """About how far the rounding of K, and the jitter, have moved the margins."""
        return float(abs(self.dual.beta * self.jitter).max())

    def overwhelmed(self) -> bool:
        """The jitter is doing the separating: K is too coarse, or there is no hard margin."""
        return not self.error() < 0.01

    def correct(self, scores: Array) -> float:
        """Take the residuals from X's own scores, and return how far they are from optimal."""
        dual = self.dual
        dual.residual[:] = self.problem.y - scores - self.problem.ridge * dual.beta
        return pivoting.largest_violation(dual, self.face)

    def candidate(self, w: Array | None = None) -> Candidate:
        beta = self.dual.beta
        w = self.problem.design.tdot(beta) if w is None else w
        return Candidate(w, intercept(self.dual, self.face), abs(beta), self.solved)


def _refine(fits: list[_Fit], W: Array) -> None:
    """Iterative refinement. W is added to, never recomputed, so that its rounding is corrected."""
    design = fits[0].problem.design
    errors = {k: np.inf for k, fit in enumerate(fits) if fit.solved and fit.error() > ROUNDING}
    while errors:
        for k, scores in zip(list(errors), design.dot(W[list(errors)]), strict=True):
            error = fits[k].correct(scores)
            if error > ROUNDING and error < errors[k] / 4:
                errors[k] = error
            else:
                fits[k].solved = error <= 100 * ROUNDING
                del errors[k]
        if errors:
            before = np.array([fits[k].dual.beta for k in errors])
            spread(_Fit.walk, [fits[k] for k in errors])
            W[list(errors)] += design.tdot(np.array([fits[k].dual.beta for k in errors]) - before)
            errors = {k: error for k, error in errors.items() if fits[k].solved}


def solve(
    problems: Sequence[Problem],
    starts: Sequence[Candidate | None],
    budgets: Sequence[Budget],
    dtype: DTypeLike = np.float64,
) -> list[Candidate]:
    """Solve problems that differ only in their labels."""
    design = problems[0].design
    n, d = design.shape
    K = design.gram(dtype)
    norms = K.diagonal().astype(np.float64)
    wide = d >= n and any(start is None for start in starts)
    interpolation, found = None, []
    batch = max(2, 2**25 // (n * n))  # each fit may come to hold an n x n factor
    for first in range(0, len(problems), batch):
        numbers = range(first, min(first + batch, len(problems)))
        fits = [_Fit(problems[k], budgets[k], K, norms) for k in numbers]
        if wide and first == 0:
            owner = fits[0] if len(problems) == 1 else _Fit(problems[0], budgets[0], K, norms)
            interpolation = owner.interpolation_face()
        jobs = [(fit, starts[k], interpolation) for k, fit in zip(numbers, fits, strict=True)]
        spread(lambda job: _Fit.run(*job), jobs)
        W = design.tdot(np.array([fit.dual.beta for fit in fits]))
        _refine(fits, W)
        found += [fit.candidate(w) for fit, w in zip(fits, W, strict=True)]
    return found
