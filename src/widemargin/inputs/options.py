"""Checks an estimator's settings, and the other arguments that are not data."""

import math
from collections.abc import Collection, Mapping
from numbers import Real
from typing import Any

import numpy as np

from ..design.foreign_arrays import to_host
from ..machine.arrays import Array
from ..problem.coding import MULTI_CLASS
from ..problem.losses import LOSSES, SQUARED_ERROR, BoxLoss, Loss
from ..problem.penalty import Penalty
from ..problem.tube import TUBE_LOSSES, Tube
from ..solvers.budget import Listener, Settings
from ..solvers.routes.first import SOLVERS
from . import kernels

KERNELS = ("linear", "precomputed")
LOSS_OF_JOINT_CODING = {"crammer_singer": "hinge", "multinomial": "logistic"}
SEEDS = 2**63  # a seed must fit a signed 64-bit integer
LEGACY_SEEDS = 2**31 - 1  # what `RandomState.randint` can draw on every platform
LEAST_RIDGE_COST = 1e-300  # one over a smaller C could overflow


def _invalid(name: str, value: Any, needed: str) -> ValueError:
    return ValueError(f"{name}={value!r} is not valid. {name} must be {needed}.")


def _is_real(value: Any) -> bool:
    if type(value) is float:  # the test against `Real` is slow
        return True
    return isinstance(value, Real) and not isinstance(value, bool)


def _is_positive(value: Any) -> bool:
    return _is_real(value) and value > 0


def _is_integer(value: Any) -> bool:
    return type(value) is int or isinstance(value, np.integer)


def _is_positive_integer(value: Any) -> bool:
    return _is_integer(value) and value > 0


def one_of(name: str, value: Any, choices: Collection[str]) -> None:
    if not (isinstance(value, str) and value in choices):
        raise _invalid(name, value, "one of " + ", ".join(map(repr, choices)))


def check_flag(name: str, value: Any) -> None:
    if not isinstance(value, bool | np.bool_):
        raise _invalid(name, value, "True or False")


def check_flag_or_none(name: str, value: Any) -> None:
    if value is not None:
        check_flag(name, value)


def count(name: str, value: Any, most: float = math.inf, least: int = 1) -> int:
    if _is_integer(value) and least <= value <= most:
        return int(value)
    upper_limit = f" and at most {most}" if most < math.inf else ""
    raise _invalid(name, value, f"an integer of at least {least}{upper_limit}")


def positive(name: str, value: Any, below: float = math.inf) -> float:
    if _is_positive(value) and value < below:
        return float(value)
    upper_limit = f" below {below}" if below < math.inf else ""
    raise _invalid(name, value, f"a positive number{upper_limit}")


def not_negative(name: str, value: Any) -> float:
    if _is_real(value) and 0 <= value < math.inf:
        return float(value)
    raise _invalid(name, value, "a finite number of at least 0")


def check_least_squares(model: Any) -> None:
    """The settings of a `MinNormClassifier`."""
    check_flag("fit_intercept", model.fit_intercept)
    if not (_is_positive(model.C) and model.C >= LEAST_RIDGE_COST):
        raise _invalid("C", model.C, "a positive number, or inf for the least-norm solution")


def check_cost(C: Any, svm: Any) -> None:
    """`svm` has passed `check_svm`."""
    if not _is_positive(C):
        raise _invalid("C", C, "a positive number, or inf for the hard margin")
    if not math.isinf(C) or svm.loss == SQUARED_ERROR.name:
        return
    if svm.loss in TUBE_LOSSES:
        raise ValueError("C=inf has no place in regression. Use a finite C, such as 1.")
    if not LOSSES[svm.loss].has_margin:
        raise ValueError(
            f"C=inf has no solution under the loss {svm.loss!r}. Use a finite C, or set the loss "
            "to 'hinge' for the hard margin."
        )
    if svm.solver == "subgradient":
        raise ValueError(
            "The solver 'subgradient' follows the loss's slope, which C=inf makes infinite. Use a "
            "finite C, or set the solver to 'auto' for the hard margin."
        )


def values_of_C(Cs: Any, svm: Any) -> Array | int:
    """The values, or how many to take from the data."""
    if _is_positive_integer(Cs):
        return int(Cs)
    Cs = to_host(Cs)
    values = list(Cs) if np.iterable(Cs) else []
    if not values or not all(map(_is_positive, values)):
        raise _invalid("Cs", Cs, "a list of positive numbers, or how many values to try")
    check_cost(max(values), svm)
    return np.array(values, np.float64)


def elimination_step(step: Any) -> float:
    if _is_positive(step) and math.isfinite(step) and (step < 1 or step == int(step)):
        return float(step)
    raise _invalid("step", step, "a number of features, or a share of them between 0 and 1")


def check_jobs(n_jobs: Any) -> None:
    if n_jobs is not None and not (_is_integer(n_jobs) and n_jobs != 0):
        raise _invalid("n_jobs", n_jobs, "a non-zero integer, or left unset")


