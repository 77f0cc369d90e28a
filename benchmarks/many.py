"""Time the functions of many fits beside scikit-learn and nilearn, and check that they agree."""

import argparse
import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.feature_selection import RFE
from sklearn.model_selection import GridSearchCV, KFold, LeaveOneOut, cross_val_score
from sklearn.svm import SVC

import widemargin as wm

from .cases import correlated, scans

# Our call, the peer's, and one that should give our answer.
Calls = tuple[Callable[[], Any], Callable[[], Any], Callable[[], Any] | None]
ON_GRAM = SVC(kernel="precomputed")


def permutations() -> Calls:
    (X, y), cv = correlated(200, 10_000, 0.3), KFold(10)
    maps = np.random.default_rng(0).permuted(np.tile(np.arange(200), (200, 1)), axis=1)

    def theirs() -> Any:
        K = X @ X.T
        return [cross_val_score(ON_GRAM, K, labels, cv=cv).mean() for labels in y[maps]]

    def ours() -> Any:
        found = wm.permutation_test(wm.LinearSVM(), X, y, cv=cv, permutations=maps)
        return found.permutation_scores

    return ours, theirs, None


def leave_one_out() -> Calls:
    X, y = correlated(400, 10_000, 0.3)
    return (
        lambda: wm.leave_one_out(wm.LinearSVM(), X, y).score,
        lambda: cross_val_score(ON_GRAM, X @ X.T, y, cv=LeaveOneOut()).mean(),
        None,
    )


def choose_C() -> Calls:
    (X, y), Cs = correlated(200, 10_000, 0.3), np.logspace(-5, 1, 20)
    return (
        lambda: wm.LinearSVMCV(Cs).fit(X, y).cv_results_["mean_test_score"],
        lambda: GridSearchCV(ON_GRAM, {"C": Cs}).fit(X @ X.T, y).cv_results_["mean_test_score"],
        None,
    )


def elimination() -> Calls:
    (X, y), peer = correlated(60, 2000, 0.3), SVC(kernel="linear", tol=1e-9)
    return (
        lambda: wm.eliminate_features(wm.LinearSVM(), X, y, n_features=20, step=1).support,
        lambda: RFE(peer, n_features_to_select=20).fit(X, y).support_,
        None,
    )


def nilearn_searchlight(radius: int, folds: int) -> Calls:
    from nilearn.decoding import SearchLight

    (images, mask, y), cv = scans(216, 6), KFold(folds)

    def run(estimator: Any, **options: Any) -> Any:
        light = SearchLight(mask, radius=radius, estimator=estimator, **options)
        return light.fit(images, y).scores_

    return (
        lambda: run(wm.CrossValidatedSVM(cv=cv)),
        lambda: run("svc", cv=cv),
        lambda: run(wm.LinearSVM(), cv=cv),
    )


WORK: dict[str, Callable[[], Calls]] = {
    **{work.__name__: work for work in (permutations, leave_one_out, choose_C, elimination)},
    **{
        f"sphere_{r}_folds_{k}": partial(nilearn_searchlight, r, k) for r in (2, 3) for k in (4, 12)
    },
}


def _timed(call: Callable[[], Any]) -> tuple[float, Any]:
    times: list[float] = []
    while len(times) < 2 or (len(times) < 10 and sum(times) < 1):
        start = time.perf_counter()
        answer = call()
        times.append(time.perf_counter() - start)
    return min(times), np.asarray(answer, float)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.many", description=__doc__)
    parser.add_argument("--work", nargs="*", choices=list(WORK), default=list(WORK))
    warnings.simplefilter("ignore")
    for name in parser.parse_args(arguments).work:
        ours, theirs, same = WORK[name]()
        (seconds, answer), (slower, expected) = _timed(ours), _timed(theirs)
        difference = abs(answer - (expected if same is None else same())).max()
        ratio = f"{slower / seconds:7.1f}x"
        print(f"{name:20} {seconds:8.3f} s {ratio}   results differ by {difference:.1e}")


if __name__ == "__main__":
    main()
