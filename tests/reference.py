"""Judges that share no code with the library: weak duality in NumPy, Clarabel and HiGHS."""

import clarabel
import numpy as np
import scipy.sparse as sp
from scipy.optimize import linprog
from scipy.special import entr, logsumexp


def dense(X):
    return X.toarray() if sp.issparse(X) else np.asarray(X, dtype=float)


def signs_of(model, y):
    positives = model.classes_[1:] if len(model.classes_) == 2 else model.classes_
    return [np.where(np.asarray(y) == label, 1.0, -1.0) for label in positives]


def multinomial_gap(model, X, y, weights):
    live = weights > 0
    assert not model.alpha_[:, ~live].any()
    is_own = np.asarray(y)[live] == model.classes_[:, None]
    costs, X, W = model.C * weights[live], X[live].astype(float), model.coef_
    beta = np.where(is_own, 1, -1) * model.alpha_[:, live]
    p = is_own - beta / costs
    assert p.min() >= -1e-15
    assert abs(p.sum(axis=0) - 1).max() <= 1e-12
    is_balanced = abs(beta.sum(axis=1)).max() <= 1e-12 * abs(beta).sum()
    assert is_balanced if model.fit_intercept else not model.intercept_.any()
    scores = (X @ W.T + model.intercept_).T
    primal = (W**2).sum() / 2 + costs @ logsumexp(scores - scores.T[is_own.T], axis=0)
    dual = costs @ entr(p.clip(0)).sum(axis=0) - ((X.T @ beta.T) ** 2).sum() / 2
    return 1 - dual / primal


def true_gap(model, X, y, weights=None):
    """The worst relative gap of a model's problems. Fails if an alpha is infeasible."""
    weights = np.ones(len(y)) if weights is None else weights
    if getattr(model, "multi_class_", None) == "multinomial":
        return multinomial_gap(model, X, y, weights)
    live, gaps = weights > 0, []
    costs, X = model.C * weights[live], X.astype(float)
    parts = signs_of(model, y), model.coef_, model.intercept_, model.alpha_
    for signs, w, b, alpha in zip(*parts, strict=True):
        v, margins = X.T @ (alpha * signs), (signs * (X @ w + b))[live]
        assert alpha.min() >= 0
        assert not alpha[~live].any()
        assert abs(alpha @ signs) <= 1e-12 * alpha.sum() if model.fit_intercept else b == 0
        alpha, slack = alpha[live], np.maximum(0, 1 - margins)
        if np.inf == model.C:
            assert margins.min() > 1 - 1e-8
            loss, gain = w @ w / 2 * (min(1, margins.min()) ** -2 - 1), alpha.sum()
        elif model.loss == "squared_hinge":
            loss, gain = costs @ slack**2, alpha.sum() - (alpha**2 / costs).sum() / 4
        elif model.loss == "hinge":
            assert (alpha <= costs).all()
            loss, gain = costs @ slack, alpha.sum()
        else:
            p = alpha / costs
            loss, gain = costs @ np.logaddexp(0, -margins), costs @ (entr(p) + entr(1 - p))
        if model.loss != "logistic" and model.certificate_.gap < 1e-8:
            assert not alpha[margins > 1.001].any()
        gaps.append(1 - (gain - v @ v / 2) / (w @ w / 2 + loss))
    return max(gaps)


def assert_certified(model, X, y, weights=None):
    assert model.certificate_.status == "optimal"
    assert abs(true_gap(model, X, y, weights)) <= 1e-8


def assert_witness(witness, X, signs, fit_intercept=True):
    X = dense(X)
    assert witness.min() >= 0
    if fit_intercept:
        X = X - X.mean(axis=0)
        assert np.allclose([witness[signs > 0].sum(), witness[signs < 0].sum()], 1, atol=1e-12)
    else:
        assert abs(witness.sum() - 1) < 1e-12
    spans = np.ptp(X, axis=0) if fit_intercept else abs(X).max(axis=0)
    assert (abs(X.T @ (witness * signs))[spans > 0] <= 1e-9 * spans[spans > 0]).all()


def clarabel_svm(X, signs, costs, loss="hinge", fit_intercept=True):
    """(w, b, objective) of the primal, as a quadratic programme in (w, b, slacks)."""
    n, d = X.shape
    hard, squared = np.isinf(costs).all(), loss == "squared_hinge"
    costs = np.ones(n) if hard else costs
    P = sp.diags(np.r_[np.ones(d), 1.0 - fit_intercept, 2 * costs * squared]).tocsc()
    q = np.r_[np.zeros(d + 1), costs * (not squared)]
    scores = np.c_[dense(X), np.full(n, 1.0 * fit_intercept)] * signs[:, None]
    A = sp.bmat([[sp.csr_array(-scores), -sp.eye(n) * (not hard)], [None, -sp.eye(n)]]).tocsc()
    x, objective = _quadratic_programme(P, q, A, np.r_[-np.ones(n), np.zeros(n)])
    return x[:d], x[d], objective


