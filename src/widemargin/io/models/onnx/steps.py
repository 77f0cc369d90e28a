"""Each fitted step of `model/steps.py`, as nodes."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from ....machine.arrays import EPSILON
from ....model.steps import Fill, FittedStep, Keep, Log, Normalize, Project, Residuals, Scale
from .graph import Value

LEAST_NORM = 10 * EPSILON  # scikit-learn leaves a shorter row as it is


def _log(step: Log, X: Value, width: int) -> tuple[Value, int]:
    logged = X.log1p() / math.log(step.base)
    if step.n_columns < width:
        is_logged = np.arange(width) < step.n_columns
        logged = X.graph.one("Where", is_logged, logged, X)
    return logged, width


def _fill(step: Fill, X: Value, width: int) -> tuple[Value, int]:
    values = np.full(width, np.nan)
    values[: len(step.values)] = step.values
    return X.through("IsNaN").where(values, X), width


def _residuals(step: Residuals, X: Value, width: int) -> tuple[Value, int]:
    d = len(step.intercepts)
    residuals = X.columns(np.arange(d)) - step.intercepts
    if d < width:
        residuals -= X.columns(np.arange(d, width)) @ step.slopes
    return residuals, d


def _scale(step: Scale, X: Value, width: int) -> tuple[Value, int]:
    return (X - step.centre.astype(np.float64)) / step.divisors.astype(np.float64), width


def _keep(step: Keep, X: Value, width: int) -> tuple[Value, int]:
    places = np.flatnonzero(step.kept)
    return X.columns(places), len(places)


def _project(step: Project, X: Value, width: int) -> tuple[Value, int]:
    return (X - step.mean.astype(np.float64)) @ step.axes.T, len(step.axes)


def _normalize(step: Normalize, X: Value, width: int) -> tuple[Value, int]:
    if step.norm == "l2":
        norms = (X * X).reduced("ReduceSum", keepdims=True).through("Sqrt")
    else:
        norms = abs(X).reduced("ReduceSum" if step.norm == "l1" else "ReduceMax", keepdims=True)
    return X / norms.through("Less", LEAST_NORM).where(1.0, norms), width


# Each takes the columns and their number, and gives the same of the new ones.
NODES: dict[type[FittedStep], Callable[[Any, Value, int], tuple[Value, int]]] = {
    Log: _log,
    Fill: _fill,
    Residuals: _residuals,
    Scale: _scale,
    Keep: _keep,
    Project: _project,
    Normalize: _normalize,
}


def applied(steps: Iterable[FittedStep], X: Value, width: int) -> Value:
    for step in steps:
        X, width = NODES[type(step)](step, X, width)
    return X
