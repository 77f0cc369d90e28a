"""The mean losses of `gradient_descent`, in logarithms, since margins run into the millions."""

import math
from typing import NamedTuple

import numpy as np

from ..design import Design
from ..machine.arrays import Array

RISKS = ("logistic", "exponential", "squared")


class Risk(NamedTuple):
    name: str
    design: Design
    y: Array

    def margins(self, w: Array) -> Array:
        return self.y * self.design.dot(w)

    def log_mean(self, margins: Array) -> float:
        if self.name == "squared":
            return math.log(max(float(np.mean((1 - margins) ** 2)) / 2, 1e-300))
        logs = -margins
        if self.name == "logistic":
            logs = np.where(margins > 36, logs, np.log(np.logaddexp(0, logs)))
        top = logs.max()
        return float(top + np.log(np.exp(logs - top).mean()))

    def gradient(self, margins: Array, normalised: bool) -> Array:
        """With respect to w. Normalised, the rows' weights in it sum to 1 in size."""
        if self.name == "squared":
            pulls = 1 - margins
        else:
            logs = -margins if self.name == "exponential" else -np.logaddexp(0, margins)
            pulls = np.exp(logs - logs.max() * normalised)
        total = (abs(pulls).sum() or 1) if normalised else len(pulls)
        return self.design.tdot(self.y * pulls / -total)
