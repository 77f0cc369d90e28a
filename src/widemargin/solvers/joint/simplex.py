"""One row's multipliers. With beta = y alpha they sum to 0, no rival's is above 0, and the row's
own is at most its cost: a shifted simplex. Those below their bound are free."""

import numpy as np

from ...machine.arrays import Array
from ...machine.compiled import compiled


@compiled
def level_out(z: Array, own: int, cost: float, free: Array, beta: Array) -> None:
    """The beta nearest to z that is at its bounds outside `free`, whatever it does inside."""
    base, total, count = 0.0, 0.0 if free[own] else cost, 0
    for c in range(len(z)):
        if free[c]:
            base = base if count else z[c]  # differences keep the digits that a large z would lose
            total += z[c] - base
            count += 1
    for c in range(len(z)):
        beta[c] = z[c] - base if free[c] else 0.0
    for c in range(len(z)):
        beta[c] -= total / count if free[c] else 0.0
    if not free[own]:
        beta[own] = cost


@compiled
def project(z: Array, own: int, cost: float, free: Array, beta: Array) -> int:
    """The nearest beta to z, by Michelot's method. Returns how many classes are free."""
    lowest, count = own, 0
    for c in range(len(z)):
        lowest = c if z[c] < z[lowest] else lowest
        free[c] = (z[c] < z[own]) | (c == own)
        count += free[c]
    while True:
        level_out(z, own, cost, free, beta)
        before = count
        for c in range(len(z)):
            if free[c] and c != lowest and beta[c] >= (cost if c == own else 0.0):
                free[c] = False
                count -= 1
        if count == before:
            return count


@compiled
def link(free: Array, labels: Array) -> None:
    """Give classes one label if a chain of rows, each with two of them free, ties them together."""
    n, k = free.shape
    for c in range(k):
        labels[c] = c
    for i in range(n):
        first = -1
        for c in range(k):
            if free[i, c] and first < 0:
                first = labels[c]
            elif free[i, c] and labels[c] != first:
                old = labels[c]
                for other in range(k):
                    labels[other] = first if labels[other] == old else labels[other]


def all_tied(free: Array) -> bool:
    """Whether the rows, here the columns of `free`, leave no set of intercepts loose."""
    link(np.ascontiguousarray(free.T), labels := np.empty(len(free), np.intp))
    return not np.ptp(labels)
