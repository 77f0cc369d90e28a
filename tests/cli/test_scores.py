"""What --scoring measures: the right kind of target, and the class that the rates are about."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score


@pytest.mark.parametrize("command", ["fit", "cv", "path", "permute", "report --output a.html"])
def test_a_score_of_the_other_kind_of_target_is_refused(run, command):
    line = f"{command} a.csv --target c --ignore kind --regression --scoring accuracy"
    assert "'accuracy' is a score of classes" in run.error(line)
    assert "--regression" in run.error(f"{command} a.csv --target kind --scoring r2")


@pytest.mark.parametrize(("option", "positive"), [("", 2), ("--positive 1", 1)])
@pytest.mark.slow
def test_every_score_is_about_the_class_that_the_sensitivity_is(run, option, positive):
    rng = np.random.default_rng(0)
    kinds = np.tile([1, 1, 2], 20)
    values = rng.standard_normal((60, 2)) + kinds[:, None]
    pd.DataFrame(values, columns=["a", "b"]).assign(kind=kinds).to_csv("n.csv", index=False)
    line = f"cv n.csv --target kind --cv 2 --output o.csv {option} --scoring"
    found = run.json(line, "recall")
    assert found["positive"] == positive
    assert found["score"] == pytest.approx(found["sensitivity"])

    folds = [fold for _, fold in pd.read_csv("o.csv").groupby("fold")]
    f1 = [f1_score(fold.kind, fold.prediction, pos_label=positive) for fold in folds]
    assert run.json(line, "f1")["scores"] == pytest.approx(f1)
    calls = [(fold.prediction == positive).groupby(fold.kind == positive).mean() for fold in folds]
    ratios = [(1 - rates[True]) / (1 - rates[False]) for rates in calls]
    found = run.json(line, "neg_negative_likelihood_ratio")
    assert found["score"] == pytest.approx(-np.mean(ratios))


def test_a_site_that_no_training_fold_holds_is_named(run, table):
    sites = np.repeat(["east", "north", "south", "west"], 10)
    table.assign(site=sites).to_csv("s.csv", index=False)
    result = run("cv s.csv --target kind --confounds site --groups site --cv groups")
    assert "training rows lack ('site=east')" in result.stderr
