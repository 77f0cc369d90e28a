"""Threads, progress, memory and shortfalls."""

import dataclasses
import tracemalloc

import numpy as np
import pytest
from samples import gaussian
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC

import widemargin as wm
from widemargin.solvers import certified

X, y = gaussian(90, 300, factors=3)
WORK = {
    "regularization_path": {},
    "cross_validate": {"cv": 30},
    "leave_one_out": {},
    "permutation_test": {"n_permutations": 600},
    "weight_significance": {"n_permutations": 200, "statistic": "margin"},
    "searchlight": {"neighborhoods": np.arange(300).reshape(30, 10)},
    "searchlight_test": {"neighborhoods": np.arange(300).reshape(3, 100), "n_permutations": 20},
    "eliminate_features": {"n_features": 5},
}


def fields(result):
    return [result] if isinstance(result, np.ndarray) else dataclasses.astuple(result)


@pytest.mark.parametrize("name", WORK)
def test_the_result_is_the_same_for_any_number_of_threads(name):
    one, two = (getattr(wm, name)(wm.LinearSVM(), X, y, n_jobs=n, **WORK[name]) for n in (1, 2))
    for first, second in zip(fields(one), fields(two), strict=True):
        if first is None or isinstance(first, str):
            assert first == second
        else:
            np.testing.assert_allclose(first, second, rtol=0, atol=1e-11)


@pytest.mark.parametrize("name", WORK)
def test_verbose_shows_a_bar_on_standard_error(name, capsys):
    getattr(wm, name)(wm.LinearSVM(), X, y, **WORK[name])
    assert capsys.readouterr() == ("", "")
    getattr(wm, name)(wm.LinearSVM(verbose=True), X, y, **WORK[name])
    out, err = capsys.readouterr()
    assert (out, "100%" in err) == ("", True)


@pytest.mark.parametrize("name", WORK)
def test_fits_that_fall_short_are_reported(name):
    options = WORK[name] | ({"n_permutations": 3} if "n_permutations" in WORK[name] else {})
    with pytest.warns(ConvergenceWarning, match="duality gap") as caught:
        result = getattr(wm, name)(wm.LinearSVM(max_iter=1), X, y, **options)
    assert [warning.filename for warning in caught] == [__file__]
    assert name == "searchlight" or result.gap > 1e-8


@pytest.mark.parametrize("name", WORK)
def test_bad_input_is_refused(name):
    function, spoiled = getattr(wm, name), np.where(X > 9, np.nan, X)
    with pytest.raises(TypeError, match="is a LinearSVC"):
        function(LinearSVC(), X, y, **WORK[name])
    with pytest.raises(ValueError, match="NaN at row"):
        function(wm.LinearSVM(), spoiled, y, **WORK[name])
    with pytest.raises(ValueError, match="only one class"):
        function(wm.LinearSVM(), X, 0 * y, **WORK[name])


@pytest.mark.parametrize("name", ["permutation_test", "leave_one_out", "cross_validate"])
def test_wide_data_needs_no_fit_on_X(name, monkeypatch):
    monkeypatch.delattr(certified, "solve")
    assert getattr(wm, name)(wm.LinearSVM(), X, y, **WORK[name]).gap < 1e-9


def test_memory_does_not_grow_as_permutations_times_features():
    X, y = gaussian(20, 20_000)

    def peak(count):
        tracemalloc.start()
        wm.weight_significance(wm.LinearSVM(), X, y, n_permutations=count, n_jobs=1)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(2)
    assert peak(1280) < 1.2 * peak(128)


def test_a_result_is_frozen_and_prints_briefly():
    result = wm.permutation_test(wm.LinearSVM(), X, y, n_permutations=9)
    assert "permutations=<9 x 90 array>" in repr(result)
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.pvalue = 0
