"""What a file holds besides its data is never taken for data."""

from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from widemargin.io.data.dataset import for_fitting
from widemargin.io.data.options import Columns, Layout
from widemargin.io.messages import InputError

pytestmark = pytest.mark.filterwarnings("ignore::widemargin.io.messages.Notice")

X = np.random.default_rng(0).normal(8, 1, (12, 6)).round(2)
Y = list("ab" * 6)
GENES = [f"g{j}" for j in range(6)]
SAMPLES = [f"s{k}" for k in range(12)]
MARKERS = ["?", "[Not Available]", "'--", "--", ".", "#DIV/0!", "<NA>", "not reported"]


def table(**columns):
    return pd.DataFrame(X, columns=GENES).assign(**({"group": Y} | columns))


def genes():
    pd.DataFrame({"sample": SAMPLES, "group": Y}).to_csv("y.csv", index=False)
    return pd.DataFrame(X.T, pd.Index(GENES, name="gene"), SAMPLES)


def filled(name, regression=False, **columns):
    return for_fitting(Path(name), Columns(["group"], **columns), Layout(), regression, True)


@pytest.mark.parametrize("marker", MARKERS)
def test_a_marker_is_neither_a_class_nor_a_number(marker, read):
    table(group=[marker] * 2 + Y[2:]).to_csv("x.csv", index=False)
    with pytest.raises(InputError, match="missing"):
        read("x.csv")
    assert read("x.csv", drop_unlabelled=True).y.tolist() == Y[2:]
    table(g0=[marker, *X[1:, 0]]).to_csv("x.csv", index=False)
    assert np.array_equal(filled("x.csv").X[:, 0], [np.nan, *X[1:, 0]], equal_nan=True)


@pytest.mark.parametrize("code", [-9999, -999, -99, 999, 9999])
@pytest.mark.parametrize("regression", [False, True])
def test_a_code_among_the_targets_is_missing(code, regression, read):
    known = X[2:, 0] if regression else [0, 1] * 5
    table(group=[code, code, *known]).to_csv("x.csv", index=False)
    with pytest.raises(InputError, match=f"row 2, column 'group' is {code}, far"):
        filled("x.csv", regression)
    assert filled("x.csv", regression, drop_unlabelled=True).y.tolist() == list(known)


@pytest.mark.parametrize("y", [[99, *range(30, 85, 5)], [-9, *range(-5, 6)], [999, 1] * 6])
def test_a_number_of_nines_near_the_others_is_a_number(y, read):
    table(group=y).to_csv("x.csv", index=False)
    assert filled("x.csv", regression=True).y.tolist() == y


def test_a_code_among_the_features_or_confounds_is_missing(read):
    table(g1=[*X[:-1, 1], -9999]).to_csv("x.csv", index=False)
    for roles in ({}, {"confounds": ["g1"]}):
        with pytest.raises(InputError, match="row 13, column 'g1' is -9999"):
            read("x.csv", **roles)
    assert np.argwhere(np.isnan(filled("x.csv").X)).tolist() == [[11, 1]]


@pytest.mark.parametrize("name", ["Total", "All genes", ""])
def test_a_row_of_totals_is_no_gene(name, read):
    frame = genes()
    frame.loc[name] = frame.sum().round(1)
    frame.to_csv("x.csv")
    found = read("x.csv", "y.csv")
    assert (found.table.features, found.X.tolist()) == (GENES, X.tolist())


def test_totals_and_means_are_known_by_name_and_can_be_kept(read):
    frame = genes()
    frame.loc["Sum"] = 1.0
    frame.loc["Average"] = X.mean(axis=1).round(2)
    frame.assign(Total=2.0).to_csv("x.csv")
    assert read("x.csv", "y.csv").X.tolist() == X.tolist()
    assert read("x.csv", "y.csv", feature=["Sum"]).table.features == [*GENES, "Sum"]


@pytest.mark.parametrize("name", ["MAX", "Mean", "SD"])
def test_a_gene_or_a_sample_may_be_named_as_a_statistic_is(name, read):
    genes().rename({"g5": name, "g2": "Total"}).to_csv("x.csv")
    assert read("x.csv", "y.csv").X.tolist() == X.tolist()
    table(id=[*SAMPLES[:-1], name]).to_csv("x.csv", index=False)
    assert read("x.csv").X.tolist() == X.tolist()


