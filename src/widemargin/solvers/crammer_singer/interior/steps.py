"""A step: Mehrotra's predictor and corrector, and if that is short one of Gondzio's.

On the central path each multiplier times its slack is mu times its row's cost. So a row of weight
2 follows the same path as two copies of it.

Among thousands of rows a few would always cut the step short. So it goes past those, and each is
put back inside on its own: its level rises, or its multipliers stop early. That halves the steps.
"""

from ....machine.arrays import Array
from ....machine.compiled import compiled, inlined
from . import equations as newton
from .equations import Equations, Step
from .lists import Data, Point, best_above, find_leads, score

TO_BOUNDARY = 0.99  # the share of the longest step that is taken
LEAST_CENTRING = 1e-3  # the share of mu that a step aims for
PASSED_SHARE = 0.02  # of the rows with several entries, whose boundaries a step may pass
BINS = 64  # in which the rows' own longest steps are counted
KEPT_SHARE = 0.1  # of a multiplier or a slack that the step would have made negative
REBOUND = 1.5  # such a slack rises by so many times its fall below 0
LEAST_SHARE = 0.05  # of a step, that is taken however far an unlisted class overshoots
# Gondzio's corrector aims for a step that is longer by STRETCH, unless it is LONG_ENOUGH already.
# It moves the products there to within a factor of SPREAD from mu.
STRETCH = 0.3
LONG_ENOUGH = 0.9
SPREAD = 10.0


@compiled
def complementarity(point: Point, step: Step, length: float) -> float:
    """The sum of the multipliers times their slacks, after so much of the step."""
    total = 0.0
    for e in range(point.starts[-1]):
        multiplier = point.multipliers[e] + length * step.multipliers[e]
        total += multiplier * (point.slacks[e] + length * step.slacks[e])
    return total


@inlined
def _listed_cost(data: Data, point: Point) -> float:
    total = 0.0
    for i in range(len(data.costs)):
        total += data.costs[i] * (point.starts[i + 1] - point.starts[i])
    return total


@compiled
def _longest(point: Point, step: Step, counts: Array) -> float:
    """The length at which `PASSED_SHARE` of the rows have reached a boundary."""
    for place in range(BINS):
        counts[place] = 0
    steepest = 1.0
    n_curved = 0
    for i in range(len(point.starts) - 1):
        fall = 0.0
        for e in range(point.starts[i], point.starts[i + 1]):
            fall = max(fall, -step.multipliers[e] / point.multipliers[e])
            fall = max(fall, -step.slacks[e] / point.slacks[e])
        n_curved += point.starts[i + 1] > point.starts[i] + 1
        if fall > 1:
            counts[min(int(BINS / fall), BINS - 1)] += 1
            steepest = max(steepest, fall)
    passed = 0
    for place in range(BINS):
        passed += counts[place]
        if passed > PASSED_SHARE * n_curved:
            return max(place / BINS, 1 / steepest)
    return 1.0


@inlined
def _recentre(
    data: Data, point: Point, step: Step, length: float, mu: float, shifts: Array
) -> None:
    """Add Gondzio's terms, for the products that would be far from mu at this length."""
    for i in range(len(data.costs)):
        low = mu * data.costs[i] / SPREAD
        high = mu * data.costs[i] * SPREAD
        for e in range(point.starts[i], point.starts[i + 1]):
            multiplier = point.multipliers[e] + length * step.multipliers[e]
            product = multiplier * (point.slacks[e] + length * step.slacks[e])
            change = min(max(product, low), high) - product
            shifts[e] += max(change, -high) / point.slacks[e]


@compiled
def find(
    data: Data,
    point: Point,
    equations: Equations,
    step: Step,
    trial: Step,
    counts: Array,
) -> float:
    """Set the step, and return its length. `trial` and `counts` are scratch."""
    shifts = equations.shifts
    products = 0.0
    for e in range(point.starts[-1]):
        equations.curvatures[e] = point.multipliers[e] / point.slacks[e]
        shifts[e] = -point.multipliers[e]
        products += point.multipliers[e] * point.slacks[e]
    newton.find_gradient(data, point, equations.gradient)
    newton.factorise(data, point, equations)
    newton.solve(data.X, point, equations, step)
    length = _longest(point, step, counts)

    remaining = complementarity(point, step, length) / products
    centring = max(remaining * remaining * remaining, LEAST_CENTRING)
    mu = centring * products / _listed_cost(data, point)
    for i in range(len(data.costs)):
        for e in range(point.starts[i], point.starts[i + 1]):
            cross_term = length * step.multipliers[e] * step.slacks[e]
            shifts[e] += (mu * data.costs[i] - cross_term) / point.slacks[e]
    newton.solve(data.X, point, equations, step)
    length = _longest(point, step, counts)

    if length < LONG_ENOUGH:
        _recentre(data, point, step, min(1.0, length + STRETCH), mu, shifts)
        newton.solve(data.X, point, equations, trial)
        trial_length = _longest(point, trial, counts)
        if trial_length > length:
            newton.copy(trial, step, point.starts[-1])
            length = trial_length
    return TO_BOUNDARY * length


@compiled
def within_overshoot(
    data: Data, point: Point, step: Step, length: float, overshoot: float, W: Array, leads: Array
) -> float:
    """Shorten the step, until no class passes its row's level by more than `overshoot`.

    Under a large C, a few rows that no longer list each other's classes may be all that holds those
    apart. W and the leads are scratch.
    """
    for c in range(len(W)):
        for j in range(W.shape[1]):
            W[c, j] = point.W[c, j] + length * step.W[c, j]
    find_leads(data, W, leads)
    share = 1.0
    for i in range(len(leads)):
        if data.costs[i] == 0:
            continue
        e = point.starts[i]
        level = leads[i, point.classes[e]] + point.slacks[e] + length * step.slacks[e]
        c = best_above(leads, i, level + overshoot)
        if c >= 0:
            d_level = score(data.X, i, step.W, point.classes[e]) + step.slacks[e]
            gain = length * (score(data.X, i, step.W, c) - d_level)
            excess = leads[i, c] - level - overshoot
            share = min(share, 1 - excess / gain)
    return length * max(share, LEAST_SHARE)


@compiled
def move(point: Point, step: Step, length: float) -> None:
    for c in range(len(point.W)):
        for j in range(point.W.shape[1]):
            point.W[c, j] += length * step.W[c, j]
    for i in range(len(point.starts) - 1):
        own_length = length
        rise = 0.0
        for e in range(point.starts[i], point.starts[i + 1]):
            if point.multipliers[e] + own_length * step.multipliers[e] <= 0:
                own_length = (KEPT_SHARE - 1) * point.multipliers[e] / step.multipliers[e]
            slack = point.slacks[e] + length * step.slacks[e]
            if slack <= 0:
                rise = max(rise, KEPT_SHARE * point.slacks[e] - REBOUND * slack)
        for e in range(point.starts[i], point.starts[i + 1]):
            point.multipliers[e] += own_length * step.multipliers[e]
            point.slacks[e] += length * step.slacks[e] + rise
