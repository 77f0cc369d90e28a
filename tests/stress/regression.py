"""Regression: one problem for each seed, and its judge, which uses none of the library's code."""

import time
import warnings

import numpy as np
import scipy.sparse as sp
from reference import clarabel_tube, dense, outside_l1_tube

from widemargin import LinearSVR

from . import penalty
from .judge import EPSILON, PATIENCE, TOL, Verdict, deviations
from .problems import SHAPES, Case, Draw

LOSSES = "epsilon_insensitive", "epsilon_insensitive", "squared_epsilon_insensitive"


def _targets(draw, X):
    rng = draw.rng
    n, d = X.shape
    y = X @ draw.pick(np.round, np.positive)(rng.standard_normal(d))
    noise = draw.pick(rng.standard_normal(n), rng.standard_t(1.5, n))
    y = y / (y.std() or 1) + draw.pick(0, 0.01, 0.3, 0.3, 10) * noise
    return (3 * y).round() if draw.chance(0.2) else y  # whole numbers put many rows on the edge


def case(seed, scale=1):
    draw = Draw(seed)
    rng = draw.rng
    shape = draw.shape()
    n, d = (scale * draw.size(*span) for span in SHAPES[shape][:2])
    X = draw.words(n, d) if shape == "text" else draw.values(n, d)
    y = _targets(draw, X)
    if draw.chance(0.3):  # duplicates, some of which contradict their twins
        again = rng.integers(n, size=1 + n // draw.pick(1, 3, 20))
        X = X[np.r_[:n, again]]
        y = np.r_[y, y[again] + draw.pick(0, 0, 1) * rng.standard_normal(len(again))]
    if shape != "text":
        X = draw.pick(np.asarray, np.asarray, np.asfortranarray, sp.csr_array)(draw.units(X))
    X = X * draw.pick(1, 1, 1, 1, 1e-13, 10 ** rng.uniform(-6, 3))
    X = X.astype(draw.pick("f8", "f8", "f8", "f4"))
    n = len(y)
    spread = 10 ** (rng.uniform(-1, 1, n) * draw.pick(1, 4))
    weights = draw.pick(None, None, None, spread, 1.0 * rng.integers(0, 4, n))
    if weights is not None:
        weights[0] = 1
    unit = draw.pick(1, 1, 10 ** rng.uniform(-6, 9))
    nearly_all = np.ptp(y) / 2 * draw.pick(0.9, 1, 2)  # a tube that holds every row, or nearly
    settings = {
        "C": draw.pick(1.0, unit * 10 ** rng.uniform(-8, 8), 10 ** rng.uniform(-3, 3)),
        "epsilon": unit * draw.pick(0, 0.1, 0.1, 0.1, 1, nearly_all),
        "loss": draw.pick(*LOSSES),
        "fit_intercept": draw.chance(0.75),
        "standardize": draw.chance(0.15),
        "solver": draw.pick("newton", "coordinate") if draw.chance(0.2) else "auto",
    }
    offset = draw.pick(0, 0, 10 ** rng.uniform(0, 6))
    return Case(X, unit * (y + offset), weights, settings, f"{shape}, {settings['loss']}")


def losses(model, residuals):
    outside = np.maximum(0, abs(residuals) - model.epsilon)
    return outside if model.loss == "epsilon_insensitive" else outside**2


def _primal(model, X, y, costs, scale, w, b):
    return penalty.value(model, w * scale) + costs @ losses(model, y - b - X @ w)


def is_full(model, y):
    """Whether the tube is so full that the whole objective is rounding."""
    half_range = np.ptp(y) / 2 if model.fit_intercept else abs(y).max()
    return abs(half_range - model.epsilon) <= 2 * EPSILON * abs(y).max()


def _bounds(model, X, y, costs, scale, beta):
    """(primal, gap, the gap that rounding the model and its products to float64 can cause)."""
    w, (b,) = model.coef_.astype("g"), model.intercept_
    is_linear = model.loss == "epsilon_insensitive"
    assert not is_linear or (abs(beta) <= costs * (1 + 1e-12)).all(), "beta above C"
    is_balanced = abs(beta.sum()) <= 2e-12 * abs(beta).sum()
    assert is_balanced if model.fit_intercept else b == 0, "beta is unbalanced"
    primal = _primal(model, X, y, costs, scale, w, b)
    if primal == 0:
        return primal, 0.0, 0.0
    centre = np.median(y) * model.fit_intercept
    v = X.T @ beta / scale
    beta = beta * penalty.feasible_share(model, v)
    gain = beta @ (y - centre) - model.epsilon * abs(beta).sum()
    if not is_linear:
        gain -= (beta**2 / (4 * costs)).sum()
    gap = 1 - (gain - penalty.charge(model, v)) / primal

    blur = EPSILON * (abs(X) @ abs(w) + abs(b) + abs(y))
    noise = EPSILON * (abs(X).T @ abs(beta)) / scale
    floor = abs(beta) @ blur + penalty.charge_of_noise(model, noise, primal)
    if gap <= TOL:
        penalty.assert_exact_zeros(
            model, w, v, EPSILON * abs(beta).sum() * abs(dense(X)).max(axis=0) / scale
        )
    # A row can step back from the tube's edge only as far as the tube is wide.
    trapped = np.maximum(0, blur - model.epsilon)
    floor += costs @ (trapped if is_linear else blur**2)
    if is_full(model, y):
        floor = primal
    return primal, abs(gap), floor / primal


def _outside_objective(model, X, y, costs, scale):
    """The objective of Clarabel's or HiGHS's model, or None if it gives none."""
    if X.shape[0] > 160 or X.shape[1] > 60:
        return None
    arguments = (dense(X) / scale).astype(float), y.astype(float), costs.astype(float)
    is_squared = model.loss != "epsilon_insensitive"
    try:
        if model.l1_ratio:
            settings = is_squared, model.l1_ratio, model.fit_intercept
            w, b = outside_l1_tube(*arguments, model.epsilon, *settings)
        else:
            w, b = clarabel_tube(*arguments, model.epsilon, is_squared, model.fit_intercept)
    except AssertionError:
        return None
    return _primal(model, X, y, costs, scale, w / scale, b)


def judge(case):
    """A `Verdict`. A fault raises AssertionError."""
    model = LinearSVR(max_time=PATIENCE, **case.settings)
    began = time.perf_counter()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model.fit(case.X, case.y, case.weights)
    seconds = time.perf_counter() - began
    certificate = model.certificate_
    kinds = {warning.category.__name__ for warning in caught}
    if "ConstantModelWarning" in kinds:
        assert not model.coef_.any()
        kinds.remove("ConstantModelWarning")
    assert list(kinds) == ["ConvergenceWarning"] * (certificate.status != "optimal"), kinds

    weights = np.ones(len(case.y)) if case.weights is None else case.weights
    rows = np.flatnonzero(weights)
    beta = np.zeros(len(weights), "g")
    beta[model.support_] = model.dual_coef_[0]
    assert not beta[weights == 0].any(), "stray beta"
    scale = deviations(case.X, weights) if model.standardize else np.ones(1, "g")
    problem = case.X.astype("g")[rows], case.y[rows].astype("g"), model.C * weights[rows], scale
    primal, gap, floor = _bounds(model, *problem, beta[rows])
    report = f"{certificate}, with a true gap of {gap:.1e} and rounding of {floor:.1e}"
    if certificate.status != "optimal":
        assert certificate.status == "precision_limit", report
        assert floor > TOL / 10, f"float64 does not force {report}"
        return Verdict(certificate.status, False, seconds)
    assert gap <= TOL, f"false {report}"
    theirs = _outside_objective(model, *problem)
    if theirs is None:
        return Verdict("optimal", False, seconds)
    assert primal <= theirs * (1 + TOL), f"an outside solver reached {theirs:.12g}: {report}"
    return Verdict("optimal", bool(theirs <= primal * (1 + 1e-6)), seconds)