def clarabel_crammer_singer(X, codes, costs, fit_intercept=True):
    """(W, b, objective) of the primal, as a quadratic programme in (W, b, slacks)."""
    (n, d), k, hard = X.shape, codes.max() + 1, np.isinf(costs).all()
    lifted, own = np.c_[dense(X), np.full(n, 1.0 * fit_intercept)], np.eye(k)[codes]
    P = sp.diags(np.r_[np.tile(np.r_[np.ones(d), 1.0 - fit_intercept], k), np.zeros(n)]).tocsc()
    q = np.r_[np.zeros(k * (d + 1)), np.ones(n) if hard else costs]
    # One row for each (i, c): f_c - f_own - slack <= -[c is not own].
    scores = np.einsum("icm,ij->icmj", np.eye(k) - own[:, None], lifted).reshape(n * k, -1)
    slacks = np.repeat(np.eye(n), k, axis=0) * (own.reshape(-1, 1) if hard else 1)
    x, objective = _quadratic_programme(P, q, sp.csc_array(np.c_[scores, -slacks]), own.ravel() - 1)
    lines = x[:-n].reshape(k, d + 1)
    return lines[:, :d], lines[:, d] - lines[:, d].mean(), objective


def clarabel_tube(X, y, costs, epsilon, squared, fit_intercept):
    """(w, b) of regression in a tube, as a quadratic programme in (w, b, slacks)."""
    n, d = X.shape
    P = sp.diags(np.r_[np.ones(d), 1.0 - fit_intercept, 2 * costs * squared]).tocsc()
    q = np.r_[np.zeros(d + 1), costs * (not squared)]
    scores = sp.csr_array(np.c_[dense(X), np.full(n, 1.0 * fit_intercept)])
    A = sp.bmat([[scores, -sp.eye(n)], [-scores, -sp.eye(n)], [None, -sp.eye(n)]]).tocsc()
    x, _ = _quadratic_programme(P, q, A, np.r_[epsilon + y, epsilon - y, np.zeros(n)])
    return x[:d], x[d] * fit_intercept


def _quadratic_programme(P, q, A, bounds):
    """The least x' P x / 2 + q . x with A x <= bounds, and its x."""
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = 1e-12
    cones = [clarabel.NonnegativeConeT(len(bounds))]
    answer = clarabel.DefaultSolver(P, q, A, bounds, cones, settings).solve()
    assert str(answer.status).endswith("Solved")
    return np.array(answer.x), answer.obj_val


def outside_l1(X, signs, bounds, costs, squared, l1_ratio, fit_intercept):
    """(w, b) when each row pays for falling short of signs * (X w + b) >= bounds.

    The unknowns are w's two signed parts, b and the slacks. A linear programme goes to HiGHS, and
    a quadratic one to Clarabel.
    """
    n, d = X.shape
    hard = np.isinf(costs).all()
    costs = np.ones(n) if hard else costs
    squared = squared and not hard
    signed = signs[:, None] * dense(X)
    scores = np.c_[signed, -signed, signs * fit_intercept, np.eye(n) * (not hard)]
    q = np.r_[np.full(2 * d, l1_ratio), 0, costs * (not squared)]
    if l1_ratio == 1 and not squared:
        ranges = [(0, None)] * (2 * d) + [(None, None)] + [(0, None)] * n
        answer = linprog(q, -scores, -bounds, bounds=ranges, options={"time_limit": 5})
        assert answer.success
        x = answer.x
    else:
        P = sp.diags(np.r_[np.full(2 * d, 1 - l1_ratio), 1 - fit_intercept, 2 * costs * squared])
        not_negative = -np.delete(np.eye(len(q)), 2 * d, axis=0)
        A = sp.csc_array(np.r_[-scores, not_negative])
        x, _ = _quadratic_programme(P.tocsc(), q, A, np.r_[-bounds, np.zeros(2 * d + n)])
    return x[:d] - x[d : 2 * d], x[2 * d] * fit_intercept


def outside_l1_tube(X, y, costs, epsilon, squared, l1_ratio, fit_intercept):
    """Each row is two: one for each edge of the tube."""
    signs = np.repeat([1.0, -1.0], len(y))
    bounds = signs * np.tile(y, 2) - epsilon
    twice = np.tile(dense(X), (2, 1))
    return outside_l1(twice, signs, bounds, np.tile(costs, 2), squared, l1_ratio, fit_intercept)
