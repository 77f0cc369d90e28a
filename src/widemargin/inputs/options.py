"""Checks an estimator's settings."""

import math
from collections.abc import Collection, Mapping
from numbers import Real
from typing import Any

import numpy as np

from ..machine.arrays import Array
from ..problem.coding import MULTI_CLASS
from ..problem.losses import LOSSES
from ..solvers.budget import Listener, Settings
from ..solvers.routes import SOLVERS


def _require(holds: Any, name: str, value: Any, needed: str) -> None:
    if not holds:
        raise ValueError(f"{name}={value!r} is not valid. {name} must be {needed}.")


def _real(value: Any) -> bool:
    return type(value) is float or (isinstance(value, Real) and not isinstance(value, bool))


def _whole(value: Any) -> bool:
    return type(value) is int or isinstance(value, np.integer)


def one_of(name: str, value: Any, choices: Collection[str]) -> None:
    if not (isinstance(value, str) and value in choices):
        _require(False, name, value, "one of " + ", ".join(map(repr, choices)))


def check_flag(name: str, value: Any) -> None:
    _require(isinstance(value, bool | np.bool_), name, value, "True or False")


def check_cost(C: Any, svm: Any, name: str = "C") -> None:
    _require(_real(C) and C > 0, name, C, "a positive number, or inf for the hard margin")
    if svm.loss == "logistic" and math.isinf(C):
        raise ValueError(
            "C=inf has no solution under loss='logistic'. Use a finite C, or loss='hinge' for "
            "the hard margin."
        )
    if svm.solver == "subgradient" and math.isinf(C):
        raise ValueError(
            "solver='subgradient' follows the loss's slope, which C=inf makes infinite. Use a "
            "finite C, or solver='auto' for the hard margin."
        )


def costs(Cs: Any, svm: Any) -> Array | int:
    """The values of C, or how many to take from the data."""
    if _whole(Cs) and Cs > 0:
        return int(Cs)
    values = list(Cs) if np.iterable(Cs) else []
    valid = values and all(_real(C) and C > 0 for C in values)
    _require(valid, "Cs", Cs, "a list of positive numbers, or how many values to try")
    check_cost(max(values), svm)
    return np.array(values, np.float64)


def count(name: str, value: Any, most: float = math.inf, least: int = 1) -> int:
    needed = f"an integer of at least {least}" + f" and at most {most}" * (most < math.inf)
    _require(_whole(value) and least <= value <= most, name, value, needed)
    return int(value)


def positive(name: str, value: Any, below: float = math.inf) -> float:
    needed = "a positive number" + f" below {below}" * (below < math.inf)
    _require(_real(value) and 0 < value < below, name, value, needed)
    return float(value)


def elimination_step(step: Any, n_columns: int) -> int:
    """How many columns go at a time."""
    valid = _real(step) and (0 < step < 1 or (1 <= step < math.inf and step == int(step)))
    _require(valid, "step", step, "a number of features, or a share of them between 0 and 1")
    return int(step) if step >= 1 else max(1, int(step * n_columns))


def check_jobs(jobs: Any) -> None:
    _require(jobs is None or (_whole(jobs) and jobs), "n_jobs", jobs, "None or a non-zero integer")


def check_svm(svm: Any) -> None:
    """Every setting but C."""
    tol, weights = svm.tol, svm.class_weight
    one_of("loss", svm.loss, LOSSES)
    one_of("multi_class", svm.multi_class, MULTI_CLASS)
    one_of("solver", svm.solver, SOLVERS)
    for name in ("fit_intercept", "standardize", "warm_start"):
        check_flag(name, getattr(svm, name))
    _require(_real(tol) and 0 < tol < math.inf, "tol", tol, "a positive number, such as 1e-8")
    most, seconds = svm.max_iter, svm.max_time
    _require(most is None or (_whole(most) and most > 0), "max_iter", most, "None or at least 1")
    timed = seconds is None or (_real(seconds) and seconds > 0)
    _require(timed, "max_time", seconds, "None or a positive number of seconds")
    check_jobs(svm.n_jobs)
    flag = isinstance(svm.verbose, int | np.integer | np.bool_)
    _require(flag, "verbose", svm.verbose, "True or False")
    if isinstance(weights, Mapping):
        valid = all(_real(weight) and 0 <= weight < math.inf for weight in weights.values())
    else:
        valid = weights is None or (isinstance(weights, str) and weights == "balanced")
    needed = "None, 'balanced', or a dict from labels to finite weights that are not negative"
    _require(valid, "class_weight", weights, needed)
    if svm.multi_class == "crammer_singer" and (svm.loss != "hinge" or svm.solver == "subgradient"):
        raise ValueError(
            f"multi_class='crammer_singer' does not go with loss={svm.loss!r} and "
            f"solver={svm.solver!r}. Use loss='hinge' and solver='auto', or multi_class='ovr'."
        )
    if svm.loss == "logistic" and svm.solver == "coordinate":
        raise ValueError(
            "solver='coordinate' handles the two hinges, not loss='logistic'. Use solver='auto'."
        )


def seed_from(random_state: Any) -> int:
    if _whole(random_state) and random_state >= 0:
        return int(random_state) % 2**63
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31 - 1))
    valid = random_state is None or isinstance(random_state, np.random.Generator)
    _require(valid, "random_state", random_state, "an integer from 0, None or a NumPy generator")
    return int(np.random.default_rng(random_state).integers(2**63))


def settings(svm: Any, listener: Listener | None = None) -> Settings:
    seed = seed_from(svm.random_state)
    return Settings(svm.solver, svm.tol, svm.max_iter, svm.max_time, seed, listener)
