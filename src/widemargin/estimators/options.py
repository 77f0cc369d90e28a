"""Checks an estimator's settings."""

import math
from collections.abc import Collection, Mapping
from numbers import Real
from typing import Any

import numpy as np

from ..problem.losses import LOSSES
from ..solvers.choose import SOLVERS


def _require(holds: Any, name: str, value: Any, needed: str) -> None:
    if not holds:
        raise ValueError(f"{name}={value!r} is not valid. {name} must be {needed}.")


def _real(value: Any) -> bool:
    return type(value) is float or (isinstance(value, Real) and not isinstance(value, bool))


def _whole(value: Any) -> bool:
    return type(value) is int or isinstance(value, np.integer)


def _one_of(name: str, value: Any, choices: Collection[str]) -> None:
    if not (isinstance(value, str) and value in choices):
        _require(False, name, value, "one of " + ", ".join(map(repr, choices)))


def check_flag(name: str, value: Any) -> None:
    _require(isinstance(value, bool | np.bool_), name, value, "True or False")


def check_svm(svm: Any) -> None:
    C, tol, weights, seed = svm.C, svm.tol, svm.class_weight, svm.random_state
    _require(_real(C) and C > 0, "C", C, "a positive number, or inf for the hard margin")
    _one_of("loss", svm.loss, LOSSES)
    _one_of("multi_class", svm.multi_class, ("ovr",))
    _one_of("solver", svm.solver, SOLVERS)
    for name in ("fit_intercept", "standardize", "warm_start"):
        check_flag(name, getattr(svm, name))
    _require(_real(tol) and 0 < tol < math.inf, "tol", tol, "a positive number, such as 1e-8")
    most, seconds, jobs = svm.max_iter, svm.max_time, svm.n_jobs
    _require(most is None or (_whole(most) and most > 0), "max_iter", most, "None or at least 1")
    timed = seconds is None or (_real(seconds) and seconds > 0)
    _require(timed, "max_time", seconds, "None or a positive number of seconds")
    _require(jobs is None or (_whole(jobs) and jobs), "n_jobs", jobs, "None or a non-zero integer")
    _require(
        isinstance(svm.verbose, int | np.integer | np.bool_),
        "verbose",
        svm.verbose,
        "True or False",
    )
    seeded = seed is None or isinstance(seed, np.random.RandomState | np.random.Generator)
    needed = "an integer from 0, None or a NumPy generator"
    _require(seeded or (_whole(seed) and seed >= 0), "random_state", seed, needed)
    if isinstance(weights, Mapping):
        valid = all(_real(weight) and 0 <= weight < math.inf for weight in weights.values())
    else:
        valid = weights is None or (isinstance(weights, str) and weights == "balanced")
    needed = "None, 'balanced', or a dict from labels to finite weights that are not negative"
    _require(valid, "class_weight", weights, needed)
    if svm.loss == "logistic" and math.inf == C:
        raise ValueError(
            "C=inf has no solution under loss='logistic'. Use a finite C, or loss='hinge' for "
            "the hard margin."
        )
    if svm.loss == "logistic" and svm.solver == "coordinate":
        raise ValueError(
            "solver='coordinate' handles the two hinges, not loss='logistic'. Use solver='auto'."
        )


def seed_from(random_state: Any) -> int:
    if _whole(random_state):
        return int(random_state) % 2**63
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31 - 1))
    return int(np.random.default_rng(random_state).integers(2**63))
