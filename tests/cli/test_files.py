"""Every format, and every way of saving one, gives the clean file's model or names its fault."""

import bz2
import gzip
import json
import lzma
import os
import shutil
import subprocess
import sysconfig
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from marks import slow_except
from numpy.testing import assert_allclose
from sklearn.datasets import dump_svmlight_file

from widemargin import LinearSVM, load_model

FEATURES = ["größe", "b 2", "c"]


def installed(line, **variables):
    program = shutil.which("widemargin", path=sysconfig.get_path("scripts"))
    done = subprocess.run([program, *line.split()], capture_output=True, env=os.environ | variables)
    assert done.returncode == 0, done.stderr
    return done.stdout


def assert_the_clean_model(table):
    clean = LinearSVM().fit(table[FEATURES].to_numpy(), table.kind)
    assert_allclose(load_model("m").coef_, clean.coef_, rtol=1e-9)


def libsvm(table, name, **options):
    dump_svmlight_file(table[FEATURES], 1 * (table.kind == "well"), name, **options)


def genes(table):
    table.set_index("sample")[FEATURES].T.rename_axis("gene").to_csv("d.tsv", sep="\t")
    table[["kind", "sample"]][::-1].to_csv("labels.csv", index=False)


def workbook(table):
    with pd.ExcelWriter("d.xlsx") as writer:
        pd.DataFrame({"Read me": ["Some notes"]}).to_excel(writer, sheet_name="Notes")
        table.to_excel(writer, sheet_name="Data", index=False, startrow=3, startcol=1)
        writer.sheets["Data"]["A1"] = "A title"


def arrays(table):
    np.save("d.npy", table[FEATURES].to_numpy())
    np.save("y.npy", table.kind.to_numpy(str))
    np.save("last.npy", np.c_[table[FEATURES], table.kind == "well"])
    np.savez("d.npz", X=table[FEATURES], y=table.kind.to_numpy(str))
    sp.save_npz("sparse.npz", sp.csr_array(table[FEATURES].to_numpy()))


def packed(module, name):
    return lambda _: Path(name).write_bytes(module.compress(Path("a.csv").read_bytes()))


