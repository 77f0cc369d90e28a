"""Parses the blocks of a large text on threads, as Arrow needs no GIL."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

import pyarrow as pa

Block = TypeVar("Block")
Parsed = TypeVar("Parsed")

FIRST_BLOCKS = 32  # which take about as long to parse as the solvers take to import
JOBS_PER_THREAD = 2  # later on, which keeps each busy and little text in memory


def parsed_ahead(
    parse: Callable[[Block], Parsed], blocks: Iterator[Block], while_parsing: Callable[[], None]
) -> Iterator[Parsed]:
    """`map(parse, blocks)`. This thread calls `while_parsing` once the first blocks are under way.

    That may import, which changes the filters of warnings. So `parse` must neither import nor warn.
    """
    pool = ThreadPoolExecutor(pa.cpu_count())
    try:
        jobs = deque(pool.submit(parse, block) for block in islice(blocks, FIRST_BLOCKS))
        while_parsing()
        while jobs:
            yield jobs.popleft().result()
            if len(jobs) < JOBS_PER_THREAD * pa.cpu_count():
                jobs.extend(pool.submit(parse, block) for block in islice(blocks, 1))
    finally:
        pool.shutdown(cancel_futures=True)
