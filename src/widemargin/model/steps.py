"""Fitted steps as plain data: what the folds learn, and what a model file holds.

Each takes a float64 NumPy array or CSR array, and never writes to it. Each gives one too, but for
the residuals of a large sparse array, which are a `Design`.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from ..machine.arrays import Array, scattered

Weights = tuple[Array, Array]  # coef of shape (..., columns), and intercept of shape (...)
MOST_DENSE_RESIDUALS = 2**22  # of a sparse X: 32 MB


def _is_sparse(X: Any) -> bool:
    return not isinstance(X, np.ndarray)


def _is_design(X: Any) -> bool:
    """Without importing `Design`, which most predictions do without."""
    return hasattr(X, "copy_limit")


def _dense(X: Any) -> Array:
    return X.toarray() if _is_sparse(X) else X


class FittedStep(ABC):
    is_affine = False
    mixes_columns = False  # whether a new column depends on more than one old one

    def __repr__(self) -> str:
        return f"{type(self).__name__}(...)"

    @abstractmethod
    def apply(self, X: Any) -> Any: ...

    def apply_to_design(self, design: Any) -> Any:
        """`apply`, to the `Design` that `Residuals` may give."""
        return self.apply(design.array())

    def absorbed(self, coef: Array, intercept: Array) -> Weights:
        """For an affine step: the weights that give the same scores without it."""
        raise NotImplementedError

    def traced(self, coef: Array, intercept: Array) -> Weights:
        """Weights of the new columns, as those of the old. If it is not affine, they stay."""
        return self.absorbed(coef, intercept) if self.is_affine else (coef, intercept)

    def scale_before(self, scale: Array) -> Array:
        """What each old column is divided by in all, if later steps divide the new by `scale`."""
        return scale

    def sources(self, columns: Array) -> Array:
        """The old column that each of these new ones was made from."""
        return columns


@dataclass(frozen=True, eq=False, repr=False)
class Log(FittedStep):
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
class Fill(FittedStep):
    """Replaces NaN in the first columns. Any others are confounds."""

    values: Array

    @classmethod
    def with_averages(cls, X: Array, average: Callable[..., Array] = np.nanmean) -> "Fill":
        """A column without any value gets 0, and so no weight."""
        lows = np.fmin.reduce(X, axis=0)
        highs = np.fmax.reduce(X, axis=0)
        values = np.nan_to_num(lows.astype(np.float64))
        varies = lows < highs  # a rounded mean would make a constant column vary
        values[varies] = average(X[:, varies].astype(np.float64, copy=False), axis=0)
        return cls(values)

    def apply(self, X: Any) -> Any:
        values = np.full(X.shape[1], np.nan)
        values[: len(self.values)] = self.values
        if not _is_sparse(X):
            return np.where(np.isnan(X), values, X)
        X = X.copy()
        X.data = np.where(np.isnan(X.data), values[X.indices], X.data)
        return X


@dataclass(frozen=True, eq=False, repr=False)
class Residuals(FittedStep):
    """The last columns are confounds. They are dropped, and their fit is taken off the others."""

    is_affine = True
    mixes_columns = True

    intercepts: Array  # (d,)
    slopes: Array  # (confounds, d)

    def apply(self, X: Any) -> Any:
        if _is_sparse(X) and math.prod(X.shape) > MOST_DENSE_RESIDUALS:
            return self._unformed(X)
        features, confounds = np.hsplit(_dense(X), [len(self.intercepts)])
        return features - self.intercepts - confounds @ self.slopes

    def _unformed(self, X: Any) -> Any:
        """The residuals as a `Design`, which our estimators take, and in which X stays sparse."""
        from ..design.low_rank import ScipyLessLowRank

        d = len(self.intercepts)
        Z = np.column_stack([np.ones(X.shape[0]), X[:, d:].toarray()])
        return ScipyLessLowRank(X[:, :d], Z, np.vstack([self.intercepts, self.slopes]))

    def absorbed(self, coef: Array, intercept: Array) -> Weights:
        of_confounds = -coef @ self.slopes.T
        return np.concatenate([coef, of_confounds], axis=-1), intercept - coef @ self.intercepts

    def traced(self, coef: Array, intercept: Array) -> Weights:
        """A study's X has no confounds, so its weights stay those of the residuals."""
        return coef, intercept


