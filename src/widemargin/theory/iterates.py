"""The steps of `gradient_descent`: plain or normalised, with or without momentum."""

from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

import numpy as np

from ..machine.arrays import Array
from .dimensions import top_eigenvalue
from .networks import Network
from .risks import Risk

METHODS = ("plain", "normalized", "momentum")

MOST_HALVINGS = 1100  # enough to take any step size to zero
LOG_LOSS_ROUNDING = 1e-12  # a relative rise of the log loss that is only rounding
# Momentum overshoots by design, so only a log loss this far above the first counts against a step.
MOMENTUM_OVERSHOOT = 3


class Iterate(NamedTuple):
    """Where the descent stands."""

    network: Network
    margins: Array
    log_loss: float


def _evaluate(risk: Risk, network: Network) -> Iterate:
    margins = risk.margins(network.w)
    return Iterate(network, margins, risk.log_mean(margins))


def _backtrack(
    risk: Risk, network: Network, directions: list[Array], step_size: float, highest: float
) -> tuple[Iterate, float]:
    """The next iterate and its step size, which is halved until the log loss is below `highest`."""
    for _ in range(MOST_HALVINGS):
        trial = _evaluate(risk, network.moved(directions, step_size))
        if trial.log_loss <= highest:
            break
        step_size /= 2
    return trial, step_size


def iterates(risk: Risk, network: Network, method: str, step_size: float) -> Iterator[Iterate]:
    """The iterate after each step, without end. The longest row of the data must have length 1."""
    nesterov = method == "momentum" and risk.name == "squared"
    normalised = method != "plain" and not nesterov
    if not normalised:
        # The top eigenvalue of X'X / n bounds the curvature. Nesterov's steps are half as long.
        unit_step = len(risk.y) / top_eigenvalue(risk.design, centred=False)
        step_size *= unit_step / 2 if nesterov else unit_step
    momentum = [np.zeros_like(layer) for layer in network.layers]  # a fading sum of the gradients
    start = _evaluate(risk, network)
    current = start
    for t in count():
        gradient = risk.gradient(current.margins, normalised)
        directions = current.network.layer_gradients(gradient)
        if method == "momentum":
            kept = t / (t + 3) if nesterov else t / (t + 1)  # the latter is Ji et al.'s
            momentum = [kept * (old + new) for old, new in zip(momentum, directions, strict=True)]
            directions = [old + new for old, new in zip(momentum, directions, strict=True)]
            highest = start.log_loss + MOMENTUM_OVERSHOOT
        else:
            highest = current.log_loss + LOG_LOSS_ROUNDING * (1 + abs(current.log_loss))
        current, step_size = _backtrack(risk, current.network, directions, step_size, highest)
        yield current
