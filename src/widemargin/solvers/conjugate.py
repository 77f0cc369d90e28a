"""Preconditioned conjugate gradients: the one loop, for every system that is too large to factor.

An iteration costs one product with the matrix, and one with the preconditioner. `solve_iteratively`
runs the loop as Python, on NumPy's products. A compiled caller gives `conjugate_gradients` a system
of its own, which is any object, and four functions that take it and the loop's `Vectors`:

    precondition   sets `preconditioned` from `residual`
    is_solved      says whether to stop, given also residual . preconditioned
    multiply       sets `image` to the matrix times `direction`
    advance        takes the step, or part of it; True if the system changed, so the loop restarts
"""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np

from ..machine.arrays import Array
from ..machine.compiled import compiled, inlined
from .budget import Budget

System = TypeVar("System")
Product = Callable[[Array], Array]  # of a matrix with a vector


class Vectors(NamedTuple):
    solution: Array
    residual: Array
    preconditioned: Array
    direction: Array
    image: Array
    # One element: the last residual . preconditioned, which lets a later call go on. 0 restarts.
    last_product: Array

    @classmethod
    def starting_at_zero(cls, right_hand_side: Array) -> "Vectors":
        vectors = cls._make([*np.zeros((5, len(right_hand_side))), np.zeros(1)])
        vectors.residual[:] = right_hand_side
        return vectors


@compiled
def inner(first: Array, second: Array) -> float:
    total = 0.0
    for i in range(len(first)):
        total += first[i] * second[i]
    return total


@compiled
def _next_direction(direction: Array, preconditioned: Array, share: float) -> None:
    for i in range(len(direction)):
        direction[i] = preconditioned[i] + share * direction[i]


@compiled
def add_multiple(total: Array, factor: float, vector: Array) -> None:
    for i in range(len(total)):
        total[i] += factor * vector[i]


@inlined
def full_step(_: object, vectors: Vectors, length: float) -> bool:
    """`advance` for a system without bounds."""
    add_multiple(vectors.solution, length, vectors.direction)
    add_multiple(vectors.residual, -length, vectors.image)
    return False


@inlined
def conjugate_gradients(
    system: System,
    vectors: Vectors,
    limit: int,
    precondition: Callable[[System, Vectors], None],
    is_solved: Callable[[System, Vectors, float], bool],
    multiply: Callable[[System, Vectors], None],
    advance: Callable[[System, Vectors, float], bool],
) -> tuple[int, bool]:
    """Returns the iterations taken, and whether the system was solved within `limit`."""
    for iteration in range(limit):
        precondition(system, vectors)
        product = inner(vectors.residual, vectors.preconditioned)
        if is_solved(system, vectors, product):
            return iteration, True
        last = vectors.last_product[0]
        share = product / last if last > 0 else 0.0
        _next_direction(vectors.direction, vectors.preconditioned, share)
        multiply(system, vectors)
        length = np.float64(product) / inner(vectors.direction, vectors.image)
        restart = advance(system, vectors, length)
        vectors.last_product[0] = 0.0 if restart else product
    return limit, False


def solve_iteratively(
    times_matrix: Product,
    times_inverse: Product,
    rhs: Array,
    is_close_enough: Callable[[Array, Array], bool],
    limit: int,
    budget: Budget,
    start: Array | None = None,
) -> tuple[Array, bool]:
    """The solution, and whether it `is_close_enough`, which is given it and its residual.

    To keep linear constraints, give a start that meets them, and a preconditioner `times_inverse`
    that first takes their multipliers' share out of the residual, in place.
    """

    def precondition(_: None, vectors: Vectors) -> None:
        vectors.preconditioned[:] = times_inverse(vectors.residual)

    def must_stop(_: None, vectors: Vectors, product: float) -> bool:
        can_go_on = product > 0 and budget.allows()
        return not can_go_on or is_close_enough(vectors.solution, vectors.residual)

    def multiply(_: None, vectors: Vectors) -> None:
        vectors.image[:] = times_matrix(vectors.direction)

    vectors = Vectors.starting_at_zero(rhs)
    if start is not None:
        vectors.solution[:] = start
        vectors.residual[:] -= times_matrix(start)
    conjugate_gradients(None, vectors, limit, precondition, must_stop, multiply, full_step)
    return vectors.solution, is_close_enough(vectors.solution, vectors.residual)
