"""Columns of words are features, and the model codes a new file's as it coded its own."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import cross_val_score
from sklearn.svm import SVC

from widemargin import load_model

FIT = "fit c.csv --target kind --model a.model"
NAMES = ["smoker=yes", "größe", "region=east", "region=north", "region=west", "c"]


@pytest.fixture
def clinic(table):
    rng = np.random.default_rng(0)
    frame = table[["sample", "größe", "c", "kind"]].copy()
    frame.insert(1, "smoker", rng.choice(["yes", "no"], 40))
    frame.insert(3, "region", rng.choice(["west", "east", "north"], 40))
    frame.to_csv("c.csv", index=False)
    return frame


def coded(frame):
    return pd.get_dummies(frame, columns=["smoker", "region"], prefix_sep="=")[NAMES].astype(float)


def reference():
    return SVC(kernel="linear", tol=1e-9)


def decisions(run, frame, *words):
    frame.to_csv("new.csv", index=False)
    run.json("predict a.model new.csv --output p.csv", *words)
    return pd.read_csv("p.csv")["decision"]


@pytest.mark.parametrize("kind", ["csv", "parquet", "xlsx", "joined", "untidy"])
def test_they_are_coded_in_their_places(kind, clinic, run):
    right = reference().fit(coded(clinic), clinic["kind"])
    line = FIT
    if kind in ("parquet", "xlsx"):
        clinic.astype({"region": "category"}).to_parquet("c.parquet")
        clinic.to_excel("c.xlsx", index=False)
        line = FIT.replace("csv", kind)
    elif kind == "joined":
        clinic.drop(columns="kind").to_csv("c.csv", index=False)
        clinic[["sample", "kind"]][::-1].to_csv("y.csv", index=False)
        line += " --labels y.csv"
    elif kind == "untidy":
        smoker = [
            f"{word.title()} " if k % 7 == 0 else word for k, word in enumerate(clinic.smoker)
        ]
        clinic.assign(smoker=smoker).to_csv("c.csv", index=False)
    run.json(line)
    model = load_model("a.model")
    assert model.feature_names_in_.tolist() == NAMES
    assert_allclose(model.coef_, right.coef_, atol=1e-5)


def test_folds_score_as_on_coded_columns(clinic, run):
    right = cross_val_score(reference(), coded(clinic), clinic["kind"]).mean()
    assert run.json("cv c.csv --target kind")["score"] == pytest.approx(right)


@pytest.mark.parametrize("recipe", ["", "--standardize --n-features 3", "--l1-ratio 1"])
def test_a_new_file_may_have_few_of_them_in_any_order(recipe, clinic, run):
    run.json(f"{FIT} {recipe}")
    rows = (clinic.region == "west") & (clinic.smoker == "no")
    right = load_model("a.model").decision_function(coded(clinic)[rows])
    new = clinic[rows].assign(region="West").iloc[:, ::-1]
    assert_allclose(decisions(run, new), right, atol=1e-9)


def test_a_new_category_is_refused_and_a_missing_one_is_filled_on_request(clinic, run):
    run.json(FIT)
    clinic.assign(region="south").to_csv("new.csv", index=False)
    assert "'south'" in run.error("predict a.model new.csv")
    X = coded(clinic)
    X[NAMES[2:5]] = X[NAMES[2:5]].mean().to_numpy()
    right = load_model("a.model").decision_function(X)
    for new in (clinic.assign(region="?"), clinic.drop(columns="region")):
        assert_allclose(decisions(run, new, "--missing", "mean"), right, atol=1e-9)
        assert "region" in run.error("predict a.model new.csv")


def test_a_table_may_have_nothing_else(clinic, run):
    words = clinic.drop(columns=["größe", "c"])
    words.to_csv("c.csv", index=False)
    run.json(f"{FIT} --loss logistic")
    X = coded(clinic).drop(columns=["größe", "c"])
    assert_allclose(decisions(run, words), load_model("a.model").decision_function(X), atol=1e-9)


def test_neither_a_lone_word_nor_spaced_thousands_are_categories(clinic, run):
    doses = ["1 000,5", "2 000,5"] * 20
    clinic.drop(columns=["größe", "c"]).assign(seen="ok", dose=doses).to_csv("c.csv", index=False)
    run.json(FIT)
    assert load_model("a.model").feature_names_in_.tolist() == [NAMES[0], *NAMES[2:5], "dose"]
    assert len(decisions(run, clinic.assign(dose=1000.5))) == 40


@pytest.mark.parametrize("values", [["AA", "Aa", "ab", "Aa", "AA"], ["1", "2", "1", "2", "3+"]])
def test_genotypes_and_grades_are_categories(values, clinic, run):
    clinic.assign(region=values * 8).to_csv("c.csv", index=False)
    assert run.json(FIT)["n_features"] == 6


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (["1O", *range(39)], "row 2, column 'region' is '1O'"),
        ([0, 1] * 19 + [0, "l"], "row 41, column 'region' is 'l'"),
        ([f"seen on day {k}" for k in range(40)], "neither numbers nor categories"),
        (["<5"] * 24 + list(range(6, 14)) * 2, "not all plain numbers, such as '<5'"),
        ([f"{60 + k % 10} kg" for k in range(40)], "not all plain numbers"),
        ([1, 2, 3, "inf"] * 10, "row 5, column 'region' is 'inf'"),
        (["fine"] * 35 + list("abcde"), "neither numbers nor categories"),
        (["west", "east", ""] * 13 + ["east"], "row 4, column 'region' is missing"),
    ],
)
def test_a_typo_free_text_and_a_gap_are_errors(values, cause, clinic, run):
    clinic.assign(region=values).to_csv("c.csv", index=False)
    assert cause in " ".join(run.error(FIT).split())


def test_a_second_spelling_of_the_label_is_no_feature_unless_it_is_declared(clinic, run):
    clinic.assign(region=clinic.kind.map({"ill": "ward", "well": "home"})).to_csv("c.csv")
    assert "gives the label away" in run.error("cv c.csv --target kind")
    assert run.json("cv c.csv --target kind --feature region")["score"] == 1
