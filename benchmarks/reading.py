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
from pathlib import Path

import numpy as np
from sklearn.datasets import dump_svmlight_file

from .cases import correlated, documents

WIDEMARGIN = shutil.which("widemargin", path=Path(sys.executable).parent) or "widemargin"
DEADLINE = 30  # seconds, beyond which a time is given as inf
TABLES = (100, 20), (100_000, 20), (1_000_000, 20), (200, 5000), (200, 50_000)
LIBSVM = {
    "tall": lambda: correlated(500_000, 50, 0.5),
    "text": lambda: documents(200_000, 500_000, 2, weighted=True),
}


def run(*words: object) -> tuple[float, float]:
    """Seconds, and the peak memory in MB."""
    start = time.perf_counter()
    process = subprocess.Popen(
        ["timeout", str(DEADLINE), *map(str, words)], stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) == 124:
        return math.inf, math.nan
    if status:
        raise SystemExit(f"{words} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1000


def write_table(path: Path, n: int, d: int) -> None:
    header = ",".join([*(f"x{j}" for j in range(d)), "y"])
    np.savetxt(
        path, np.column_stack(correlated(n, d, 0.5)), "%.6g", ",", header=header, comments=""
    )


def write_libsvm(path: Path, name: str) -> None:
    dump_svmlight_file(*LIBSVM[name](), str(path), zero_based=False)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.reading", description=__doc__)
    parser.add_argument("--only", choices=["tables", *LIBSVM])
    only = parser.parse_args().only
    train = shutil.which("liblinear-train")
    # The files are written by another process, whose memory a child does not inherit.
    with tempfile.TemporaryDirectory() as folder, get_context("spawn").Pool(1) as writer:
        table, svm, model = (Path(folder, name) for name in ("d.csv", "d.svm", "model"))
        for n, d in TABLES if only in (None, "tables") else ():
            writer.apply(write_table, (table, n, d))
            seconds, memory = min(run(WIDEMARGIN, "fit", table, "--target", "y") for _ in range(2))
            size = table.stat().st_size / 1e6
            print(f"{n:9,} x {d:<6,} {size:4.0f} MB {seconds:6.1f} s {memory:5.0f} MB of memory")
        for name in (name for name in LIBSVM if only in (None, name)):
            writer.apply(write_libsvm, (svm, name))
            ours = min(run(WIDEMARGIN, "fit", svm, "--model", model) for _ in range(2))[0]
            print(f"{name}, {svm.stat().st_size / 1e6:.0f} MB: widemargin {ours:.1f} s")
            for solver, loss in ((1, "squared hinge"), (3, "hinge")) if train else ():
                theirs = run(train, "-q", "-B", 1, "-s", solver, svm, model)[0]
                print(f"  LIBLINEAR, {loss}: {theirs:.1f} s")


if __name__ == "__main__":
    main()
