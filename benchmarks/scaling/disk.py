"""`widemargin fit` on files four times the size of a cap on its own memory. It needs Linux."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from .data import BLOCK_ENTRIES, block, labels

CAP = 10**9  # bytes
ROW_GROUP = 2**20  # rows, as pandas writes Parquet
FILES = (
    (2_500_000, 200, "npy"),
    (1000, 500_000, "npy"),
    (2_500_000, 200, "parquet"),
    (4000, 125_000, "parquet"),
)


def _blocks(n: int, d: int, step: int) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
    """The place, the rows and the labels of each block."""
    for number, first in enumerate(range(0, n, step)):
        X = block(number, min(step, n - first), d)
        yield slice(first, first + step), X, labels(X, number)


def _write_parquet(folder: Path, n: int, d: int) -> list[str]:
    path = folder / "X.parquet"
    features = [(f"x{j}", pa.float64()) for j in range(d)]
    schema = pa.schema([*features, ("y", pa.int8())])
    with pq.ParquetWriter(path, schema, use_dictionary=False) as writer:
        for _, X, y in _blocks(n, d, ROW_GROUP):
            columns = np.ascontiguousarray(X.T)
            writer.write_table(pa.table([*columns, y], schema=schema))
    return [str(path), "--target", "y"]


def _write_npy(folder: Path, n: int, d: int) -> list[str]:
    X = np.lib.format.open_memmap(folder / "X.npy", "w+", np.float64, (n, d))
    y = np.empty(n, np.int8)
    for rows, X_block, y_block in _blocks(n, d, max(1, BLOCK_ENTRIES // d)):
        X[rows] = X_block
        y[rows] = y_block
    np.save(folder / "y.npy", y)
    return [str(folder / "X.npy"), "--labels", str(folder / "y.npy")]


def write(folder: Path, n: int, d: int, kind: str) -> list[str]:
    """Writes the files, and returns the command's words for them."""
    if kind == "parquet":
        return _write_parquet(folder, n, d)
    return _write_npy(folder, n, d)


def capped_fit(words: list[str], cap: int) -> tuple[dict[str, Any], int]:
    """The command's result, and the entries of the file that the fit read."""
    command = sys.executable, "-m", f"{__package__}.capped", str(cap), "fit", *words, "--json"
    printed = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    result, _, read = printed.strip().rpartition("\n")
    return json.loads(result), int(read)


def main() -> None:
    for n, d, kind in FILES:
        with tempfile.TemporaryDirectory() as folder:
            words = write(Path(folder), n, d, kind)
            size = Path(words[0]).stat().st_size
            start = time.perf_counter()
            found, read = capped_fit(words, CAP)
            seconds = time.perf_counter() - start
        print(
            f"{n:9,} x {d:<7,} {kind:7} {size / 1e9:.1f} GB under a cap of {CAP / 1e9:.1f} GB: "
            f"{found['status']}, gap {found['gap']:.0e}, {read / n / d:.1f} passes, {seconds:.0f} s"
        )
