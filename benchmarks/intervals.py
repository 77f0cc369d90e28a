"""How often the 95% interval of `cross_validate` holds the true accuracy.

The classes are Gaussian, so any linear model's accuracy on new rows is known exactly.
"""

import argparse
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr

from widemargin import LinearSVM, cross_validate


class Design(NamedTuple):
    subjects: int
    d: int
    distance: float  # between the classes' means, along the first column
    rows_each: int = 1  # of a subject, who then has an offset of their own


DESIGNS = {
    "tall": Design(200, 10, 1.5),
    "wide": Design(60, 300, 3.5),
    "no-signal": Design(60, 300, 0.0),
    "nearly-perfect": Design(60, 300, 6.0),
    "subjects": Design(30, 100, 3.5, rows_each=4),
}


class Outcome(NamedTuple):
    holds_folds: bool  # the mean true accuracy of the folds' models
    holds_final: bool  # that of the model which is fitted on all the rows
    width: float


def _true_accuracy(model: Any, design: Design) -> float:
    (w,) = model.coef_
    (b,) = model.intercept_
    deviation = np.linalg.norm(w) * (np.sqrt(2) if design.rows_each > 1 else 1)
    return float(np.mean(ndtr(np.array([-b, b + design.distance * w[0]]) / deviation)))


def study(design: Design, seed: int) -> Outcome:
    rng = np.random.default_rng(seed)
    subject = np.arange(design.subjects).repeat(design.rows_each)
    y = subject % 2
    X = rng.standard_normal((len(y), design.d))
    X[:, 0] += design.distance * y
    groups = None
    if design.rows_each > 1:
        X += rng.standard_normal((design.subjects, design.d))[subject]
        groups = subject
    found = cross_validate(LinearSVM(), X, y, groups=groups, return_models=True)
    low, high = found.interval
    assert found.models is not None
    of_folds = np.mean([_true_accuracy(model, design) for model in found.models])
    of_final = _true_accuracy(LinearSVM().fit(X, y), design)
    return Outcome(bool(low <= of_folds <= high), low <= of_final <= high, high - low)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.intervals", description=__doc__)
    parser.add_argument("--designs", nargs="*", choices=list(DESIGNS), default=list(DESIGNS))
    parser.add_argument("--studies", type=int, default=1000)
    options = parser.parse_args(arguments)
    for name in options.designs:
        outcomes = [study(DESIGNS[name], seed) for seed in range(options.studies)]
        folds, final, width = np.mean(outcomes, axis=0)
        print(f"{name:16} folds' models {folds:6.1%}   final {final:6.1%}   width {width:.2f}")


if __name__ == "__main__":
    main()
