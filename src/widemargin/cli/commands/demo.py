"""`widemargin demo`: three fits that show what the library is for."""

import time
import warnings
from typing import Any

import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC
from typer import echo

from ... import LinearSVM, MinNormClassifier

N_TIMINGS = 5  # of which the best is shown, as the first may load compiled code


def _certificate(model: Any) -> None:
    certificate = model.certificate_
    echo(f"   certificate      {certificate.status}, duality gap {certificate.gap:.1e}")
    echo(f"   the optimum is   between {certificate.dual:.10g} and {certificate.primal:.10g}")


def _hard_margin(X: Any, y: Any) -> None:
    echo(f"1. The hard margin of the raw breast cancer data ({X.shape[0]} x {X.shape[1]})")
    model = LinearSVM(C=float("inf")).fit(X, y)
    echo(f"   margin           {model.margin_[0]:.3e}, among values up to {X.max():,.0f}")
    echo(f"   support vectors  {len(model.support_)}")
    _certificate(model)


def _print_time_and_objective(model: Any, X: Any, y: Any) -> None:
    seconds = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ConvergenceWarning)
        for _ in range(N_TIMINGS):
            start = time.perf_counter()
            model.fit(X, y)
            seconds.append(time.perf_counter() - start)
    signs = 2 * y - 1
    slack = np.maximum(0, 1 - signs * model.decision_function(X))
    objective = (model.coef_**2).sum() / 2 + slack.sum()
    milliseconds = 1000 * min(seconds)
    line = f"   {type(model).__name__:16} objective {objective:10.4f} in {milliseconds:5.1f} ms"
    if any(warning.category is ConvergenceWarning for warning in caught):
        line += ", not converged"
    echo(line)


def _soft_margin(X: Any, y: Any) -> None:
    echo(f"\n2. A soft margin on the same data (hinge loss, C = 1, best time of {N_TIMINGS})")
    ours = LinearSVM()
    _print_time_and_objective(ours, X, y)
    _print_time_and_objective(LinearSVC(loss="hinge", random_state=0), X, y)
    _certificate(ours)


def _interpolation() -> None:
    n, d = 50, 5000
    echo(f"\n3. On wide random data ({n} x {d}) the SVM is the minimum-norm interpolator")
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, d))
    y = rng.integers(2, size=n)
    svm = LinearSVM(C=float("inf")).fit(X, y)
    interpolator = MinNormClassifier().fit(X, y)
    distance = np.linalg.norm(svm.coef_ - interpolator.coef_) / np.linalg.norm(svm.coef_)
    echo(f"   support vectors  {len(svm.support_)} of {n}")
    echo(f"   weights differ   by {distance:.1e} of their length")
    _certificate(svm)


def run() -> None:
    X, y = load_breast_cancer(return_X_y=True)
    _hard_margin(X, y)
    _soft_margin(X, y)
    _interpolation()
