"""A tall hinge fit on a local Dask cluster, beside the same fit in memory."""

import os

import dask
import dask.array as da
import numpy as np
from distributed import Client, wait

from widemargin import LinearSVM

from .data import block, in_memory, timed_fit

COLUMNS = 50
CHUNK = 250_000  # rows


def lazy(n: int, make: object = block) -> da.Array:
    """n rows, whose chunks come from make(number, rows, columns)."""
    chunks = []
    for number, first in enumerate(range(0, n, CHUNK)):
        rows = min(CHUNK, n - first)
        task = dask.delayed(make)(number, rows, COLUMNS)
        chunks.append(da.from_delayed(task, (rows, COLUMNS), float))
    return da.concatenate(chunks)


def passes(X: np.ndarray, y: np.ndarray) -> float:
    """How often the average chunk is asked for, even if only for a few of its rows."""
    asked = []

    def read(number: int, size: int, _: int) -> np.ndarray:
        asked.append(size)
        return X[number * CHUNK :][:size]

    LinearSVM().fit(lazy(len(X), read), y)
    return sum(asked) / len(X)


def on_cluster(y: np.ndarray) -> tuple[float, LinearSVM]:
    """One worker process for each core, with the data already on them."""
    settings = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with Client(n_workers=os.cpu_count(), **settings):
        X = lazy(len(y)).persist()
        wait(X)
        return timed_fit(X, y)


def main(rows: int) -> None:
    times = []
    for n in rows // 10, rows:
        X, y = in_memory(n, COLUMNS, CHUNK)
        alone, expected = timed_fit(X, y)
        count = passes(X, y)
        del X
        seconds, model = on_cluster(y)
        times.append(seconds)
        print(
            f"{n:10,} x {COLUMNS}: {count:.1f} passes, {seconds:.2f} s, which is "
            f"{seconds / alone:.2f} times the {alone:.2f} s in memory; gap "
            f"{model.certificate_.gap:.0e}, weights within "
            f"{abs(model.coef_ - expected.coef_).max():.0e}"
        )
    print(f"Ten times the rows take {times[1] / times[0]:.1f} times as long")
