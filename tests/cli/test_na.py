"""`--na`: a file with further markers gives what the same file with empty cells does."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from samples import gaussian

FIT = "--target kind --id sample --missing mean --drop-unlabelled"
WRITERS = {
    "csv": lambda table, name: table.to_csv(name, index=False),
    "xlsx": lambda table, name: table.to_excel(name, index=False),
    "parquet": lambda table, name: table.astype(str).to_parquet(name),
}


def marked(table, marker):
    table = table.drop(columns="site").assign(smoker=np.tile(["yes", "no", "no", "no"], 10))
    table = table.astype(object)
    table.loc[[0, 1, 17, 39], "c"] = marker
    table.loc[5, "smoker"] = table.loc[8, "kind"] = marker
    return table


def summary(run, line):
    facts = run.json(line)
    return facts["n_samples"], facts["n_features"], facts["primal"]


@pytest.mark.parametrize("suffix", WRITERS)
@pytest.mark.parametrize(("marker", "given"), [("Not Done", "not done"), (-1.0, "-1"), ("-", "-")])
def test_a_marker_is_as_an_empty_cell(run, table, suffix, marker, given):
    WRITERS["csv"](marked(table, ""), "empty.csv")
    WRITERS[suffix](marked(table, marker), f"b.{suffix}")
    found = run.json(f"fit b.{suffix} {FIT} --na other --na", given)
    assert (found["n_samples"], found["n_features"]) == (39, 4)
    assert found["primal"] == pytest.approx(run.json(f"fit empty.csv {FIT}")["primal"])


@pytest.mark.parametrize("marker", ["nd", 7])
def test_a_marker_is_an_error_unless_it_may_be_filled(run, table, marker):
    table = table.drop(columns="site").astype(object)
    table.loc[3, "c"] = marker
    table.to_csv("b.csv", index=False)
    error = run.error(f"fit b.csv --target kind --id sample --na {marker}")
    assert "row 5, column 'c' is missing" in error


def test_a_large_table_has_them_anywhere(run):
    X, y = gaussian(4000, 40)
    table = pd.DataFrame(X.round(3)).add_prefix("x").assign(kind=y, sample=np.arange(4000))
    table = table.astype(object)
    for name, markers in ("empty", [""] * 4), ("b", ["nd", 77, "77.0", "ND"]):
        table.loc[[900, 1500, 2000, 3900], "x3"] = markers
        table.loc[1000, "kind"] = markers[0]
        table.to_csv(f"{name}.csv", index=False)
    assert summary(run, f"fit b.csv {FIT} --na nd --na 77") == summary(run, f"fit empty.csv {FIT}")


def test_arrays_and_files_of_labels(run):
    X, y = gaussian(30, 3)
    X = X.astype(np.float32)
    for name, marker, label in ("empty", np.nan, ""), ("b", -9.9, "-9,9"):
        X[2, 1] = marker
        np.save(f"{name}.npy", X)
        labels = pd.DataFrame({"kind": [label, *y[1:]], "dose": 1.5})
        labels.to_csv(f"{name}.csv", index=False)
    options = "--target kind --missing mean --drop-unlabelled"
    expected = summary(run, f"fit empty.npy --labels empty.csv {options}")
    assert summary(run, f"fit b.npy --labels b.csv {options} --na -9.9") == expected
    sp.save_npz("b.npz", sp.csr_array(X))
    np.save("y.npy", y)
    assert "row 3, column '2' is missing" in run.error("fit b.npz --labels y.npy --na -9.9")


def test_a_number_that_names_a_sample_or_a_group_stays(run, table):
    table.assign(sample=np.arange(40)).to_csv("b.csv", index=False)
    run.json("cv b.csv --target kind --id sample --groups site --na 3 --output p.csv")
    assert pd.read_csv("p.csv")["sample"].tolist() == list(range(40))


def test_the_model_remembers_its_markers(run, table):
    marked(table, -1).to_csv("b.csv", index=False)
    run.json(f"fit b.csv {FIT} --na -1 --model a.model")
    facts = run.json("predict a.model b.csv")
    assert (facts["filled_values"], facts["n_labelled"]) == (5, 39)
    assert "as in the fit" in run("predict a.model b.csv").stderr
    assert "the model knows only" in run.error("predict a.model b.csv --na", "")
