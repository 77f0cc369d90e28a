"""Fit seeded random problems, and check every outcome. A failure prints its seed."""

import argparse
import sys
import time
from collections import Counter

from joblib import Parallel, delayed

from .judge import judge
from .problems import case


def attempt(seed):
    drawn, began = case(seed), time.perf_counter()
    try:
        outcome, confirmed = judge(drawn)
    except Exception as error:
        about = f"{drawn.X.shape} {type(drawn.X).__name__} {drawn.settings}"
        print(f"seed {seed} FAILED: {type(error).__name__}: {error}\n    {about}", flush=True)
        outcome, confirmed = "FAILED", False
    return outcome, confirmed, (time.perf_counter() - began, seed)


def main():
    parser = argparse.ArgumentParser("make stress", description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=20_000)
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()
    seeds = range(options.first, options.first + options.count)
    found = Parallel(options.jobs)(map(delayed(attempt), seeds))
    outcomes, confirmed, times = zip(*found, strict=True)
    for outcome, count in Counter(outcomes).most_common():
        print(f"{outcome:16} {count:6}")
    print(f"{sum(confirmed)} of the optimal ones were also matched by Clarabel")
    slowest = (f"seed {seed} ({seconds:.0f} s)" for seconds, seed in sorted(times)[:-9:-1])
    print(f"The slowest, judging included: {', '.join(slowest)}")
    sys.exit("FAILED" in outcomes)


if __name__ == "__main__":
    main()
