"""Seeded Gaussian data, a block of rows at a time, and what all these benchmarks measure."""

import time

import numpy as np

from widemargin import LinearSVM

BLOCK_ENTRIES = 2**23  # 64 MB, drawn at a time


def block(number: int, n: int, d: int) -> np.ndarray:
    return np.random.default_rng([1, number]).standard_normal((n, d))


def labels(X: np.ndarray, number: int) -> np.ndarray:
    """A fixed hyperplane, which noise makes wrong on 15% of the rows."""
    w = np.random.default_rng(0).standard_normal(X.shape[1])
    noise = np.random.default_rng([2, number]).standard_normal(len(X))
    return (X @ w / np.linalg.norm(w) + noise / 2 > 0).astype(np.int8)


def in_memory(n: int, d: int, step: int) -> tuple[np.ndarray, np.ndarray]:
    X = np.empty((n, d))
    y = np.empty(n, np.int8)
    for number, first in enumerate(range(0, n, step)):
        rows = slice(first, first + step)
        X[rows] = block(number, len(X[rows]), d)
        y[rows] = labels(X[rows], number)
    return X, y


def timed_fit(X: object, y: object, repeats: int = 3) -> tuple[float, LinearSVM]:
    """The best time, after a fit that warms up."""
    times = []
    for _ in range(1 + repeats):
        start = time.perf_counter()
        model = LinearSVM().fit(X, y)
        times.append(time.perf_counter() - start)
    if model.certificate_.status != "optimal":
        raise SystemExit(f"The fit failed: {model.certificate_}")
    return min(times[1:]), model
