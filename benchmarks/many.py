"""Time the functions of many fits beside scikit-learn and nilearn, and check that they agree."""

import argparse
import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.decomposition import PCA
from sklearn.feature_selection import RFE, SelectKBest
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import GridSearchCV, KFold, LeaveOneOut, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC

import widemargin as wm

from .cases import correlated, scans

HINGE = wm.LinearSVM()
LINEAR_SVC = SVC(kernel="linear")
ON_GRAM = SVC(kernel="precomputed")

# A call is repeated until a second has passed, but at least twice, since the first warms up.
ENOUGH_SECONDS = 1
FEWEST_REPEATS = 2
MOST_REPEATS = 10


class Calls(NamedTuple):
    ours: Callable[[], Any]
    theirs: Callable[[], Any]
    reference: Callable[[], Any] | None = None  # gives our answer, if `theirs` does not
    their_share: float = 1.0  # of the work, that `theirs` does


def permutations() -> Calls:
    X, y = correlated(200, 10_000, 0.3)
    cv = KFold(10)
    maps = _relabellings(200, 200)

    def theirs() -> Any:
        K = X @ X.T
        return [cross_val_score(ON_GRAM, K, labels, cv=cv).mean() for labels in y[maps]]

    def ours() -> Any:
        found = wm.permutation_test(wm.LinearSVM(), X, y, cv=cv, permutations=maps)
        return found.permutation_scores

    return Calls(ours, theirs)


def leave_one_out() -> Calls:
    X, y = correlated(400, 10_000, 0.3)
    return Calls(
        ours=lambda: wm.leave_one_out(wm.LinearSVM(), X, y).score,
        theirs=lambda: cross_val_score(ON_GRAM, X @ X.T, y, cv=LeaveOneOut()).mean(),
    )


def choose_C() -> Calls:
    X, y = correlated(200, 10_000, 0.3)
    Cs = np.logspace(-5, 1, 20)
    return Calls(
        ours=lambda: wm.LinearSVMCV(Cs).fit(X, y).cv_results_["mean_test_score"],
        theirs=lambda: (
            GridSearchCV(ON_GRAM, {"C": Cs}).fit(X @ X.T, y).cv_results_["mean_test_score"]
        ),
    )


def elimination() -> Calls:
    X, y = correlated(60, 2000, 0.3)
    peer = SVC(kernel="linear", tol=1e-9)
    return Calls(
        ours=lambda: wm.eliminate_features(wm.LinearSVM(), X, y, n_features=20, step=1).support,
        theirs=lambda: RFE(peer, n_features_to_select=20).fit(X, y).support_,
    )


def _relabellings(n: int, count: int) -> Any:
    return np.random.default_rng(0).permuted(np.tile(np.arange(n), (count, 1)), axis=1)


def _study(steps: list[Any], model: Any, peer: Any, count: int) -> Calls:
    """A permutation test. The peer does one relabelling, and its time is scaled up."""
    X, y = correlated(200, 10_000, 0.3)
    cv = KFold(10)
    maps = _relabellings(200, count)

    def ours() -> Any:
        found = wm.permutation_test(make_pipeline(*steps, model), X, y, cv=cv, permutations=maps)
        return found.permutation_scores[0]

    def refitted(last: Any) -> Any:
        return cross_val_score(make_pipeline(*steps, last), X, y[maps[0]], cv=cv).mean()

    return Calls(ours, partial(refitted, peer), partial(refitted, model), their_share=1 / count)


def _searchlight(model: Any, peer: Any, count: int) -> Calls:
    """50 spheres of 33 columns. The peer does one relabelling."""
    X, y = correlated(216, 50 * 33, 0.3)
    sets = np.arange(X.shape[1]).reshape(50, 33)
    cv = KFold(12)
    maps = _relabellings(216, count)

    def ours() -> Any:
        found = wm.searchlight_test(model, X, y, neighborhoods=sets, cv=cv, permutations=maps)
        return np.asarray(found.null_maxima)[0]

    def refitted(last: Any) -> Any:
        return max(cross_val_score(last, X[:, own], y[maps[0]], cv=cv).mean() for own in sets)

    return Calls(ours, partial(refitted, peer), partial(refitted, model), their_share=1 / count)


