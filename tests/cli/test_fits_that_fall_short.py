"""A fit that ends far from the optimum is an error, unless the user set a limit."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

HOPELESS = "huge.csv --target kind"


@pytest.fixture(autouse=True)
def overlapping_classes_of_huge_values():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(1e18 * rng.standard_normal((60, 3)), columns=["a", "b", "c"])
    table.assign(kind=rng.choice(["ill", "well"], 60)).to_csv("huge.csv", index=False)


@pytest.mark.parametrize(
    "line",
    [
        f"fit {HOPELESS} --model kept",
        f"cv {HOPELESS} --output kept",
        f"permute {HOPELESS} --n-permutations 2 --output kept",
        f"report {HOPELESS} --n-permutations 2 --output kept",
        f"path {HOPELESS} --Cs 1,2",
    ],
)
@pytest.mark.slow
def test_nothing_is_written(run, line):
    Path("kept").write_text("as it was")
    message = run.error(line)
    assert "far from the optimum" in message
    assert "turn on standardize" in message
    assert Path("kept").read_text() == "as it was"


@pytest.mark.parametrize("limit", ["--max-iter 1", "--max-time 60"])
def test_a_limit_accepts_the_best_that_was_found(run, limit):
    assert run.json(f"fit {HOPELESS} --model a.model {limit}")["gap"] > 1e-3
    assert Path("a.model").exists()


def test_a_near_miss_only_warns(run):
    assert run.json("fit a.csv --target kind --tol 1e-300")["status"] == "precision_limit"
