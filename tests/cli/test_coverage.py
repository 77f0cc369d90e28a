"""`predict --coverage`."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import gaussian

import widemargin as wm

FEATURES = ["größe", "b 2", "c"]


@pytest.mark.parametrize(
    ("options", "settings"),
    [
        ("--probability", {"Cs": [1.0], "probability": True}),
        ("--conformal --C 0.1 --compact", {"Cs": [0.1], "probability": True}),
        ("--conformal --Cs 0.01,1", {"Cs": [0.01, 1], "probability": True}),
        ("--conformal --loss logistic", {"Cs": [1.0], "loss": "logistic"}),
    ],
)
def test_sets_are_the_librarys(run, table, options, settings):
    run.json(f"fit a.csv --target kind --id sample --model a.model {options}")
    facts = run.json("predict a.model a.csv --coverage 0.95 --output p.csv")
    model = wm.LinearSVMCV(**settings).fit(table[FEATURES], table.kind)
    sets = model.predict_set(table[FEATURES], 0.95)
    written = pd.read_csv("p.csv")
    assert_array_equal(written[["in_set_ill", "in_set_well"]], sets)
    assert written.set.tolist() == [",".join(model.classes_[own]) for own in sets]
    assert facts["mean_set_size"] == written.set_size.mean() > 1
    assert facts["covered"] == sets[table.kind.to_numpy()[:, None] == model.classes_].mean()


def test_intervals_come_from_folds_of_the_whole_recipe(run, table):
    table.assign(age=3 * table["größe"] + table.site**2).to_csv("b.csv", index=False)
    recipe = "b.csv --target age --regression --id sample --ignore kind --confounds site "
    recipe += "--standardize --select anova --n-features 1"
    run.json(f"cv {recipe} --output folds.csv")
    folds = pd.read_csv("folds.csv")
    reach = np.sort(abs(folds.age - folds.prediction))[36]  # 0.9 of 41
    run.json(f"fit {recipe} --conformal --model a.model")
    facts = run.json("predict a.model b.csv --coverage 0.9 --output p.csv")
    written = pd.read_csv("p.csv")
    assert_allclose(
        written[["low", "high"]], np.add.outer(written.prediction.tolist(), [-reach, reach])
    )
    assert facts["covered"] == folds.age.between(written.low, written.high).mean()


def test_a_selection_does_not_make_the_sets_of_noise_small(run):
    X, y = np.random.default_rng(0).standard_normal((2, 60, 400)), np.arange(60) % 2
    np.savez("a.npz", X=X[0], y=y)
    np.savez("b.npz", X=X[1], y=y)
    run.json("fit a.npz --select anova --n-features 10 --conformal --model a.model")
    assert run.json("predict a.model b.npz --coverage 0.9")["covered"] > 0.8


def test_several_labels(run):
    X = gaussian(60, 3)[0]
    table = pd.DataFrame({"a": X[:, 0], "p": X[:, 0] > X[:, 1], "q": X[:, 0] > X[:, 2]}) * 1
    table.to_csv("b.csv", index=False)
    run.json("fit b.csv --target p --target q --conformal --model a.model")
    facts = run.json("predict a.model b.csv --coverage 0.9 --output p.csv")
    sets = pd.read_csv("p.csv")[["in_set_p", "in_set_q"]].to_numpy()
    assert facts["covered"] == (sets >= table[["p", "q"]].to_numpy()).all(axis=1).mean() >= 0.9


def test_a_coverage_that_cannot_be_given_is_refused(run):
    run.json("fit a.csv --target kind --id sample --model a.model")
    assert "--conformal" in run.error("predict a.model a.csv --coverage 0.9")
    run.json("fit sites.csv --target kind --id sample --groups site --conformal --model a.model")
    assert "at least 9 groups" in run.error("predict a.model a.csv --coverage 0.9")
    assert "between 0 and 1" in run.error("predict a.model a.csv --coverage 90")
