"""Each of a model's genes is found in a new gene table, or is said to be lacking."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.feature_selection import SelectKBest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler

from widemargin import LinearSVM, load_model, save_model

X = np.random.default_rng(0).normal(8, 1, (12, 6)).round(2)
SAMPLES = [f"s{k}" for k in range(12)]
TWINS = ["a", "twin", "b", "c", "twin", "d"]
FIT = "fit x.tsv --labels y.csv --target kind --model a.model"
PREDICT = "predict a.model new.tsv --output p.csv"


def save(name, genes, rows=slice(None), **described):
    frame = pd.DataFrame({"gene": genes, **described}).join(pd.DataFrame(X.T, columns=SAMPLES))
    frame.iloc[rows].to_csv(name, sep="\t", index=False)


@pytest.fixture(autouse=True)
def _labels(folder):
    pd.DataFrame({"sample": SAMPLES, "kind": list("ab" * 6)}).to_csv("y.csv", index=False)


def assert_predicts(run, values, *words):
    run.json(PREDICT, *words)
    model = load_model("a.model")
    assert_allclose(pd.read_csv("p.csv")["decision"], values @ model.coef_[0] + model.intercept_)


@pytest.mark.parametrize(
    "rows", [[0, 2, 3, 4, 5], [0, 1, 2, 3, 5], [5, 4, 3, 2, 1, 0], [0, 1, 1, 2, 3, 4, 5]]
)
def test_a_gene_never_stands_in_for_its_namesake(rows, run):
    save("x.tsv", TWINS)
    run.json(FIT)
    save("new.tsv", TWINS)
    assert_predicts(run, X)
    save("new.tsv", TWINS, rows)
    assert "'twin', 'twin (2)'" in run.error(PREDICT)
    filled = np.where(np.array(TWINS) == "twin", X.mean(axis=0), X)
    assert_predicts(run, filled, "--missing", "mean")


def test_a_gene_that_has_a_namesake_only_in_the_new_file_is_lacking(run):
    save("x.tsv", TWINS, [0, 2, 3, 4, 5])
    run.json(FIT)
    save("new.tsv", TWINS)
    assert "lacks 1 of the model's 5 features: 'twin'" in run.error(PREDICT)


@pytest.mark.parametrize(("old", "new"), [(".1", ".12"), ("", ".3"), (".3", "")])
@pytest.mark.parametrize("stem", ["ENSG0000000000", "ENSMUSG0000000000", "NM_00000"])
def test_the_version_of_an_id_does_not_count(stem, old, new, run):
    save("x.tsv", [f"{stem}{j}{old}" for j in range(6)])
    run.json(FIT)
    save("new.tsv", [f"{stem}{j}{new}" for j in range(6)], slice(None, None, -1))
    assert_predicts(run, X)
    pd.DataFrame(X, columns=[f"{stem}{j}{new}" for j in range(6)]).to_csv("new.tsv", sep="\t")
    assert_predicts(run, X)


@pytest.mark.parametrize("options", ["--ignore entrez", "--ignore entrez --id symbol"])
def test_a_model_remembers_which_columns_are_no_samples(options, run):
    for name in ("x.tsv", "new.tsv"):
        save(name, list("abcdef"), symbol=list("avwxyz"), entrez=range(500, 506))
    run.json(f"{FIT} {options}")
    assert_predicts(run, X)
    save("new.tsv", list("avwxyz" if "symbol" in options else "abcdef"))
    assert_predicts(run, X)


def test_a_pipeline_takes_the_logarithm_of_scaled_values_as_it_does_in_python(run):
    frame = pd.DataFrame(X, columns=list("abcdef"))
    steps = MinMaxScaler(), FunctionTransformer(np.log1p), SelectKBest(k=2), LinearSVM()
    model = make_pipeline(*steps).fit(frame, list("ab" * 6))
    save_model(model, "a.model")
    frame.to_csv("new.tsv", sep="\t", index=False)
    run.json(PREDICT)
    assert_allclose(pd.read_csv("p.csv")["decision"], model.decision_function(frame))


def test_a_code_for_missing_among_new_labels_is_no_mistake_of_the_model(run):
    frame = pd.DataFrame(X).add_prefix("g").assign(kind=(X[:, 0] > 8).astype(int))
    frame.to_csv("x.csv", index=False)
    run.json("fit x.csv --target kind --C inf --model a.model")
    frame.loc[:2, "kind"] = -9999
    frame.to_csv("x.csv", index=False)
    found = run.json("predict a.model x.csv")
    assert (found["n_labelled"], found["accuracy"]) == (9, 1)
