"""How often each test finds an effect in data that has none. A valid test finds one in 5%."""

import argparse
import math
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.signal import lfilter
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import KFold, LeaveOneGroupOut, PredefinedSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from widemargin import (
    LinearSVM,
    LinearSVMCV,
    MinNormClassifier,
    decode_over_time,
    eliminate_features,
    permutation_test,
    searchlight_test,
    spheres,
    weight_significance,
)

LEVEL = 0.05
SHUFFLE_SEEDS = 10**6  # added to a study's seed, so that its shuffles are unrelated to its data
RIDGE = MinNormClassifier(C=1.0)
Study = dict[str, Any]  # the arguments of a test, by name


def independent(rng: Generator, d: int = 300) -> Study:
    return {"X": rng.standard_normal((60, d)), "y": rng.permutation(60) % 2}


def sites(rng: Generator) -> Study:
    """Each site has an offset of its own, and its own share of cases."""
    site = np.repeat(np.arange(4), 20)
    y = np.concatenate([rng.permutation(20) < cases for cases in (4, 7, 13, 16)])
    X = rng.standard_normal((80, 300)) + rng.standard_normal((4, 300))[site] / 2
    return {"X": X, "y": y, "groups": site, "cv": KFold(5, shuffle=True, random_state=0)}


def subjects(rng: Generator) -> Study:
    """Three similar rows from each subject, who has one label."""
    subject = np.repeat(np.arange(30), 3)
    X = rng.standard_normal((90, 300)) + rng.standard_normal((30, 300))[subject]
    y = (rng.permutation(30) % 2)[subject]
    return {"X": X, "y": y, "groups": subject, "cv": list(PredefinedSplit(subject % 5).split())}


