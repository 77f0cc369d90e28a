"""What each statistic of `weight_significance` finds beside a true signal, rightly and wrongly."""

import argparse
import warnings
from typing import NamedTuple

import numpy as np

from widemargin import LinearSVM, weight_significance

LEVEL = 0.05
PERMUTATIONS = 499
STATISTICS = ("association", "weight", "margin")


class Signal(NamedTuple):
    count: int  # of the columns that differ between the classes
    shift: float  # in deviations
    rows: int = 60
    columns: int = 2000
    correlated: bool = False  # whether the columns come in tens that share half their variance
    confounded: bool = False  # whether an age goes with the labels, and shows in every column


class Outcome(NamedTuple):
    found: float  # the share of the true columns, at the family-wise level
    any_false: bool
    discovered: float  # the same share, at the false discovery rate
    false_discoveries: float  # their share of all discoveries


SIGNALS = {
    "few": Signal(5, 1.5),
    "many": Signal(300, 1.5),
    "many-weak": Signal(300, 0.5),
    "correlated": Signal(300, 1.5, correlated=True),
    "tall": Signal(5, 1.5, rows=200, columns=20),
    "confounded": Signal(10, 2.0, rows=80, columns=100, confounded=True),
}


def study(name: str, statistic: str, seed: int) -> Outcome:
    signal = SIGNALS[name]
    rng = np.random.default_rng(seed)
    y = np.arange(signal.rows) % 2
    X = rng.standard_normal((signal.rows, signal.columns))
    if signal.correlated:
        X = (X + rng.standard_normal((signal.rows, signal.columns // 10)).repeat(10, 1)) / np.sqrt(
            2
        )
    age = None
    if signal.confounded:
        age = 1.5 * y + rng.standard_normal(signal.rows)
        X += np.outer(age, rng.standard_normal(signal.columns))
    X[y == 1, : signal.count] += signal.shift
    settings = {"statistic": statistic, "n_permutations": PERMUTATIONS, "random_state": seed}
    with warnings.catch_warnings(action="ignore"):
        test = weight_significance(LinearSVM(), X, y, confounds=age, **settings)
    found, falsely_found = np.split(test.pvalues_fwer[0] <= LEVEL, [signal.count])
    discovered, falsely_discovered = np.split(test.pvalues_fdr[0] <= LEVEL, [signal.count])
    n_discoveries = max(1, discovered.sum() + falsely_discovered.sum())
    false_share = falsely_discovered.sum() / n_discoveries
    return Outcome(found.mean(), bool(falsely_found.any()), discovered.mean(), false_share)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.power", description=__doc__)
    parser.add_argument("--signals", nargs="*", choices=list(SIGNALS), default=list(SIGNALS))
    parser.add_argument("--studies", type=int, default=400)
    options = parser.parse_args(arguments)
    for signal in options.signals:
        for statistic in STATISTICS:
            outcomes = [study(signal, statistic, seed) for seed in range(options.studies)]
            found, any_false, discovered, false_discoveries = np.mean(outcomes, axis=0)
            print(
                f"{signal:10} {statistic:11} family-wise: finds {found:6.1%}, errs {any_false:6.1%}"
                f"   discovery rate: finds {discovered:6.1%}, errs {false_discoveries:6.1%}",
                flush=True,
            )


if __name__ == "__main__":
    main()
