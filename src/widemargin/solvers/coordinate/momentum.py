"""Momentum between sweeps: each starts beyond the last one's end, by a share of the last step.

Where plain sweeps take k to gain a digit, these take about the root of k (Nesterov, 1983). The
share is 1 less a friction, and the best friction is nearly twice the rate at which the error then
falls. So it follows that rate: it stays at 1 while plain sweeps are quick, and sinks as they crawl.
The sweeps must each have a new random order, since in a fixed one they diverge.
"""

import math

from ...machine.compiled import inlined

RATE_PER_FRICTION = 0.6  # at 0.3 a fit takes half as many sweeps again, and at 0.8 some stall
RESPONSE = 0.8  # of the friction's logarithm, to a sweep's rate
BRAKING = 2.0  # of the friction, after a sweep that pushed against its momentum


@inlined
def next_friction(friction: float, energy: float, least_energy: float, agreement: float) -> float:
    """After a sweep. `agreement` is the product of its own changes with its whole step.

    `energy` is their square, which stands for the error's. `least_energy` is that of the sweeps
    before, or infinite.
    """
    if not 0 < energy < math.inf or least_energy == math.inf:
        return friction
    rate = max(0.0, math.log(least_energy / energy) / 2)
    if agreement < 0:
        friction *= BRAKING
    return min(1.0, friction * math.exp(RESPONSE * (rate - RATE_PER_FRICTION * friction)))


@inlined
def next_multiplier(multiplier: float, imbalance: float, friction: float) -> float:
    """The intercept's. Under momentum a whole step would swing it from side to side for ever."""
    return multiplier + imbalance / (2 - friction)


def sweeps_needed(friction: float, error: float, goal: float) -> float:
    """About how many more would reach the goal, at their present rate."""
    return math.log(max(error / goal, 1.0)) / (RATE_PER_FRICTION * friction)
