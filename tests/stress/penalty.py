"""The judges' own penalty: rho |u|_1 + (1 - rho) |u|^2 / 2, where rho is the model's l1_ratio."""

import numpy as np


def value(model, u):
    rho = model.l1_ratio
    return rho * abs(u).sum() + (1 - rho) * (u**2).sum() / 2


def feasible_share(model, v):
    """Of the multipliers, at v = X' beta."""
    return 1 / max(1, abs(v).max()) if model.l1_ratio == 1 else 1


def charge(model, v):
    """What the dual pays, once it is feasible."""
    rho = model.l1_ratio
    return 0 if rho == 1 else (np.maximum(abs(v) - rho, 0) ** 2).sum() / 2 / (1 - rho)


def charge_of_noise(model, noise, primal):
    """What an error of this size in v must cost. A fit can step back from it by as much as rho."""
    rho = model.l1_ratio
    left = np.maximum(0, 20 * noise - rho) if rho else noise
    return primal * left.max() if rho == 1 else left @ left / (1 - rho)


def assert_exact_zeros(model, u, v, rounding):
    """A column that is clearly below its threshold has no weight at all."""
    if model.l1_ratio:
        assert not u[abs(v) < model.l1_ratio * (1 - 1e-6) - 30 * rounding].any(), (
            "a zero is inexact"
        )