def scans(rng: Generator) -> Study:
    """Six runs of four blocks of five scans, with noise that drifts slowly."""
    noise = rng.standard_normal((6, 20, 300))
    X = lfilter([1], [1, -0.8], noise, axis=1).reshape(120, 300)
    block_labels = np.concatenate([rng.permutation(4) % 2 for _ in range(6)])
    y = block_labels.repeat(5)
    rows = np.arange(120)
    return {"X": X, "y": y, "groups": rows // 20, "blocks": rows // 5, "cv": LeaveOneGroupOut()}


def ages(rng: Generator) -> Study:
    """Age shows in every column, and has nothing to do with the labels."""
    study = independent(rng)
    age = rng.standard_normal(60)
    return study | {"X": study["X"] + np.outer(age, rng.standard_normal(300)), "confounds": age}


def older_cases(rng: Generator) -> Study:
    """The cases are older, and age shows in every column, also in a way that is not linear."""
    band = np.repeat(np.arange(4), 20)
    age = band + rng.random(80)
    y = np.concatenate([rng.permutation(20) < cases for cases in (3, 7, 13, 17)])
    effects = np.column_stack([age, np.tanh(2 * (age - 2))]) @ rng.standard_normal((2, 300))
    cv = KFold(5, shuffle=True, random_state=0)
    X = rng.standard_normal((80, 300)) + effects
    return {"X": X, "y": y, "confounds": age, "groups": band, "cv": cv}


def smooth_map(rng: Generator) -> Study:
    """A line of 24 voxels with smooth noise, and spheres of five."""
    X = lfilter([1], [1, -0.5], rng.standard_normal((40, 24)), axis=1)
    voxels = np.arange(24)
    layout = {"neighborhoods": spheres(voxels, 2), "adjacency": spheres(voxels, 1)}
    return {"X": X, "y": rng.permutation(40) % 2, "cv": 4, **layout}


def epochs(rng: Generator) -> Study:
    """Eight channels at ten times, with noise that changes slowly."""
    X = lfilter([1], [1, -0.7], rng.standard_normal((40, 8, 10)), axis=2)
    return {"X": X, "y": rng.permutation(40) % 2, "cv": 4, "scoring": "roc_auc"}


def _test(study: Study, svm: Any = None, **changes: Any) -> float:
    arguments = study | changes
    return permutation_test(svm or LinearSVM(), **arguments).pvalue


def _pooled(study: Study) -> float:
    """Each test fold is one subject and so one class, which makes the test pool the folds."""
    return _test(study, cv=LeaveOneGroupOut(), shuffle="between", scoring="roc_auc")


def _chosen_first(study: Study) -> float:
    kept = eliminate_features(LinearSVM(), study["X"], study["y"], n_features=30).support
    return _test(study, X=study["X"][:, kept])


def _any_weight(study: Study, method: str) -> float:
    return float(weight_significance(LinearSVM(), **study, method=method).pvalues_fwer.min())


def _selected(study: Study) -> float:
    return _test(study, make_pipeline(StandardScaler(), SelectKBest(k=20), LinearSVM()))


def _searchlight(study: Study, model: Any, field: str) -> float:
    return float(getattr(searchlight_test(model, **study), field).min())


def _generalisation(study: Study, field: str) -> float:
    return float(getattr(decode_over_time(RIDGE, **study, generalize=True), field).min())


def _very_wide(rng: Generator) -> Study:
    return independent(rng, 2000)


# How each design's data is drawn, and how it is tested.
DESIGNS: dict[str, tuple[Callable[[Generator], Study], Callable[[Study], float]]] = {
    "free": (independent, _test),
    "within": (sites, _test),
    "between": (subjects, lambda study: _test(study, shuffle="between")),
    "pooled": (subjects, _pooled),
    "blocks": (scans, _test),
    "nested-C": (independent, lambda study: _test(study, LinearSVMCV(3, cv=KFold(3)))),
    "n_features": (independent, lambda study: _test(study, n_features=30)),
    "weights": (_very_wide, lambda study: _any_weight(study, "permutation")),
    "weights-analytic": (_very_wide, lambda study: _any_weight(study, "analytic")),
    "selection": (independent, _selected),
    "confounds": (ages, _test),
    "confounds-strata": (older_cases, _test),
    "map-familywise": (smooth_map, partial(_searchlight, model=RIDGE, field="pvalues_fwer")),
    "map-clusters": (smooth_map, partial(_searchlight, model=RIDGE, field="pvalues_cluster")),
    "map-hinge": (smooth_map, partial(_searchlight, model=LinearSVM(), field="pvalues_fwer")),
    "times-familywise": (epochs, partial(_generalisation, field="pvalues_fwer")),
    "times-clusters": (epochs, partial(_generalisation, field="pvalues_cluster")),
    "wrong:map-uncorrected": (smooth_map, partial(_searchlight, model=RIDGE, field="pvalues")),
    "wrong:sites-ignored": (sites, lambda study: _test(study, groups=None)),
    "wrong:subjects-ignored": (subjects, lambda study: _test(study, groups=None)),
    "wrong:blocks-ignored": (scans, lambda study: _test(study, blocks=None)),
    "wrong:features-first": (independent, _chosen_first),
}


def pvalues(design: str, studies: int, permutations: int, first: int = 0) -> list[float]:
    """One p-value for each study. Their seeds count up from `first`."""
    draw, test = DESIGNS[design]
    found = []
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The labels run in long stretches")
        for seed in range(first, first + studies):
            study = draw(np.random.default_rng(seed))
            study |= {"n_permutations": permutations, "random_state": SHUFFLE_SEEDS + seed}
            found.append(test(study))
    return found


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.null", description=__doc__)
    parser.add_argument("--designs", nargs="*", choices=list(DESIGNS), default=list(DESIGNS))
    parser.add_argument("--studies", type=int, default=1000)
    parser.add_argument("--first", type=int, default=0, help="the seed of the first study")
    parser.add_argument("--permutations", type=int, default=99)
    options = parser.parse_args(arguments)
    for design in options.designs:
        found = pvalues(design, options.studies, options.permutations, options.first)
        positives = sum(pvalue <= LEVEL for pvalue in found)
        share = positives / len(found)
        standard_error = math.sqrt(share * (1 - share) / len(found))
        count = f"{positives} of {len(found)}"
        print(f"{design:24} {share:6.1%} +- {standard_error:.1%}   ({count})", flush=True)


if __name__ == "__main__":
    main()
