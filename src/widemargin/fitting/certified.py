"""One certified fit at a given C, alike for classes and for regression."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.linalg.blas import dnrm2

from ..design.kernel import definiteness
from ..inputs import options, small_values
from ..inputs.data import CheckedData
from ..inputs.training import Training, training_set
from ..machine import memory
from ..machine.arrays import Array
from ..model.model import Inputs, Model, coding_of
from ..problem.pairs import Pairs
from ..problem.penalty import Penalty, column_scale
from ..problem.solution import Candidate, InseparableError
from ..problem.weighting import costs_at
from ..solvers import family as solver
from ..solvers.family import Family, FamilySolution
from ..solvers.frame import NotFiniteError
from .messages import FitMessages

# About how many vectors a fit holds for each problem.
ROW_VECTORS = 5
COLUMN_VECTORS = 4


class LastFit(NamedTuple):
    """What a warm start begins from."""

    model: Model
    multipliers: Callable[[int], Any]  # on so many rows: alpha, a regression's beta, or None


class CertifiedFit(NamedTuple):
    model: Model
    training: Training
    solution: FamilySolution  # on the rows and columns of `training`
    margins: Array  # 1 / |w| of each problem, in the units in which it was posed
    warnings: list[Warning]


def _require_memory(training: Training) -> None:
    n, d = training.design.shape
    coding = training.coding
    problems = coding.problems
    problems_of_a_row = coding.n_classes - 1 if coding.kind == "ovo" else problems
    needed = ROW_VECTORS * n * problems_of_a_row + COLUMN_VECTORS * d * problems
    work = f"A model of {problems:,} problems"
    memory.require(needed, work, "Use fewer classes, rows or columns")


def _row_costs(C: float, training: Training) -> Array:
    if training.weights is None or math.isinf(C):
        return np.full(len(training.codes), C)
    with np.errstate(over="ignore", under="ignore"):
        costs = costs_at(C, training.weights)
    if costs.min() == 0 or costs.max() == np.inf:
        raise ValueError(f"C={C} times the weights leaves the range of float64. Rescale them.")
    return costs


def _penalty(svm: Any, data: CheckedData, training: Training) -> Penalty:
    penalty = options.penalty_of(svm)
    if not svm.standardize:
        return penalty
    data.X.require_finite()
    weights = training.sample_weight
    if weights is None:
        weights = np.ones(len(training.codes))
    return replace(penalty, scale=column_scale(training.design, weights, svm.fit_intercept))


def _pose(svm: Any, C: float, data: CheckedData, training: Training) -> Family:
    _require_memory(training)
    coding = training.coding
    is_ovo = coding.kind == "ovo"
    return Family(
        coding=coding,
        design=training.design,
        targets=Pairs(training.codes, coding.n_classes) if is_ovo else training.targets(),
        costs=_row_costs(C, training),
        loss=options.loss_of(svm).at(C),
        fit_intercept=bool(svm.fit_intercept),
        penalty=_penalty(svm, data, training),
    )


def model_of(training: Training, W: Array, b: Array) -> Model:
    """In the caller's columns."""
    # Sparse rows are predicted quickest from weights that are stored by columns.
    coef = training.on_all_columns(W, order="F" if training.design.omits_zeros else "C")
    classes = training.coding.class_names(training.classes)
    return Model(Inputs(coef.shape[1]), coef, b, coding_of(training.coding.kind, classes), classes)


def _certified_model(training: Training, family: Family, solution: FamilySolution) -> Model:
    model = model_of(training, solution.W, solution.b)
    model = replace(model, log_odds=family.loss.gives_log_odds)
    if not training.design.stands_for_kernel:
        return model
    is_ovo = isinstance(family.targets, Pairs)
    beta = training.on_all_rows(solution.beta.toarray() if is_ovo else solution.beta)
    return replace(model, inputs=Inputs(beta.shape[1]), coef=beta, on_kernel=True)


def _margin(w: Array) -> float:
    length = dnrm2(w)  # which neither overflows nor underflows
    return 1 / length if length > 0 else math.inf


def _small_value_warnings(
    svm: Any, C: float, training: Training, solution: FamilySolution
) -> list[Warning]:
    if not small_values.may_matter(svm, C, training.coding):
        return []
    # The scores vary by at least |w|^2 / sum(alpha), so most fits need no closer look.
    if dnrm2(solution.W[0]) >= math.sqrt(small_values.FLAT_SCORES * abs(solution.beta[:1]).sum()):
        return []
    weights = training.weights
    total_weight = len(training.codes) if weights is None else weights.sum(axis=-1).max()
    return small_values.small_value_warnings(training.design, C, total_weight)


def _warm_start(last: LastFit, training: Training, family: Family) -> Candidate | None:
    """None unless the last fit had the same problems and columns."""
    model = last.model
    has_same_columns = model.inputs.width == training.full_shape[1]
    classes = training.coding.class_names(training.classes)
    has_same_classes = model.classes.tolist() == classes.tolist()
    has_same_problems = has_same_classes and model.coding.kind == training.coding.kind
    is_linear = not (model.on_kernel or training.design.stands_for_kernel)
    if not (has_same_columns and has_same_problems and is_linear):
        return None
    W = model.coef if training.columns is None else model.coef[:, training.columns]
    multipliers = last.multipliers(training.full_shape[0])
    if multipliers is None:
        multipliers = 0.0
    elif training.rows is not None:
        multipliers = multipliers[:, training.rows]
    targets = family.targets
    if isinstance(targets, Pairs):
        beta = sp.csr_array(targets.as_matrix(targets.y) * multipliers)
    elif model.coding.is_regression:
        beta = np.ascontiguousarray(multipliers)
    else:
        beta = np.ascontiguousarray(targets * multipliers)
    return Candidate(np.ascontiguousarray(W), model.intercept, beta)


def fit(svm: Any, C: float, data: CheckedData, last: LastFit | None) -> CertifiedFit:
    training = training_set(data)
    family = _pose(svm, C, data, training)
    start = None if last is None else _warm_start(last, training, family)
    messages = FitMessages(svm, training)
    try:
        solution = solver.fit(family, options.solver_settings(svm, messages.listener()), start)
    except NotFiniteError:
        raise data.X.non_finite_error() from None
    except InseparableError as error:
        raise messages.not_separable_error(error) from None
    if not training.design.has_features:  # and so was not tested in full
        support = np.flatnonzero(abs(solution.beta).sum(axis=0))
        definiteness.require_on_rows(training.design.kernel(), support)
    messages.show_outcome(solution.solutions)

    due = messages.constant_label_warnings()
    due += messages.convergence_warnings(solution.solutions)
    constant_problems = solution.constant_problems(family)
    if constant_problems:
        due.append(messages.constant_model_warning(constant_problems))
    else:
        due += _small_value_warnings(svm, C, training, solution)
    margins = np.array([_margin(family.penalty.standardised(w)) for w in solution.W])
    model = _certified_model(training, family, solution)
    return CertifiedFit(model, training, solution, margins, due)
