"""One fit of the `BoxDual` on a given kernel.

An SMO update costs a few passes over n numbers. With m rows free, their factor costs m^3 / 3, and
a pivot m^2 and more. So SMO runs for as long as it is the cheaper way, which on a well-conditioned
K is to the end. Otherwise the active-set method finishes. Either is then refined against K beta.
"""

import math
from collections.abc import Callable

import numpy as np

from ...design.kernel.unfactored import lengths_of
from ...machine import memory
from ...machine.arrays import Array, scattered
from ...problem.dual import KKT_TOLERANCE, ROUNDING_BETA, BoxDual
from ...problem.problem import Problem
from ...problem.proof.on_gram import prove_all
from ...problem.solution import Candidate
from ..budget import Budget
from ..gram import face as faces, pivoting, smo
from ..gram.matrix import DOUBLE_JITTER, Gram
from ..gram.single import JITTER_SEPARATES
from ..gram.state import State, pose, switch_sides
from .handover import SMO_GOAL, Handover

# The free rows are solved for a margin that is wider by this, so that their errors cost no loss.
CLEARANCE = KKT_TOLERANCE
PIVOTS_AT_ONCE = 50  # between two looks at the budget
SPARE_ROOM = 1.1  # in the factor, so that it is seldom moved as it grows
# A kernel of low rank that has been rounded is slightly indefinite, and needs more jitter.
JITTER_GROWTH = 30
MOST_JITTER = 1e-3  # of the diagonal: the most rounding that a kernel may have
ASTRAY = 1e-2  # an error of a free row's residual that no asymmetry of K explains
MOST_REFINEMENTS = 100
CONVERGING = 1 / 2  # the factor on the error from which a refinement is worth another


def _with_clearance(problem: Problem) -> BoxDual:
    dual = problem.dual
    if problem.loss.has_margin:
        return dual._replace(target=(1 + CLEARANCE) * dual.target)
    return dual._replace(epsilon=max(0.0, dual.epsilon - CLEARANCE))


def _reshaped(dual: BoxDual, reshape: Callable[[Array], Array]) -> BoxDual:
    target, low, high, ridge, epsilon, zero_total = dual
    arrays = reshape(target), reshape(low), reshape(high), reshape(ridge)
    return BoxDual(*arrays, epsilon, zero_total)


