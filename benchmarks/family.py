"""Time L1 penalties, regression and a given kernel beside their usual solvers."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.optimize import linprog
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.svm import SVC, SVR, LinearSVC, LinearSVR

import widemargin as wm

from .cases import correlated
from .many import Calls, compare

WIDE = 100, 5000
TALL = 5000, 50
PERMUTATIONS = 200


def _weights(model: Any, X: Any, y: Any) -> Any:
    return np.ravel(model.fit(X, y).coef_)


def _one_fit(shape: tuple[int, int], ours: Any, theirs: Any) -> Calls:
    X, y = correlated(*shape, 0.3)
    if isinstance(ours, wm.LinearSVR):
        y = y + X[:, :5].mean(axis=1)
    return Calls(partial(_weights, ours, X, y), partial(_weights, theirs, X, y))


def linear_programme(shape: tuple[int, int]) -> Calls:
    """The L1 hinge. HiGHS's unknowns are w's two signed parts, b and the slacks."""
    X, y = correlated(*shape, 0.3)
    n, d = shape
    signs = np.where(y == y.max(), 1.0, -1.0)[:, None]
    margins = sp.hstack([sp.csr_array(np.hstack([signs * X, -signs * X, signs])), sp.eye(n)])
    prices = np.concatenate([np.ones(2 * d), [0], np.ones(n)])
    bounds = [(0, None)] * (2 * d) + [(None, None)] + [(0, None)] * n

    def by_highs() -> Any:
        parts = linprog(prices, -margins, -np.ones(n), bounds=bounds).x
        return parts[:d] - parts[d : 2 * d]

    return Calls(partial(_weights, wm.LinearSVM(l1_ratio=1), X, y), by_highs)


def choose_C() -> Calls:
    X, y = correlated(*WIDE, 0.3)
    Cs = np.logspace(-2, 1, 20)
    ours = wm.LinearSVMCV(Cs, loss="squared_hinge", l1_ratio=1)
    theirs = GridSearchCV(LinearSVC(penalty="l1", random_state=0), {"C": Cs})
    return Calls(
        ours=lambda: ours.fit(X, y).cv_results_["mean_test_score"],
        theirs=lambda: theirs.fit(X, y).cv_results_["mean_test_score"],
    )


def permutations(ours: Any, theirs: Any) -> Calls:
    """The peer does one relabelling, and its time is scaled up."""
    X, y = correlated(200, 5000, 0.3)
    if ours.kernel == "precomputed":
        X = rbf_kernel(X)
    else:
        y = y + X[:, :5].mean(axis=1)
    cv = KFold(10)
    maps = np.random.default_rng(0).permuted(np.tile(np.arange(200), (PERMUTATIONS, 1)), axis=1)
    return Calls(
        ours=lambda: wm.permutation_test(ours, X, y, cv=cv, permutations=maps).permutation_scores[
            0
        ],
        theirs=lambda: cross_val_score(theirs, X, y[maps[0]], cv=cv).mean(),
        their_share=1 / PERMUTATIONS,
    )


def _logistic(l1_ratio: float, solver: str) -> Calls:
    theirs = LogisticRegression(l1_ratio=l1_ratio, solver=solver, random_state=0)
    return _one_fit(WIDE, wm.LinearSVM(loss="logistic", l1_ratio=l1_ratio), theirs)


GIVEN = {"C": 10.0, "kernel": "precomputed"}
L1_SQUARED = wm.LinearSVM(loss="squared_hinge", l1_ratio=1)
WORK: dict[str, Callable[[], Calls]] = {
    "l1_hinge_wide": partial(linear_programme, WIDE),
    "l1_hinge_tall": partial(linear_programme, TALL),
    "l1_squared": partial(_one_fit, WIDE, L1_SQUARED, LinearSVC(penalty="l1", random_state=0)),
    "l1_logistic": partial(_logistic, 1, "liblinear"),
    "elastic_net": partial(_logistic, 0.5, "saga"),
    "choose_l1": choose_C,
    "regression": partial(_one_fit, TALL, wm.LinearSVR(), LinearSVR(epsilon=0.1, random_state=0)),
    "permute_regression": partial(permutations, wm.LinearSVR(), SVR(kernel="linear")),
    "permute_kernel": partial(permutations, wm.LinearSVM(**GIVEN), SVC(**GIVEN)),
}

if __name__ == "__main__":
    compare(WORK, "python -m benchmarks.family", __doc__)
