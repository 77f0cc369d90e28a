"""The time that scikit-learn's LIBLINEAR takes on a case, at its default tolerance."""

import multiprocessing
import time
import warnings

import numpy as np
import scipy.sparse as sp
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC, LinearSVR

from .judge import posed_problems

HARD_C = 1e8  # which stands in for a hard margin, since it has none


def _estimator(settings):
    shared = {"C": min(settings["C"], HARD_C), "fit_intercept": settings["fit_intercept"]}
    if "epsilon" in settings:
        return LinearSVR(epsilon=settings["epsilon"], loss=settings["loss"], **shared)
    if settings["loss"] == "logistic":
        return LogisticRegression(solver="liblinear", random_state=0, **shared)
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
            _estimator(case.settings).fit(X[rows], targets, weights)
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
