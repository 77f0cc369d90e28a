"""A slice of the campaign, and the smallest case of each fault that it has found."""

import pytest
from marks import slow_after

from stress.judge import judge
from stress.problems import case

FAULTS = {
    "rounding hid the gap": [3, 245, 333, 528, 894],
    "a large penalty left alpha noisy": [2100, 2629],
    "nearly dependent columns left separability undecided": [5248],
    "the first Newton round crawled": [1462],
    "a coordinate finish crawled on tall data": [1867],
    "a round ended with every alpha at zero": [12204],
    "only merged rows were misplaced": [12787],
    "an offset magnified the rounding of alpha . y": [6079],
    "equal rows of different classes went unnoticed": [10968],
    "the logistic loss took its rounding for progress": [1055],
}


@pytest.mark.parametrize(
    "seed", [*slow_after(20, range(50, 200)), *(s for seeds in FAULTS.values() for s in seeds)]
)
def test_the_outcome_is_true(seed):
    assert judge(case(seed)).outcome in ("optimal", "inseparable", "precision_limit")
