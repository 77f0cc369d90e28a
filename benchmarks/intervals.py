"""How often the 95% interval of `cross_validate` holds the true score, and how wide it is.

The true score is that of the model fitted on all the rows, on a great many new ones. Those are
Gaussian, so only their decision values need be drawn.
"""

import argparse
import warnings
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.signal import lfilter
from sklearn import metrics
from sklearn.model_selection import LeaveOneOut, RepeatedStratifiedKFold

from widemargin import LinearSVM, LinearSVR, cross_validate

NEW_ROWS = 20_000


class Design(NamedTuple):
    subjects: int
    d: int
    distance: float  # between the classes' means, or for each unit of a target, in column 0
    rows_each: int = 1  # of a subject, who then has an offset of their own
    share: float | None = 0.5  # of positives. None is a regression
    cv: Any = 5
    is_skewed: bool = False  # whether a regression's target has a lognormal error
    is_series: bool = False  # whether a subject is a block of drifting scans, and no group is given


class Outcome(NamedTuple):
    holds: bool
    width: float
    error: float  # of the score itself


REPEATED = RepeatedStratifiedKFold(n_splits=5, n_repeats=5, random_state=0)
DESIGNS = {
    "tall": Design(200, 10, 1.5),
    "wide": Design(60, 300, 3.5),
    "no-signal": Design(60, 300, 0.0),
    "nearly-perfect": Design(60, 300, 6.0),
    "rare-class": Design(100, 50, 2.5, share=0.15),
    "repeats": Design(60, 300, 3.5, cv=REPEATED),
    "left-out": Design(30, 300, 3.5, cv=LeaveOneOut()),
    "subjects": Design(30, 100, 3.5, rows_each=4),
    "scans": Design(20, 100, 2.5, rows_each=6, is_series=True),
    "scans-no-signal": Design(20, 100, 0.0, rows_each=6, is_series=True),
    "regression": Design(30, 300, 5.0, share=None),
    "regression-no-signal": Design(60, 10, 0.0, share=None),
    "regression-skewed": Design(100, 5, 3.0, share=None, is_skewed=True),
    "regression-subjects": Design(30, 400, 5.0, rows_each=4, share=None),
}
OF_CLASSES = {
    "accuracy": lambda y, f: np.mean((f > 0) == y),
    "balanced_accuracy": lambda y, f: (np.mean(f[y] > 0) + np.mean(f[~y] <= 0)) / 2,
    "recall": lambda y, f: np.mean(f[y] > 0),
    "roc_auc": metrics.roc_auc_score,
    "f1": lambda y, f: metrics.f1_score(y, f > 0),
    "average_precision": metrics.average_precision_score,
}
OF_REGRESSION = {
    "r2": metrics.r2_score,
    "neg_mean_absolute_error": lambda y, f: -np.mean(abs(y - f)),
    "neg_root_mean_squared_error": lambda y, f: -np.sqrt(np.mean((y - f) ** 2)),
    "explained_variance": metrics.explained_variance_score,
}
# Those that only `measures` gives.
PREDICTIVE_VALUES = {
    "positive_predictive_value": lambda y, f: np.mean(y[f > 0]),
    "negative_predictive_value": lambda y, f: np.mean(~y[f <= 0]),
}
RESAMPLED = ("f1", "average_precision", "explained_variance")  # which take seconds for each study


def labels(design: Design, count: int, rng: Generator) -> np.ndarray:
    if design.share is None:
        return rng.standard_normal(count)
    return rng.permutation(count) < design.share * count


def noise(design: Design, subject: np.ndarray, rng: Generator) -> np.ndarray:
    """Its variance is 1."""
    own = rng.standard_normal((len(subject), design.d))
    if design.is_series:
        own[1:] *= 0.6
        return lfilter([1], [1, -0.8], own, axis=0)
    if design.rows_each > 1:
        return (own + rng.standard_normal((design.subjects, design.d))[subject]) / np.sqrt(2)
    return own


def study(design: Design, scoring: str, seed: int) -> Outcome:
    rng = np.random.default_rng(seed)
    subject = np.arange(design.subjects).repeat(design.rows_each)
    y = labels(design, design.subjects, rng)[subject]
    X = noise(design, subject, rng)
    X[:, 0] += design.distance * y
    if design.is_skewed:
        y = y + rng.lognormal(size=len(y))
    model = LinearSVR() if design.share is None else LinearSVM()
    groups = subject if design.rows_each > 1 and not design.is_series else None
    with warnings.catch_warnings(action="ignore"):
        own_scoring = None if scoring in PREDICTIVE_VALUES else scoring
        found = cross_validate(model, X, y, cv=design.cv, groups=groups, scoring=own_scoring)
        w = model.fit(X, y).coef_.ravel()

    new = labels(design, NEW_ROWS, rng)
    errors = np.linalg.norm(w) * rng.standard_normal(NEW_ROWS)
    values = design.distance * w[0] * new + model.intercept_[0] + errors
    if design.is_skewed:
        new = new + rng.lognormal(size=NEW_ROWS)
    truth = (OF_CLASSES | PREDICTIVE_VALUES | OF_REGRESSION)[scoring](new, values)
    if scoring in PREDICTIVE_VALUES:
        score, low, high = found.measures()[scoring]
    else:
        score, low, high = found.score, *found.interval
    return Outcome(bool(low <= truth <= high), high - low, score - truth)


def main(arguments: list[str] | None = None) -> None:
    scores = [*OF_CLASSES, *PREDICTIVE_VALUES, *OF_REGRESSION]
    parser = argparse.ArgumentParser("python -m benchmarks.intervals", description=__doc__)
    parser.add_argument("--designs", nargs="*", choices=list(DESIGNS), default=list(DESIGNS))
    parser.add_argument("--scores", nargs="*", choices=scores)
    parser.add_argument("--studies", type=int, default=1000)
    options = parser.parse_args(arguments)
    chosen = options.scores or [scoring for scoring in scores if scoring not in RESAMPLED]
    for name in options.designs:
        design = DESIGNS[name]
        for scoring in OF_REGRESSION if design.share is None else OF_CLASSES | PREDICTIVE_VALUES:
            if scoring in chosen:
                outcomes = [study(design, scoring, seed) for seed in range(options.studies)]
                holds, width, bias = np.mean(outcomes, axis=0)
                figures = f"holds {holds:6.1%}   width {width:.2f}   bias {bias:+.3f}"
                print(f"{name:21} {scoring:28} {figures}", flush=True)


if __name__ == "__main__":
    main()