@dataclass(frozen=True, eq=False, repr=False)
class Scale(FittedStep):
    is_affine = True

    centre: Array
    divisors: Array

    def apply(self, X: Any) -> Any:
        if _is_sparse(X) and not self.centre.any():
            return X.multiply(1 / self.divisors).tocsr()
        return (_dense(X) - self.centre) / self.divisors

    def absorbed(self, coef: Array, intercept: Array) -> Weights:
        coef = coef / self.divisors
        return coef, intercept - coef @ self.centre

    def scale_before(self, scale: Array) -> Array:
        return scale * self.divisors


@dataclass(frozen=True, eq=False, repr=False)
class Keep(FittedStep):
    is_affine = True

    kept: Array  # a mask of the columns

    def apply(self, X: Any) -> Any:
        if X.shape[1] != len(self.kept):
            raise ValueError(f"X has {X.shape[1]} columns, where {len(self.kept)} are expected.")
        return X[:, np.flatnonzero(self.kept)]

    def apply_to_design(self, design: Any) -> Array:
        return design.columns(np.flatnonzero(self.kept)).array()

    def absorbed(self, coef: Array, intercept: Array) -> Weights:
        return scattered(coef, self.kept, len(self.kept)), intercept

    def scale_before(self, scale: Array) -> Array:
        wider = np.ones(len(self.kept))
        wider[self.kept] = scale
        return wider

    def sources(self, columns: Array) -> Array:
        return np.flatnonzero(self.kept)[columns]


@dataclass(frozen=True, eq=False, repr=False)
class Project(FittedStep):
    is_affine = True
    mixes_columns = True

    mean: Array
    axes: Array  # (components, d)

    def apply(self, X: Any) -> Array:
        if _is_sparse(X):
            return X @ self.axes.T - self.axes @ self.mean
        return (X - self.mean) @ self.axes.T

    def absorbed(self, coef: Array, intercept: Array) -> Weights:
        coef = coef @ self.axes
        return coef, intercept - coef @ self.mean

    def scale_before(self, scale: Array) -> Array:
        return np.ones(len(self.mean))

    def sources(self, columns: Array) -> NoReturn:
        raise ValueError(
            "PCA mixes the columns of X, so its components cannot be ranked as columns. Leave it "
            "out, or transform X first."
        )


@dataclass(frozen=True, eq=False, repr=False)
class Normalize(FittedStep):
    """Each row is scaled to a norm of 1."""

    mixes_columns = True

    norm: str

    def apply(self, X: Any) -> Any:
        from sklearn.preprocessing import normalize  # which most predictions do without

        return normalize(X, self.norm)


# The keys, and each class's fields, are part of the model file's format.
KINDS: dict[str, type[FittedStep]] = {
    "log": Log,
    "fill": Fill,
    "residuals": Residuals,
    "scale": Scale,
    "keep": Keep,
    "project": Project,
    "normalize": Normalize,
}


def applied(steps: Iterable[FittedStep], X: Any) -> Any:
    for step in steps:
        X = step.apply_to_design(X) if _is_design(X) else step.apply(X)
    return X


def width_after(steps: Iterable[FittedStep], width: int) -> int:
    # A logarithm keeps the width, and may refuse what the steps before it make of a made-up row.
    others = [step for step in steps if not isinstance(step, Log)]
    return applied(others, np.ones((1, width))).shape[1]


def traced(steps: Sequence[FittedStep], coef: Array, intercept: Array) -> Weights:
    for step in reversed(steps):
        coef, intercept = step.traced(coef, intercept)
    return coef, intercept


def scale_before(steps: Sequence[FittedStep], scale: Array) -> Array:
    for step in reversed(steps):
        scale = step.scale_before(scale)
    return scale


def sources(steps: Sequence[FittedStep], columns: Array) -> Array:
    for step in reversed(steps):
        columns = step.sources(columns)
    return columns
