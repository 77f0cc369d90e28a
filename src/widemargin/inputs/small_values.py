"""Notices data so small that a finite C leaves the model nearly constant.

The scores vary by at most about the total cost times the total variance of the columns.
"""

import math
from typing import Any

import numpy as np

from ..design import Design
from ..problem.coding import Coding
from .kernels import is_precomputed

FLAT_SCORES = 0.01  # scores that vary by less, in units of the margin, are nearly constant
SMALL_DEVIATION = 0.1  # if any column varies by more, it is C that is small, and that is a choice
TWO_ROWS_LEEWAY = 10  # how far two rows' squared distance may overstate the total variance


def may_matter(svm: Any, C: float, coding: Coding) -> bool:
    """Whether these settings leave the model at the mercy of the size of X."""
    is_exempt = svm.standardize or svm.l1_ratio or is_precomputed(svm) or coding.is_regression
    return math.isfinite(C) and not is_exempt


def small_value_warnings(design: Design, C: float, total_weight: float) -> list[Warning]:
    """A warning if the values of X are too small for this C, and otherwise none."""
    total_cost = C * total_weight
    with np.errstate(all="ignore"):
        # A look at two rows spares ordinary data the passes for the deviations.
        first_and_last = design.rows(np.array([0, design.shape[0] - 1]))
        difference = first_and_last.tdot(np.array([1.0, -1.0]))
        are_close = total_cost * (difference @ difference) < TWO_ROWS_LEEWAY * FLAT_SCORES
        if not are_close:
            return []
        deviations = design.column_deviations(np.ones(design.shape[0]))
        scores_are_flat = total_cost * (deviations @ deviations) < FLAT_SCORES
    values_are_small = 0 < deviations.max() < SMALL_DEVIATION
    if not (values_are_small and scores_are_flat):
        return []
    text = (
        f"The columns of X vary by at most {deviations.max():.1e}, and at that scale C={C:g} is "
        "so small that the model is nearly constant. Turn on standardize, or rescale X."
    )
    return [UserWarning(text)]
