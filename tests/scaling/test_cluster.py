"""On a real cluster of two worker processes."""

import os
import threading
from pathlib import Path

import dask.array as da
import numpy as np
import pytest
import scipy.sparse as sp
import sklearn
from distributed import Client
from numpy.testing import assert_allclose, assert_array_equal
from reference import assert_certified
from samples import gaussian, word_counts
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import widemargin as wm
from widemargin import LinearSVM
from widemargin.design.chunked import cluster
from widemargin.design.chunked.grid import ChunkedDesign

TALL = gaussian(200_000, 20)
WIDE = gaussian(60, 6000)


@pytest.fixture(scope="module", autouse=True)
def client():
    settings = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with Client(n_workers=2, **settings) as started:
        yield started


@pytest.fixture
def received(monkeypatch):
    """The size in bytes of everything that comes back from the workers."""
    sizes, gather = [], cluster._gather

    def measured(futures):
        results = gather(futures)
        sizes.append(len(cluster.cloudpickle.dumps(results)))
        return results

    monkeypatch.setattr(cluster, "_gather", measured)
    return sizes


@pytest.fixture
def delegated(monkeypatch):
    """The numbers of the batches that workers did."""
    done, share = [], cluster.share

    def watched(*arguments):
        for number, result in share(*arguments):
            done.append(number)
            yield number, result

    monkeypatch.setattr(cluster, "share", watched)
    return done


@pytest.mark.parametrize(
    ("data", "chunks", "most"),
    [
        (TALL, (40_000, -1), 0.3),  # of which three margins for each row are 0.15
        (TALL, (100_000, 10), 0.8),
        (WIDE, (-1, 1000), 0.2),
        (WIDE, (25, -1), 0.3),
    ],
)
def test_the_model_is_exact_and_the_data_stays(data, chunks, most, received):
    X, y = data
    weights = 1.0 + np.arange(len(y)) % 2
    lazy = [da.from_array(part, chunks=33_333) for part in (y, weights)]
    model = LinearSVM().fit(on_workers(X, chunks), *lazy)
    assert_certified(model, X, y, weights)
    assert 0 < sum(received) < most * X.nbytes
    assert_array_equal(model.predict(on_workers(X, chunks)).compute(), model.predict(X))


def on_workers(X, chunks):
    with cluster.dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 GB"}):
        return da.from_array(X, chunks=chunks).persist()


def test_sparse_chunks():
    X, y = word_counts(400, 3000)
    lazy = on_workers(X.toarray(), (150, 1200)).map_blocks(sp.csr_matrix)
    assert_certified(LinearSVM().fit(lazy, y), X, y)


def test_a_nan_in_one_chunk():
    X = TALL[0].copy()
    X[123_456, 7] = np.nan
    with pytest.raises(ValueError, match=r"NaN at row 123456, column 7 \(1 such value in all"):
        LinearSVM().fit(on_workers(X, (40_000, -1)), TALL[1])


@pytest.mark.parametrize("standardize", [False, True])
def test_permutations_are_spread_and_share_their_gram_matrices(standardize, delegated, monkeypatch):
    (X, y), formed, gram = WIDE, [], ChunkedDesign.gram
    monkeypatch.setattr(ChunkedDesign, "gram", lambda *given: formed.append(1) or gram(*given))
    svm, settings = LinearSVM(standardize=standardize), {"cv": KFold(3), "n_permutations": 2000}
    found = wm.permutation_test(svm, on_workers(X, (-1, 2000)), y, **settings)
    expected = wm.permutation_test(svm, X, y, **settings)
    assert_array_equal(found.permutation_scores, expected.permutation_scores)
    assert delegated
    assert len(formed) == (3 if standardize else 1)  # each fold's


def test_a_batch_that_needs_the_data_comes_back_to_the_driver(delegated):
    (X, y), svm = gaussian(30, 4), LinearSVM(loss="logistic")
    settings = {"cv": 2, "n_permutations": 2}
    found = wm.permutation_test(svm, on_workers(X, (15, -1)), y, **settings)
    expected = wm.permutation_test(svm, X, y, **settings)
    assert_array_equal(found.permutation_scores, expected.permutation_scores)
    assert not delegated


def test_a_searchlight_is_spread(delegated, received):
    X, y = WIDE
    settings = {"neighborhoods": [range(k, k + 20) for k in range(0, 6000 - 20, 40)], "cv": 3}
    found = wm.searchlight(LinearSVM(), on_workers(X, (30, 2000)), y, **settings)
    assert len(delegated) == 50
    expected = without_the_cluster(wm.searchlight, LinearSVM(), X, y, **settings)
    assert_allclose(found, expected, atol=1e-15)
    assert sum(received) < X.nbytes / 10


def test_a_scorer_that_cannot_travel_stays_on_the_driver(delegated):
    (X, y), lock = WIDE, threading.Lock()
    settings = {"neighborhoods": [[0], [1], [2]], "scoring": lambda *_: float(lock.locked())}
    assert wm.searchlight(LinearSVM(), on_workers(X, 2000), y, **settings).tolist() == [0, 0, 0]
    assert not delegated


