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

from . import peer
from .judge import judge
from .problems import case

CLIFF = 5  # times the peer's time
NOTICED = 1.0  # seconds, below which a slow fit bothers nobody
RETIMED = 0.5  # seconds, from which a fit is timed again, since the first may have compiled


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


def attempt(seed, scale):
    drawn = case(seed, scale)
    try:
        verdict = judge(drawn)
        if verdict.seconds > RETIMED and (again := judge(drawn)).seconds < verdict.seconds:
            verdict = again
    except Exception as error:
        about = f"{drawn.X.shape} {type(drawn.X).__name__} {drawn.settings}"
        print(f"seed {seed} FAILED: {type(error).__name__}: {error}\n    {about}", flush=True)
        return Attempt(seed, drawn.family, "FAILED", False, np.nan, np.nan)
    return Attempt(seed, drawn.family, *verdict, peer.seconds(drawn))


def print_times(attempts):
    families = defaultdict(list)
    for one in attempts:
        if np.isfinite(one.peer_seconds):
            families[one.family].append(one)
    print(f"\n{'Family':28} {'Fits':>6} {'Seconds':>9} {'Peer':>9} {'Slowest':>9}  Cliffs")
    for family, members in sorted(families.items()):
        ours = [one.seconds for one in members]
        theirs = sum(one.peer_seconds for one in members)
        cliffs = sum(one.is_cliff for one in members)
        print(
            f"{family:28} {len(ours):6} {sum(ours):9.1f} {theirs:9.1f} {max(ours):9.2f} {cliffs:7}"
        )
    print(
        f"\nA cliff is a fit that takes over {NOTICED:g} s, and over {CLIFF} times the peer's time."
    )
    for one in sorted(attempts, key=lambda one: -one.seconds):
        if one.is_cliff:
            print(
                f"seed {one.seed}, {one.family}: {one.seconds:.1f} s, peer {one.peer_seconds:.2f} s"
            )


def write_times(attempts, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([Attempt._fields, *attempts])


def main(arguments=None):
    parser = argparse.ArgumentParser("make stress", description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=20_000)
    parser.add_argument("--scale", type=int, default=1, help="times as many rows and columns")
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("--times", type=Path, default=Path("build/stress.csv"))
    options = parser.parse_args(arguments)
    seeds = range(options.first, options.first + options.count)
    attempts = Parallel(options.jobs)(delayed(attempt)(seed, options.scale) for seed in seeds)
    write_times(attempts, options.times)
    outcomes = Counter(one.outcome for one in attempts)
    for outcome, count in outcomes.most_common():
        print(f"{outcome:16} {count:6}")
    print(
        f"{sum(one.confirmed for one in attempts)} of the optimal ones were also matched by Clarabel"
    )
    print_times(attempts)
    return int("FAILED" in outcomes)


if __name__ == "__main__":
    sys.exit(main())
