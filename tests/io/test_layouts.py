"""Gene tables as a field's programs save them give the values, labels and names that they hold."""

import gzip
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from widemargin.io.data.dataset import for_predicting
from widemargin.io.data.features.request import Expected, Source
from widemargin.io.data.options import Columns, Layout
from widemargin.io.messages import InputError

pytestmark = pytest.mark.filterwarnings("ignore::widemargin.io.messages.Notice")

X = np.random.default_rng(0).poisson(50, (6, 4))
Y = list("abbaab")
GENES = ["g0", "g1", "g2", "g3"]
SAMPLES = [f"{k}-T" for k in range(6)]
POSITION = ["Chr", "Start", "End", "Strand", "Length"]
PLACE = ["chr1;chr1", "1;90", "50;200", "+;+", 161]


def body(*annotations, quote=""):
    return [[f"{quote}{g}{quote}", *annotations, *x] for g, x in zip(GENES, X.T, strict=True)]


GCT = [["#1.2"], [4, 6], ["Name", "Description", *SAMPLES], *body("na")]
GEO = [
    ["!Series_title", '"A 5"" study"'],
    *[["!Series_summary", '"Of 1:2, and; an open "quote""']] * 300,
    ["!Series_sample_id", "GSM1 " * 30_000],
    [],
    ["!Sample_title", *SAMPLES],
    ["!series_matrix_table_begin"],
    ['"ID_REF"', *(f'"{sample}"' for sample in SAMPLES)],
    *body(quote='"'),
    ["!series_matrix_table_end"],
]
SOFT = [
    ["^DATABASE = Geo"],
    ["!Database_name = GEO"],
    ["^DATASET = GDS1"],
    ["#ID_REF = Platform reference identifier"],
    ["#GSM1 = Value for GSM1"],
    ["#Gene ID = Entrez Gene identifier"],
    ["!dataset_table_begin"],
    ["ID_REF", "IDENTIFIER", *SAMPLES, "Gene ID"],
    *([*row, 780] for row in body("DDR1")),
    ["!dataset_table_end"],
]
# Each file's rows, and something that the notes must name.
FILES = {
    "GCT 1.2": (GCT, "'Description'"),
    "GCT 1.3": (
        [
            ["#1.3"],
            [4, 6, 2, 2],
            ["id", "symbol", "entrez", *SAMPLES],
            ["dose", "na", "na", *range(6)],
            ["tissue", "na", "na", *Y],
            *body("A", 7),
        ],
        "'dose', 'tissue'",
    ),
    "GCT 1.3, bare": ([["#1.3", ""], [4, 6, 0, 0], ["id", *SAMPLES], *body()], "GCT"),
    "GEO": (GEO, "GEO series matrix"),
    "GEO, with broken lines": (
        [["!Series_summary", '"One\nand two\n\nand three"'], ["!Sample_x", "a\nb"], *GEO[-8:]],
        "GEO series matrix",
    ),
    "SOFT": (SOFT, "'IDENTIFIER', 'Gene ID'"),
    "Salmon": (
        [["gene_id", "gene_name", *SAMPLES], *([row[0], *row] for row in body())],
        "'gene_name'",
    ),
    "featureCounts": (
        [
            ['# Program:featureCounts v2.0.6; Command:"featureCounts" "--extraAttributes" "name"'],
            ["Geneid", *POSITION, "name", *(f"/a/bam/{s}.sorted.bam" for s in SAMPLES)],
            *body(*PLACE, "A"),
        ],
        "'Length', 'name'",
    ),
    "featureCounts, bare": (
        [["Geneid", *POSITION, *(f"{s}/Aligned.out.bam" for s in SAMPLES)], *body(*PLACE)],
        "'Chr'",
    ),
    "HTSeq": ([["", *SAMPLES], *body(), ["__no_feature", *range(6)]], "'__no_feature'"),
    "STAR": ([["gene", *SAMPLES], ["N_unmapped", *[""] * 6], *body()], "'N_unmapped'"),
    "R's names": ([[f"X{k}.T" for k in range(6)], *body()], "'X0.T' to '0-T'"),
    "R's row numbers": (
        [['""', "gene", *SAMPLES], *([k, *row] for k, row in enumerate(body(), 1))],
        "the unnamed column",
    ),
    "QIIME": ([["# Constructed from biom file"], ["#OTU ID", *SAMPLES], *body()], "Constructed"),
}


def write(name, rows, delimiter="\t"):
    text = "".join(delimiter.join(map(str, row)) + "\n" for row in rows).encode()
    Path(name).write_bytes(gzip.compress(text) if name.endswith("gz") else text)


@pytest.fixture(autouse=True)
def _labels(read):
    write("y.csv", [["sample", "group"], *list(zip(SAMPLES, Y, strict=True))[::-1]], ",")


def assert_right(found):
    assert (found.X.tolist(), found.y.tolist()) == (X.tolist(), Y)
    assert found.table.features == GENES


@pytest.mark.parametrize("name", ["x.txt", "x.tsv.gz"])
@pytest.mark.parametrize("kind", FILES)
def test_each_layout_for_fitting_and_predicting(kind, name, read):
    rows, noted = FILES[kind]
    write(name, rows)
    found = read(name, "y.csv")
    assert_right(found)
    assert noted in read.notes
    expected = Expected(4, GENES, found.source)
    assert_right(for_predicting(Path(name), Columns(labels=Path("y.csv")), Layout(), expected))
    assert np.array_equal(for_predicting(Path(name), Columns(), Layout(), expected).X, X)


def test_a_layout_survives_a_workbook(read):
    book = openpyxl.Workbook()
    for row in GCT:
        book.active.append(row)
    book.save("x.xlsx")
    assert_right(read("x.xlsx", "y.csv"))