def _is_class_weight(given: Any) -> bool:
    if given is None:
        return True
    if isinstance(given, Mapping):
        return all(_is_real(weight) and 0 <= weight < math.inf for weight in given.values())
    return isinstance(given, str) and given == "balanced"


def _check_penalty(model: Any) -> None:
    if not (_is_real(model.l1_ratio) and 0 <= model.l1_ratio <= 1):
        raise _invalid("l1_ratio", model.l1_ratio, "a number from 0, for L2 alone, to 1, for L1")
    if not model.l1_ratio:
        return
    if model.solver not in ("auto", "newton"):
        raise ValueError(
            f"The solver {model.solver!r} is for the L2 penalty, and does not go with an l1_ratio "
            f"of {model.l1_ratio!r}. Set the solver to 'auto'."
        )
    coding = getattr(model, "multi_class", None)
    if coding in LOSS_OF_JOINT_CODING:
        raise ValueError(
            f"The coding {coding!r} does not go with an l1_ratio of {model.l1_ratio!r}. Set "
            "multi_class to 'ovr' or 'ovo'."
        )


def _check_shared_settings(model: Any) -> None:
    check_flag("fit_intercept", model.fit_intercept)
    check_flag("standardize", model.standardize)
    check_flag("warm_start", model.warm_start)
    _check_penalty(model)
    one_of("kernel", model.kernel, KERNELS)
    for setting in ("standardize", "l1_ratio"):
        if getattr(model, setting):
            kernels.refuse(model, f"{setting}={getattr(model, setting)!r}")
    if not (_is_positive(model.tol) and math.isfinite(model.tol)):
        raise _invalid("tol", model.tol, "a positive number, such as 1e-8")
    if model.max_iter is not None and not _is_positive_integer(model.max_iter):
        raise _invalid("max_iter", model.max_iter, "at least 1, or left unset")
    if model.max_time is not None and not _is_positive(model.max_time):
        raise _invalid("max_time", model.max_time, "a positive number of seconds, or left unset")
    check_jobs(model.n_jobs)
    if not isinstance(model.verbose, int | np.integer | np.bool_):
        raise _invalid("verbose", model.verbose, "True or False")


def check_svr(svr: Any) -> None:
    """Every setting but C."""
    one_of("loss", svr.loss, TUBE_LOSSES)
    not_negative("epsilon", svr.epsilon)
    one_of("solver", svr.solver, [name for name in SOLVERS if name != "subgradient"])
    _check_shared_settings(svr)


def loss_of(model: Any) -> Loss:
    """For settings that have been checked."""
    if model.loss in TUBE_LOSSES:
        return Tube(model.loss, float(model.epsilon))
    return SQUARED_ERROR if model.loss == SQUARED_ERROR.name else LOSSES[model.loss]


def penalty_of(model: Any) -> Penalty:
    """The same, before any columns are scaled."""
    return Penalty.with_ratio(float(model.l1_ratio))


def automatic_coding(svm: Any) -> str:
    """What "auto" means under these settings. Under the hinge the columns have the last word."""
    if svm.l1_ratio or svm.solver == "subgradient":  # which only binary problems have
        return "ovr"
    loss = loss_of(svm)
    if loss.gives_log_odds:
        return "multinomial"
    has_columns = not kernels.is_precomputed(svm)
    return "auto" if loss.piecewise_linear and has_columns else "ovr"


def check_svm(svm: Any) -> None:
    """Every setting but C."""
    one_of("loss", svm.loss, LOSSES)
    one_of("multi_class", svm.multi_class, ("auto", *MULTI_CLASS))
    one_of("solver", svm.solver, SOLVERS)
    _check_shared_settings(svm)
    if not _is_class_weight(svm.class_weight):
        needed = "'balanced', or a dict from labels to finite weights that are not negative"
        raise _invalid("class_weight", svm.class_weight, needed)
    loss = LOSSES[svm.loss]
    needed_loss = LOSS_OF_JOINT_CODING.get(svm.multi_class)
    if needed_loss and (svm.loss != needed_loss or svm.solver == "subgradient"):
        raise ValueError(
            f"The coding {svm.multi_class!r} does not go with the loss {svm.loss!r} and the solver "
            f"{svm.solver!r}. Set those to {needed_loss!r} and 'auto', or multi_class to 'ovr'."
        )
    if svm.solver == "coordinate" and not isinstance(loss, BoxLoss):
        raise ValueError(
            f"The solver 'coordinate' handles the two hinges, and not the loss {svm.loss!r}. Set "
            "the solver to 'auto'."
        )


def seed_from(random_state: Any) -> int:
    if _is_integer(random_state) and random_state >= 0:
        return int(random_state) % SEEDS
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(LEGACY_SEEDS))
    if random_state is None or isinstance(random_state, np.random.Generator):
        return int(np.random.default_rng(random_state).integers(SEEDS))
    raise _invalid("random_state", random_state, "an integer from 0, or a NumPy generator")


def solver_settings(svm: Any, listener: Listener | None = None) -> Settings:
    seed = seed_from(svm.random_state)
    return Settings(svm.solver, svm.tol, svm.max_iter, svm.max_time, seed, listener)
