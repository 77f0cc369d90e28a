"""The mean losses of `gradient_descent`, in logarithms, since margins run into the millions."""

import math
from typing import NamedTuple

import numpy as np

from ..design import Design
from ..machine.arrays import Array

RISKS = ("logistic", "exponential", "squared")

# Beyond this margin m, log(1 + exp(-m)) equals exp(-m) in float64, so its logarithm is -m.
EXPONENTIAL_TAIL = 36
LEAST_LOSS = 1e-300  # stands in for a squared loss of 0, which has no logarithm


class Risk(NamedTuple):
    """The mean of one loss over the rows of a data set."""

    name: str
    design: Design
    y: Array

    def margins(self, w: Array) -> Array:
        return self.y * self.design.dot(w)

    def log_mean(self, margins: Array) -> float:
        """The logarithm of the mean loss."""
        if self.name == "squared":
            mean = float(np.mean((1 - margins) ** 2)) / 2
            return math.log(max(mean, LEAST_LOSS))
        if self.name == "exponential":
            log_losses = -margins
        else:
            losses = np.logaddexp(0, -margins)
            log_losses = np.where(margins > EXPONENTIAL_TAIL, -margins, np.log(losses))
        largest = log_losses.max()  # taken out, so that the exponentials cannot all underflow
        return float(largest + np.log(np.exp(log_losses - largest).mean()))

    def gradient(self, margins: Array, normalised: bool) -> Array:
        """With respect to w. Normalised, the rows' weights in it sum to 1 in size."""
        row_weights = self._row_weights(margins, normalised)
        divisor = abs(row_weights).sum() if normalised else len(row_weights)
        if divisor == 0:  # every row is fitted exactly, so the gradient is 0
            divisor = 1
        return self.design.tdot(self.y * row_weights / -divisor)

    def _row_weights(self, margins: Array, normalised: bool) -> Array:
        """Minus the loss's derivative at each margin. If `normalised`, up to a common factor."""
        if self.name == "squared":
            return 1 - margins
        log_weights = -margins if self.name == "exponential" else -np.logaddexp(0, margins)
        if normalised:
            log_weights = log_weights - log_weights.max()
        return np.exp(log_weights)
