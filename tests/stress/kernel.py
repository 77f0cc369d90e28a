"""The problems of classes and of regression again, given as kernels, and a judge on the kernel."""

import time
import warnings

import numpy as np
from reference import dense
from scipy.spatial.distance import cdist

from widemargin import LinearSVM, LinearSVR, NotSeparableError

from . import judge as classes_judge, problems, regression
from .judge import EPSILON, PATIENCE, TOL, Verdict

MOST_ROWS = 400


def _kernel(draw, X):
    kind = draw.pick("linear", "linear", "radial", "radial", "cubic")
    if kind == "linear":
        return kind, X @ X.T
    X = X - X.mean(axis=0)
    X = X / (np.sqrt((X**2).sum(axis=1).mean()) or 1)
    if kind == "cubic":
        return kind, (1 + X @ X.T) ** 3
    return kind, np.exp(-(10 ** draw.rng.uniform(-3, 1.5)) * cdist(X, X, "sqeuclidean"))


def case(seed, scale=1):
    drawn = (regression if seed % 3 == 0 else problems).case(seed, scale)
    rows = np.arange(min(len(drawn.y), scale * MOST_ROWS))
    if "epsilon" not in drawn.settings:  # the first row of each class has weight
        rows = np.union1d(rows, np.unique(drawn.y, return_index=True)[1])
    kind, K = _kernel(problems.Draw([seed, 2]), dense(drawn.X[rows]).astype(float))
    settings = drawn.settings | {"kernel": "precomputed", "standardize": False}
    weights = None if drawn.weights is None else drawn.weights[rows]
    family = f"{kind},{drawn.family.partition(',')[2]}"
    return problems.Case(K, drawn.y[rows], weights, settings, family)


def _objectives(model, K, targets, costs, beta, b):
    """(Primal, dual). beta and the targets have a row for each class of a joint problem."""
    products = beta @ K.T
    penalty, scores = (beta * products).sum() / 2, products + b[:, None]
    own = (
        abs(beta[0]) if len(beta) == 1 else beta.sum(axis=0, where=targets > 0)
    )  # each row's alpha
    is_squared = model.loss.startswith("squared")
    assert is_squared or (own <= costs * (1 + 1e-12)).all(), "alpha above C"
    is_balanced = abs(beta.sum(axis=1)).max() <= 2e-12 * own.sum()
    assert is_balanced if model.fit_intercept else not b.any(), "beta is unbalanced"
    if isinstance(model, LinearSVR):
        centred = targets[0] - np.median(targets) * model.fit_intercept
        gain = (
            beta[0] @ centred - model.epsilon * own.sum() - is_squared * (own**2 / costs).sum() / 4
        )
        return penalty + costs @ regression.losses(model, targets[0] - scores[0]), gain - penalty
    assert (beta * targets).min() >= 0, "negative alpha"
    margins = classes_judge.margins_of(model, scores, targets)
    dual = classes_judge.gain_of(model, abs(beta), targets, costs) - penalty
    if np.inf == model.C:
        return penalty / min(1, margins.min()) ** 2 if margins.min() > 1 - TOL else np.inf, dual
    return penalty + costs @ classes_judge.losses(model, margins), dual


def _check(model, certificate, K, targets, costs, beta, b):
    primal, dual = _objectives(model, K, targets, costs, beta, b)
    gap = abs(1 - dual / primal) if primal else 0
    if certificate.status == "optimal":
        assert gap <= TOL, f"false {certificate}, with a true gap of {gap:.1e}"
        return
    assert certificate.status == "precision_limit", certificate
    if isinstance(model, LinearSVR) and regression.is_full(model, targets):
        return
    # K's own rounding, which the factor's is a few times, moves each score by this much.
    lengths = np.sqrt(K.diagonal())
    blur = EPSILON * (lengths * (abs(beta) @ lengths).max() + abs(b).max() + abs(targets).max())
    floor = abs(beta).max(axis=0) @ blur
    if isinstance(model, LinearSVR):  # a row can step back from the edge only into the tube
        floor += costs @ (np.maximum(0, blur - model.epsilon) if model.loss[0] == "e" else blur**2)
    is_forced = floor > TOL / 10 * min(primal, abs(certificate.primal)) or blur.max() > TOL / 10
    assert is_forced, f"float64 does not force {certificate}, with rounding of {floor / primal:.1e}"


def _posed(case, model):
    """The weights, and each problem's rows, targets and lines."""
    if isinstance(model, LinearSVM):
        return classes_judge.posed_problems(case)
    weights = np.ones(len(case.y)) if case.weights is None else case.weights
    rows = np.flatnonzero(weights)
    return weights, [classes_judge.Posed(rows, case.y[None, rows], [0])]


def _check_witness(witness, K, posed, fit_intercept):
    """The hulls' distance, squared, must be rounding beside the rows' own squared lengths."""
    distances = []
    for rows, signs, _ in posed:
        beta = np.atleast_2d(witness)[:, rows] * signs
        block = K[np.ix_(rows, rows)]
        is_balanced = not fit_intercept or abs(beta.sum(axis=1)).max() <= 1e-9
        if is_balanced and abs(beta).sum() >= witness.sum() * (1 - 1e-9):
            distances.append((beta * (beta @ block)).sum() / (block.diagonal().max() or 1))
    assert witness.min() >= 0, "negative witness"
    assert min(distances) <= 1e-12, f"the witness is off by {min(distances):.1e}"


def judge(case):
    """A `Verdict`. A fault raises AssertionError."""
    kind = LinearSVR if "epsilon" in case.settings else LinearSVM
    model, K = kind(max_time=PATIENCE, **case.settings), case.X.astype("g")
    weights, posed = _posed(case, model)
    began = time.perf_counter()
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            model.fit(case.X, case.y, case.weights)
    except NotSeparableError as error:
        _check_witness(error.witness, K, posed, model.fit_intercept)
        return Verdict("inseparable", False, time.perf_counter() - began)
    seconds = time.perf_counter() - began
    has_warned = "ConvergenceWarning" in [warning.category.__name__ for warning in caught]
    assert has_warned == (model.certificate_.status != "optimal")
    beta = np.zeros((len(model.intercept_), len(K)), "g")
    beta[:, model.support_] = model.dual_coef_
    for (rows, targets, lines), certificate in zip(posed, model.certificates_, strict=True):
        assert np.count_nonzero(beta[lines]) == np.count_nonzero(beta[lines][:, rows]), "stray beta"
        problem = K[np.ix_(rows, rows)], targets.astype("g"), model.C * weights[rows]
        _check(model, certificate, *problem, beta[lines][:, rows], model.intercept_[lines])
    return Verdict(model.certificate_.status, False, seconds)