def test_options_that_describe_a_layout_do_no_harm(read):
    write("x.gct", GCT)
    assert_right(read("x.gct", "y.csv", layout=Layout(header_row=3), ignore=["Description"]))


@pytest.mark.parametrize("rows", [GCT, GEO, SOFT])
def test_a_file_that_was_cut_short_is_refused(rows, read):
    write("x.txt", rows[:-1])
    with pytest.raises(InputError, match="broken download"):
        read("x.txt", "y.csv")


@pytest.mark.parametrize("index", [None, "gene"])
@pytest.mark.parametrize("is_stored", [False, True])
def test_a_gene_table_in_parquet(index, is_stored, read):
    frame = pd.DataFrame(X.T, pd.Index(GENES, name=index), SAMPLES)
    (frame if is_stored else frame.reset_index()).to_parquet("x.parquet")
    found = read("x.parquet", "y.csv")
    assert_right(found)
    expected = Expected(4, GENES, found.source)
    assert np.array_equal(for_predicting(Path("x.parquet"), Columns(), Layout(), expected).X, X)


@pytest.mark.parametrize("lost", range(1, 18))
@pytest.mark.parametrize("rows", [GCT, FILES["GCT 1.3"][0], GEO[-8:]])
def test_a_file_that_stops_inside_a_row_is_refused(rows, lost, read):
    write("x.txt", rows[:-1])
    Path("x.txt").write_bytes(Path("x.txt").read_bytes()[:-lost])
    with pytest.raises(InputError, match="broken download"):
        read("x.txt", "y.csv")


def test_a_last_row_that_lacks_cells_is_refused(read):
    write("x.txt", GCT)
    Path("x.txt").write_bytes(Path("x.txt").read_bytes()[:-6])
    with pytest.raises(InputError, match="middle of a row"):
        read("x.txt", "y.csv")


@pytest.mark.parametrize("rows", [GCT, FILES["GCT 1.3"][0], GEO])
def test_a_whole_file_needs_no_last_line_break(rows, read):
    write("x.txt", rows)
    Path("x.txt").write_bytes(Path("x.txt").read_bytes()[:-1])
    assert_right(read("x.txt", "y.csv"))
    assert "broken" not in read.notes


def test_a_fault_keeps_its_row_number_below_a_preamble(read):
    write("x.txt", [*GEO[:-1], ["g4", *["null"] * 6], GEO[-1]])
    with pytest.raises(InputError, match=f"row {len(GEO)}, column '0-T' is missing"):
        read("x.txt", "y.csv")


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("transposed", [False, True])
def test_counters_are_left_out_unless_they_are_asked_for(transposed, suffix, read):
    counts = pd.DataFrame(X, SAMPLES, GENES).assign(N_noFeature=3, X__ambiguous=5)
    saved = (counts.T if transposed else counts).reset_index(names="name")
    (saved.to_csv if suffix == "csv" else saved.to_parquet)(f"x.{suffix}", index=False)
    assert_right(read(f"x.{suffix}", "y.csv"))
    assert "'N_noFeature', 'X__ambiguous'" in read.notes
    features = [*GENES, "N_noFeature"]
    assert read(f"x.{suffix}", "y.csv", feature=["N_noFeature"]).table.features == features
    model = Expected(5, features, Source(samples_as_columns=transposed))
    found = for_predicting(Path(f"x.{suffix}"), Columns(), Layout(), model)
    assert np.array_equal(found.X, counts[features])


def test_ignore_drops_every_column_of_its_name(read):
    calls = [[row[0], *(cell for x in row[1:] for cell in (x, "P"))] for row in body()]
    write("x.txt", [["probe", *(cell for s in SAMPLES for cell in (s, "call"))], *calls])
    assert_right(read("x.txt", "y.csv", ignore=["call"]))


def test_a_spelling_that_fits_two_samples_matches_neither(read):
    write("x.txt", [[f"X{k}.T" for k in range(6)], *body()])
    write("y.csv", [["sample", "group"], *zip(SAMPLES, Y, strict=True), ["0+T", "b"]])
    with pytest.raises(InputError, match=r"lacks 1 .*'X0.T'"):
        read("x.txt", "y.csv")


@pytest.mark.parametrize("name", ["x.arff", "x.arff.gz", "x.txt", "x.csv"])
def test_arff_is_named(name, read):
    write(name, [*[["% A comment"]] * 40, ["@RELATION a"], ["@attribute g real"], ["@data"], [1]])
    with pytest.raises(InputError, match="ARFF"):
        read(name)


@pytest.mark.parametrize("name", ["x.svm", "train"])
def test_libsvm_values_may_be_padded(name, read):
    Path(name).write_text("1 1: 2.5  3:\t-1\n-1 qid: 2 2:   4\n")
    assert read(name, target=None).X.toarray().tolist() == [[2.5, 0, -1], [0, 4, 0]]


def test_long_libsvm_labels_stay_apart(read):
    y = [2**53, 2**53 + 1] * 2
    Path("x.svm").write_text("".join(f"{label} 1:1\n" for label in y))
    assert read("x.svm", target=None).y.tolist() == y


def test_a_title_may_follow_the_preamble(read):
    write("x.gct", [*GCT[:2], ["A title"], *GCT[2:]])
    assert_right(read("x.gct", "y.csv"))


def test_genes_themselves_may_be_classified(read):
    write("x.txt", [["Geneid", "Length", "group"], *zip(GENES, X[0], "abab", strict=True)])
    assert read("x.txt", id=["Geneid"]).X.ravel().tolist() == X[0].tolist()
