"""How many new rows the prediction sets and intervals cover, and how large those are.

The new rows come from new subjects, and are drawn as the training rows were.
"""

import argparse
import warnings
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import RepeatedKFold, ShuffleSplit

from widemargin import LinearSVMCV, LinearSVRCV

from . import intervals

COVERAGE = 0.9
NEW_SUBJECTS = 600
N_CS = 8
HEAVY = 4  # the weight of a heavy row, whose noise is twice as large


class Design(NamedTuple):
    subjects: int
    d: int
    distance: float  # of each class's mean along its own column, or for each unit of a target
    shares: tuple[float, ...] | None = (0.5, 0.5)  # of the classes. None is a regression
    rows_each: int = 1  # of a subject, who then has an offset of their own
    settings: dict[str, Any] = {}  # noqa: RUF012
    is_skewed: bool = False  # whether a regression's target has a lognormal error
    is_weighted: bool = False  # whether a fifth of the rows are heavy
    is_series: bool = False  # whether a subject is a block of drifting scans
    gives_groups: bool = True
    selects_first: bool = False  # ten columns, on all the training rows


class Outcome(NamedTuple):
    covered: float
    size: float  # the classes in a set, or the width of an interval
    of_last_class: float  # the share of its rows that is covered


RARE = 0.9, 0.1
DESIGNS = {
    "tall": Design(200, 10, 1.0),
    "wide": Design(60, 300, 2.2),
    "few-rows": Design(20, 100, 2.0),
    "no-signal": Design(60, 300, 0.0),
    "five-classes": Design(100, 100, 3.0, shares=(0.2,) * 5),
    "logistic": Design(90, 50, 2.0, shares=(1 / 3,) * 3, settings={"loss": "logistic"}),
    "small-C": Design(60, 300, 2.2, settings={"Cs": [1e-4]}),
    "two-folds": Design(60, 300, 2.2, settings={"cv": 2}),
    "two-folds-no-signal": Design(60, 300, 0.0, settings={"cv": 2}),
    "tall-small-C": Design(200, 10, 0.7, settings={"Cs": [1e-4]}),
    "rare-class": Design(150, 30, 1.2, shares=RARE),
    "rare-class-balanced": Design(150, 30, 1.2, shares=RARE, settings={"class_weight": "balanced"}),
    "subjects": Design(30, 100, 2.2, rows_each=4),
    "scans": Design(20, 100, 1.8, rows_each=6, is_series=True, gives_groups=False),
    "regression": Design(40, 300, 5.0, shares=None),
    "regression-tall": Design(100, 5, 1.0, shares=None),
    "regression-no-signal": Design(40, 30, 0.0, shares=None),
    "regression-skewed": Design(100, 5, 3.0, shares=None, is_skewed=True),
    "regression-weights": Design(100, 5, 2.0, shares=None, is_weighted=True),
    "regression-subjects": Design(30, 100, 3.0, shares=None, rows_each=4),
    "regression-repeats": Design(
        40, 300, 5.0, shares=None, settings={"cv": RepeatedKFold(n_repeats=3, random_state=0)}
    ),
    "regression-one-split": Design(
        100, 5, 1.0, shares=None, settings={"cv": ShuffleSplit(1, test_size=30, random_state=0)}
    ),
    "wrong:groups-ignored": Design(
        30,
        100,
        3.0,
        shares=None,
        rows_each=4,
        settings={"cv": RepeatedKFold(n_repeats=1, random_state=0)},
        gives_groups=False,
    ),
    "wrong:features-first": Design(60, 300, 0.0, selects_first=True),
}


class Rows(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    subjects: np.ndarray


def _noise(design: Design, subjects: np.ndarray, rng: Generator) -> np.ndarray:
    most_subjects = len(subjects)
    alike = intervals.Design(
        most_subjects, design.d, design.distance, design.rows_each, is_series=design.is_series
    )
    return intervals.noise(alike, subjects, rng)


def _drawn(design: Design, count: int, rng: Generator) -> Rows:
    subjects = np.arange(count).repeat(design.rows_each)
    is_heavy = design.is_weighted & (rng.random(len(subjects)) < 0.2)
    X = _noise(design, subjects, rng) * (1 + is_heavy[:, None])
    if design.shares is None:
        y = rng.standard_normal(count)[subjects]
        X[:, 0] += design.distance * y
        y = y + design.is_skewed * rng.lognormal(size=len(y))
    else:
        y = rng.choice(len(design.shares), count, p=design.shares)[subjects]
        X[np.arange(len(y)), y] += design.distance
    return Rows(X, y, np.where(is_heavy, HEAVY, 1), subjects)


def study(design: Design, seed: int) -> Outcome:
    rng = np.random.default_rng(seed)
    known, new = _drawn(design, design.subjects, rng), _drawn(design, NEW_SUBJECTS, rng)
    columns: Any = slice(None)
    if design.selects_first:
        columns = SelectKBest(k=10).fit(known.X, known.y).get_support()
    settings = {"Cs": N_CS} | design.settings
    is_regression = design.shares is None
    model = LinearSVRCV(**settings) if is_regression else LinearSVMCV(**settings)
    if not is_regression and model.loss != "logistic":
        model.set_params(probability=True)
    groups = known.subjects if design.rows_each > 1 and design.gives_groups else None
    with warnings.catch_warnings(action="ignore"):
        model.fit(known.X[:, columns], known.y, known.weights, groups)
    if is_regression:
        low, high = model.predict_interval(new.X, COVERAGE).T
        is_covered = (low <= new.y) & (new.y <= high)
        return Outcome(np.average(is_covered, weights=new.weights), np.mean(high - low), np.nan)
    sets = model.predict_set(new.X[:, columns], COVERAGE)
    is_covered = (sets & (new.y[:, None] == model.classes_)).any(axis=1)
    of_last_class = is_covered[new.y == new.y.max()].mean()
    return Outcome(is_covered.mean(), sets.sum(axis=1).mean(), of_last_class)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.conformal", description=__doc__)
    parser.add_argument("--designs", nargs="*", choices=list(DESIGNS), default=list(DESIGNS))
    parser.add_argument("--studies", type=int, default=100)
    options = parser.parse_args(arguments)
    for name in options.designs:
        outcomes = np.array([study(DESIGNS[name], seed) for seed in range(options.studies)])
        covered, size, of_last_class = outcomes.mean(axis=0)
        error = outcomes[:, 0].std() / np.sqrt(options.studies)
        unlucky = np.quantile(outcomes[:, 0], 0.05)
        figures = f"covers {covered:6.1%} +- {error:.1%}   1 study in 20 below {unlucky:.0%}"
        figures += f"   size {size:.2f}"
        if DESIGNS[name].shares is not None:
            figures += f"   of the last class {of_last_class:.1%}"
        print(f"{name:21} {figures}", flush=True)


if __name__ == "__main__":
    main()