def test_an_error_on_a_worker_is_the_usual_one():
    X, y = WIDE
    with pytest.raises(wm.NotSeparableError, match="neighborhood 1"):
        wm.searchlight(LinearSVM(np.inf), on_workers(X, 2000), y, neighborhoods=[range(99), [0]])


def test_a_worker_killed_in_the_middle_of_a_fit(client, monkeypatch, tmp_path):
    X = on_workers(TALL[0], (20_000, -1))
    expected, before = LinearSVM().fit(X, TALL[1]), set(client.run(os.getpid).values())
    once, submit, rounds = tmp_path / "once", cluster._submit, []

    def die(result):
        if not once.exists():
            Path(once).touch()
            os._exit(1)
        return result

    def fatal(tasks):
        rounds.append(1)
        last = cluster.dask.delayed(die)(tasks[-1]) if len(rounds) == 4 else tasks[-1]
        return submit([*tasks[:-1], last])

    monkeypatch.setattr(cluster, "_submit", fatal)
    model = LinearSVM().fit(X, TALL[1])
    client.wait_for_workers(2)
    assert len(before - set(client.run(os.getpid).values())) == 1
    assert_array_equal(model.coef_, expected.coef_)
    assert model.certificate_ == expected.certificate_


def test_labels_from_a_collection_whose_rows_move_are_refused():
    """X is kept on the workers, so that only the labels can show it."""
    X, y = gaussian(200, 3)
    table = da.from_array(np.c_[X, y], chunks=(100, -1))
    table = table.map_blocks(lambda chunk: np.random.default_rng().permutation(chunk))
    with pytest.raises(ValueError, match=r"change each time.*persist"):
        LinearSVM().fit(table[:, :3], table[:, 3])
    table = table.persist()
    kept = table.compute()
    assert_certified(LinearSVM().fit(table[:, :3], table[:, 3]), kept[:, :3], kept[:, 3])


MAP = {"neighborhoods": wm.spheres(np.arange(40), 2), "cv": KFold(3), "n_permutations": 19}
MAP |= {"adjacency": wm.spheres(np.arange(40), 1), "cluster_threshold": 0.2}


def without_the_cluster(function, *arguments, **keywords):
    with cluster.dask.config.set(scheduler="sync"):
        return function(*arguments, **keywords)


def assert_same_map(found, expected):
    for name, value in vars(expected).items():
        if isinstance(value, str):
            assert getattr(found, name) == value
        else:
            assert_allclose(getattr(found, name), value, atol=1e-12, err_msg=name)


@pytest.mark.parametrize("is_chunked", [False, True])
@pytest.mark.parametrize("model", [LinearSVM(), wm.MinNormClassifier(C=1.0)])
def test_the_workers_share_a_map(model, is_chunked, delegated):
    X, y = gaussian(36, 40)
    svm = make_pipeline(StandardScaler(), SelectKBest(k=2), model)
    settings = MAP | {"confounds": np.arange(36)}
    expected = without_the_cluster(wm.searchlight_test, svm, X, y, **settings)
    assert not delegated
    given = da.from_array(X, (-1, 10)) if is_chunked else X
    assert_same_map(wm.searchlight_test(svm, given, y, **settings), expected)
    assert sorted(delegated) == list(range(40))


def test_a_map_is_the_same_when_a_worker_is_lost(client, tmp_path):
    X, y = gaussian(36, 40)
    once = tmp_path / "once"
    driver = os.getpid()

    def fatal_accuracy(model, tested, labels):
        if os.getpid() != driver and tested[0, 0] == X[0, 20] and not once.exists():
            once.touch()
            os._exit(1)
        return np.mean(model.predict(tested) == labels)

    expected = without_the_cluster(wm.searchlight_test, LinearSVM(), X, y, **MAP)
    before = set(client.run(os.getpid).values())
    found = wm.searchlight_test(LinearSVM(), X, y, scoring=fatal_accuracy, **MAP)
    client.wait_for_workers(2)
    assert len(before - set(client.run(os.getpid).values())) == 1
    assert_same_map(found, expected)


def test_a_map_inside_a_task_waits_for_no_other_task(client):
    X, y = gaussian(36, 40)
    tasks = [client.submit(wm.searchlight_test, LinearSVM(), X, y, **MAP, pure=False) for _ in "ab"]
    expected = without_the_cluster(wm.searchlight_test, LinearSVM(), X, y, **MAP)
    for task in tasks:
        assert_same_map(task.result(timeout=120), expected)


def test_the_workers_have_scikit_learns_settings(delegated):
    def working_memory(model, X, y):
        return sklearn.get_config()["working_memory"]

    X, y = gaussian(20, 4)
    with sklearn.config_context(working_memory=7):
        found = wm.searchlight(LinearSVM(), X, y, neighborhoods=np.eye(4), scoring=working_memory)
    assert sorted(delegated) == [0, 1, 2, 3]
    assert_array_equal(found, [7, 7, 7, 7])
