"""What a certified fit does alike for classes and for regression."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from ..inputs import options
from ..inputs.data import CheckedData
from ..inputs.training import Training
from ..machine import memory
from ..machine.arrays import Array
from ..problem.penalty import Penalty, column_scale
from ..problem.solution import Candidate
from ..problem.weighting import costs_at
from ..solvers import family as solver
from ..solvers.frame import NotFiniteError
from .messages import FitMessages

# About how many vectors a fit holds for each problem.
ROW_VECTORS = 5
COLUMN_VECTORS = 4


def require_memory(training: Training) -> None:
    n, d = training.design.shape
    coding = training.coding
    problems = coding.problems
    problems_of_a_row = coding.n_classes - 1 if coding.kind == "ovo" else problems
    needed = ROW_VECTORS * n * problems_of_a_row + COLUMN_VECTORS * d * problems
    work = f"A model of {problems:,} problems"
    memory.require(needed, work, "Use fewer classes, rows or columns")


def row_costs(C: float, training: Training) -> Array:
    if training.weights is None or math.isinf(C):
        return np.full(len(training.codes), C)
    with np.errstate(over="ignore", under="ignore"):
        costs = costs_at(C, training.weights)
    if costs.min() == 0 or costs.max() == np.inf:
        raise ValueError(f"C={C} times the weights leaves the range of float64. Rescale them.")
    return costs


def penalty_of(estimator: Any, data: CheckedData, training: Training) -> Penalty:
    penalty = options.penalty_of(estimator)
    if not estimator.standardize:
        return penalty
    data.X.require_finite()
    weights = training.sample_weight
    if weights is None:
        weights = np.ones(len(training.codes))
    return replace(penalty, scale=column_scale(training.design, weights, estimator.fit_intercept))


def solved(
    estimator: Any,
    data: CheckedData,
    family: solver.Family,
    start: Candidate | None,
    messages: FitMessages,
) -> solver.FamilySolution:
    settings = options.solver_settings(estimator, messages.listener())
    try:
        model = solver.fit(family, settings, start)
    except NotFiniteError:
        raise data.X.non_finite_error() from None
    messages.show_outcome(model.solutions)
    return model


def adopt_certificates(estimator: Any, model: solver.FamilySolution) -> None:
    certificates = tuple(solution.certificate for solution in model.solutions)
    estimator.certificates_ = certificates
    estimator.certificate_ = max(certificates, key=lambda certificate: certificate.gap)
    estimator.n_iter_ = max(solution.iterations for solution in model.solutions)
