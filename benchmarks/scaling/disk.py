"""`widemargin fit` on files four times the size of a cap on its own memory. It needs Linux."""

import contextlib
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from .data import block, labels

CAP = 10**9  # bytes
FILES = (
    (2_500_000, 200, "npy"),
    (1000, 500_000, "npy"),
    (2_500_000, 200, "parquet"),
    (4000, 125_000, "parquet"),
)


def write(folder: Path, n: int, d: int, kind: str) -> list[str]:
    """The files, and the command's words for them."""
    step = 2**20 if kind == "parquet" else max(1, 2**23 // d)  # row groups as pandas writes them
    y, path = np.empty(n, np.int8), folder / f"X.{kind}"
    names = [*(f"x{j}" for j in range(d)), "y"] if kind == "parquet" else []
    with contextlib.ExitStack() as stack:
        for number, first in enumerate(range(0, n, step)):
            X = block(number, min(step, n - first), d)
            y[first : first + step] = own = labels(X, number)
            if kind == "parquet":
                table = pa.table([*X.T.copy(), own], names)
                if number == 0:
                    writer = pq.ParquetWriter(path, table.schema, use_dictionary=False)
                    stack.enter_context(writer)
                writer.write_table(table)
                continue
            if number == 0:
                out = np.lib.format.open_memmap(path, "w+", np.float64, (n, d))
            out[first : first + step] = X
    np.save(folder / "y.npy", y)
    return [str(path), *(["--target", "y"] if names else ["--labels", str(folder / "y.npy")])]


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
