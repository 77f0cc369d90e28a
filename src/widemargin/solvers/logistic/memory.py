"""What L-BFGS remembers: the last steps, and how each changed the gradient (Nocedal, 1980).

Every array has a row for each problem. A step or a gradient holds w's entries, and last b's.
"""

from typing import NamedTuple

import numpy as np

from ...machine import blas
from ...machine.arrays import Array
from ...machine.compiled import compiled, inlined
from ..conjugate import add_multiple, inner


class Metric(NamedTuple):
    """A first guess at the inverse Hessian: a diagonal, on columns that are centred.

    At the rows' mean under their curvature, b is independent of w. Without that centring, a rare
    class takes half as many iterations again.
    """

    centres: Array
    inverse_diagonal: Array  # one for all problems
    inverse_totals: Array  # one over the sum of the curvature; 0 without an intercept
    # For one problem, the Cholesky factor of a recent Hessian can stand in for all that.
    R: Array  # empty if it does not


class Memory(NamedTuple):
    steps: Array  # (problems, places, d + 1). Step number t is at the place t % places
    changes: Array  # in the gradient
    inverse_products: Array  # 1 / (step . change); 0 for a pair that is to be ignored
    factors: Array  # scratch, with an entry for each place

    @classmethod
    def empty(cls, problems: int, places: int, d: int) -> "Memory":
        return cls(*np.empty((2, problems, places, d + 1)), *np.zeros((2, problems, places)))

    def add(self, problems: Array, number: int, steps: Array, changes: Array) -> None:
        place = number % self.steps.shape[1]
        products = np.einsum("kj,kj->k", steps, changes)
        self.steps[problems, place] = steps
        self.changes[problems, place] = changes
        self.inverse_products[problems, place] = np.where(products > 0, 1 / products, 0)


@inlined
def _squared_length(metric: Metric, k: int, vector: Array) -> float:
    centre, of_b = metric.centres[k], vector[-1]
    total = of_b * of_b * metric.inverse_totals[k]
    for j in range(len(centre)):
        total += (vector[j] - of_b * centre[j]) ** 2 * metric.inverse_diagonal[j]
    return total


@inlined
def _apply(metric: Metric, k: int, scale: float, vector: Array) -> None:
    centre, of_b = metric.centres[k], vector[-1]
    for j in range(len(centre)):
        vector[j] = scale * (vector[j] - of_b * centre[j]) * metric.inverse_diagonal[j]
    vector[-1] = scale * of_b * metric.inverse_totals[k] - inner(centre, vector)


@compiled
def times_inverse_hessian(
    memory: Memory, metric: Metric, count: int, k: int, vector: Array
) -> None:
    """The two-loop recursion for problem k, in place, after `count` steps."""
    steps, changes = memory.steps[k], memory.changes[k]
    inverse_products, factors = memory.inverse_products[k], memory.factors[k]
    places = len(steps)
    oldest = max(0, count - places)
    for number in range(count - 1, oldest - 1, -1):
        place = number % places
        factors[place] = inverse_products[place] * inner(steps[place], vector)
        add_multiple(vector, -factors[place], changes[place])

    newest = (count - 1) % places
    if len(metric.R):
        blas.solve_factored(metric.R, len(metric.R), vector)
    elif count > 0 and inverse_products[newest] > 0:
        # This scale makes the metric agree with the curvature along the last step.
        scale = 1 / (inverse_products[newest] * _squared_length(metric, k, changes[newest]))
        _apply(metric, k, scale, vector)
    else:
        _apply(metric, k, 1.0, vector)

    for number in range(oldest, count):
        place = number % places
        correction = inverse_products[place] * inner(changes[place], vector)
        add_multiple(vector, factors[place] - correction, steps[place])