class _Fit:
    """The state may have more rows than the problem. The others are held at 0."""

    def __init__(self, problem: Problem, start: Candidate | None, budget: Budget) -> None:
        self.problem = problem
        self.budget = budget
        self.kernel = problem.design.kernel()
        K, self.places = self.kernel.enclosing()
        self.n = len(K)
        self.own_dual = _with_clearance(problem)
        self.dual = _reshaped(self.own_dual, self._padded)
        gram = Gram(problem.design, K)
        self.lengths = np.sqrt(abs(gram.norms))
        # Even float32's values are exact here, so they start with no more jitter than float64's.
        self.least_jitter = DOUBLE_JITTER * (abs(gram.norms) + gram.typical)
        self.jitter_growth = 1.0
        self.rows_when_jittered = 0
        self.state = State.on(gram, problem.fit_intercept)._replace(jitter=self.least_jitter.copy())
        beta = np.zeros(self.n) if start is None else self._padded(start.beta.copy())
        pose(self.state, self.dual, beta)
        self.face = faces.Face.empty(self.n, capacity=0)
        self.pivots_left = pivoting.most_pivots(len(self.kernel))
        self.is_pivoting = False

    def _padded(self, values: Array) -> Array:
        return scattered(values, self.places, self.n)

    @property
    def beta(self) -> Array:
        return self.state.beta.copy() if self.places is None else self.state.beta[self.places]

    def _may_go_on(self) -> bool:
        """Not if the jitter is doing the separating: there is no margin, or it is rounding."""
        error = abs(self.state.beta * self.least_jitter).max()
        return bool(error < JITTER_SEPARATES and self.budget.allows())

    def _free_rows(self) -> Array:
        state = self.state
        return (state.low < state.beta) & (state.beta < state.high)

    def _solved_by_smo(self) -> bool:
        state = self.state
        handover = Handover(len(self.kernel), self.n)
        self.budget.begin("SMO")
        b = faces.intercept(state, self.face) if state.beta.any() else 0.0
        b = b if math.isfinite(b) else 0.0
        while self._may_go_on():
            last_beta = state.beta.copy()
            was_free = self._free_rows()
            b, worst = smo.improve(state, b, handover.updates_per_round, SMO_GOAL)
            switched = switch_sides(state, self.dual, self.face.free, b)
            self.budget.spend(1)
            self.budget.report(self.problem, self.candidate)
            is_free = self._free_rows()
            free = int(np.count_nonzero(is_free))
            if worst <= SMO_GOAL and not switched:
                return not handover.is_cheap(free)  # pivots are exact, which a tiny C needs
            freed_or_fixed = (state.beta != last_beta) & ~(was_free & is_free)
            if handover.is_due(worst, free, int(np.count_nonzero(freed_or_fixed)) + switched):
                break
        return False

    # The factor

    def _make_room(self, rows: int) -> None:
        """For a factor of so many rows, and for those that the next pivots may add."""
        needed = min(len(self.kernel), rows + PIVOTS_AT_ONCE + pivoting.MOST_ADDED)
        if len(self.face.R) >= needed:
            return
        capacity = min(len(self.kernel), int(SPARE_ROOM * needed))
        memory.require(capacity**2, f"A factor of {rows:,} support vectors", "Use fewer rows")
        R = np.empty((capacity, capacity))
        m = self.face.size[0]
        R[:m, :m] = self.face.R[:m, :m]
        self.face = self.face._replace(R=R)

    def _factor_free_rows(self, jitter_growth: float) -> bool:
        """With so many times the least jitter, or with more. False if not even the most will do.

        The residuals stay as they are. So the jitter only holds beta back, as a proximal term does.
        """
        state = self.state
        free = self._free_rows()
        count = int(np.count_nonzero(free))
        self.face.size[0] = 0
        self._make_room(count)
        self.face.free[:] = free
        while jitter_growth * DOUBLE_JITTER < MOST_JITTER:
            state.jitter[:] = jitter_growth * self.least_jitter
            state.diagonal[:] = self.dual.ridge + state.jitter
            if self.problem.design.factorise(self.face.R, faces.load(state, self.face)):
                self.jitter_growth = jitter_growth
                self.rows_when_jittered = count if jitter_growth > 1 else 0
                return True
            jitter_growth *= JITTER_GROWTH
        return False

    # Pivots

    def _factor_is_sound(self) -> bool:
        """Not once it has taken in rows that make it indefinite. The pivots then go astray."""
        state, face = self.state, self.face
        rounding = DOUBLE_JITTER * self.lengths.max() * (abs(state.beta) @ self.lengths)
        # They always stop on a face's minimum, where the free rows' residuals are all b.
        errors = state.residual[face.free] - faces.intercept(state, face)
        return bool(abs(errors).max(initial=0) <= ASTRAY + rounding)

    def _go_back_to(self, beta: Array) -> None:
        """The residuals may hold NaN, so they are formed anew."""
        state = self.state
        state.beta[:] = 0
        state.residual[:] = state.target
        pose(state, self.dual, beta)
        state.residual[:] += state.jitter * state.beta

    def _solved_by_pivots(self) -> bool:
        budget = self.budget
        has_factor = self.is_pivoting or self._factor_free_rows(jitter_growth=1)
        self.is_pivoting = True
        while has_factor and self.pivots_left > 0 and self._may_go_on():
            budget.begin("pivoting")
            limit = budget.allows(PIVOTS_AT_ONCE)
            self._make_room(int(self.face.size[0]))
            last_beta = self.state.beta.copy()
            pivots, solved = pivoting.active_set(self.state, self.face, self.dual, limit)
            budget.spend(min(pivots, limit))
            self.pivots_left -= max(pivots, 1)
            if not self._factor_is_sound():
                self._go_back_to(last_beta)
                has_factor = self._factor_free_rows(JITTER_GROWTH * self.jitter_growth)
            elif self.face.size[0] < self.rows_when_jittered / 2:  # and so may need less
                has_factor = self._factor_free_rows(jitter_growth=1)
            elif solved:
                return True
            budget.report(self.problem, self.candidate)
        return False

    # The whole

    def _descend(self) -> bool:
        """To the optimum for the present residuals. False if it gives up."""
        if not self.is_pivoting and self._solved_by_smo():
            return True
        return self._may_go_on() and self._solved_by_pivots()

    def candidate(self, products: Array | None = None) -> Candidate:
        """`products` is K beta, if that is at hand."""
        beta = self.beta
        beta[abs(beta) <= ROUNDING_BETA * np.minimum(self.problem.costs, abs(beta).mean())] = 0
        products = self.kernel.times(beta) if products is None else products
        duals = _reshaped(self.own_dual, np.atleast_2d)
        scores = products[None].copy()
        (b,) = prove_all(duals, self.kernel.norms, False, beta[None], scores).intercepts
        return Candidate(lengths_of(beta, products), b if math.isfinite(b) else 0.0, beta)

    def run(self) -> Candidate:
        """The residuals gather rounding, the jitter and any asymmetry of K, so they are renewed."""
        state = self.state
        last_error = math.inf
        for _ in range(MOST_REFINEMENTS):
            last_beta = state.beta.copy()
            if not self._descend():
                return self.candidate()
            products = self.kernel.times(self.beta)
            state.residual[:] = state.target - self._padded(products) - self.dual.ridge * state.beta
            error = pivoting.largest_violation(state, self.face)
            # The part of the error that is the jitter's goes in the end, however slowly.
            held_back = abs(state.jitter * (state.beta - last_beta)).max()
            is_improving = error < CONVERGING * last_error or held_back > CONVERGING * error
            if not (error > KKT_TOLERANCE and is_improving):
                break
            last_error = error
        return self.candidate(products)._replace(finished=True)


def solve(problem: Problem, start: Candidate | None, budget: Budget) -> Candidate:
    return _Fit(problem, start, budget).run()
