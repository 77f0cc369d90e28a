"""What is written in any seeded style is read back exactly, and a spoiled cell is placed."""

import csv
import io

import numpy as np
import pytest
from marks import slow_after

from widemargin.io.data import dataset
from widemargin.io.data.features import sparse_rows
from widemargin.io.data.formats import libsvm
from widemargin.io.data.options import Columns, Layout
from widemargin.io.data.tables import table, text_reader
from widemargin.io.messages import InputError

pytestmark = pytest.mark.filterwarnings("ignore::widemargin.io.messages.Notice")


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(text_reader, "BATCH", 20)
    monkeypatch.setattr(libsvm, "BLOCK", 150)
    monkeypatch.setattr(table, "IN_MEMORY", 500)


def drawn(seed):
    rng = np.random.default_rng(seed)
    shape = rng.integers(4, 40), rng.integers(1, 9)
    X = (
        rng.standard_normal(shape)
        * 10.0 ** rng.integers(-30, 30, shape)
        * (rng.random(shape) < 0.7)
    )
    X[0] = 0.5
    return rng, X, np.arange(len(X)) % 2, lambda *choices: choices[rng.integers(len(choices))]


@pytest.mark.parametrize("seed", slow_after(40, range(150)))
def test_tables(seed, tmp_path):
    rng, X, y, pick = drawn(seed)
    (n, d), mark, pad = X.shape, pick(".", ","), pick("", " ")
    names, at = np.array(pick(["a", "b"], ['x, "y"', "z;w"], ["007", "7"])), rng.integers(d + 1)
    rows = [
        [f"f{j}" for j in range(d)],
        *([pad + repr(v).replace(".", mark) + pad for v in x] for x in X.tolist()),
    ]
    for row, label in zip(rows, ["Label", *names[y]], strict=True):
        row.insert(at, label)
    above = pick([], [["A title"]], [[], ["Study 7"], [""] * d])
    style = {
        "delimiter": pick(*",;\t|"),
        "lineterminator": pick("\n", "\r\n"),
        "quoting": pick(0, 1),
    }

    def read():
        with (tmp_path / "d.csv").open("w", newline="") as file:
            csv.writer(file, **style).writerows(above + rows)
        return dataset.for_fitting(tmp_path / "d.csv", Columns(["label"]), Layout())

    found = read()
    assert np.array_equal(found.X, X)
    assert found.y.tolist() == names[y].tolist()
    i, j = rng.integers(n), rng.integers(d)
    rows[1 + i][j + (j >= at)] = pick("", "NaN", "1e999", "x", "1-2")
    with pytest.raises(InputError, match=f"row {len(above) + 2 + i}, column 'f{j}'"):
        read()


@pytest.mark.parametrize("seed", slow_after(40, range(150)))
def test_libsvm_text(seed):
    rng, X, y, pick = drawn(seed)
    base, lines = pick(0, 1), []
    for x, label in zip(X, y, strict=True):
        pairs = [
            f"{j + base}:{x[j]:{pick('+', '')}.17g}"
            for j in pick(np.sort, rng.permutation)(x.nonzero()[0])
        ]
        words = [pick(f"{label}", f"+{label}.0"), *pick([], ["qid:3"]), *pairs]
        lines += pick([], [""], ["# a: b"])
        lines.append(pick(" ", "\t", "  ").join(words) + pick("", " ", " # 1:2"))
    found = libsvm.parse(io.StringIO("\n".join(lines)))
    matrix, found_base = sparse_rows.matrix(found, None, None)
    assert np.array_equal(matrix.toarray(), X)
    assert (found_base, found.labels.astype(float).tolist()) == (base, y.tolist())
    k = rng.integers(len(lines))
    lines[k] = pick(
        *("one 1:2", "1 2", "1 2:", "1 :2", "1 1:2:3", "1 -1:2", "1 1.5:2", "1 1:nan", "nan 1:2"),
        *("1 2:1 1:1 2:3", f"1 {libsvm.LARGEST_INDEX + 1}:1", f"1 {10**30}:1", "1 1:2,5"),
    )
    with pytest.raises(InputError, match=f"Line {k + 1} is not"):
        libsvm.parse(io.StringIO("\n".join(lines)))
