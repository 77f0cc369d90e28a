import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose
from samples import gaussian
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_info, threadpool_limits

from widemargin import LinearSVM, cross_validate
from widemargin.machine.threads import available, checkpoint, spread, thread_budget


def blas_limits():
    return {
        library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"
    }


def test_the_default_budget_is_what_blas_may_use():
    with threadpool_limits(1), thread_budget(None):
        assert available() == 1


def test_blas_is_held_to_one_thread_and_then_restored():
    before = blas_limits()
    with thread_budget(2):
        assert blas_limits() == {1}
    assert blas_limits() == before


def test_shares_keep_their_order_and_do_not_share_again():
    with thread_budget(2):
        assert spread(lambda k: (k, available()), range(9)) == [(k, 1) for k in range(9)]


@pytest.mark.parametrize("failing", [0, 1])
def test_a_failure_stops_the_other_shares_and_leaves_no_thread(failing):
    finished = []

    def job(k):
        if k == failing:
            raise KeyboardInterrupt
        for _ in range(2000):
            checkpoint()
            threading.Event().wait(0.005)
        finished.append(k)

    before = threading.active_count()
    with pytest.raises(KeyboardInterrupt), thread_budget(2):
        spread(job, [failing, 1 - failing] if available() == 1 else [0, 1])
    assert not finished
    assert threading.active_count() == before


def test_the_first_items_error_is_raised_whichever_comes_first():
    failed = threading.Event()

    def job(k):
        if k == 0 and failed.wait(0.5):
            threading.Event().wait(0.05)
            checkpoint()
        failed.set()
        raise ValueError(f"item {k}")

    with pytest.raises(ValueError, match="item 0"), thread_budget(2):
        spread(job, range(4))


def test_fits_agree_across_budgets_and_side_by_side():
    X, y = gaussian(30_000, 30, classes=3)
    before, alone = blas_limits(), LinearSVM(n_jobs=1).fit(X, y).coef_
    with ThreadPoolExecutor(3) as pool:
        for coef in pool.map(lambda jobs: LinearSVM(n_jobs=jobs).fit(X, y).coef_, [None, 2, -1]):
            assert_allclose(coef, alone, atol=1e-10)
    assert blas_limits() == before


def test_every_thread_has_the_callers_settings():
    all_at_work = threading.Barrier(3, timeout=60)

    def settings(_):
        all_at_work.wait()
        return sklearn.get_config(), np.geterr()

    with sklearn.config_context(working_memory=7), np.errstate(under="raise"), thread_budget(2):
        assert spread(settings, range(3), threads=3) == [(sklearn.get_config(), np.geterr())] * 3


def test_steps_that_need_data_frames_get_them_on_every_thread():
    X, y = gaussian(60, 4)
    frame = pd.DataFrame(X, columns=list("abcd"))
    by_name = make_column_transformer((StandardScaler(), ["a", "c"]))
    pipeline = make_pipeline(SimpleImputer(), by_name, LinearSVM())
    with sklearn.config_context(transform_output="pandas"):
        expected = cross_val_score(pipeline, frame, y, cv=KFold(12))
        found = cross_validate(pipeline, frame, y, cv=KFold(12), n_jobs=2)
    assert_allclose(found.scores, expected)
