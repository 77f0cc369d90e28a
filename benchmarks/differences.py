"""How often the 95% interval of `compare` holds the true difference, and how often p <= 0.05.

The true difference is that of the two models fitted on all the rows, on a great many new ones.
Those are Gaussian, so only their decision values need be drawn. Unless the models are given, each
reads its own half of the columns. With the same signal in both, neither is better on average.
"""

import argparse
import warnings
from functools import partial
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import LeaveOneOut
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from widemargin import LinearSVM, LinearSVR, compare

from . import intervals
from .intervals import NEW_ROWS, OF_CLASSES, OF_REGRESSION, REPEATED, Design

LEVEL = 0.05


class Pair(NamedTuple):
    data: Design  # of each half of the columns. Its distance is that of the first
    second_distance: float
    models: tuple[Any, Any] | None = None  # which then both read the first half


class Outcome(NamedTuple):
    holds: bool
    width: float
    is_found: bool


def _equal(data: Design) -> Pair:
    return Pair(data, data.distance)


def _one_of_noise(data: Design) -> Pair:
    return Pair(data, 0.0)


WIDE = Design(80, 100, 2.5)
TALL = Design(200, 10, 1.5)
SUBJECTS = Design(30, 100, 3.0, rows_each=4)
RARE = Design(100, 50, 2.5, share=0.15)
REGRESSION = Design(60, 200, 3.0, share=None)
DESIGNS = {
    "wide": _equal(WIDE),
    "tall": _equal(TALL),
    "no-signal": _equal(WIDE._replace(distance=0.0)),
    "nearly-perfect": _equal(WIDE._replace(distance=5.5)),
    "rare-class": _equal(RARE),
    "repeats": _equal(WIDE._replace(cv=REPEATED)),
    "left-out": _equal(Design(30, 100, 3.0, cv=LeaveOneOut())),
    "subjects": _equal(SUBJECTS),
    "few-subjects": _equal(Design(10, 100, 4.0, rows_each=10)),
    "scans": _equal(Design(20, 100, 2.5, rows_each=6, is_series=True)),
    "alike": Pair(TALL, 0.0, (LinearSVM(0.1), LinearSVM(0.12))),
    "two-losses": Pair(WIDE, 0.0, (LinearSVM(), LinearSVM(loss="logistic"))),
    "unequal": _one_of_noise(WIDE),
    "unequal-rare-class": _one_of_noise(RARE),
    "unequal-subjects": _one_of_noise(SUBJECTS),
    "regression": _equal(REGRESSION),
    "regression-skewed": _equal(Design(100, 5, 3.0, share=None, is_skewed=True)),
    "regression-subjects": _equal(Design(30, 400, 5.0, rows_each=4, share=None)),
    "regression-alike": Pair(
        Design(100, 10, 1.0, share=None), 0.0, (LinearSVR(0.1), LinearSVR(0.12))
    ),
    "regression-unequal": _one_of_noise(REGRESSION),
}
SCORES = ("accuracy", "balanced_accuracy", "roc_auc", "f1", "r2", "neg_mean_absolute_error")


def _reading(columns: slice, model: Any) -> Any:
    return make_pipeline(FunctionTransformer(itemgetter((slice(None), columns))), clone(model))


def study(pair: Pair, scoring: str, seed: int) -> Outcome:
    rng = np.random.default_rng(seed)
    data, d = pair.data, pair.data.d
    subject = np.arange(data.subjects).repeat(data.rows_each)
    y = intervals.labels(data, data.subjects, rng)[subject]
    signal = np.zeros(2 * d)
    signal[[0, d]] = data.distance, pair.second_distance
    X = intervals.noise(data._replace(d=2 * d), subject, rng) + np.outer(y, signal)
    new = intervals.labels(data, NEW_ROWS, rng)
    new_targets = new
    if data.is_skewed:
        y = y + rng.lognormal(size=len(y))
        new_targets = new + rng.lognormal(size=NEW_ROWS)

    usual = LinearSVR() if data.share is None else LinearSVM()
    halves = slice(d), slice(d) if pair.models else slice(d, None)
    models = list(map(_reading, halves, pair.models or (usual, usual)))
    groups = subject if data.rows_each > 1 and not data.is_series else None
    W = np.zeros((2, 2 * d))
    with warnings.catch_warnings(action="ignore"):
        found = compare(*models, X, y, cv=data.cv, groups=groups, scoring=scoring)
        for w, half, model in zip(W, halves, models, strict=True):
            w[half] = model.fit(X, y)[-1].coef_.ravel()

    noise = np.linalg.qr(W.T, mode="r").T @ rng.standard_normal((2, NEW_ROWS))
    values = np.outer(W @ signal, new) + [model[-1].intercept_ for model in models] + noise
    first, second = map(partial((OF_CLASSES | OF_REGRESSION)[scoring], new_targets), values)
    low, high = found.interval
    return Outcome(bool(low <= first - second <= high), high - low, found.pvalue <= LEVEL)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.differences", description=__doc__)
    parser.add_argument("--designs", nargs="*", choices=list(DESIGNS), default=list(DESIGNS))
    parser.add_argument("--scores", nargs="*", choices=[*OF_CLASSES, *OF_REGRESSION])
    parser.add_argument("--studies", type=int, default=200)
    options = parser.parse_args(arguments)
    for name in options.designs:
        pair = DESIGNS[name]
        for scoring in OF_REGRESSION if pair.data.share is None else OF_CLASSES:
            if scoring in (options.scores or SCORES):
                outcomes = [study(pair, scoring, seed) for seed in range(options.studies)]
                holds, width, found = np.mean(outcomes, axis=0)
                figures = f"holds {holds:6.1%}   width {width:.3f}   found {found:6.1%}"
                print(f"{name:21} {scoring:28} {figures}", flush=True)


if __name__ == "__main__":
    main()
