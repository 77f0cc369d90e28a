"""The simulations behind the figures in docs/studies.md, on a few studies each."""

import numpy as np
import pytest

from benchmarks import intervals, power, whole_brain


@pytest.mark.parametrize("design", ["wide", "subjects"])
def test_the_interval_mostly_holds_the_true_accuracy(design):
    outcomes = [intervals.study(intervals.DESIGNS[design], seed) for seed in range(20)]
    assert np.mean([outcome.holds_folds for outcome in outcomes]) >= 0.75
    assert max(outcome.width for outcome in outcomes) < 0.5


def test_only_the_margin_finds_a_strong_wide_signal():
    assert power.study("many", "weight", seed=0)[0] == 0 < power.study("many", "margin", seed=0)[0]


@pytest.mark.slow
def test_a_part_of_the_whole_brain(capsys):
    whole_brain.main(["least-squares", "--spheres", "5", "--permutations", "9"])
    assert "0 spheres pass" in capsys.readouterr().out
