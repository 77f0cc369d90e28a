"""The time that scikit-learn's LIBLINEAR or LIBSVM takes on a case, at its default tolerance."""

import multiprocessing
import time
import warnings

import numpy as np
import scipy.sparse as sp
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR, LinearSVC, LinearSVR

from .judge import posed_problems

HARD_C = 1e8  # which stands in for a hard margin, since it has none


def _estimator(settings):
    shared = {"C": min(settings["C"], HARD_C), "fit_intercept": settings["fit_intercept"]}
    if "kernel" in settings:  # LIBSVM, which has only the plain losses
        if "epsilon" in settings:
            return SVR(kernel="precomputed", C=shared["C"], epsilon=settings["epsilon"])
        return SVC(kernel="precomputed", C=shared["C"])
    if "epsilon" in settings:
        return LinearSVR(epsilon=settings["epsilon"], loss=settings["loss"], **shared)
    is_l1 = settings.get("l1_ratio", 0) > 0.5  # it has no net, and no L1 hinge or regression
    if settings["multi_class"] == "multinomial":
        return LogisticRegression(**shared)
    if settings["loss"] == "logistic":
        return LogisticRegression(solver="liblinear", l1_ratio=int(is_l1), random_state=0, **shared)
    if is_l1:
        return LinearSVC(penalty="l1", random_state=0, **shared)
    multi_class = "crammer_singer" if settings["multi_class"] == "crammer_singer" else "ovr"
    return LinearSVC(loss=settings["loss"], multi_class=multi_class, random_state=0, **shared)


def _fits(case):
    """The rows, the targets and the weights of each of the case's problems."""
    if "epsilon" in case.settings:
        return [(slice(None), case.y, case.weights)]
    weights, problems = posed_problems(case)
    return [
        (rows, signs[0] if len(signs) == 1 else signs.argmax(axis=0), weights[rows])
        for rows, signs, _ in problems
    ]


def _fit(case, pipe):
    warnings.simplefilter("ignore")
    X = case.X
    if sp.issparse(X):
        X = sp.csr_matrix((X.data, X.indices, X.indptr), shape=X.shape)  # with 32-bit indices
    fits = _fits(case)
    began = time.perf_counter()
    if case.settings["standardize"]:
        X = StandardScaler(with_mean=False).fit_transform(X)
    for rows, targets, weights in fits:
        try:
            own = X[rows][:, rows] if "kernel" in case.settings else X[rows]
            _estimator(case.settings).fit(own, targets, weights)
        except ValueError:  # it refuses very large values
            return pipe.send(np.nan)
    return pipe.send(time.perf_counter() - began)


def seconds(case, deadline):
    """At most the deadline, and NaN if it refuses the case.

    A child process runs it, since its solver for Crammer and Singer's problem ignores max_iter.
    """
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe()
    process = context.Process(target=_fit, args=(case, theirs))
    process.start()
    try:
        return ours.recv() if ours.poll(deadline) else deadline
    finally:
        process.kill()
        process.join()
