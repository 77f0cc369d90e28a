"""What each statistic of `weight_significance` finds beside a true signal, rightly and wrongly."""

import argparse
import warnings

import numpy as np

from widemargin import LinearSVM, weight_significance

LEVEL = 0.05
ROWS = 60
COLUMNS = 2000
PERMUTATIONS = 499
STATISTICS = ("weight", "margin")
# How many columns differ between the classes, and by how many deviations.
SIGNALS = {"few": (5, 1.5), "some": (50, 1.5), "many": (300, 1.5), "many-weak": (300, 0.5)}


def study(signal: str, statistic: str, seed: int) -> tuple[float, bool, float, bool]:
    """At the family-wise level, the share of true columns found and whether any other was.

    Then the share of the others with an uncorrected p-value at that level, and whether it warned.
    """
    count, shift = SIGNALS[signal]
    y = np.arange(ROWS) % 2
    X = np.random.default_rng(seed).standard_normal((ROWS, COLUMNS))
    X[y == 1, :count] += shift
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        found = weight_significance(
            LinearSVM(), X, y, statistic=statistic, n_permutations=PERMUTATIONS
        )
    passes = found.pvalues_fwer[0] <= LEVEL
    uncorrected = found.pvalues[0, count:] <= LEVEL
    return passes[:count].mean(), bool(passes[count:].any()), uncorrected.mean(), bool(caught)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.power", description=__doc__)
    parser.add_argument("--signals", nargs="*", choices=list(SIGNALS), default=list(SIGNALS))
    parser.add_argument("--studies", type=int, default=400)
    options = parser.parse_args(arguments)
    for signal in options.signals:
        for statistic in STATISTICS:
            outcomes = [study(signal, statistic, seed) for seed in range(options.studies)]
            power, familywise, uncorrected, warned = np.mean(outcomes, axis=0)
            print(
                f"{signal:10} {statistic:7} found {power:6.1%}   family-wise error "
                f"{familywise:6.1%}   uncorrected {uncorrected:6.1%}   warned {warned:6.1%}",
                flush=True,
            )


if __name__ == "__main__":
    main()
