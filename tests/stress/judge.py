"""Fits a case and checks the outcome, in extended precision and with none of the library's code."""

import itertools
import time
import warnings
from typing import Any, NamedTuple

import numpy as np
from reference import clarabel_crammer_singer, clarabel_svm, dense, outside_l1

from widemargin import LinearSVM, NotSeparableError

from . import penalty

TOL, EPSILON = 1e-8, np.finfo(float).eps
PATIENCE = 120  # seconds, after which a fit counts as hung


class Posed(NamedTuple):
    """One problem. Its signs have a row for each class if it is joint, and otherwise one row."""

    rows: np.ndarray
    signs: np.ndarray
    lines: Any  # its places in coef_


class Verdict(NamedTuple):
    outcome: str
    confirmed: bool  # by Clarabel or HiGHS
    seconds: float  # of the fit alone


def _weights(case):
    own = np.ones(len(case.y)) if case.weights is None else case.weights
    given, totals = case.settings["class_weight"], np.bincount(case.y, own)
    if given == "balanced":
        return own, own * own.sum() / np.count_nonzero(totals) / totals[case.y]
    return own, own * [(given or {}).get(label, 1) for label in case.y.tolist()]


def _problems(y, live, multi_class):
    classes = np.unique(y[live])
    one_hot, rows = 2.0 * (y == classes[:, None]) - 1, np.flatnonzero(live)
    if len(classes) == 2 or multi_class == "ovo":
        for number, (a, c) in enumerate(itertools.combinations(range(len(classes)), 2)):
            pair = rows[np.isin(y[rows], classes[[a, c]])]
            yield Posed(pair, one_hot[[c]][:, pair], [number])
    elif multi_class == "ovr":
        yield from (Posed(rows, one_hot[[k]][:, rows], [k]) for k in range(len(classes)))
    else:
        yield Posed(rows, one_hot[:, rows], slice(None))


def deviations(X, weights):
    X, share = dense(X)[weights > 0].astype("g"), weights[weights > 0] / weights.sum()
    X -= X[0]
    deviations = np.sqrt(share @ (X - share @ X) ** 2)
    return np.where(deviations > 0, deviations, 1)


def margins_of(model, scores, signs):
    if len(signs) == 1:
        return (signs * scores)[0]
    combine = np.logaddexp if model.loss == "logistic" else np.maximum
    rivals = combine.reduce(np.where(signs > 0, -np.inf, scores))
    return scores.sum(axis=0, where=signs > 0) - rivals


def losses(model, margins):
    if model.loss == "logistic":
        return np.logaddexp(0, -margins)
    return np.maximum(0, 1 - margins) ** (2 if model.loss == "squared_hinge" else 1)


def _primal(model, X, signs, costs, scale, W, b):
    margins = margins_of(model, (X @ W.T + b).T, signs)
    if np.inf == model.C:
        least = min(1, margins.min())
        return penalty.value(model, W * scale / least) if least > 0 else np.inf, margins
    return penalty.value(model, W * scale) + costs @ losses(model, margins), margins


def _binary_gain(model, alpha, costs):
    if np.inf == model.C or model.loss == "hinge":
        return alpha.sum()
    p = alpha / costs
    if model.loss == "squared_hinge":
        return alpha @ (1 - p / 4)
    p = p[inside := (p > 0) & (p < 1)]
    return -costs[inside] @ (p * np.log(p) + (1 - p) * np.log1p(-p))


def gain_of(model, alpha, signs, costs):
    if len(signs) == 1:
        return _binary_gain(model, alpha[0], costs)
    own = alpha.sum(axis=0, where=signs > 0)
    if model.loss == "hinge":
        return own.sum()
    rivals, missing = alpha * (signs < 0) / costs, own / costs
    of_rivals = rivals * np.log(np.where(rivals > 0, rivals, 1))
    of_own = (1 - missing) * np.log1p(-np.where(missing < 1, missing, 0))
    return -costs @ (of_own + of_rivals.sum(axis=0))


