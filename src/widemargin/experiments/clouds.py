"""The data of the experiments on one small data set."""

import numpy as np

from ..machine.arrays import Array


def alternating_labels(n: int) -> Array:
    return np.resize([-1, 1], n)


def two_clouds(rng: np.random.Generator, n: int, d: int, distance: float) -> tuple[Array, Array]:
    """(X, y) for two standard Gaussian classes whose means are `distance` apart."""
    y = alternating_labels(n)
    shift = distance / 2 / d**0.5  # of each feature
    X = rng.standard_normal((n, d)) + shift * y[:, None]
    return X, y
