"""The proof of many problems on one Gram matrix K, where going back to X would cost ten fits.

The gap is that of `gap`, with |w|^2 = beta . K beta, and with each row's loss taken from the
`BoxDual` as the most that its beta could gain. K has lost digits that X has, so this proof asks
for more: the KKT conditions themselves, and a K whose rounding is as small.
"""

import math
from typing import NamedTuple

import numpy as np

from ...machine.arrays import EPSILON, Array
from ...machine.compiled import compiled, inlined
from ..dual import BoxDual, clip, is_clearly_free, middle_intercept, one_of, shrink, violation
from .stretch import clearing

PROVED_GAP = 1e-9  # a tenth of the default tol
ADMITTED_VIOLATION = 1e-9  # of the KKT conditions, in units of the margin
ADMITTED_DRIFT = 1e-11  # sum(beta) over sum(|beta|), after many updates of beta in place


class Proofs(NamedTuple):
    """An entry for each problem."""

    gaps: Array  # infinite where nothing is proved
    intercepts: Array


def unproved(gaps: Array, tol: float) -> Array:
    """The numbers of the answers that must not be used."""
    proved = gaps <= min(PROVED_GAP, tol)
    return (~proved).nonzero()[0]


@compiled
def _intercept(
    dual: BoxDual, beta: Array, f: Array, mean_size: float, residuals: Array, snapped: Array
) -> float:
    """The mean of the b that each free row asks for; with none, the middle of what the rest allow.

    `f` is K beta, and `mean_size` the mean of |beta|. The last two arrays are scratch.
    """
    target, low, high, ridge, epsilon, _ = dual
    total = 0.0
    count = 0
    for i in range(len(beta)):
        bound = max(high[i], -low[i])
        free = is_clearly_free(abs(beta[i]), min(bound, mean_size), bound)
        residual = target[i] - f[i] - ridge[i] * beta[i] - math.copysign(epsilon, beta[i])
        total += residual if free else 0.0
        count += free
    if count:
        return total / count
    for i in range(len(beta)):
        bound = high[i] if beta[i] > 0 else low[i]
        residuals[i] = target[i] - f[i]
        snapped[i] = bound if abs(beta[i]) > abs(bound) / 2 else 0.0
    return middle_intercept(residuals, snapped, low, high, epsilon)


@inlined
def _loss(residual: float, low: float, high: float, ridge: float) -> float:
    """A row's cost times its loss, given how far its score lies outside the tube."""
    far_end = high if residual > 0 else low
    best = clip(residual / ridge, low, high) if ridge > 0 else far_end
    return best * (residual - ridge * best / 2) if residual != 0 else 0.0


@compiled
def prove(
    dual: BoxDual,
    norms: Array,
    stretchable: bool,
    beta: Array,
    f: Array,
    scratch: Array,
    more_scratch: Array,
) -> tuple[float, float]:
    """(gap, b). f comes as K beta, and leaves as the scores."""
    target, low, high, ridge, epsilon, zero_total = dual
    n = len(beta)
    mass = 0.0
    total = 0.0
    squared_length = 0.0  # of w
    squared_terms = 0.0  # of the sum X' beta
    longest = 0.0
    for i in range(n):
        longest = max(longest, norms[i])
        mass += abs(beta[i])
        total += beta[i]
        squared_length += beta[i] * f[i]
        squared_terms += beta[i] * beta[i] * norms[i]
    b = _intercept(dual, beta, f, mass / n, scratch, more_scratch) if zero_total else 0.0

    faults = 0
    squared_errors = 0.0
    gain = -epsilon * mass
    for i in range(n):
        f[i] += b
        residual = target[i] - f[i] - ridge[i] * beta[i]
        error = max(violation(residual, beta[i], low[i], high[i], epsilon), 0.0)
        in_box = (beta[i] >= low[i]) & (beta[i] <= high[i])
        faults += not (in_box & (error <= ADMITTED_VIOLATION))
        squared_errors += error * error
        gain += beta[i] * (target[i] - ridge[i] * beta[i] / 2)

    worst_error = math.sqrt(squared_errors) + 2 * EPSILON
    stretch = clearing(worst_error) if stretchable else 1.0
    primal = stretch * stretch * squared_length / 2
    for i in range(n):
        primal += _loss(shrink(target[i] - stretch * f[i], epsilon), low[i], high[i], ridge[i])

    rounding = EPSILON * math.sqrt(squared_terms * longest)
    balanced = not zero_total or abs(total) <= ADMITTED_DRIFT * mass
    if not (faults == 0 and rounding <= ADMITTED_VIOLATION and balanced and mass > 0):
        return math.inf, b
    return abs(primal - gain + squared_length / 2) / primal, b


@compiled
def _prove_each(
    duals: BoxDual, norms: Array, stretchable: bool, B: Array, F: Array, scratch: Array, out: Proofs
) -> None:
    for t in range(len(B)):
        gap, b = prove(one_of(duals, t), norms, stretchable, B[t], F[t], scratch[0], scratch[1])
        out.gaps[t] = gap
        out.intercepts[t] = b


def prove_all(duals: BoxDual, norms: Array, stretchable: bool, B: Array, F: Array) -> Proofs:
    """Judge each row of B. F comes as B K, and leaves as the scores. `norms` is K's diagonal."""
    proofs = Proofs(np.empty(len(B)), np.empty(len(B)))
    _prove_each(duals, norms, stretchable, B, F, np.empty((2, len(norms))), proofs)
    return proofs