def _many_classes(count: int) -> Calls:
    """A permutation test under Crammer and Singer's problem. The peer does one relabelling."""
    X, y = correlated(400, 10, 0.3, classes=8)
    cv = KFold(5)
    maps = _relabellings(400, count)

    def ours() -> Any:
        return wm.permutation_test(HINGE, X, y, cv=cv, permutations=maps).permutation_scores[0]

    def refitted(model: Any) -> Any:
        return cross_val_score(model, X, y[maps[0]], cv=cv).mean()

    theirs = partial(refitted, LinearSVC(multi_class="crammer_singer"))
    return Calls(ours, theirs, partial(refitted, HINGE), their_share=1 / count)


def nilearn_searchlight(radius: int, folds: int) -> Calls:
    from nilearn.decoding import SearchLight

    images, mask, y = scans(216, 6)
    cv = KFold(folds)

    def run(estimator: Any, **options: Any) -> Any:
        light = SearchLight(mask, radius=radius, estimator=estimator, **options)
        return light.fit(images, y).scores_

    return Calls(
        ours=lambda: run(wm.CrossValidatedSVM(cv=cv)),
        theirs=lambda: run("svc", cv=cv),
        reference=lambda: run(wm.LinearSVM(), cv=cv),
    )


WORK: dict[str, Callable[[], Calls]] = {
    "permutations": permutations,
    "leave_one_out": leave_one_out,
    "choose_C": choose_C,
    "elimination": elimination,
    "anova": partial(_study, [StandardScaler(), SelectKBest(k=100)], HINGE, LINEAR_SVC, 200),
    "pca": partial(_study, [PCA(50, svd_solver="full")], HINGE, LINEAR_SVC, 200),
    "logistic": partial(_study, [], wm.LinearSVM(loss="logistic"), LogisticRegression(), 200),
    "many_classes": partial(_many_classes, 200),
    "map_hinge": partial(_searchlight, HINGE, LinearSVC(), 20),
    "map_least_squares": partial(_searchlight, wm.MinNormClassifier(C=1), RidgeClassifier(), 1000),
    "sphere_2_folds_4": partial(nilearn_searchlight, radius=2, folds=4),
    "sphere_2_folds_12": partial(nilearn_searchlight, radius=2, folds=12),
    "sphere_3_folds_4": partial(nilearn_searchlight, radius=3, folds=4),
    "sphere_3_folds_12": partial(nilearn_searchlight, radius=3, folds=12),
}


def _timed(call: Callable[[], Any]) -> tuple[float, Any]:
    """The best time, and the answer."""
    times: list[float] = []
    for _ in range(MOST_REPEATS):
        start = time.perf_counter()
        answer = call()
        times.append(time.perf_counter() - start)
        if len(times) >= FEWEST_REPEATS and sum(times) >= ENOUGH_SECONDS:
            break
    return min(times), np.asarray(answer, float)


def compare(
    work: dict[str, Callable[[], Calls]],
    command: str,
    about: Any,
    arguments: list[str] | None = None,
) -> None:
    parser = argparse.ArgumentParser(command, description=about)
    parser.add_argument("--work", nargs="*", choices=list(work), default=list(work))
    warnings.simplefilter("ignore")
    for name in parser.parse_args(arguments).work:
        calls = work[name]()
        seconds, answer = _timed(calls.ours)
        their_seconds, expected = _timed(calls.theirs)
        if calls.reference is not None:
            expected = calls.reference()
        difference = abs(answer - expected).max()
        ratio = f"{their_seconds / calls.their_share / seconds:7.1f}x"
        print(f"{name:20} {seconds:8.3f} s {ratio}   results differ by {difference:.1e}")


def main(arguments: list[str] | None = None) -> None:
    compare(WORK, "python -m benchmarks.many", __doc__, arguments)


if __name__ == "__main__":
    main()
