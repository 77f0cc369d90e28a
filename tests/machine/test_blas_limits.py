"""BLAS's limits are held and restored, whether they are the process's, a thread's or absent."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from widemargin.machine import blas_limits, threads
from widemargin.machine.threads import available, blas_threads, spread, thread_budget

PATIENCE = 30  # seconds, after which a thread that waits for another gives up


class ProcessWide:
    """MKL, as threadpoolctl controls it before 3.7."""

    internal_api = "mkl"
    limit = 8

    def get_num_threads(self):
        return self.limit

    def set_num_threads(self, count):
        self.limit = count


class PerThread(ProcessWide, threading.local):
    """MKL, as threadpoolctl controls it from 3.7."""


class Unreadable(ProcessWide):
    limit = None


@pytest.fixture
def install(monkeypatch):
    def use(*controllers):
        monkeypatch.setattr(blas_limits, "_controllers", lambda: controllers)
        blas_limits._limits.cache_clear()

    monkeypatch.setattr(threads, "CORES", 16)
    monkeypatch.setattr(blas_limits, "CORES", 16)
    yield use
    blas_limits._limits.cache_clear()


def overlapping_calls(before, inside, after):
    """Two threads' observations. The first to take a hold is also the first to release it."""
    first_in, second_in, first_out = (threading.Event() for _ in range(3))

    def first():
        before(0)
        with thread_budget(None):
            first_in.set()
            assert second_in.wait(PATIENCE)
            seen = inside()
        first_out.set()
        return seen, after()

    def second():
        assert first_in.wait(PATIENCE)
        before(1)
        with thread_budget(None):
            second_in.set()
            assert first_out.wait(PATIENCE)
            seen = inside()
        return seen, after()

    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(lambda call: call(), [first, second]))


def test_callers_side_by_side_each_hold_and_restore_their_own_limit(install):
    mkl = PerThread()
    install(mkl)
    found = overlapping_calls(
        before=lambda caller: mkl.set_num_threads([3, 5][caller]),
        inside=lambda: (mkl.limit, available()),
        after=mkl.get_num_threads,
    )
    assert found == [((1, 3), 3), ((1, 5), 5)]
    assert mkl.limit == 8


def test_the_last_caller_out_restores_the_limit_of_the_process(install):
    mkl = ProcessWide()
    install(mkl)
    found = overlapping_calls(lambda _: None, lambda: (mkl.limit, available()), lambda: None)
    assert [seen for seen, _ in found] == [(1, 8), (1, 8)]
    assert mkl.limit == 8


@pytest.mark.parametrize("limit", [1, 8])
def test_helpers_are_held_too(install, limit):
    libraries = PerThread(), ProcessWide()
    install(*libraries)
    all_at_work = threading.Barrier(3, timeout=PATIENCE)

    def limits():
        return [library.limit for library in libraries]

    def job(_):
        all_at_work.wait()
        return limits()

    for library in libraries:
        library.set_num_threads(limit)
    with thread_budget(3):
        assert spread(job, range(3)) == [[1, 1]] * 3
        with blas_threads(1e12):
            assert limits() == [3, 3]
        assert limits() == [1, 1]
    assert limits() == [limit, limit]


@pytest.mark.parametrize("controllers", [[], [Unreadable()]], ids=["accelerate", "unreadable"])
@pytest.mark.parametrize(
    ("variables", "budget"),
    [
        ({}, 16),
        ({"VECLIB_MAXIMUM_THREADS": "2", "OMP_NUM_THREADS": "3"}, 2),
        ({"VECLIB_MAXIMUM_THREADS": "", "OMP_NUM_THREADS": "3"}, 3),
        ({"OMP_NUM_THREADS": "0"}, 16),
    ],
)
def test_without_a_limit_the_environment_gives_the_budget(
    install, monkeypatch, controllers, variables, budget
):
    install(*controllers)
    monkeypatch.setattr(os, "environ", variables)
    with thread_budget(None), blas_threads(1e12):
        assert available() == budget


def real_limits():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_the_real_blas_is_restored_by_another_thread_than_held_it():
    with threadpool_limits(2):
        before = real_limits()
        found = overlapping_calls(lambda _: None, real_limits, lambda: None)
        assert [seen for seen, _ in found] == [{1}, {1}]
        assert real_limits() == before


def test_after_a_call_another_thread_can_still_set_the_limit():
    program = """
from concurrent.futures import ThreadPoolExecutor
from threadpoolctl import threadpool_info, threadpool_limits
from widemargin.machine.threads import thread_budget
def limited():
    with threadpool_limits(1):
        return {pool["num_threads"] for pool in threadpool_info()}
with thread_budget(None):
    pass
print(ThreadPoolExecutor(1).submit(limited).result())
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "{1}\n"
