"""Compiled loops over many problems on one Gram matrix: the active-set walk, and the proof."""

import math

from ..machine.arrays import EPSILON, Array
from ..machine.compiled import compiled
from ..solvers import pivoting, smo
from ..solvers.face import Dual, Face, push, refactor
from ..solvers.wide import GUESSED


@compiled
def _make_feasible(dual: Dual, y: Array, start: Array) -> None:
    """Clip the start, and shed any excess from the free rows first, which disturbs it least."""
    excess = 0.0
    for i in range(len(y)):
        start[i] = min(max(start[i], dual.low[i]), dual.high[i])
        if abs(start[i]) > (1 - 1e-12) * (dual.high[i] - dual.low[i]):
            start[i] = dual.high[i] + dual.low[i]
        excess += start[i]
    for any_row in range(2 if dual.shift > 0 else 0):
        for i in range(len(y)):
            if start[i] * excess > 0 and (any_row or dual.low[i] < start[i] < dual.high[i]):
                shed = y[i] * min(abs(excess), abs(start[i]))
                start[i] -= shed
                excess -= shed


@compiled
def walk_each(
    dual: Dual,
    face: Face,
    work: Array,
    Y: Array,
    costs: Array,
    settings: tuple[bool, int, int],
    B: Array,
) -> None:
    """Solve each problem from its row of B, or if that is zero from the last problem's answer.

    `work` holds the walk's two rows, the jitter, the diagonal of K, and a spare. The settings are
    whether the hinge is squared, and the most SMO updates and pivots. The dual comes and goes
    with its residual at -K beta.
    """
    (squared, updates, pivots), n = settings, Y.shape[1]
    jitter, norms, curvature = work[2], work[3], work[4]
    for t in range(len(Y)):
        y, start, cold, same = Y[t], B[t], True, t > 0
        for i in range(n):
            cold &= start[i] == 0
            same &= y[i] == Y[t - 1, i]
            cost = costs[t, i]
            bound = y[i] * (math.inf if squared and cost > 0 else cost)
            dual.low[i], dual.high[i], dual.diagonal[i] = min(bound, 0), max(bound, 0), 0
        for i in range(n if cold and same else 0):
            start[i] = dual.beta[i]
        _make_feasible(dual, y, start)
        for i in range(n):
            if start[i] != dual.beta[i]:
                push(dual, i, start[i] - dual.beta[i])
                dual.beta[i] = start[i]
        for i in range(n):
            dual.diagonal[i] = jitter[i] + (0.5 / costs[t, i] if squared and costs[t, i] > 0 else 0)
            dual.residual[i] += y[i] - dual.diagonal[i] * dual.beta[i]
            curvature[i] = norms[i] + dual.diagonal[i]
        smo.sweep(dual, curvature, 0.0, updates, GUESSED)
        for i in range(n):
            face.free[i] = dual.low[i] < dual.beta[i] < dual.high[i]
        if refactor(dual, face):
            pivoting.walk(dual, face, work, pivots)
        size = 0.0
        for i in range(n):
            start[i] = dual.beta[i]
            size = max(size, abs(start[i]) * norms[i])
            dual.residual[i] -= y[i] - dual.diagonal[i] * dual.beta[i]
        for i in range(0 if size < 1e5 else n):  # its rounding would spoil the next problem
            dual.beta[i] = dual.residual[i] = 0


@compiled
def _intercept(y: Array, costs: Array, squared: bool, beta: Array, f: Array, mean: float) -> float:
    """From the rows on the margin, or with none the midpoint that the others allow."""
    level, count = 0.0, 0
    for i in range(len(y)):
        alpha, cost = abs(beta[i]), costs[i]
        inside = (alpha > 1e-10 * min(cost, mean)) & (squared | (alpha < (1 - 1e-10) * cost))
        edge = y[i] - f[i] - (beta[i] / (2 * cost) if squared else 0.0)
        level += edge if inside else 0.0
        count += inside
    if count:
        return level / count
    least, most = -math.inf, math.inf
    for i in range(len(y)):
        if costs[i] > 0 and (y[i] > 0) != (abs(beta[i]) > costs[i] / 2):
            least = max(least, y[i] - f[i])
        elif costs[i] > 0:
            most = min(most, y[i] - f[i])
    return (least + most) / 2


@compiled
def prove_each(
    norms: Array, Y: Array, costs: Array, flags: tuple[bool, bool], B: Array, F: Array, out: Array
) -> None:
    """Given F = B K, add the intercepts to F, and fill out with each (gap, intercept).

    The flags are whether the hinge is squared and whether there is an intercept. The gap is that
    of `certificate`, with |w|^2 = beta . K beta and the model stretched by its margin error. It is
    infinite unless the KKT conditions hold, and K's own rounding is small, to 1e-9 of the margin.
    """
    squared, fit_intercept = flags
    largest = 0.0
    for norm in norms:
        largest = max(largest, norm)
    for t in range(len(Y)):
        y, cost, beta, f, n = Y[t], costs[t], B[t], F[t], len(norms)
        total, excess, length, size = 0.0, 0.0, 0.0, 0.0
        for i in range(n):
            total += y[i] * beta[i]
            excess += beta[i]
            length += beta[i] * f[i]
            size += beta[i] * beta[i] * norms[i]
        b = _intercept(y, cost, squared, beta, f, total / n) if fit_intercept else 0.0
        faults, squares, gain = 0, 0.0, total
        for i in range(n):
            f[i] += b
            alpha, live = y[i] * beta[i], cost[i] > 0
            ridge = alpha / (2 * cost[i]) if squared & live else 0.0
            pull, top = 1 - y[i] * f[i] - ridge, math.inf if squared & live else cost[i]
            error = pull if ((pull > 0) & (alpha < top)) | ((pull < 0) & (alpha > 0)) else 0.0
            faults += not ((alpha >= 0) & (alpha <= top) & (abs(error) <= 1e-9))
            squares += error * error
            gain -= alpha * ridge / 2
        stretch, loss = 1 + math.sqrt(squares) + 4 * EPSILON, 0.0
        for i in range(n):
            slack = 1 - stretch * y[i] * f[i]
            term = cost[i] * (slack * slack if squared else slack)
            loss += term if slack > 0 else 0.0
        primal = stretch * stretch * length / 2 + loss
        sound = faults == 0 and EPSILON * math.sqrt(size * largest) <= 1e-9 and total > 0
        sound = sound and not (fit_intercept and abs(excess) > 1e-11 * total)
        out[t, 0] = abs(primal - gain + length / 2) / primal if sound else math.inf
        out[t, 1] = b
