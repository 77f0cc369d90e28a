"""A slice of the campaign, and the smallest case of each fault that it has found."""

import pytest
from marks import slow_after

from stress import regression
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


REGRESSION_FAULTS = {
    "a tube held every row only by rounding": [404, 696, 915],
    "a target's own rounding hid the gap": [2278],
    "the intercept less the targets' centre was rounded": [829],
    "the tube was narrowed blindly": [1001],
    "a Newton step on the rows went uphill": [858],
}


@pytest.mark.parametrize(
    "seed",
    [*slow_after(15, range(100)), *(s for seeds in REGRESSION_FAULTS.values() for s in seeds)],
)
def test_the_outcome_of_a_regression_is_true(seed):
    assert regression.judge(regression.case(seed)).outcome in ("optimal", "precision_limit")
