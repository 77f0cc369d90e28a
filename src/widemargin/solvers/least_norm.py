"""The way in to least squares: it centres and scales the problem, and takes the routes in turn."""

import math

import numpy as np

from ..design import Design
from ..machine.arrays import Array
from .least_squares.methods import Centred, Weights
from .routes.least_squares import LEAST_SQUARES_ROUTES


def _solve(X: Centred, Y: Array) -> Weights:
    for route in LEAST_SQUARES_ROUTES:
        if min(X.design.shape) <= route.most_unknowns:
            weights = route.run(X, Y)
            if weights is not None:
                return weights
    raise AssertionError("The last route takes any problem.")


def ridge_at(C: float) -> float:
    """The ridge that poses |w|^2 / 2 + C |X w + b - y|^2."""
    return 1 / (2 * float(C))


def least_norm(
    design: Design, Y: Array, fit_intercept: bool, ridge: float = 0.0
) -> tuple[Array, Array, bool]:
    """(W, b, whether the iterations, if there were any, converged)."""
    design, offsets = design.centred(fit_intercept)
    exponent = design.unit_exponent()
    if ridge:  # which is scaled too, and must not overflow
        _, ridge_exponent = math.frexp(math.sqrt(ridge))
        exponent = min(exponent, -ridge_exponent)
    X = Centred(design.scaled(2.0**exponent), fit_intercept, math.ldexp(ridge, 2 * exponent))
    W, converged = _solve(X, X.centre(Y))
    b = Y.mean(axis=1) - W @ X.mean if fit_intercept else np.zeros(len(Y))
    W = np.ldexp(W, exponent)
    return W, b - W @ offsets, converged
