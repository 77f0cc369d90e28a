"""What a table's ids and order give away, and the scores that the commands print."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from liblinear import liblinearutil
from numpy.testing import assert_allclose
from scipy.signal import lfilter
from sklearn.model_selection import LeaveOneOut

import widemargin as wm

RNG = np.random.default_rng(0)
PATIENTS = np.tile(np.arange(20), 3)
VISITS = RNG.normal(size=(60, 50)) + RNG.normal(size=(20, 50))[PATIENTS]
NOISE = RNG.normal(size=(60, 50))
NAMES = np.array([f"P{k:02}" for k in PATIENTS])
Y = PATIENTS % 2


def write(X=VISITS, **columns):
    pd.DataFrame(X).add_prefix("x").assign(**{"y": Y} | columns).to_csv("x.csv", index=False)


def by_patient():
    return wm.cross_validate(wm.LinearSVM(), VISITS, Y, groups=PATIENTS)


@pytest.mark.parametrize(
    "columns",
    [
        {"patient_id": NAMES},
        {"id": PATIENTS},
        {"pid": PATIENTS},
        {"Donor": NAMES},
        {"visit_id": np.arange(60) // 2, "subject": NAMES, "sample_id": np.arange(60)},
    ],
    ids=lambda columns: "-".join(columns),
)
def test_an_id_that_repeats_shapes_the_folds_and_the_shuffle(run, columns):
    write(**columns)
    assert "repeats, so any folds" in run("cv x.csv --target y").stderr
    found = run.json("cv x.csv --target y")
    assert_allclose(
        [found["score"], *found["interval"]], [by_patient().score, *by_patient().interval]
    )
    test = run.json("permute x.csv --target y --n-permutations 19")
    assert (test["shuffle"], test["folds"], test["n_features"]) == ("between", "groups", 50)
    assert test["pvalue"] > 0.05


def test_so_does_a_patient_in_the_file_of_labels(run):
    samples = np.array([f"S{k}" for k in range(60)])
    pd.DataFrame(VISITS.T, columns=samples).rename("g{}".format).to_csv("genes.csv")
    labels = pd.DataFrame({"sample": samples, "bcr_patient_barcode": NAMES, "y": Y})
    labels.sample(frac=1, random_state=0).to_csv("y.csv", index=False)
    found = run.json("cv genes.csv --labels y.csv --target y")
    assert found["score"] == pytest.approx(by_patient().score)


def test_inside_given_groups_its_rows_move_together(run):
    write(patient_id=NAMES, site=PATIENTS // 4, block=PATIENTS)
    line = "permute x.csv --target y --groups site --n-permutations 9"
    run.json(f"{line} --ignore block --output a.csv")
    run.json(f"{line} --ignore patient_id --blocks block --output b.csv")
    assert Path("a.csv").read_text() == Path("b.csv").read_text()


@pytest.mark.parametrize(("cv", "n_folds"), [("5", 4), ("loo", 4), ("groups", 4), ("2", 2)])
def test_a_few_patients_give_as_many_folds_as_they_can(run, cv, n_folds):
    write(patient=PATIENTS // 5)
    assert len(run.json(f"cv x.csv --target y --cv {cv}")["scores"]) == n_folds


@pytest.mark.parametrize(
    ("columns", "options"),
    [
        ({"case": Y}, ""),
        ({"y": PATIENTS % 3, "class_id": PATIENTS % 3}, ""),
        ({"rep_id": np.arange(60) % 3}, ""),
        ({"batch_id": np.where(Y, 0, 1 + np.arange(60) % 7)}, ""),
        ({"index": np.arange(60) % 30}, ""),
        ({"patient_id": np.where(np.arange(60) < 9, "", np.arange(60).astype(str))}, ""),
        ({"patient_id": NAMES}, "--ignore patient_id"),
    ],
    ids=[
        "a flag",
        "the classes' numbers",
        "replicates",
        "a class in one batch",
        "two saved indexes",
        "blanks",
        "ignored",
    ],
)
def test_other_repeats_are_no_groups(run, columns, options):
    write(**columns)
    assert run.json(f"cv x.csv --target y {options}")["folds"] == "stratified"


def test_a_new_cohorts_visits_are_not_independent(run):
    write(NOISE + 9 * Y[:, None], patient_id=NAMES)
    run.json("fit x.csv --target y --model a.model")
    by_visit = run.json("predict a.model x.csv --ignore patient_id")["accuracy_interval"]
    assert run.json("predict a.model x.csv")["accuracy_interval"][0] < 0.85 < by_visit[0]


@pytest.mark.parametrize(
    ("name", "values", "is_kept"),
    [
        ("order", np.arange(1, 61), False),
        ("count", np.arange(60), False),
        ("line", np.arange(600, 0, -10), False),
        ("serial", np.delete(np.arange(1001, 1065), [3, 9, 10, 40]), False),
        ("shuffled", RNG.permutation(60), False),
        ("temperature", 20 + RNG.permutation(60), True),
        ("age", np.arange(20, 80), True),
        ("income", np.arange(60) ** 2, True),
        ("dose", np.arange(60) / 2, True),
    ],
)
def test_a_column_that_only_counts_the_rows_is_no_feature(run, name, values, is_kept):
    write(NOISE, **{name: values})
    assert run.json("fit x.csv --target y --model a.model")["n_features"] == 50 + is_kept
    assert run.json("predict a.model x.csv")["accuracy"] > 0.9
    assert run.json(f"fit x.csv --target y --feature {name}")["n_features"] == 51


def test_columns_of_ranks_are_features(run):
    write(NOISE.argsort(axis=0))
    assert run.json("fit x.csv --target y")["n_features"] == 50


@pytest.mark.parametrize("options", ["", "--repeats 3"])
def test_shuffled_folds_keep_the_stretches_of_a_series_whole(run, options):
    write(lfilter([1], [1, -0.8], NOISE, axis=0), y=np.arange(60) // 5 % 2)
    assert run.json(f"cv x.csv --target y --output o.csv {options}")["folds"] == "stretches"
    folds = pd.read_csv("o.csv").fold.to_numpy().reshape(-1, 5)
    assert not np.ptp(folds, axis=1).any()


def scores_in(page):
    rows = re.findall(r"<tr><td>([^<]*)</td><td>([-\d.]+)</td><td>([-\d.]+ to [-\d.]+)</td>", page)
    assert len({name for name, _, _ in rows}) == len(rows)
    return {name: (value, interval) for name, value, interval in rows}


def as_shown(result):
    return f"{result.score:.3f}", "{:.3f} to {:.3f}".format(*result.interval)


@pytest.mark.parametrize("scoring", ["accuracy", "roc_auc"])
@pytest.mark.slow
def test_the_report_gives_each_score_once_as_the_library_does(run, scoring):
    write(patient_id=NAMES)
    run.json(f"report x.csv --target y --scoring {scoring} --n-permutations 3 --output a.html")
    page = Path("a.html").read_text()
    shown = scores_in(page)
    assert len(shown) == 7  # with the rates, and the predictive values, of the two classes
    for name, own in ("accuracy", "accuracy"), ("ROC AUC", "roc_auc"):
        expected = wm.cross_validate(wm.LinearSVM(), VISITS, Y, groups=PATIENTS, scoring=own)
        assert shown[name] == as_shown(expected)
    text = re.sub("<img[^>]*>", "", page.partition("Leading features")[0])
    assert not re.search(r"0\.\d{4}", text)
    assert "relabellings between groups" in page


def test_the_reports_roc_auc_under_leave_one_out_is_from_rebalanced_folds(run):
    write(NOISE)
    run.json("report x.csv --target y --cv loo --C 1e-4 --n-permutations 1 --output a.html")
    shown = scores_in(Path("a.html").read_text())
    folds = {"cv": LeaveOneOut(), "scoring": "roc_auc"}
    assert shown["ROC AUC"] == as_shown(wm.cross_validate(wm.LinearSVM(1e-4), NOISE, Y, **folds))
    line = "cv x.csv --target y --cv loo --C 1e-4 --scoring roc_auc"
    assert run.json(f"{line} --no-rebalance")["score"] == 0 < run.json(line)["score"] - 0.3


def test_a_regression_has_intervals_and_a_fair_correlation(run):
    write(NOISE, y=VISITS[:, 0])
    line = "cv x.csv --target y --regression --cv loo --loss squared_epsilon_insensitive --C 1e-5"
    found = run.json(line)
    assert found["intervals"]["r2"] == pytest.approx(found["interval"])
    low, high = found["intervals"]["correlation"]
    assert low < 0 < high
    assert run.json(f"{line} --no-rebalance")["errors"]["correlation"] < -0.9


def test_a_calibrated_model_has_one_boundary_everywhere(run):
    y = 1 * (np.arange(60) % 5 == 0)
    X = NOISE + y[:, None]
    write(X, y=y)
    run.json("fit x.csv --target y --C 0.002 --probability --model a.model")
    run.json("predict a.model x.csv --output p.csv")
    run.json("export a.model --output a.liblinear")
    model = wm.load_model("a.model")
    expected = model.decision_function(pd.DataFrame(X).add_prefix("x"))
    assert abs(expected - X @ model.coef_[0] - model.intercept_).min() > 0.1
    table = pd.read_csv("p.csv")
    assert_allclose(table.decision, expected)
    assert (table.prediction == (table.probability_1 > 0.5)).all()
    _, _, values = liblinearutil.predict(
        [], X.tolist(), liblinearutil.load_model("a.liblinear"), "-q"
    )
    assert_allclose(np.ravel(values), expected)
