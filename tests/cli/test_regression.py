"""The commands under --regression."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from liblinear import liblinearutil
from numpy.testing import assert_allclose
from samples import measurements
from sklearn.datasets import dump_svmlight_file
from sklearn.metrics import mean_absolute_error

import widemargin as wm

X, y = measurements(40, 3)
X, y = X.round(4), (10 * y + 20).round(2)
LINE = "ages.csv --target age --regression --epsilon 0.5"
SVR = wm.LinearSVR(epsilon=0.5)


@pytest.fixture(autouse=True)
def ages(run):
    table = pd.DataFrame(X, columns=["a", "b", "c"]).assign(age=y)
    table.to_csv("ages.csv", index=False)
    return table


def test_fit_predict_and_export(run, ages):
    assert run.json(f"fit {LINE} --model a.model")["status"] == "optimal"
    expected = SVR.fit(X, y).predict(X)
    ages.assign(age=[None, *y[1:]]).to_csv("new.csv", index=False)
    found = run.json("predict a.model new.csv --output out.csv")
    assert_allclose(pd.read_csv("out.csv").prediction, expected)
    assert found["n_labelled"] == 39
    errors = found["errors"]
    assert errors["mean_absolute_error"] == pytest.approx(mean_absolute_error(y[1:], expected[1:]))
    assert errors["correlation"] == pytest.approx(np.corrcoef(y[1:], expected[1:])[0, 1])
    run.json("export a.model --output a.liblinear")
    theirs, *_ = liblinearutil.predict(y, X.tolist(), liblinearutil.load_model("a.liblinear"), "-q")
    assert_allclose(theirs, expected)


def test_other_files_give_the_same_model(run, ages):
    ages.to_csv("comma.csv", sep=";", decimal=",", index=False)
    ages.to_parquet("ages.parquet")
    dump_svmlight_file(X, y, "ages.svm", zero_based=False)
    expected = run.json(f"fit {LINE}")["primal"]
    for source in "comma.csv --target age", "ages.parquet --target age", "ages.svm":
        assert run.json(f"fit {source} --regression --epsilon 0.5")["primal"] == pytest.approx(
            expected
        )


def test_cv_permute_path_and_report(run):
    expected = wm.cross_validate(SVR, X, y)
    found = run.json(f"cv {LINE} --output out.csv")
    assert (found["scoring"], found["score"]) == ("r2", pytest.approx(expected.score))
    assert_allclose(pd.read_csv("out.csv").prediction, expected.predictions)
    assert run.json(f"permute {LINE} --n-permutations 19")["pvalue"] == 0.05
    assert run.json(f"permute {LINE} --test weights")["leading_features"][0]["for"] == "age"
    best = wm.LinearSVRCV(4, epsilon=0.5).fit(X, y).C_
    assert run.json(f"path {LINE} --Cs 4")["best_C"] == pytest.approx(best)
    report = run.json(f"report {LINE} --n-permutations 9 --output a.html")
    assert report["score"] == pytest.approx(expected.score)
    page = Path("a.html").read_text()
    assert "correlation" in page
    assert "accuracy" not in page


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit ages.csv --target age", "For a measurement, add --regression"),
        (f"fit {LINE} --loss logistic", "--loss logistic is for classes"),
        (f"fit {LINE} --probability", "--probability is for classes"),
        (f"cv {LINE} --class-weight balanced", "--class-weight is for classes"),
        (f"fit {LINE} --target a", "takes one target"),
        (f"fit {LINE} --C inf", "Use a finite C"),
        ("fit a.csv --target kind --epsilon 1", "Add --regression"),
        ("fit a.csv --target kind --regression", "column 'kind'"),
    ],
)
def test_mistakes_are_named(run, line, message):
    assert message in run.error(line)


def test_an_l1_penalty_counts_its_weights(run):
    model = wm.LinearSVR(0.06, epsilon=0.5, l1_ratio=1).fit(X, y)
    found = run.json(f"fit {LINE} --l1-ratio 1 --C 0.06")
    assert 0 < found["n_weights"] == np.count_nonzero(model.coef_) < 3
    assert found["primal"] == pytest.approx(model.certificate_.primal)
    counts = [row["n_weights"] for row in run.json(f"path {LINE} --l1-ratio 1 --Cs 4")["path"]]
    assert (counts[0], counts[-1]) == (0, 3)
