"""Fit seeded random problems, check every outcome, and time each beside a peer.

A failure prints its seed. Every fit's time is written to a CSV file.
"""

import argparse
import csv
import sys
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed

from . import judge as classes_judge, kernel, l1, peer, problems, regression

# How each kind of problem is drawn, and how it is judged.
KINDS = {
    "classes": (problems.case, classes_judge.judge),
    "regression": (regression.case, regression.judge),
    "l1": (l1.case, l1.judge),
    "kernel": (kernel.case, kernel.judge),
}
CLIFF = 5  # times the peer's time
NOTICED = 1.0  # seconds, below which a slow fit bothers nobody
# A fit that takes between so many seconds is timed again, since it may have been compiling.
RETIMED_FROM = 0.5
RETIMED_UP_TO = 30
LEAST_DEADLINE = 0.1  # seconds. Beyond that, the peer is stopped once it is twice as slow


class Attempt(NamedTuple):
    seed: int
    family: str
    outcome: str
    confirmed: bool
    seconds: float
    peer_seconds: float

    @property
    def is_cliff(self):
        return self.seconds > max(NOTICED, CLIFF * self.peer_seconds)


def attempt(seed, scale, kind):
    case, judge = KINDS[kind]
    drawn = case(seed, scale)
    try:
        verdict = judge(drawn)
        if RETIMED_FROM < verdict.seconds < RETIMED_UP_TO:
            verdict = min(verdict, judge(drawn), key=lambda found: found.seconds)
    except Exception as error:
        about = f"{drawn.X.shape} {type(drawn.X).__name__} {drawn.settings}"
        print(f"seed {seed} FAILED: {type(error).__name__}: {error}\n    {about}", flush=True)
        return Attempt(seed, drawn.family, "FAILED", False, np.nan, np.nan)
    deadline = max(LEAST_DEADLINE, 2 * verdict.seconds)
    return Attempt(seed, drawn.family, *verdict, peer.seconds(drawn, deadline))


def print_families(attempts):
    families = defaultdict(list)
    for one in attempts:
        if np.isfinite(one.peer_seconds):
            families[one.family].append(one)
    print(f"\n{'Family':40} {'Fits':>6} {'Seconds':>9} {'Peer >=':>9} {'Slowest':>9} {'Cliffs':>7}")
    for family, members in sorted(families.items()):
        ours = [one.seconds for one in members]
        theirs = sum(one.peer_seconds for one in members)
        cliffs = sum(one.is_cliff for one in members)
        times = f"{sum(ours):9.1f} {theirs:9.1f} {max(ours):9.2f}"
        print(f"{family:40} {len(members):6} {times} {cliffs:7}")


def print_cliffs(attempts):
    print(f"\nCliffs take over {NOTICED:g} s, and over {CLIFF} times the peer's time:")
    cliffs = [one for one in attempts if one.is_cliff]
    for seed, family, _, _, ours, theirs in sorted(cliffs, key=lambda one: -one.seconds):
        print(f"seed {seed}, {family}: {ours:.1f} s, and the peer {theirs:.2f} s")


def recorded(attempts, path):
    """Each is written as it comes, so that a run that is stopped keeps them."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", buffering=1) as file:
        table = csv.writer(file)
        table.writerow(Attempt._fields)
        for one in attempts:
            table.writerow(one)
            yield one


def main(arguments=None):
    parser = argparse.ArgumentParser("make stress", description=__doc__)
    parser.add_argument("--kind", choices=list(KINDS), default="classes")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=20_000)
    parser.add_argument("--scale", type=int, default=1, help="times as many rows and columns")
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("--times", type=Path, default=Path("build/stress.csv"))
    options = parser.parse_args(arguments)
    seeds = range(options.first, options.first + options.count)
    calls = (delayed(attempt)(seed, options.scale, options.kind) for seed in seeds)
    as_they_end = Parallel(options.jobs, return_as="generator_unordered")(calls)
    attempts = list(recorded(as_they_end, options.times))
    outcomes = Counter(one.outcome for one in attempts)
    for outcome, count in outcomes.most_common():
        print(f"{outcome:16} {count:6}")
    confirmed = sum(one.confirmed for one in attempts)
    print(f"{confirmed} of the optimal ones were also matched by Clarabel or HiGHS")
    print_families(attempts)
    print_cliffs(attempts)
    return int("FAILED" in outcomes)


if __name__ == "__main__":
    sys.exit(main())
