"""One problem for each seed."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

SHAPES = {  # (rows, columns), each as a range, and how often
    "tiny": ((2, 12), (1, 8), 20),
    "small": ((12, 150), (1, 40), 32),
    "wide": ((5, 120), (120, 1500), 20),
    "square": ((60, 400), (60, 400), 10),
    "tall": ((1000, 12_000), (1, 25), 10),
    "large wide": ((330, 700), (700, 3000), 3),
    "text": ((650, 2000), (1100, 8000), 5),
}


class Case(NamedTuple):
    X: Any
    y: np.ndarray
    weights: np.ndarray | None
    settings: dict
    family: str  # its shape and its problem


class Draw:
    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def chance(self, p):
        return self.rng.random() < p

    def shape(self):
        shares = np.array([share for *_, share in SHAPES.values()])
        return self.rng.choice(list(SHAPES), p=shares / shares.sum())

    def size(self, low, high):
        return round(np.exp(self.rng.uniform(np.log(low), np.log(high))))

    def values(self, n, d):
        rng = self.rng
        X = rng.standard_normal((n, d))
        kind = self.pick("normal", "normal", "grid", "binary", "low rank", "factors", "heavy tails")
        if kind in ("low rank", "factors"):
            rank = rng.integers(1, 1 + max(1, min(n, d) // 2))
            X = X * (kind == "factors") + X[:, :rank] @ rng.standard_normal((rank, d))
        elif kind == "heavy tails":
            X = rng.standard_t(1.5, (n, d))
        elif kind != "normal":  # whole numbers put many rows exactly on the margin
            X = X.round() if kind == "grid" else 1.0 * (X > 0.5)
        return X * (rng.random((n, d)) < self.pick(1, 1, 1, 0.3, 0.05))

    def words(self, n, d):
        rows = np.repeat(np.arange(n), self.rng.lognormal(2.5, 0.8, n).astype(int))
        words = (d ** self.rng.random(len(rows))).astype(int) - 1
        X = sp.csr_array((np.ones(len(rows)), (rows, words)), shape=(n, d))
        lengths = np.sqrt((X * X).sum(axis=1)).clip(1)
        return self.pick(X, sp.diags_array(1 / lengths) @ X)

    def labels(self, X, k):
        n, d = X.shape
        scores = X @ self.pick(np.round, np.positive)(self.rng.standard_normal((d, k)))
        noise = self.pick(0, 0, 0.1, 1, 100) * self.rng.standard_normal((n, k))
        scores = (scores - scores.mean(axis=0)) / (scores.std() or 1) + noise
        y = scores.argmax(axis=1)
        if self.chance(0.15):  # a class of one to three rows
            y[y == 0] = 1
            y[np.argsort(-scores[:, 0])[: self.pick(1, 3)]] = 0
        if np.ptp(y) == 0:
            y[0] = (y[0] + 1) % k
        return y

    def units(self, X):
        d, rng = X.shape[1], self.rng
        if self.chance(0.15):
            X[:, rng.integers(d)] = self.pick(0, 7, X[:, 0])
        X = X * 10 ** (rng.uniform(-1, 1, d) * self.pick(0, 0, 1, 2, 4))
        if self.chance(0.1):
            X[:, rng.integers(d)] *= 10 ** rng.uniform(3, 7)
        if self.chance(0.3):
            X = X + X.std(axis=0) * 10 ** rng.uniform(0, 6) * rng.uniform(-1, 1, d)
        return X


def case(seed, scale=1):
    draw = Draw(seed)
    rng = draw.rng
    shape = draw.shape()
    n, d = (scale * draw.size(*span) for span in SHAPES[shape][:2])
    X = draw.words(n, d) if shape == "text" else draw.values(n, d)
    k = draw.pick(2, 2, 2, 2, 3, 5)
    y = draw.labels(X, k)
    if draw.chance(0.3):  # duplicates, some of which contradict their twins
        again = rng.integers(n, size=1 + n // draw.pick(1, 3, 20))
        flips = rng.random(len(again)) < draw.pick(0, 0, 0.2, 1)
        X, y = X[np.r_[:n, again]], np.r_[y, (y[again] + flips) % k]
    if shape != "text":
        X = draw.pick(np.asarray, np.asarray, np.asfortranarray, sp.csr_array)(draw.units(X))
    X = X * draw.pick(1, 1, 1, 1, 1e-13, 10 ** rng.uniform(-6, 3))
    X, n = X.astype(draw.pick("f8", "f8", "f8", "f4")), len(y)
    spread = 10 ** (rng.uniform(-1, 1, n) * draw.pick(1, 4))
    weights = draw.pick(None, None, None, spread, 1.0 * rng.integers(0, 4, n))
    if weights is not None:
        weights[np.unique(y, return_index=True)[1]] = 1
    multi_class = draw.pick("ovr", "ovo", "crammer_singer")
    joint = multi_class == "crammer_singer"
    loss = "hinge" if joint else draw.pick("hinge", "hinge", "squared_hinge", "logistic")
    if loss == "logistic" and rng.spawn(1)[0].random() < 0.5:  # which leaves the other draws alone
        multi_class, joint = "multinomial", True
    hard = loss != "logistic" and draw.chance(0.15)
    solvers = ["newton"] + ["coordinate"] * (loss != "logistic")
    settings = {
        "C": np.inf if hard else draw.pick(1.0, 10 ** rng.uniform(-8, 8), 10 ** rng.uniform(-3, 3)),
        "loss": loss,
        "multi_class": multi_class,
        "fit_intercept": draw.chance(0.75),
        "standardize": draw.chance(0.15),
        "class_weight": draw.pick(None, None, None, "balanced", {int(y[0]): 1000.0}),
        "solver": draw.pick(*solvers) if draw.chance(0.2) else "auto",
    }
    kind = multi_class if joint and len(np.unique(y)) > 2 else loss
    return Case(X, y, weights, settings, f"{shape}, {kind}")
