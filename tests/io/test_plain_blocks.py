"""Arrow's way through a table's body, against the way that takes a cell at a time."""

import warnings

import numpy as np
import pytest

from widemargin.io.data import parsing_threads
from widemargin.io.data.dataset import for_fitting
from widemargin.io.data.options import Columns, Layout
from widemargin.io.data.tables import plain_blocks, text_reader
from widemargin.io.messages import InputError

ROWS = 700
# Each takes the place of one line, far enough down to be Arrow's.
ODD_LINES = [
    "s,1,2,a",
    '"s 1",1e-3,+2,"a"',
    '"s,1",1,2,a',
    '"s,1",2,a',
    '"s\n1",1,2,a',
    '"s""1",1,2,a',
    '"s,1,2,a',
    ' s, 1, 2, "a"',
    's,"1.5",2,a',
    's,"1,5",2,a',
    "s,1_0,2,a",
    "s,0x10,2,a",
    "s,1d3,2,a",
    "s,.5,5.,a",
    "s,TRUE,\N{MINUS SIGN}2,é",
    "s,NA,2,a",
    "s,,nan,a",
    "s,n/A,2,a",
    "s,-nan,2,a",
    "s,inf,2,a",
    "s,1e999,2,a",
    "s,1,2,",
    "s,1,2",
    "s,1,2,a,",
    "s,1,2,a,7",
    ",,,",
    "",
    "!series_matrix_table_end",
]


def use_small_blocks(monkeypatch):
    monkeypatch.setattr(text_reader, "FEWEST_CELLS_FOR_ARROW", 10)
    monkeypatch.setattr(plain_blocks, "BLOCK_CELLS", 200)
    monkeypatch.setattr(parsing_threads, "FIRST_BLOCKS", 3)


def outcome(path, keeps_missing, layout):
    try:
        with warnings.catch_warnings(record=True) as notes:
            warnings.simplefilter("always")
            data = for_fitting(path, Columns(["y"], ["name"]), layout, keeps_missing=keeps_missing)
    except InputError as error:
        return str(error)
    places = [data.table.place_of_row(row) for row in range(len(data.y))]
    texts = data.y.tolist(), data.table.columns["name"].tolist(), [str(n.message) for n in notes]
    return np.nan_to_num(data.X, nan=-99).tolist(), texts, places


@pytest.mark.parametrize("keeps_missing", [False, True])
@pytest.mark.parametrize("place", [330, ROWS - 1])
@pytest.mark.parametrize("delimiter", [",", "\t", ";"])
@pytest.mark.parametrize("odd", ODD_LINES)
@pytest.mark.slow
def test_the_two_ways_agree(odd, delimiter, place, keeps_missing, tmp_path, monkeypatch):
    lines = [f"s{k},{k % 7},{k % 5 if k < 250 else k / 8},{'ab'[k % 2]}" for k in range(ROWS)]
    lines[place] = odd
    text = "\r\n".join(["name,u,v,y", *lines]).replace(",", delimiter)
    path = tmp_path / "a.csv"
    path.write_text(text.replace(f'"1{delimiter}5"', '"1,5"'), "utf-8", newline="")
    expected = outcome(path, keeps_missing, Layout())

    calls = []
    original = plain_blocks.blocks
    monkeypatch.setattr(plain_blocks, "blocks", lambda *given: calls.append(1) or original(*given))
    use_small_blocks(monkeypatch)
    assert outcome(path, keeps_missing, Layout()) == expected
    assert bool(calls) == (delimiter != ";")  # whose points have yet to prove themselves


def test_counters_at_the_foot_of_a_long_gene_table_are_left_out(tmp_path, monkeypatch):
    use_small_blocks(monkeypatch)
    rows = [f"g{j}\t{j}\t1\t2\t3" for j in range(ROWS)]
    (tmp_path / "a.tsv").write_text(
        "\n".join(["gene\tA\tB\tC\tD", *rows, "__ambiguous\t9\t9\t9\t9"])
    )
    (tmp_path / "y.csv").write_text("id,y\nA,0\nB,1\nC,0\nD,1\n")
    with pytest.warns(UserWarning, match="__ambiguous|joined"):
        data = for_fitting(tmp_path / "a.tsv", Columns(["y"], labels=tmp_path / "y.csv"), Layout())
    assert data.X[0].tolist() == list(range(ROWS))
