"""One row's multipliers, which lie on a shifted simplex.

They sum to 0, no rival's is above 0, and the row's own is at most its cost. A class whose
multiplier is below its bound is free.
"""

from ...machine.arrays import Array
from ...machine.compiled import compiled


@compiled
def project_on_face(z: Array, own: int, cost: float, free: Array, beta: Array) -> None:
    """The beta nearest to z that is at its bounds outside `free`, whatever it does inside."""
    origin = 0.0  # the first free z: differences from it keep the digits that a large z would lose
    total = 0.0 if free[own] else cost
    count = 0
    for c in range(len(z)):
        if free[c]:
            if count == 0:
                origin = z[c]
            total += z[c] - origin
            count += 1
    # Two loops, so that the compiler cannot regroup the two subtractions.
    for c in range(len(z)):
        beta[c] = z[c] - origin if free[c] else 0.0
    for c in range(len(z)):
        beta[c] -= total / count if free[c] else 0.0
    if not free[own]:
        beta[own] = cost


@compiled
def project(z: Array, own: int, cost: float, free: Array, beta: Array) -> int:
    """The nearest beta to z, by Michelot's method. Returns how many classes are free."""
    lowest = own  # which is always free
    count = 0
    for c in range(len(z)):
        if z[c] < z[lowest]:
            lowest = c
        free[c] = (z[c] < z[own]) | (c == own)
        count += free[c]
    while True:
        project_on_face(z, own, cost, free, beta)
        before = count
        for c in range(len(z)):
            bound = cost if c == own else 0.0
            if free[c] and c != lowest and beta[c] >= bound:
                free[c] = False
                count -= 1
        if count == before:
            return count
