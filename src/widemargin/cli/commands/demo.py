"""`widemargin demo`: three fits that show what the library is for."""

import time
import warnings
from typing import Any

from typer import echo


def _certificate(model: Any) -> None:
    certificate = model.certificate_
    echo(f"   certificate      {certificate.status}, duality gap {certificate.gap:.1e}")
    echo(f"   the optimum is   between {certificate.dual:.10g} and {certificate.primal:.10g}")


def _hard_margin(X: Any, y: Any) -> None:
    from ...estimators.linear_svm import LinearSVM

    echo(f"1. The hard margin of the raw breast cancer data ({X.shape[0]} x {X.shape[1]})")
    model = LinearSVM(C=float("inf")).fit(X, y)
    echo(f"   margin           {model.margin_[0]:.3e}, among values up to {X.max():,.0f}")
    echo(f"   support vectors  {len(model.support_)}")
    _certificate(model)


def _soft_margin(X: Any, y: Any) -> None:
    import numpy as np
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.svm import LinearSVC

    from ...estimators.linear_svm import LinearSVM

    echo("\n2. A soft margin on the same data (hinge loss, C = 1, best time of 5)")
    ours = LinearSVM()
    for model in (ours, LinearSVC(loss="hinge", random_state=0)):
        times = []
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", ConvergenceWarning)
            for _ in range(5):
                start = time.perf_counter()
                model.fit(X, y)
                times.append(time.perf_counter() - start)
        slack = np.maximum(0, 1 - (2 * y - 1) * model.decision_function(X))
        objective = (model.coef_**2).sum() / 2 + slack.sum()
        stopped = any(warning.category is ConvergenceWarning for warning in caught)
        line = f"   {type(model).__name__:16} objective {objective:10.4f}"
        echo(f"{line} in {1e3 * min(times):5.1f} ms" + ", not converged" * stopped)
    _certificate(ours)


def _interpolation() -> None:
    import numpy as np

    from ...estimators.linear_svm import LinearSVM
    from ...estimators.min_norm import MinNormClassifier

    n, d = 50, 5000
    echo(f"\n3. On wide random data ({n} x {d}) the SVM is the minimum-norm interpolator")
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((n, d)), rng.integers(2, size=n)
    svm, interpolator = LinearSVM(C=float("inf")).fit(X, y), MinNormClassifier().fit(X, y)
    distance = np.linalg.norm(svm.coef_ - interpolator.coef_) / np.linalg.norm(svm.coef_)
    echo(f"   support vectors  {len(svm.support_)} of {n}")
    echo(f"   weights differ   by {distance:.1e} of their length")
    _certificate(svm)


def demo() -> None:
    """Fit a hard margin, a soft margin beside LinearSVC, and a wide problem.

    The first run after installing also compiles the solvers, which takes some seconds.
    """
    from sklearn.datasets import load_breast_cancer

    X, y = load_breast_cancer(return_X_y=True)
    _hard_margin(X, y)
    _soft_margin(X, y)
    _interpolation()
