"""The commands say which coding of the classes they fitted."""

from pathlib import Path

import pandas as pd
import pytest
from samples import clusters

import widemargin as wm

DATA = "three.csv --target kind --C 10"
FEW_FEATURES = "--select anova --n-features 5"


@pytest.fixture(autouse=True)
def three_classes(folder):
    X, y = clusters(36, 20, classes=3)
    pd.DataFrame(X).add_prefix("x").assign(kind=y).to_csv("three.csv", index=False)


@pytest.mark.parametrize(
    ("options", "coding"),
    [
        ("", "ovr"),
        (FEW_FEATURES, "crammer_singer"),
        (f"{FEW_FEATURES} --multi-class ovr", "ovr"),
        ("--loss logistic", "multinomial"),
        ("--multi-class ovo", "ovo"),
    ],
)
def test_each_command_names_it(options, coding, run):
    lines = [
        f"fit {DATA} {options} --model m",
        "predict m three.csv",
        f"cv {DATA} {options}",
        f"permute {DATA} {options} --n-permutations 3",
        f"path three.csv --target kind {options} --Cs 1,10",
    ]
    assert [run.json(line)["multi_class"] for line in lines] == [coding] * len(lines)


def test_two_classes_have_none(run):
    assert "multi_class" not in run.json("fit a.csv --target kind")


def test_the_table_names_it_too(run):
    (line,) = [line for line in run(f"cv {DATA}").stdout.splitlines() if "coding" in line]
    assert "ovr" in line


def test_predict_writes_the_multinomial_probabilities(run):
    run.json(f"fit {DATA} --loss logistic --model m")
    run.json("predict m three.csv --output out.csv")
    table = pd.read_csv("three.csv")
    X = table.drop(columns="kind")
    expected = wm.LinearSVM(10, loss="logistic").fit(X, table["kind"]).predict_proba(X)
    written = pd.read_csv("out.csv").filter(like="probability").to_numpy()
    assert written == pytest.approx(expected, abs=1e-7)


def test_diagnose_takes_each_class_against_the_rest(run):
    pd.DataFrame({"x": [0.5, 1, 4, 4.5, 8, 9], "y": list("aabbcc")}).to_csv("line.csv", index=False)
    assert not run.json("diagnose line.csv --target y")["separable"]
    assert run.json("fit line.csv --target y --C inf")["status"] == "optimal"


def test_a_coding_of_another_loss_is_refused(run):
    assert "'logistic'" in run.error(f"fit {DATA} --multi-class multinomial")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "words"),
    [(FEW_FEATURES, "Crammer-Singer coding"), ("--loss logistic", "multinomial coding")],
)
def test_the_reports_methods_name_it(options, words, run):
    run.json(f"report {DATA} {options} --n-permutations 3 --output r.html")
    assert words in Path("r.html").read_text(encoding="utf-8")
