"""Preconditioned conjugate gradients: the one loop, for every system that is too large to factor.

It runs as Python on a system of NumPy products, and is compiled into a caller that is compiled.
A system is any object, with four functions that take it and the loop's `Vectors`:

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

System = TypeVar("System")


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
def _turn(direction: Array, preconditioned: Array, memory: float) -> None:
    for i in range(len(direction)):
        direction[i] = preconditioned[i] + memory * direction[i]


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
        _turn(vectors.direction, vectors.preconditioned, product / last if last > 0 else 0.0)
        multiply(system, vectors)
        length = np.float64(product) / inner(vectors.direction, vectors.image)
        restart = advance(system, vectors, length)
        vectors.last_product[0] = 0.0 if restart else product
    return limit, False
