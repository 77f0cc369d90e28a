"""Blocks that are parsed ahead come back in order, and only a bounded number are held."""

import itertools
import threading

import pytest

from widemargin.io.data.parsing_threads import FIRST_BLOCKS, parsed_ahead


@pytest.mark.parametrize("count", [0, 1, FIRST_BLOCKS, 5 * FIRST_BLOCKS])
def test_the_results_are_those_of_map(count):
    found = parsed_ahead(str, iter(range(count)), lambda: None)
    assert list(found) == list(map(str, range(count)))


def test_the_caller_works_while_the_first_blocks_are_parsed():
    caller_has_worked = threading.Event()
    blocks = itertools.count()
    results = parsed_ahead(lambda _: caller_has_worked.wait(30), blocks, caller_has_worked.set)
    assert next(results)
    assert next(blocks) == FIRST_BLOCKS
    results.close()
