import numpy as np
import pytest
from marks import slow_except

from benchmarks.null import DESIGNS, pvalues

VALID = [name for name in DESIGNS if not name.startswith("wrong")]


@pytest.mark.parametrize(
    "design", slow_except(["free", "within", "between", "pooled", "blocks"], VALID)
)
@pytest.mark.slow
def test_valid_designs_find_nothing_in_noise(design):
    assert np.mean(pvalues(design, studies=12, permutations=19)) > 0.3


@pytest.mark.parametrize("design", slow_except(["stretches", "older-cases", "some-mixed"], VALID))
@pytest.mark.slow
def test_valid_designs_find_a_signal(design):
    assert np.median(pvalues(design, studies=5, permutations=19, has_signal=True)) <= 0.2


@pytest.mark.parametrize("design", ["wrong:sites-ignored", "wrong:features-first"])
def test_the_simulation_can_tell_an_invalid_test(design):
    assert np.mean(pvalues(design, studies=12, permutations=19)) < 0.15
