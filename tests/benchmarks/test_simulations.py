"""The simulations behind the figures in docs/studies.md, on a few studies each."""

import numpy as np
import pytest

from benchmarks import intervals, power, whole_brain


@pytest.mark.parametrize(
    ("design", "scoring"),
    [
        ("wide", "accuracy"),
        ("subjects", "roc_auc"),
        ("scans", "balanced_accuracy"),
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


def test_the_weights_sizes_miss_a_strong_wide_signal():
    found = {name: power.study("many", name, seed=0).found for name in power.STATISTICS}
    assert found["weight"] == 0
    assert min(found["association"], found["margin"]) > 0.8


@pytest.mark.slow
def test_a_part_of_the_whole_brain(capsys):
    whole_brain.main(["least-squares", "--spheres", "5", "--permutations", "9"])
    assert "0 spheres pass" in capsys.readouterr().out