@pytest.mark.parametrize("seed", range(3))
def test_zeros_and_gaps_make_no_row_a_total(seed, read):
    rng = np.random.default_rng(seed)
    words = (rng.random((12, 1000)) < 0.005).astype(float)
    gaps = np.where(rng.random((12, 1000)) < 0.25, np.nan, rng.normal(size=(12, 1000)))
    for values in (words, gaps):
        pd.DataFrame(values).add_prefix("x").assign(group=Y).to_csv("x.csv", index=False)
        assert len(filled("x.csv").X) == 12


def test_one_code_does_not_hide_another(read):
    table(group=[-9999, -8888, -999.9, *(X[3:, 0] - 8)]).to_csv("x.csv", index=False)
    assert filled("x.csv", True, drop_unlabelled=True).X.tolist() == X[3:].tolist()


@pytest.mark.parametrize("label", ["Total", "", 97.5])
def test_a_row_of_totals_is_no_sample(label, read):
    frame = table(group=X[:, 0]).astype(object)
    frame.loc[12] = [*X.sum(axis=0), label]
    frame.to_csv("x.csv", index=False)
    assert filled("x.csv", regression=True).X.tolist() == X.tolist()


@pytest.mark.parametrize("cell", ["", "NA", "failed", "inf"])
@pytest.mark.parametrize("name", ["x.csv", "x.parquet"])
def test_only_a_dropped_sample_may_have_bad_values(cell, name, read):
    def save(frame):
        frame.to_csv(name, index=False) if name == "x.csv" else frame.to_parquet(name)

    save(table(group=["NA", *Y[1:]], g2=[cell, *map(str, X[1:, 2])]))
    assert read(name, drop_unlabelled=True).X.tolist() == X[1:].tolist()
    save(table(group=[*Y[:-1], "NA"], g2=[cell, *map(str, X[1:, 2])]))
    with pytest.raises(InputError, match=r"row [12], column 'g2'"):
        read(name, drop_unlabelled=True)


def test_a_file_of_kernel_rows_is_not_read_as_features(read):
    K = X @ X.T
    pairs = [" ".join(f"{j}:{v}" for j, v in enumerate([i + 1, *K[i]])) for i in range(12)]
    Path("k.svm").write_text("".join(f"{i % 2} {own}\n" for i, own in enumerate(pairs)))
    with pytest.raises(InputError, match="precomputed kernel"):
        read("k.svm", target=None)
    assert read("k.svm", target=None, layout=Layout(index_base=0)).X.shape == (12, 13)


def workbook(frame):
    book = openpyxl.Workbook()
    for row in [list(frame), *frame.to_numpy().tolist()]:
        book.active.append(row)
    return book


@pytest.mark.parametrize("cell", ["B3", "G3"])
def test_a_formula_without_a_value_is_named_and_never_filled(cell, read):
    book = workbook(table())
    book.active[cell] = "=A3+1"
    book.save("x.xlsx")
    with pytest.raises(InputError, match=r"row 3, column '(g1|group)' is a formula"):
        filled("x.xlsx", drop_unlabelled=cell == "G3")


def test_a_blank_cell_with_a_style_is_no_formula_and_an_ignored_one_does_no_harm(read):
    book = workbook(table())
    book.active["A3"] = "=B3"
    book.active["B4"] = None
    book.active["B4"].number_format = "0.00"
    book.save("x.xlsx")
    assert np.argwhere(np.isnan(filled("x.xlsx", ignore=["g0"]).X)).tolist() == [[2, 0]]


def test_a_hidden_sheet_is_read_only_by_name(read):
    book = workbook(table(g0=0.5))
    book.active.sheet_state = "hidden"
    shown = book.create_sheet("New")
    for row in workbook(table()).active.values:
        shown.append(row)
    book.active = 1
    book.save("x.xlsx")
    assert read("x.xlsx").X.tolist() == X.tolist()
    assert read("x.xlsx", layout=Layout(sheet="Sheet")).X[0, 0] == 0.5


def test_openpyxl_keeps_its_warnings_to_itself(read):
    book = workbook(table(seen=1e9))
    book.active["H2"].number_format = "yyyy-mm-dd"  # which so large a number cannot be
    book.save("x.xlsx")
    assert read("x.xlsx", ignore=["seen"]).X.tolist() == X.tolist()
    assert read.notes == ""
