"""Compiles every known signature, on all the cores: into the cache, or for a wheel."""

import multiprocessing
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from functools import partial
from itertools import groupby
from pathlib import Path

import joblib

from .. import memory
from . import backend, cache, frontend, shipped
from .compiler_interrupts import safe_points
from .processors import Processor, classes, host
from .signatures import kernel_name, kernel_of, known, symbol_of, types_of

MOST_PROCESSES = 8  # beyond which the largest job sets the time
BYTES_PER_PROCESS = 2**30  # each takes about half of this

Write = Callable[[Processor, str, bytes], None]  # takes the symbol and its object file


def _compile(signatures: Sequence[str], processors: Sequence[Processor], write: Write) -> int:
    for signature in signatures:
        symbol = symbol_of(signature)
        definition = kernel_of(signature).definition
        with safe_points():
            module = frontend.module_of(definition, types_of(signature), symbol)
            for processor in processors:
                write(processor, symbol, backend.object_file(module, symbol, processor))
    return len(signatures)


def _folder_of(signature: str) -> list[str]:
    return kernel_name(signature).split(".")[:-2]


def process_count() -> int:
    """Within the limits of a container or a job, whose host may be far larger."""
    with_room = memory.total() / BYTES_PER_PROCESS
    return max(1, int(min(joblib.cpu_count(), with_room, MOST_PROCESSES)))


def _end_on_ctrl_c() -> None:
    """A worker would otherwise report the KeyboardInterrupt, and begin its next job."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def _on_all_cores(
    signatures: Sequence[str], processors: Sequence[Processor], write: Write
) -> Iterator[int]:
    """Yields how many each job compiled. A folder's kernels share helpers, so they are one job."""
    jobs = [list(job) for _, job in groupby(sorted(signatures, key=_folder_of), _folder_of)]
    jobs.sort(key=lambda job: sum(map(len, job)), reverse=True)  # long signatures take longest
    pool = ProcessPoolExecutor(
        process_count(), multiprocessing.get_context("spawn"), _end_on_ctrl_c
    )
    try:
        futures = [pool.submit(_compile, job, processors, write) for job in jobs]
        for future in as_completed(futures):
            yield future.result()
    finally:
        pool.shutdown(cancel_futures=True)


def missing() -> list[str]:
    """The known signatures that neither the wheel nor the cache has code for."""
    symbols = {signature: symbol_of(signature) for signature in known()}
    return [
        key for key, symbol in symbols.items() if not (shipped.read(symbol) or cache.read(symbol))
    ]


def _write_to_cache(_: Processor, symbol: str, code: bytes) -> None:
    cache.write(symbol, code)


def into_cache(signatures: Sequence[str]) -> Iterator[int]:
    return _on_all_cores(signatures, [host()], _write_to_cache)


def into_wheel(folder: Path) -> int:
    """Returns how many signatures it compiled: none, if this kind of machine has no class."""
    if not classes():
        return 0
    return sum(_on_all_cores(known(), classes(), partial(shipped.write, folder)))


if __name__ == "__main__":
    into_wheel(Path(sys.argv[1]))
