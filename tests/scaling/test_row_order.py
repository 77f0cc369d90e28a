"""A Dask collection's rows stay with their labels and their predictions, or are refused."""

import pickle

import cloudpickle
import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from samples import gaussian

import widemargin as wm
from widemargin import LinearSVM
from widemargin.design.foreign_arrays import to_host

FEATURES = list("abc")


@pytest.fixture(autouse=True)
def _one_thread():
    with dask.config.set(scheduler="sync"):
        yield


def unstable(values, chunks):
    """An array of known chunks, whose rows come in a new order each time."""
    return da.from_array(values, chunks=chunks).map_blocks(
        lambda chunk: np.random.default_rng().permutation(chunk), meta=values[:0]
    )


@pytest.mark.parametrize("scheduler", ["sync", "threads"])
@pytest.mark.parametrize("offset", [0, 1e7])
@pytest.mark.parametrize(("shape", "chunks"), [((600, 3), (300, 3)), ((30, 4000), (30, 2000))])
def test_rows_that_move_within_chunks_of_known_size_are_refused(shape, chunks, offset, scheduler):
    X, y = gaussian(*shape)
    X = X + offset
    lazy = unstable(X, chunks)
    with dask.config.set(scheduler=scheduler):
        with pytest.raises(ValueError, match=r"rows of X change.*persist"):
            LinearSVM().fit(lazy, y)
        kept = lazy.persist()
        found = LinearSVM().fit(kept, y).coef_
    assert_allclose(found, LinearSVM().fit(kept.compute(), y).coef_, atol=1e-6)


def test_rows_that_move_are_refused_where_tasks_get_copies():
    def on_copies(graph, keys, **options):
        return dask.get(pickle.loads(cloudpickle.dumps(graph)), keys, **options)

    X, y = gaussian(60, 3)
    with dask.config.set(scheduler=on_copies), pytest.raises(ValueError, match="rows of X change"):
        LinearSVM().fit(unstable(X, (30, 3)), y)


def test_rounding_is_not_taken_for_movement():
    def rounded_anew(chunk):
        return chunk * (1 + 1e-15 * np.random.default_rng().standard_normal(chunk.shape))

    X, y = gaussian(61, 3)
    weights = 1.0 + np.arange(61) % 3
    lazy_X = da.from_array(X, chunks=30).map_blocks(rounded_anew)
    lazy_weights = da.from_array(weights, chunks=30).map_blocks(rounded_anew)
    found = LinearSVM().fit(lazy_X, y, lazy_weights)
    assert_allclose(found.coef_, LinearSVM().fit(X, y, weights).coef_, atol=1e-9)


def test_labels_weights_and_groups_that_move_are_refused():
    X, y = gaussian(200, 3)
    model = LinearSVM().fit(X, y)
    calls = [
        lambda: LinearSVM().fit(X, unstable(y, 100)),
        lambda: LinearSVM().fit(X, unstable(np.array(["a", "b"], dtype=object)[y], 100)),
        lambda: LinearSVM().fit(X, y, unstable(np.linspace(1, 2, 200), 100)),
        lambda: wm.cross_validate(model, X, y, groups=unstable(np.arange(200) % 5, 100)),
        lambda: model.score(unstable(X, (100, 3)), y),
    ]
    for call in calls:
        with pytest.raises(ValueError, match=r"change each time.*persist"):
            call()


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_missing_labels_are_not_taken_for_movement(dtype):
    labels = dd.from_pandas(pd.Series(["a", None, "b", np.nan], dtype=dtype), npartitions=2)
    assert to_host(labels).isna().tolist() == [False, True, False, True]


def test_sparse_values_are_fetched():
    lazy = da.eye(4, chunks=2).map_blocks(sp.csr_matrix)
    assert_array_equal(to_host(lazy).toarray(), np.eye(4))


def from_files(frame, folder, **options):
    """With columns that go unread, so that Dask's optimiser fuses the files."""
    frame.assign(**{f"unused{k}": 0.0 for k in range(20)}).to_parquet(folder)
    return dd.read_parquet(folder, **options)


def without_early_rows(frame):
    return frame[frame.row >= 25]


FRAMES = {
    "plain": lambda frame, _: frame,
    "unknown divisions": lambda frame, _: frame.clear_divisions(),
    "repeated index": lambda frame, _: frame.reset_index(drop=True),
    "empty partitions": lambda frame, _: without_early_rows(frame),
    "files": from_files,
    "files with divisions": lambda *given: from_files(*given, calculate_divisions=True),
    "some columns of files": lambda *given: from_files(*given)[[*FEATURES, "row"]],
    "filtered files": lambda *given: without_early_rows(from_files(*given)).optimize(),
    "filled files": lambda *given: from_files(*given)[[*FEATURES, "row"]].fillna(0).optimize(),
    "sorted": lambda frame, _: frame.sort_values("a").persist(),
}


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("source", FRAMES)
def test_predictions_can_be_assigned_to_their_frame(source, classes, tmp_path):
    X, y = gaussian(80, 3, classes=classes)
    table = pd.DataFrame(X, columns=FEATURES).assign(row=np.arange(80))
    model = LinearSVM(loss="logistic").fit(table[FEATURES], np.array(["x", "yy", "zzz"])[y])
    frame = FRAMES[source](dd.from_pandas(table, npartitions=8), tmp_path)

    def results(rows):
        scores = model.decision_function(rows[FEATURES])
        return {
            "label": model.predict(rows[FEATURES]),
            "score": scores if classes == 2 else scores[:, 1],
            "chance": model.predict_proba(rows[FEATURES])[:, 1],
        }

    lazy = results(frame)
    assert {type(result) for result in lazy.values()} == {da.Array}
    found = frame.assign(**lazy).compute()
    expected = results(table.iloc[found.row])
    assert len(found) == len(frame.compute())
    assert found.label.tolist() == expected["label"].tolist()
    assert_allclose(found.score, expected["score"])
    assert_allclose(found.chance, expected["chance"])
