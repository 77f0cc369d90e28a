"""The simulations behind the figures in the docs, on a few studies each."""

import re

import numpy as np
import pytest
from samples import clusters

from benchmarks import (
    classes,
    conformal,
    differences,
    intervals,
    losses,
    power,
    serving,
    whole_brain,
)


@pytest.mark.parametrize(
    ("design", "scoring"),
    [
        ("wide", "accuracy"),
        ("subjects", "roc_auc"),
        ("scans", "balanced_accuracy"),
        ("subjects", "negative_predictive_value"),
        ("regression", "r2"),
        ("regression-subjects", "neg_mean_absolute_error"),
    ],
)
def test_the_interval_holds_the_true_score(design, scoring):
    outcomes = [intervals.study(intervals.DESIGNS[design], scoring, seed) for seed in range(30)]
    holds, width, bias = np.mean(outcomes, axis=0)
    assert holds >= 0.9
    assert width < 0.55
    assert abs(bias) < 0.1


@pytest.mark.slow
@pytest.mark.parametrize(
    "design", ["wide", "two-folds-no-signal", "subjects", "regression-weights"]
)
def test_sets_and_intervals_cover_new_rows(design):
    outcomes = [conformal.study(conformal.DESIGNS[design], seed) for seed in range(25)]
    assert 0.87 < np.mean([outcome.covered for outcome in outcomes]) < 0.95


def test_the_simulation_can_tell_sets_that_cover_too_little():
    assert conformal.study(conformal.DESIGNS["wrong:features-first"], seed=0).covered < 0.8


@pytest.mark.slow
@pytest.mark.parametrize(
    ("design", "scoring", "is_found"),
    [
        ("subjects", "accuracy", False),
        ("regression-alike", "r2", False),
        ("unequal", "roc_auc", True),
    ],
)
def test_the_interval_holds_the_true_difference(design, scoring, is_found):
    outcomes = [differences.study(differences.DESIGNS[design], scoring, seed) for seed in range(20)]
    holds, _, found = np.mean(outcomes, axis=0)
    assert holds >= 0.85
    assert found >= 0.6 if is_found else found <= 0.15


def test_the_weights_sizes_miss_a_strong_wide_signal():
    found = {name: power.study("many", name, seed=0).found for name in power.STATISTICS}
    assert found["weight"] == 0
    assert min(found["association"], found["margin"]) > 0.8


@pytest.mark.slow
def test_a_part_of_the_whole_brain(capsys):
    whole_brain.main(["least-squares", "--spheres", "5", "--permutations", "9"])
    assert "0 spheres pass" in capsys.readouterr().out


def cells_of_last_row(capsys):
    return capsys.readouterr().out.splitlines()[-1].strip("| ").split(" | ")


@pytest.mark.slow
def test_one_vs_rest_falls_behind_on_few_columns(capsys):
    classes.main(["clusters", "--columns-per-class", "1"])
    ovr, crammer_singer, linear_svc = map(float, cells_of_last_row(capsys)[2:])
    assert ovr + 0.1 < linear_svc < crammer_singer


def test_a_small_cost_spoils_only_the_uncalibrated_probabilities(tmp_path, capsys):
    X, y = clusters(150, 30, classes=3)
    np.savez(tmp_path / "own.npz", X=X, y=y)
    log_losses = {}
    for loss in ("squared_hinge", "logistic"):
        losses.main([str(tmp_path / "own.npz"), "--losses", loss, "--Cs", "0.1"])
        _, log_losses[loss] = map(float, cells_of_last_row(capsys)[-1].split(", "))
    assert 2 * log_losses["squared_hinge"] < log_losses["logistic"]


@pytest.mark.slow
def test_every_served_model_is_smaller_once_it_is_compact(capsys):
    serving.main(["--rows", "300", "--hashed-columns", "4096"])
    sizes = re.findall(r"kB: (\S+), (\S+)", capsys.readouterr().out)
    assert len(sizes) == 3
    for whole, compact in sizes:
        assert 2 * float(compact.replace(",", "")) < float(whole.replace(",", ""))