FORMATS = {
    "a.csv --target kind": lambda _: None,
    "d.tsv --target kind": lambda t: t.to_csv("d.tsv", sep="\t"),
    "d.txt --target kind": lambda t: t.to_csv("d.txt", sep=" ", index_label=False),
    "d.csv.gz --target kind": packed(gzip, "d.csv.gz"),
    "d.csv.bz2 --target kind": packed(bz2, "d.csv.bz2"),
    "D.CSV.XZ --target kind": packed(lzma, "D.CSV.XZ"),
    "d.xlsx --target kind": workbook,
    "d.parquet --target kind": lambda t: t.astype({"kind": "category"})[::-1].to_parquet(
        "d.parquet"
    ),
    "d.npz": arrays,
    "d.npy --labels y.npy": arrays,
    "last.npy --target -1": arrays,
    "sparse.npz --labels a.csv --target kind --by-position": arrays,
    "d.svm": lambda t: libsvm(t, "d.svm", zero_based=False),
    "train": lambda t: libsvm(t, "train", comment="a, b", query_id=t.index // 9),
    "d.tsv --labels labels.csv --target kind": genes,
}
QUICK_FORMATS = "d.parquet --target kind", "d.npz", "d.svm"  # each case starts a process


@pytest.mark.parametrize("given", slow_except(QUICK_FORMATS, FORMATS))
@pytest.mark.slow
def test_the_installed_command_on_each_format(given, table, run):
    FORMATS[given](table.drop(columns="site"))
    assert json.loads(installed(f"fit {given} --model m --json"))["status"] == "optimal"
    assert_the_clean_model(table)
    X = table[FEATURES].to_numpy()
    expected = LinearSVM().fit(X, table.kind).score(X, table.kind)
    assert run.json(f"predict m {given}")["accuracy"] == expected


def european(text):
    return text.replace(",", ";").replace(".", ",")


SAVED = {
    "semicolons": lambda text: text.replace(",", ";"),
    "decimal commas": european,
    "quoted decimal commas": lambda text: "\n".join(
        ",".join(f'"{cell}"' for cell in line.split(";")) for line in european(text).splitlines()
    ),
    "a byte-order mark": lambda text: "\ufeff" + text,
    "Windows line ends": lambda text: text.replace("\n", "\r\n"),
    "old Mac line ends": lambda text: text.replace("\n", "\r"),
    "empty rows": lambda text: "\n" + text.replace("\ns2", "\n\n,,,,\n  \ns2") + "\n\n",
    "a title": lambda text: "Patients, by kind\nExported 2024,,,,\n\n" + text,
    "Excel's hint": lambda text: "sep=;\n" + european(text),
    "stray spaces": lambda text: text.replace(",", " ,\xa0").replace("\n", " \n "),
    "capitals": lambda text: text.replace("kind", "KIND"),
    "trailing delimiters": lambda text: text.replace("\n", ",,\n"),
    "true minus signs": lambda text: text.replace(",-", ",\N{MINUS SIGN}"),
    "all at once": lambda text: (
        "\ufeffA title;;\r\n\r\n"
        + european(text).replace("\n", " \r\n;;\r\n").replace("kind", " Kind")
    ),
}


@pytest.mark.parametrize("way", slow_except(["all at once"], SAVED))
@pytest.mark.slow
def test_the_installed_command_on_each_way_of_saving(way, table):
    Path("d.csv").write_bytes(SAVED[way](Path("a.csv").read_text("utf-8")).encode())
    installed("fit d.csv --target kind --model m")
    assert_the_clean_model(table)
    assert load_model("m").feature_names_in_.tolist() == FEATURES


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_named(encoding, table, run):
    Path("d.csv").write_text(Path("a.csv").read_text("utf-8"), encoding)
    assert "--encoding" in run.error("fit d.csv --target kind")
    run.json(f"fit d.csv --target kind --model m --encoding {encoding}")
    assert_the_clean_model(table)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,z,y\n1,2,a\n\n3,,b", "row 4, column 'z' is missing"),
        ("x,z,y\n1,NA,a\n3,4,b", "row 2, column 'z' is missing ('NA')"),
        ("x,z,y\n1,2,a\n3,high,b", "row 3, column 'z' is 'high'"),
        ("x,z,y\n1,2,a\ninf,4,b", "row 3, column 'x' is 'inf'"),
        ("x,z,y\n1,2,a\n1_0,4,b", "row 3, column 'x' is '1_0'"),
        ("x,z,y\n1,2,a\n3,4", "row 3, column 'y' is missing"),
        ("x,z,y\n1,2,a\n3,4,b,5", "Row 3 has '5' in column 4"),
        ("x,x,y\n1,2,a\n3,4,b", "'x' names more than one column"),
        ('x,z,y\n1,2,a\n3,4,"b\n5,6,a\n7,8,b', "Row 3 may have an unclosed quote"),
        ("x;z;y\n1,234;2;a\n3;4;b", "--decimal"),
        ("x;z;y\n1.234;2;a\n3;4;b", "--decimal"),
        ("x;z;y\n1,5;2.5;a\n3;4;b", "--decimal"),
        ("1,2,0\n3,4,1", "--header-row 0"),
        ("x,z,y\n", "no rows"),
        ("", "empty"),
        ("x,y\n" + "".join(f"1,{k}.5\n" for k in range(30)), "a measurement or an id"),
    ],
)
def test_a_fault_in_a_table_is_named(text, message, run):
    Path("d.csv").write_text(text)
    assert message in run.error("fit d.csv --target y")


@pytest.mark.parametrize(("decimal", "margin"), [(",", 0.75), (".", 750)])
def test_the_decimal_option_settles_the_mark(decimal, margin, run):
    Path("d.csv").write_text("x;y\n0;a\n1,500;b")
    found = run.json(f"fit d.csv --target y -C inf --decimal {decimal}")
    assert found["margin"] == pytest.approx(margin)


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "npy", "npz", "csv.gz", "svm.bz2", "svm.xz"])
def test_a_damaged_file_is_named(suffix, run):
    Path(f"d.{suffix}").write_bytes(b"PK\3\4" + bytes(range(256)))
    assert f"Cannot read d.{suffix}" in run.error(f"fit d.{suffix} --target y")


def test_a_gap_in_a_binary_format_is_placed(table, run):
    table.loc[2, "c"] = np.nan
    table.to_parquet("d.parquet")
    workbook(table)
    arrays(table)
    assert "row 3, column 'c' is missing" in run.error("fit d.parquet --target kind")
    assert "row 7, column 'c' is missing" in run.error("fit d.xlsx --target kind")
    assert "row 3, column 3 is missing" in run.error("fit d.npz")