def _bounds(model, posed, X, costs, scale):
    """(primal, gap, the gap that rounding the model and its products to float64 can cause)."""
    W, b = model.coef_[posed.lines].astype("g"), model.intercept_[posed.lines]
    alpha, signs = model.alpha_[posed.lines][:, posed.rows].astype("g"), posed.signs
    beta, own = alpha * signs, alpha[0] if len(signs) == 1 else alpha.sum(axis=0, where=signs > 0)
    assert np.count_nonzero(model.alpha_[posed.lines]) == np.count_nonzero(alpha), "stray alpha"
    assert alpha.min() >= 0, "negative alpha"
    assert model.loss == "squared_hinge" or (own <= costs * (1 + 1e-12)).all(), "alpha above C"
    assert len(signs) == 1 or (abs(beta.sum(axis=0)) <= 1e-12 * own).all(), "a row is unbalanced"
    balanced = abs(beta.sum(axis=1)).max() <= 2e-12 * own.sum()
    assert balanced if model.fit_intercept else not b.any(), "a class is unbalanced"
    primal, margins = _primal(model, X, signs, costs, scale, W, b)
    v = (X.T @ beta.T).T / scale
    gain = gain_of(model, alpha * penalty.feasible_share(model, v), signs, costs)
    gap = 1 - (gain - penalty.charge(model, v)) / primal
    blur = EPSILON * (abs(X) @ abs(W).T + abs(b)).max(axis=1)
    noise = EPSILON * (abs(X).T @ own) / scale
    floor = (own @ blur + penalty.charge_of_noise(model, noise, primal)) / primal
    if gap <= TOL:
        penalty.assert_exact_zeros(
            model, W, v, EPSILON * own.sum() * abs(dense(X)).max(axis=0) / scale
        )
    if np.inf == model.C:
        gap, floor = max(gap, 1 - margins.min()), max(floor, blur[own > 0].max(initial=0))
    if primal == np.inf:  # with no hyperplane to go by, the margin is as thin as X's thinnest axis
        values = np.linalg.svd((dense(X) / scale).astype(float), compute_uv=False)
        floor = EPSILON * values[0] / values[values > 1e-13 * values[0]][-1]
    return primal, abs(gap), floor


def _check_witness(witness, X, problems, fit_intercept):
    """The witness must fit one of the problems."""
    witness, faults = np.atleast_2d(witness), []
    assert witness.min() >= 0, "negative witness"
    for rows, signs, _ in problems:
        own, beta = dense(X[rows]).astype("g"), witness[:, rows] * signs
        own -= own[0] * fit_intercept
        mass = witness.sum()
        parts = [abs(beta @ own).max(axis=0) / np.maximum(abs(own).max(axis=0), 1e-300)]
        parts += [abs(beta.sum(axis=1)) * fit_intercept, abs(beta.sum(axis=0)) * (len(beta) > 1)]
        faults.append(max(np.concatenate(parts).max(), mass - abs(beta).sum()) / mass)
    assert min(faults) <= 1e-9, f"the witness is off by {min(faults):.1e}"


def _outside_objective(model, X, signs, costs, scale):
    """The objective of Clarabel's or HiGHS's model, or None if it gives none."""
    if X.shape[0] * len(signs) > 160 or X.shape[1] > 60 or model.loss == "logistic":
        return None
    scaled, costs = (dense(X) / scale).astype(float), costs.astype(float)
    try:
        if model.l1_ratio:
            settings = model.loss == "squared_hinge", model.l1_ratio, model.fit_intercept
            W, b = outside_l1(scaled, signs[0], np.ones(len(costs)), costs, *settings)
        elif len(signs) == 1:
            W, b, _ = clarabel_svm(scaled, signs[0], costs, model.loss, model.fit_intercept)
        else:
            W, b, _ = clarabel_crammer_singer(scaled, signs.argmax(0), costs, model.fit_intercept)
    except AssertionError:
        return None
    return _primal(
        model, X, signs, costs, scale, np.atleast_2d(W) / scale, b * model.fit_intercept
    )[0]


def posed_problems(case):
    """(Each row's weight, the problems)."""
    _, weights = _weights(case)
    return weights, list(_problems(case.y, weights > 0, case.settings["multi_class"]))


def judge(case):
    """A `Verdict`. A fault raises AssertionError."""
    model, X = LinearSVM(max_time=PATIENCE, **case.settings), case.X.astype("g")
    own, _ = _weights(case)
    weights, problems = posed_problems(case)
    began = time.perf_counter()
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            model.fit(case.X, case.y, case.weights)
    except NotSeparableError as error:
        seconds = time.perf_counter() - began
        assert np.inf == model.C
        _check_witness(error.witness, X, problems, model.fit_intercept)
        return Verdict("inseparable", False, seconds)
    seconds = time.perf_counter() - began
    kinds = {warning.category.__name__ for warning in caught} - {"UserWarning"}
    if "ConstantModelWarning" in kinds:
        assert not model.coef_.any(axis=1).all()
        kinds.remove("ConstantModelWarning")
    assert list(kinds) == ["ConvergenceWarning"] * (model.certificate_.status != "optimal"), kinds
    scale, confirmed = deviations(case.X, own) if model.standardize else np.ones(1, "g"), False
    for posed, certificate in zip(problems, model.certificates_, strict=True):
        rows, costs = X[posed.rows], model.C * weights[posed.rows]
        primal, gap, floor = _bounds(model, posed, rows, costs, scale)
        report = f"{certificate}, with a true gap of {gap:.1e} and rounding of {floor:.1e}"
        if certificate.status != "optimal":
            assert certificate.status == "precision_limit", report
            assert floor > TOL / 10, f"float64 does not force {report}"
            continue
        assert gap <= TOL, f"false {report}"
        if (theirs := _outside_objective(model, rows, posed.signs, costs, scale)) is not None:
            assert primal <= theirs * (1 + TOL), (
                f"an outside solver reached {theirs:.12g}: {report}"
            )
            confirmed |= theirs <= primal * (1 + 1e-6)
    return Verdict(model.certificate_.status, bool(confirmed), seconds)
