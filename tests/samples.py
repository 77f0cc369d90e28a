"""Seeded data of each shape."""

import numpy as np
import scipy.sparse as sp

LOSSES = ["hinge", "squared_hinge", "logistic"]

# The classes face each other across 1 < x0 < 5: w = (1/2, 0) and b = -3/2.
STREET = np.array([[1.0, -1], [1, 3], [-2, 0], [5, 0], [7, 6], [9, -4]])
SIDES = np.array([0, 0, 0, 1, 1, 1])


def labelled(X, rng, noise, classes=2):
    score = X @ rng.standard_normal(X.shape[1])
    score = score / score.std() + noise * rng.standard_normal(X.shape[0])
    return X, np.digitize(score, np.quantile(score, np.arange(1, classes) / (classes + 0.4)))


def gaussian(n, d, seed=0, noise=0.5, classes=2, factors=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, d))
    X += rng.standard_normal((n, factors)) @ rng.standard_normal((factors, d))
    return labelled(X, rng, noise, classes)


def measurements(n, d, seed=0, noise=0.3):
    """For regression: targets with a deviation of about 1, around 3."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, d))
    scores = X @ rng.standard_normal(d)
    return X, 3 + scores / scores.std() + noise * rng.standard_normal(n)


def word_counts(n, d, seed=0, noise=0.5, classes=2):
    """Documents of very different lengths, over words with Zipf's frequencies."""
    rng = np.random.default_rng(seed)
    rows = np.repeat(np.arange(n), rng.lognormal(3, 1, n).astype(int))
    words = (d ** rng.random(len(rows))).astype(int) - 1
    X = sp.csr_array((np.ones(len(rows)), (rows, words)), shape=(n, d))
    return labelled(X, rng, noise, classes)


def quoting(n, d, seed=0):
    """Word counts in which every fifth document quotes the one before, under a label of its own."""
    rng = np.random.default_rng(seed)
    X, y = word_counts(n, d, seed)
    replies = np.arange(1, n, 5)
    quotes = sp.csr_array((np.full(len(replies), 5.0), (replies, replies - 1)), shape=(n, n))
    words = (np.arange(n), rng.permutation(max(n, d))[:n] % d)  # so that no two are equal
    X = X + sp.csr_array((np.ones(n), words), shape=(n, d))
    repeats = sp.diags_array(np.where(np.arange(n) % 5 == 0, 5.0, 1.0))
    return sp.csr_array(repeats @ X + quotes @ X), y


def clusters(n, d, classes, seed=0):
    """As sentence embeddings are: rows of length 1, around a centre for each class."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(n) % classes
    X = rng.standard_normal((n, d)) + rng.standard_normal((classes, d))[y] + 0.5
    return X / np.linalg.norm(X, axis=1, keepdims=True), y


def awkward(seed):
    """(X, y, weights, settings): a small problem with a random mix of ordinary troubles."""
    rng = np.random.default_rng(seed)

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    n, d = pick((8, 3), (90, 12), (40, 350), (120, 100), (1500, 9))
    X = rng.standard_normal((n, d))
    X = pick(X, X.round(), 1.0 * (X > 0.7), X[:, : d // 3] @ rng.standard_normal((d // 3, d)))
    X, y = labelled(X + (X.std() == 0), rng, pick(0, 0.3, 3))
    y[:2] = 0, 1
    if rng.random() < 0.3:  # duplicates, some with the other label
        again = rng.integers(n, size=n // 2)
        X, y = X[np.r_[:n, again]], np.r_[y, y[again] ^ (rng.random(n // 2) < pick(0, 0.2))]
    X[:, 0] = pick(X[:, 0], X[:, 0], 7.0, X[:, 0] * 1e5)
    X = (X * 10 ** rng.uniform(-1, 1, d) ** pick(1, 3) + pick(0, 0, 300)) * pick(1, 1, 1e-13, 30)
    weights = pick(np.ones(len(y)), rng.integers(0, 4, len(y)), 10 ** rng.uniform(-2, 2, len(y)))
    weights[:2] = 1
    loss = pick("hinge", *LOSSES)
    C = pick(1e-8, 1e-3, 1, 100, 1 if loss == "logistic" else np.inf)
    solver = pick("auto", "auto", "newton", "auto" if loss == "logistic" else "coordinate")
    settings = {"C": C, "loss": loss, "fit_intercept": pick(True, True, False), "solver": solver}
    return pick(X, X, sp.csr_array(X)), y, weights, settings


def study(seed):
    """(X, y, weights, settings): a problem of any shape and settings, for many fits."""
    rng = np.random.default_rng(seed)

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    n, d = pick((24, 400), (36, 90), (40, 30), (60, 4))
    classes = pick(2, 2, 3)
    X, y = gaussian(n, d, seed, pick(0.1, 1), classes, factors=pick(0, 3))
    if rng.random() < 0.3:  # duplicates, some with another label
        again = rng.integers(n, size=6)
        X, y = X[np.r_[:n, again]], np.r_[y, (y[again] + (np.arange(6) < pick(0, 2))) % classes]
    X = pick(X, X, X * 10 ** rng.uniform(-1, 1, d) + 200, sp.csr_array(X * (X > 0.8)))
    whole = rng.integers(1, 4, len(y)) * (np.arange(len(y)) % 9 > 0)
    weights = pick(None, None, whole, 10 ** rng.uniform(-1, 1, len(y)))
    loss = pick("hinge", "hinge", *LOSSES)
    separable = loss != "logistic" and d > 2 * n and len(y) == n
    settings = {
        "C": pick(1e-7, 1e-3, 0.03, 1, np.inf if separable else 50),
        "loss": loss,
        "fit_intercept": pick(True, True, False),
        "standardize": pick(False, False, True),
        "class_weight": pick(None, None, "balanced", {0: 2.5}),
        "multi_class": pick("ovr", "ovo", "crammer_singer" if loss == "hinge" else "ovo"),
    }
    return X, y, weights, settings
