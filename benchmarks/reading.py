"""Time the command line on large files, and beside LIBLINEAR's `train` if that is installed."""

import argparse
import math
import os
import shutil
import subprocess
import sys
import tempfile
import time
from multiprocessing import get_context
from multiprocessing.pool import Pool
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.datasets import dump_svmlight_file

from .cases import correlated, documents

WIDEMARGIN = shutil.which("widemargin", path=Path(sys.executable).parent) or "widemargin"
DEADLINE = 30  # seconds, beyond which a time is given as inf
TIMED_OUT = 124  # the exit status of `timeout`
TABLES = (100, 20), (100_000, 20), (1_000_000, 20), (200, 5000), (200, 50_000)
LIBSVM = {
    "tall": lambda: correlated(500_000, 50, 0.5),
    "text": lambda: documents(200_000, 500_000, 2, weighted=True),
}
LIBLINEAR_SOLVERS = {"squared hinge": 1, "hinge": 3}


class Cost(NamedTuple):
    seconds: float
    memory: float  # at its peak, in MB


def run(*words: object) -> Cost:
    start = time.perf_counter()
    process = subprocess.Popen(
        ["timeout", str(DEADLINE), *map(str, words)], stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) == TIMED_OUT:
        return Cost(math.inf, math.nan)
    if status:
        raise SystemExit(f"{words} failed")
    return Cost(time.perf_counter() - start, usage.ru_maxrss / 1000)


def best_of_two(*words: object) -> Cost:
    return min(run(*words), run(*words))


def write_table(path: Path, n: int, d: int) -> None:
    header = ",".join([*(f"x{j}" for j in range(d)), "y"])
    X, y = correlated(n, d, 0.5)
    np.savetxt(path, np.column_stack([X, y]), fmt="%.6g", delimiter=",", header=header, comments="")


def write_libsvm(path: Path, name: str) -> None:
    dump_svmlight_file(*LIBSVM[name](), str(path), zero_based=False)


def time_tables(folder: Path, writer: Pool) -> None:
    table = folder / "d.csv"
    for n, d in TABLES:
        writer.apply(write_table, (table, n, d))
        seconds, memory = best_of_two(WIDEMARGIN, "fit", table, "--target", "y")
        size = table.stat().st_size / 1e6
        print(f"{n:9,} x {d:<6,} {size:4.0f} MB {seconds:6.1f} s {memory:5.0f} MB of memory")


def time_libsvm(name: str, folder: Path, writer: Pool) -> None:
    data = folder / "d.svm"
    model = folder / "model"
    writer.apply(write_libsvm, (data, name))
    ours = best_of_two(WIDEMARGIN, "fit", data, "--model", model)
    print(f"{name}, {data.stat().st_size / 1e6:.0f} MB: widemargin {ours.seconds:.1f} s")
    train = shutil.which("liblinear-train")
    if train is None:
        return
    for loss, solver in LIBLINEAR_SOLVERS.items():
        theirs = run(train, "-q", "-B", 1, "-s", solver, data, model)
        print(f"  LIBLINEAR, {loss}: {theirs.seconds:.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.reading", description=__doc__)
    parser.add_argument("--only", choices=["tables", *LIBSVM])
    only = parser.parse_args().only
    # The files are written by another process, whose memory a child does not inherit.
    with tempfile.TemporaryDirectory() as folder, get_context("spawn").Pool(1) as writer:
        if only in (None, "tables"):
            time_tables(Path(folder), writer)
        for name in LIBSVM:
            if only in (None, name):
                time_libsvm(name, Path(folder), writer)


if __name__ == "__main__":
    main()
