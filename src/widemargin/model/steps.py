"""Fitted steps as plain data, which a model file can hold and every release can apply.

Each takes a float64 NumPy array or CSR array, and never writes to it.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..machine.arrays import Array


def _is_sparse(X: Any) -> bool:
    return not isinstance(X, np.ndarray)


def _dense(X: Any) -> Array:
    return X.toarray() if _is_sparse(X) else X


class FixedStep(ABC):
    mixes_columns = False  # whether a new column depends on more than one old one

    def __repr__(self) -> str:
        return f"{type(self).__name__}(...)"

    @abstractmethod
    def apply(self, X: Any) -> Any: ...

    def lines_before(self, W: Array, b: Array) -> tuple[Array, Array] | None:
        """The weights and intercepts that give the same scores without it. None if none do."""
        return None


@dataclass(frozen=True, eq=False, repr=False)
class Log(FixedStep):
    """log(x + 1) in the first columns. Any others are confounds."""

    base: float
    n_columns: int

    def apply(self, X: Any) -> Any:
        X = X.copy()
        values = X.data if _is_sparse(X) else X[:, : self.n_columns]
        is_logged = X.indices < self.n_columns if _is_sparse(X) else True
        least = np.fmin.reduce(values, axis=None, initial=0, where=is_logged)
        if least <= -1:
            raise ValueError(
                f"The model takes log(x + 1), which needs values above -1, and X holds {least:g}. "
                "Pass values on the scale that it was fitted on."
            )
        np.log1p(values, out=values, where=is_logged)
        np.divide(values, math.log(self.base), out=values, where=is_logged)
        return X

    def undone(self, values: Array) -> Array:
        return np.expm1(values * math.log(self.base))


@dataclass(frozen=True, eq=False, repr=False)
class Fill(FixedStep):
    """Replaces NaN."""

    values: Array  # for each column

    def apply(self, X: Any) -> Any:
        if not _is_sparse(X):
            return np.where(np.isnan(X), self.values, X)
        X = X.copy()
        X.data = np.where(np.isnan(X.data), self.values[X.indices], X.data)
        return X


@dataclass(frozen=True, eq=False, repr=False)
class Residuals(FixedStep):
    """The last columns are confounds. They are dropped, and their fit is taken off the others."""

    mixes_columns = True

    intercepts: Array  # (d,)
    slopes: Array  # (confounds, d)

    def apply(self, X: Any) -> Array:
        features, confounds = np.hsplit(_dense(X), [len(self.intercepts)])
        return features - self.intercepts - confounds @ self.slopes


@dataclass(frozen=True, eq=False, repr=False)
class Scale(FixedStep):
    centre: Array
    divisors: Array

    def apply(self, X: Any) -> Any:
        if _is_sparse(X) and not self.centre.any():
            return X.multiply(1 / self.divisors).tocsr()
        return (_dense(X) - self.centre) / self.divisors

    def lines_before(self, W: Array, b: Array) -> tuple[Array, Array]:
        W = W / self.divisors
        return W, b - W @ self.centre


@dataclass(frozen=True, eq=False, repr=False)
class Keep(FixedStep):
    kept: Array  # a mask of the columns

    def apply(self, X: Any) -> Any:
        if X.shape[1] != len(self.kept):
            raise ValueError(f"X has {X.shape[1]} columns, where {len(self.kept)} are expected.")
        return X[:, np.flatnonzero(self.kept)]

    def lines_before(self, W: Array, b: Array) -> tuple[Array, Array]:
        wider = np.zeros((len(W), len(self.kept)))
        wider[:, self.kept] = W
        return wider, b


@dataclass(frozen=True, eq=False, repr=False)
class Project(FixedStep):
    mixes_columns = True

    mean: Array
    axes: Array  # (components, d)

    def apply(self, X: Any) -> Array:
        if _is_sparse(X):
            return X @ self.axes.T - self.axes @ self.mean
        return (X - self.mean) @ self.axes.T

    def lines_before(self, W: Array, b: Array) -> tuple[Array, Array]:
        W = W @ self.axes
        return W, b - W @ self.mean


@dataclass(frozen=True, eq=False, repr=False)
class Normalize(FixedStep):
    """Each row is scaled to a norm of 1."""

    mixes_columns = True

    norm: str

    def apply(self, X: Any) -> Any:
        from sklearn.preprocessing import normalize  # which most predictions do without

        return normalize(X, self.norm)


# The keys, and each class's fields, are part of the model file's format.
KINDS: dict[str, type[FixedStep]] = {
    "log": Log,
    "fill": Fill,
    "residuals": Residuals,
    "scale": Scale,
    "keep": Keep,
    "project": Project,
    "normalize": Normalize,
}


def applied(steps: Iterable[FixedStep], X: Any) -> Any:
    for step in steps:
        X = step.apply(X)
    return X


def lines_before(steps: Sequence[FixedStep], W: Array, b: Array) -> tuple[Array, Array] | None:
    """`FixedStep.lines_before`, through them all."""
    for step in reversed(steps):
        lines = step.lines_before(W, b)
        if lines is None:
            return None
        W, b = lines
    return W, b
