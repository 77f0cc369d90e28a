"""The Newton equations of Crammer and Singer's problem, in whichever space is smaller.

Let J_i take the mean out of row i's free classes and drop the others. The step (dW, db) solves
    dW + U X = -G,    U 1 = -g_b,    where column i of U is sigma_i J_i (dW x_i + db).
That is k (d + 1) equations in the step, or m in U, where m counts each row's free classes but one.
Where both are many, conjugate gradients on U go first.
"""

import numpy as np

from ...machine.arrays import Array
from ...machine.lazy import lazy
from ...problem.crammer_singer import CrammerSingerProblem
from ...problem.problem import ROUNDED_TOTAL
from ..budget import Budget
from ..cholesky import MOST_FACTORED
from ..newton.heavy import Split
from ..newton.lagrangian import Direction
from ..newton.system import ALWAYS_COLUMNS, ALWAYS_FACTORED
from . import factored, iterated
from .curved_rows import ClassSteps, CurvedRows

COLUMN_PREFERENCE = 1.3  # the column form may have this many times the row form's unknowns
MOST_CANCELLATION = 1e12  # as in `newton.system`, less a digit for the differences of classes


class CrammerSingerSystem:
    """Its flags are those of `lagrangian.System`."""

    def __init__(self, problem: CrammerSingerProblem, budget: Budget) -> None:
        self.problem = problem
        self.design = problem.design
        self.budget = budget
        self.inexact = False
        self.imprecise = False
        self._iterations_pay = True  # until they prove slower than a factorisation

    @lazy
    def _split(self) -> Split:
        return Split(self.design)

    def _should_iterate(self, unknowns: int) -> bool:
        if unknowns <= ALWAYS_FACTORED:
            return False
        # Heavy columns slow conjugate gradients down.
        return unknowns > MOST_FACTORED or (self._iterations_pay and not len(self._split.heavy))

    def _step(self, curved: CurvedRows, G: Array, g_b: Array) -> ClassSteps:
        n, d = self.design.shape
        in_columns = len(G) * (d + 1)
        self.inexact = self._should_iterate(min(curved.unknowns, in_columns))
        if self.inexact:
            step, was_quick = iterated.solve(curved, self.budget, G, g_b)
            self._iterations_pay &= was_quick
            return step
        if in_columns <= max(
            ALWAYS_COLUMNS, min(COLUMN_PREFERENCE * curved.unknowns, MOST_FACTORED)
        ):
            return factored.by_columns(curved, G, g_b)
        if (curved.sigmas * self._split.norms[curved.places]).max() > MOST_CANCELLATION:
            if d <= n and in_columns <= MOST_FACTORED:
                return factored.by_columns(curved, G, g_b)
            self.imprecise = d > n
        return factored.by_rows(curved, self._split, G, g_b)

    def solve(self, free: Array, sigmas: Array, mass: float, G: Array, g_b: Array) -> Direction:
        """`free` is (n, k), and `mass` is sum(|beta|)."""
        curved = CurvedRows.of(self.problem, free, sigmas)
        group_means = curved.group_means
        # Nothing resists moving the intercepts of a whole group. A line search finds how far to go.
        tilt = group_means @ g_b
        tilt[abs(tilt) <= ROUNDED_TOTAL * mass] = 0
        if tilt.any():
            db = -tilt / abs(tilt).max()
            return Direction(np.zeros_like(G), db, float(g_b @ db))
        g_b = g_b - group_means @ g_b
        if len(curved.places) == 0:
            dW, db = -G, np.zeros_like(g_b)
        else:
            dW, db = self._step(curved, G, g_b)
            db = db - group_means @ db
        return Direction(dW, db, float(np.vdot(G, dW) + g_b @ db))
