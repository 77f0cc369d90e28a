"""Memory-mapped arrays are never copied whole."""

import sys
import tracemalloc

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from marks import slow_after
from numpy.testing import assert_allclose, assert_array_equal
from reference import assert_certified
from samples import gaussian
from storages import mapped

from benchmarks.scaling import disk
from widemargin import LinearSVM
from widemargin.design.host import dense
from widemargin.io.data.dataset import for_fitting
from widemargin.io.data.formats import parquet
from widemargin.io.data.options import Columns, Layout
from widemargin.io.data.tables import table
from widemargin.io.messages import InputError

LAYOUTS = {
    "float64": mapped,
    "fortran": lambda X: mapped(X.T).T,
    "int32": lambda X: mapped((1000 * X).astype(np.int32)),
    "without a column": lambda X: mapped(np.c_[X, X[:, 0]])[:, :-1],
}


@pytest.mark.parametrize("layout", slow_after(1, LAYOUTS))
@pytest.mark.parametrize(
    ("shape", "loss"),
    [((100_000, 100), "hinge"), ((100_000, 100), "squared_hinge"), ((200, 50_000), "hinge")],
)
def test_a_fit_allocates_under_a_third_of_a_copy(shape, loss, layout, monkeypatch):
    monkeypatch.setattr(dense, "COPY_LIMIT", 2**18)
    X, y = gaussian(*shape)
    X, model = LAYOUTS[layout](X), LinearSVM(C=1e-6 if layout == "int32" else 1, loss=loss)
    model.fit(X, y)  # loads the compiled code
    tracemalloc.start()
    model.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * X.size / 3
    assert_certified(model, X, y)


@pytest.mark.parametrize("loss", ["logistic", "hinge"])
@pytest.mark.parametrize("shape", [(20_000, 250), (100, 50_000)])
@pytest.mark.slow
def test_several_classes_copy_little_of_a_file(shape, loss, monkeypatch):
    monkeypatch.setattr(dense, "COPY_LIMIT", 2**18)
    X, y = gaussian(*shape, classes=3)
    X, model = mapped(X), LinearSVM(0.01, loss=loss)
    model.fit(X, y)  # loads the compiled code
    tracemalloc.start()
    model.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 2  # which is a copy in float32
    assert_certified(model, X, y)


@pytest.mark.parametrize("shape", [(20_000, 250), (100, 50_000)])
def test_an_l1_fit_copies_little_of_a_file(shape, monkeypatch):
    monkeypatch.setattr(dense, "COPY_LIMIT", 2**18)
    X, y = gaussian(*shape)
    expected = LinearSVM(loss="logistic", l1_ratio=1).fit(X, y)
    X = mapped(X)
    tracemalloc.start()
    model = LinearSVM(loss="logistic", l1_ratio=1).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 3
    assert_allclose(model.coef_, expected.coef_, atol=1e-9)


def test_the_classes_read_each_block_of_a_file_together(monkeypatch):
    monkeypatch.setattr(dense, "COPY_LIMIT", 2**15)
    X, y = gaussian(40_000, 10, classes=6)
    blocks = []

    def block(self, start, stop, read=dense.DenseDesign.block):
        if self.has_costly_passes and self.shape[0] == len(X):
            blocks.append(start)
        return read(self, start, stop)

    monkeypatch.setattr(dense.DenseDesign, "block", block)
    model = LinearSVM(loss="squared_hinge", n_jobs=1).fit(mapped(X), y)
    # A cache of two blocks misses one that is not among the last two.
    cached, misses = [], 0
    for start in blocks:
        misses += start not in cached
        cached = [*(other for other in cached if other != start), start][-2:]
    assert misses < len(blocks) / 2
    assert_certified(model, X, y)


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limit on a process's data")
@pytest.mark.slow
def test_the_benchmark_counts_the_passes_over_a_file(tmp_path):
    found, read = disk.capped_fit(disk.write(tmp_path, 100, 200_000, "npy"), 2**40)
    assert found["status"] == "optimal"
    assert 4 <= read / (100 * 200_000) <= 7


@pytest.mark.parametrize("group", [7, 300, 1000])
def test_parquet_is_read_in_pieces_of_any_row_groups(group, tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "BATCH", 900)
    monkeypatch.setattr(table, "IN_MEMORY", 4000)
    (X, y), names, path = gaussian(1000, 7), ["a", "a.b", *"cdefg", "y"], tmp_path / "d.parquet"
    labels = np.array(["no", "yes"])[y]
    pq.write_table(pa.table([*X.T, labels], names), path, row_group_size=group)
    found = for_fitting(path, Columns(["y"]), Layout())
    assert_array_equal(found.X, X)
    assert_array_equal(found.y, labels)
    X[777, 5] = np.nan
    pq.write_table(pa.table([*X.T, labels], names), path, row_group_size=group)
    with pytest.raises(InputError, match="row 778, column 'f'"):
        for_fitting(path, Columns(["y"]), Layout())
