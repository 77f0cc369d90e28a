"""How often each test finds an effect: in data that has none, and with a signal added.

A valid test finds one in 5% of the first.
"""

import argparse
import math
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.signal import lfilter
from scipy.special import expit, softmax
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import GroupKFold, KFold, LeaveOneGroupOut, LeaveOneOut
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from widemargin import (
    LinearSVM,
    LinearSVMCV,
    LinearSVR,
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
SMOOTH = MinNormClassifier(C=0.01)
GUESSER = MinNormClassifier(C=0.001)  # which on noise mostly names the larger class
SIGNAL_COLUMNS = 10
SIGNAL = 0.75  # in each of those, for a deviation of the labels. The noise has about 1
Study = dict[str, Any]  # the arguments of a test, by name


def independent(rng: Generator, d: int = 300, n: int = 60) -> Study:
    return {"X": rng.standard_normal((n, d)), "y": rng.permutation(n) % 2}


def sites(rng: Generator) -> Study:
    """Each site has an offset of its own, and its own share of cases."""
    site = np.repeat(np.arange(4), 20)
    y = np.concatenate([rng.permutation(20) < cases for cases in (4, 7, 13, 16)])
    X = rng.standard_normal((80, 300)) + rng.standard_normal((4, 300))[site] / 2
    return {"X": X, "y": y, "groups": site, "cv": KFold(5, shuffle=True, random_state=0)}


def subjects(rng: Generator, rows_each: Any = 3) -> Study:
    """Similar rows from each subject, who has one label. The even subjects are the cases."""
    subject = np.repeat(np.arange(30), rows_each)
    X = rng.standard_normal((len(subject), 300)) + rng.standard_normal((30, 300))[subject]
    return {"X": X / np.sqrt(2), "y": subject % 2 == 0, "groups": subject}


def some_subjects_mixed(rng: Generator) -> Study:
    study = subjects(rng)
    study["y"][[0, 3, 6]] ^= True
    return study


def unequal_subjects(rng: Generator) -> Study:
    study = subjects(rng, rng.integers(1, 7, 30))
    return study | {"y": (rng.permutation(30) % 2)[study["groups"]]}


def cases_come_more_often(rng: Generator) -> Study:
    return subjects(rng, np.tile([5, 1], 15) + rng.integers(2, size=30))


def own_patterns(rng: Generator, sizes: Any = (5, 5)) -> Study:
    """Each of 12 subjects has so many rows of each class, and patterns of their own for those."""
    labels = np.arange(len(sizes)).repeat(sizes)
    subject = np.arange(12).repeat(len(labels))
    y = np.concatenate([rng.permutation(labels) for _ in range(12)])
    patterns = rng.standard_normal((12, len(sizes), 100)) / np.sqrt(2)
    X = rng.standard_normal((len(y), 100)) + patterns[subject, y]
    return {"X": X, "y": y, "groups": subject, "cv": GroupKFold(4), "shuffle": "flip"}


def own_patterns_over_time(rng: Generator) -> Study:
    study = own_patterns(rng)
    return study | {"X": study["X"].reshape(-1, 20, 5)}


def _drifting(rng: Generator, runs: int, scans: int, d: int = 300) -> np.ndarray:
    noise = lfilter([0.6], [1, -0.8], rng.standard_normal((runs, 20 + scans, d)), axis=1)
    return noise[:, 20:].reshape(runs * scans, d)


def scans(rng: Generator) -> Study:
    """Six runs of four blocks of five scans, with noise that drifts slowly."""
    y = np.concatenate([rng.permutation(4) % 2 for _ in range(6)]).repeat(5)
    runs = np.arange(120) // 20
    return {"X": _drifting(rng, 6, 20), "y": y, "groups": runs, "cv": LeaveOneGroupOut()}


def one_run(rng: Generator) -> Study:
    y = np.concatenate([rng.permutation(2) for _ in range(10)]).repeat(6)
    return {"X": _drifting(rng, 1, 120), "y": y}


def long_rests(rng: Generator) -> Study:
    """Each run has three blocks of four scans, after rests of eight."""
    y = np.arange(144) % 12 >= 8
    runs = np.arange(144) // 36
    return {"X": _drifting(rng, 4, 36), "y": y, "groups": runs, "cv": LeaveOneGroupOut()}


def series(rng: Generator) -> Study:
    """A target that drifts, as the features do."""
    return {"X": _drifting(rng, 1, 140, 50), "y": _drifting(rng, 1, 140, 1)[:, 0]}


def sorted_targets(rng: Generator) -> Study:
    return {"X": rng.standard_normal((60, 300)), "y": np.sort(rng.standard_normal(60))}


def ages(rng: Generator) -> Study:
    """Age shows in every column, and has nothing to do with the labels."""
    study = independent(rng)
    age = rng.standard_normal(60)
    return study | {"X": study["X"] + np.outer(age, rng.standard_normal(300)), "confounds": age}


def _showing(rng: Generator, effects: np.ndarray) -> np.ndarray:
    """Noise, and these columns in every feature."""
    noise = rng.standard_normal((len(effects), 100))
    return noise + effects @ rng.standard_normal((effects.shape[1], 100)) / 2


def older_cases(rng: Generator) -> Study:
    """The cases are older, and age shows in every column, also in a way that is not linear."""
    age = rng.standard_normal(80)
    X = _showing(rng, np.column_stack([age, np.tanh(2 * age), age**2 / 2]))
    return {"X": X, "y": rng.random(80) < expit(1.5 * age + age**2 / 2 - 0.5), "confounds": age}


def numbered_sites(rng: Generator, count: int = 4) -> Study:
    """Each has its own offset and share of cases. Beside it are age and sex, which do nothing."""
    site = rng.permutation(96) % count
    y = rng.random(96) < rng.permutation(np.linspace(0.15, 0.85, count))[site]
    confounds = np.column_stack([site + 1, rng.standard_normal(96), rng.integers(2, size=96)])
    return {"X": _showing(rng, np.eye(count)[site]), "y": y, "confounds": confounds}


def three_classes_by_age(rng: Generator) -> Study:
    age = rng.standard_normal(90)
    chances = softmax(np.column_stack([age, -age, 1 - age**2]), axis=1)
    X = _showing(rng, np.column_stack([age, age**2]))
    return {"X": X, "y": rng.multinomial(1, chances).argmax(axis=1), "confounds": age}


def target_by_age(rng: Generator) -> Study:
    age = rng.standard_normal(80)
    X = _showing(rng, np.column_stack([age, age**2]))
    return {"X": X, "y": (age + age**2) / 2 + rng.standard_normal(80), "confounds": age}


def age_by_sex(rng: Generator) -> Study:
    """Age acts on the labels and on the features in one sex as it does not in the other."""
    age, sex = rng.standard_normal(100), rng.choice([-1, 1], 100)
    y = rng.random(100) < expit(1.5 * age * sex)
    return {"X": _showing(rng, (age * sex)[:, None]), "y": y, "confounds": np.c_[age, sex]}


def a_noisy_site(rng: Generator) -> Study:
    """There both the features and the target vary three times as much."""
    is_there = np.arange(80) % 4 == 0
    values = rng.standard_normal((80, 101)) * (1 + 2 * is_there[:, None])
    return {"X": values[:, 1:], "y": values[:, 0], "confounds": is_there}


def ageing_subjects(rng: Generator) -> Study:
    """The target is the age at three visits."""
    study = subjects(rng)
    return study | {"y": rng.normal(60, 10, 30)[study["groups"]] + np.arange(90) % 3 / 2}


def a_few_columns_drift(rng: Generator) -> Study:
    study = one_run(rng)
    study["X"] = np.hstack([rng.standard_normal((120, 197)), study["X"][:, :3]])
    return study


def older_subjects(rng: Generator) -> Study:
    """Two rows from each."""
    study = older_cases(rng)
    subject = np.arange(80).repeat(2)
    X = study["X"][subject] + rng.standard_normal((160, 100)) / 2
    of_rows = {"y": study["y"][subject], "confounds": study["confounds"][subject]}
    return {"X": X, "groups": subject, "cv": GroupKFold(5), **of_rows}


def scans_with_motion(rng: Generator) -> Study:
    """Six parameters of motion, the first of which goes with the task, and shows twice."""
    study = scans(rng)
    motion = _drifting(rng, 6, 20, 6)
    motion[:, 0] += study["y"] - 0.5
    effects = np.column_stack([motion[:, 0], np.tanh(2 * motion[:, 0])])
    return study | {"X": study["X"] + effects @ rng.standard_normal((2, 300)), "confounds": motion}


def map_by_age(rng: Generator) -> Study:
    study = older_cases(rng)
    return study | {"neighborhoods": np.arange(100).reshape(10, 10), "cv": KFold(5)}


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


def epochs_with_a_response(rng: Generator) -> Study:
    """The classes differ at the times 3 to 5. A cell outside those is false."""
    study = epochs(rng)
    study["X"][study["y"] == 1, :, 3:6] += 1.5
    return study


def with_signal(study: Study) -> Study:
    """In the first columns of a table, or at the last times of epochs."""
    y = study["y"].astype(float)
    signal = SIGNAL * (y - y.mean()) / y.std()
    X = study["X"].copy()
    if X.ndim == 3:
        X[:, :, -3:] += signal[:, None, None]
    else:
        X[:, :SIGNAL_COLUMNS] += signal[:, None]
    return study | {"X": X}


def _test(study: Study, svm: Any = None, **changes: Any) -> float:
    arguments = study | changes
    return permutation_test(svm or LinearSVM(), **arguments).pvalue


def _pooled(study: Study) -> float:
    """Each test fold is one subject and so one class, which makes the test pool the folds."""
    return _test(study, cv=LeaveOneGroupOut(), scoring="roc_auc")


def _chosen_first(study: Study) -> float:
    kept = eliminate_features(LinearSVM(), study["X"], study["y"], n_features=30).support
    return _test(study, X=study["X"][:, kept])


def _any_feature(study: Study, **changes: Any) -> float:
    arguments = {name: value for name, value in study.items() if name != "cv"} | changes
    svm = arguments.pop("svm", LinearSVM())
    return float(weight_significance(svm, **arguments).pvalues_fwer.min())


def _selected(study: Study) -> float:
    return _test(study, make_pipeline(StandardScaler(), SelectKBest(k=20), LinearSVM()))


def _searchlight(study: Study, model: Any, field: str) -> float:
    return float(getattr(searchlight_test(model, **study), field).min())


def _generalisation(study: Study, field: str) -> float:
    return float(getattr(decode_over_time(RIDGE, **study, generalize=True), field).min())


def _cell_without_the_response(study: Study, field: str) -> float:
    """A cluster counts only if it lies wholly outside the response."""
    found = decode_over_time(RIDGE, **study, generalize=True)
    is_false = np.ones(found.scores.shape, bool)
    is_false[3:6, 3:6] = False
    if field == "pvalues_cluster":
        is_false &= ~np.isin(found.clusters, found.clusters[3:6, 3:6])
    return float(getattr(found, field)[is_false].min(initial=1))


def _any_time(study: Study) -> float:
    return float(decode_over_time(RIDGE, **study).pvalues_fwer.min())


def _very_wide(rng: Generator) -> Study:
    return independent(rng, 2000)


# How each design's data is drawn, and how it is tested.
DESIGNS: dict[str, tuple[Callable[[Generator], Study], Callable[[Study], float]]] = {
    "free": (independent, _test),
    "left-out-auc": (
        partial(independent, n=30),
        partial(_test, cv=LeaveOneOut(), scoring="roc_auc"),
    ),
    "nested-C": (independent, partial(_test, svm=LinearSVMCV(3, cv=KFold(3)))),
    "n_features": (independent, partial(_test, n_features=30)),
    "selection": (independent, _selected),
    "features": (_very_wide, _any_feature),
    "weights": (_very_wide, partial(_any_feature, statistic="weight")),
    "weights-analytic": (_very_wide, partial(_any_feature, method="analytic")),
    "sorted-targets": (sorted_targets, partial(_test, svm=LinearSVR(0.001))),
    "within": (sites, _test),
    "within-features": (sites, _any_feature),
    "between": (subjects, _test),
    "between-features": (subjects, _any_feature),
    "pooled": (subjects, _pooled),
    "some-mixed": (some_subjects_mixed, _test),
    "unequal-subjects": (unequal_subjects, partial(_test, cv=GroupKFold(5))),
    "cases-come-more-often": (cases_come_more_often, partial(_test, svm=GUESSER)),
    "ageing-subjects": (ageing_subjects, partial(_test, svm=LinearSVR())),
    "flip": (own_patterns, _test),
    "flip-features": (own_patterns, _any_feature),
    "flip-times": (own_patterns_over_time, _any_time),
    "flip-imbalance": (partial(own_patterns, sizes=(12, 3)), partial(_test, svm=SMOOTH, cv=4)),
    "flip-imbalance-features": (partial(own_patterns, sizes=(12, 3)), _any_feature),
    "flip-auc": (
        partial(own_patterns, sizes=(7, 4)),
        partial(_test, svm=SMOOTH, cv=LeaveOneGroupOut(), scoring="roc_auc"),
    ),
    "flip-three-classes": (partial(own_patterns, sizes=(6, 4, 3)), partial(_test, svm=SMOOTH)),
    "flip-three-classes-features": (partial(own_patterns, sizes=(6, 4, 3)), _any_feature),
    "blocks": (scans, partial(_test, blocks=np.arange(120) // 5)),
    "stretches": (scans, _test),
    "stretches-features": (scans, _any_feature),
    "one-run": (one_run, _test),
    "few-columns-drift-features": (a_few_columns_drift, _any_feature),
    "long-rests": (long_rests, partial(_test, svm=GUESSER)),
    "series": (series, partial(_test, svm=LinearSVR(0.01))),
    "confounds": (ages, _test),
    "older-cases": (older_cases, _test),
    "older-cases-features": (older_cases, _any_feature),
    "older-cases-map": (map_by_age, partial(_searchlight, model=RIDGE, field="pvalues_fwer")),
    "older-subjects": (older_subjects, partial(_test, svm=SMOOTH)),
    "numbered-sites": (numbered_sites, _test),
    "many-numbered-sites": (partial(numbered_sites, count=12), _test),
    "three-classes-by-age": (three_classes_by_age, partial(_test, svm=SMOOTH)),
    "target-by-age": (target_by_age, partial(_test, svm=LinearSVR(0.001))),
    "age-by-sex": (age_by_sex, partial(_test, svm=SMOOTH)),
    "age-by-sex-features": (age_by_sex, _any_feature),
    "noisy-site-features": (a_noisy_site, partial(_any_feature, svm=LinearSVR())),
    "motion": (scans_with_motion, _test),
    "map-familywise": (smooth_map, partial(_searchlight, model=RIDGE, field="pvalues_fwer")),
    "map-clusters": (smooth_map, partial(_searchlight, model=RIDGE, field="pvalues_cluster")),
    "map-hinge": (smooth_map, partial(_searchlight, model=LinearSVM(), field="pvalues_fwer")),
    "times-familywise": (epochs, partial(_generalisation, field="pvalues_fwer")),
    "times-clusters": (epochs, partial(_generalisation, field="pvalues_cluster")),
    "response-familywise": (
        epochs_with_a_response,
        partial(_cell_without_the_response, field="pvalues_fwer"),
    ),
    "response-clusters": (
        epochs_with_a_response,
        partial(_cell_without_the_response, field="pvalues_cluster"),
    ),
    "wrong:map-uncorrected": (smooth_map, partial(_searchlight, model=RIDGE, field="pvalues")),
    "wrong:sites-ignored": (sites, partial(_test, groups=None, shuffle="within")),
    "wrong:single-scans": (scans, partial(_test, shuffle="within")),
    "wrong:within-for-new-subjects": (own_patterns, partial(_test, svm=SMOOTH, shuffle="within")),
    "wrong:confounds-ignored": (numbered_sites, partial(_test, confounds=None)),
    "wrong:features-first": (independent, _chosen_first),
}


def pvalues(
    design: str, studies: int, permutations: int, first: int = 0, has_signal: bool = False
) -> list[float]:
    """One p-value for each study. Their seeds count up from `first`."""
    draw, test = DESIGNS[design]
    found = []
    with warnings.catch_warnings(action="ignore"):  # a warning excuses nothing
        for seed in range(first, first + studies):
            study = draw(np.random.default_rng(seed))
            study |= {"n_permutations": permutations, "random_state": SHUFFLE_SEEDS + seed}
            found.append(test(with_signal(study) if has_signal else study))
    return found


def _share_found(found: list[float]) -> str:
    share = np.mean(np.array(found) <= LEVEL)
    return f"{share:6.1%} +- {math.sqrt(share * (1 - share) / len(found)):.1%}"


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.null", description=__doc__)
    parser.add_argument("--designs", nargs="*", choices=list(DESIGNS), default=list(DESIGNS))
    parser.add_argument("--studies", type=int, default=400)
    parser.add_argument("--with-signal", type=int, default=50, help="so many more studies")
    parser.add_argument("--first", type=int, default=0, help="the seed of the first study")
    parser.add_argument("--permutations", type=int, default=39)
    options = parser.parse_args(arguments)
    for design in options.designs:
        run = partial(pvalues, design, permutations=options.permutations, first=options.first)
        false = _share_found(run(options.studies))
        true = _share_found(run(options.with_signal, has_signal=True))
        print(f"{design:24} without a signal {false}   with one {true}", flush=True)


if __name__ == "__main__":
    main()