def test_an_id_is_never_silently_a_feature(table, run):
    table.assign(PatientID=range(90, 50, -1), income=np.arange(7, 47) ** 2).to_csv("d.csv")
    result = run("fit d.csv --target kind --ignore site --model m")
    assert "the unnamed column, 'sample', 'PatientID'" in result.stderr
    assert "sorted by 'income'" in result.stderr
    assert load_model("m").feature_names_in_.tolist() == [*FEATURES, "income"]
    assert run.json("fit d.csv --target kind --feature patientid")["n_features"] == 6


def test_samples_without_labels_are_named(table, run):
    genes(table)
    table[3:].to_csv("labels.csv", index=False)
    assert "'s0', 's1', 's2'" in run.error("fit d.tsv --labels labels.csv --target kind")


def test_predict_matches_columns_by_name(table, run):
    run.json("fit a.csv --target kind --model m")
    table[["c", "site", "sample", "b 2", "größe"]].rename(columns={"c": "C"}).to_csv(
        "d.csv", index=False
    )
    assert "does not use 'site'" in run("predict m d.csv --output out.csv").stderr
    found, model = pd.read_csv("out.csv"), load_model("m")
    assert found.columns.tolist() == ["sample", "prediction", "decision"]
    assert found.prediction.tolist() == model.predict(table[FEATURES]).tolist()
    assert_allclose(found.decision, model.decision_function(table[FEATURES]))
    table[["c"]].to_csv("d.csv")
    assert "'größe', 'b 2'" in run.error("predict m d.csv")


def test_gene_names_may_stand_in_any_column_but_must_be_there(table, run):
    genes(table)
    line, written = "fit d.tsv --labels labels.csv --target kind", pd.read_csv("d.tsv", sep="\t")
    primal = run.json(line)["primal"]
    written.iloc[:, ::-1].to_csv("d.tsv", sep="\t", index=False)
    assert run.json(line)["primal"] == pytest.approx(primal)
    written.iloc[:, 1:].to_csv("d.tsv", sep="\t", index=False)
    assert "names the features" in run.error(line)
    written.iloc[-1, 0] = "Total"
    written.to_csv("d.tsv", sep="\t", index=False)
    assert "sums up the other rows: 'Total'" in run(line).stderr


def test_a_gene_model_reads_new_samples_in_either_orientation(table, run):
    genes(table)
    run.json("fit d.tsv --labels labels.csv --target kind --model m")
    pd.read_csv("d.tsv", sep="\t")[::-1].to_csv("new.csv", index=False)
    assert run.json("predict m new.csv")["predicted"] == run.json("predict m a.csv")["predicted"]


@pytest.mark.parametrize("base", [0, 1])
def test_a_model_remembers_the_index_base_and_width(base, run):
    Path("d.svm").write_text(f"+1 {base + 2}:1 {base}:2 {base + 1}:4\n-1 {base + 1}:-4\n")
    run.json("fit d.svm --model m")
    model = load_model("m")
    for line, row in (f"{base + 1}:3", [0, 3, 0]), (f"-1 {base + 2}:5 9:7", [0, 0, 5]):
        Path("new.svm").write_text(line)
        run.json("predict m new.svm --output out.csv")
        assert_allclose(pd.read_csv("out.csv").decision, model.decision_function([row]))


def test_an_index_below_the_models_base_is_refused(run):
    Path("d.svm").write_text("1 1:2\n2 2:1")
    Path("new.svm").write_text("1 1:2\n1 0:2")
    run.json("fit d.svm --model m")
    assert "Line 2 has index 0" in run.error("predict m new.svm")


def test_multilabel_files(run):
    Path("d.svm").write_text("3,7 1:5 2:5\n3 1:5\n7 2:5\n 1:-1 2:-1\n")
    Path("d.csv").write_text("a,b,3,7\n5,5,1,1\n5,0,1,0\n0,5,0,1\n-1,-1,0,0")
    for name, targets in ("d.svm", ""), ("d.csv", "--target 3 --target 7"):
        run.json(f"fit {name} {targets} --model m")
        assert run.json(f"predict m {name} --output out.csv")["accuracy"] == 1
        assert pd.read_csv("out.csv").prediction.fillna("").tolist() == ["3,7", "3", "7", ""]


@pytest.mark.slow
def test_help_and_predict_compile_nothing(run, tmp_path):
    run.json("fit a.csv --target kind --probability --model m")
    for line in "fit --help", "predict m a.csv --output out.csv":
        installed(line, NUMBA_CACHE_DIR=str(tmp_path / "cache"))
    assert not list(tmp_path.rglob("*.nb[ci]"))
    assert pd.read_csv("out.csv").columns[-1] == "probability_well"
