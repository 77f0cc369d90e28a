"""A slice of the campaign, and the smallest case of each fault that it has found."""

import pytest
from marks import slow, slow_after

from stress import kernel, l1, regression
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
    "a huge column magnified the rounding of the margins in alpha": [8323],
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
    "equal rows held the tube from both sides": [slow(3424)],
    "the sweeps' working set was empty": [1658, 1883, 4056],
}


@pytest.mark.parametrize(
    "seed",
    [*slow_after(15, range(100)), *(s for seeds in REGRESSION_FAULTS.values() for s in seeds)],
)
def test_the_outcome_of_a_regression_is_true(seed):
    assert regression.judge(regression.case(seed)).outcome in ("optimal", "precision_limit")


L1_FAULTS = {
    "weights over eight orders made the rounds crawl": [15],
    "the rounds took a stall for the end": [248],
    "an offset's rounding crossed the threshold": [349],
    "the intercept's error was measured by the threshold": [2544, 4523, 4893],
    "a forecast of beta set the thresholds": [3411],
    "every column was constant": [25, 132],
    "the interior point's equations cancelled": [1809, 1867],
    "the cap on its costs held rows back": [1438],
}


@pytest.mark.parametrize(
    "seed", [*slow_after(15, range(125, 225)), *(s for seeds in L1_FAULTS.values() for s in seeds)]
)
@pytest.mark.slow
def test_the_outcome_under_l1_is_true(seed):
    assert l1.judge(l1.case(seed)).outcome in ("optimal", "inseparable", "precision_limit")


KERNEL_FAULTS = {
    "a target's rounding hid the gap": [51, 216],
    "a margin was rounded up to 1": [907, 971],
    "a multiplier at its bound was taken as free": [57, 462, 999],
    "Crammer and Singer's multipliers were rougher than their weights": [1267, 2279, 2930, 4286],
    "only a refined point could be stretched clear": [4100],
    "the factor kept the hulls apart by less than K can show": [slow(3413)],
}


@pytest.mark.parametrize(
    "seed",
    [*slow_after(15, range(100, 200)), *(s for seeds in KERNEL_FAULTS.values() for s in seeds)],
)
def test_the_outcome_on_a_kernel_is_true(seed):
    assert kernel.judge(kernel.case(seed)).outcome in ("optimal", "inseparable", "precision_limit")


@pytest.mark.usefixtures("kernels_seem_large")
@pytest.mark.parametrize("seed", slow_after(15, range(100, 200)))
def test_the_outcome_on_an_unfactored_kernel_is_true(seed):
    assert kernel.judge(kernel.case(seed)).outcome in ("optimal", "inseparable", "precision_limit")
