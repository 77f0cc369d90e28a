"""Interrupts, other threads and processes, and a lack of memory or of a place to write."""

import _thread
import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
from joblib import Parallel, delayed, parallel_config
from numpy.testing import assert_allclose
from samples import gaussian, word_counts
from threadpoolctl import threadpool_info

import widemargin as wm
from widemargin.machine import threads

DATA = [gaussian(200, 3000), gaussian(6000, 12, classes=3), word_counts(1500, 4000)]
ENDLESS = {
    "fit": lambda X, y: wm.LinearSVM(solver="subgradient", max_iter=10**9, max_time=60).fit(X, y),
    "permutations": lambda X, y: wm.permutation_test(wm.LinearSVM(), X, y, n_permutations=2000),
    "leave one out": lambda X, y: wm.leave_one_out(wm.LinearSVM(standardize=True), X, y),
}


def coefficients(number):
    return wm.LinearSVM().fit(*DATA[number % 3]).coef_


def assert_as_alone(found):
    for number, coef in enumerate(found):
        assert_allclose(coef, coefficients(number), atol=1e-9)


def blas_limits():
    return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]


@pytest.mark.parametrize("work", ENDLESS)
@pytest.mark.slow
def test_ctrl_c_ends_the_work_and_its_threads(work, request):
    # A process that was started in the background ignores the signal.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, previous))
    # Compile first, so that the signal meets the work itself.
    X, y = DATA[1]
    coefficients(1)
    wm.LinearSVM(solver="subgradient", tol=0.9).fit(X, y)
    wm.permutation_test(wm.LinearSVM(), X, y, n_permutations=1)
    wm.cross_validate(wm.LinearSVM(standardize=True), X, y)
    before, limits = set(sys._current_frames()), blas_limits()  # an earlier test's thread may end
    timer = threading.Timer(1, _thread.interrupt_main)
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        ENDLESS[work](X, y)
    timer.join()
    time.sleep(0.1)  # a thread is counted until the interpreter has let it go
    assert set(sys._current_frames()) - before == set()
    assert blas_limits() == limits


def test_fits_in_threads():
    limits = blas_limits()
    with ThreadPoolExecutor(4) as pool:
        assert_as_alone(pool.map(coefficients, range(9)))
    assert blas_limits() == limits


@pytest.mark.slow
def test_fits_in_joblibs_workers_keep_to_their_share():
    def fit(X, y):
        with threads.thread_budget(None):
            return wm.LinearSVM().fit(X, y).coef_, threads.available()

    with parallel_config("loky", inner_max_num_threads=1):
        found, shares = zip(*Parallel(2)(delayed(fit)(*data) for data in DATA), strict=True)
    assert_as_alone(found)
    assert shares == (1, 1, 1)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system has no fork")
@pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
def test_a_fit_after_a_fork():
    context = multiprocessing.get_context("fork")
    found = context.SimpleQueue()
    coefficients(1)
    child = context.Process(target=lambda: found.put(coefficients(1)))
    child.start()
    child.join(120)
    assert child.exitcode == 0
    assert_allclose(found.get(), coefficients(1), atol=1e-9)


def test_work_beyond_the_memory_is_refused():
    X, y = DATA[0]
    with pytest.raises(MemoryError, match="Lower n_permutations"):
        wm.permutation_test(wm.LinearSVM(), X, y, n_permutations=10**12)
    with pytest.raises(MemoryError, match="Use fewer classes"):
        wm.LinearSVM(multi_class="ovo").fit(np.ones((40_000, 1)), np.arange(40_000) // 2)
    with pytest.raises(MemoryError):
        wm.LinearSVM().fit(sp.eye_array(2, 2**50, format="csr"), [0, 1])


@pytest.mark.slow
def test_an_install_with_nowhere_to_cache_still_fits(tmp_path):
    """Files stand where the folders should be, which stops even the superuser."""
    package = tmp_path / "widemargin"
    shutil.copytree(Path(wm.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    for folder in [package, *filter(Path.is_dir, package.rglob("*"))]:
        (folder / "__pycache__").touch()
    blocked = dict.fromkeys(
        ["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(package / "__pycache__")
    )
    code = (
        "import widemargin as w; print(w.__file__, w.LinearSVM().fit([[0], [4]], [0, 1]).margin_)"
    )
    done = subprocess.run(
        [sys.executable, "-c", code],
        cwd=tmp_path,
        env=os.environ | blocked,
        capture_output=True,
        text=True,
    )
    assert done.stdout.strip() == f"{package / '__init__.py'} [2.]", done.stderr
