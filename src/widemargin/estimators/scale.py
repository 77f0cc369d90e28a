"""Notices data so small that a finite C leaves the model nearly constant."""

import numpy as np

from ..design import Design

FAINT = 0.01


def advice(design: Design, C: float, total_weight: float) -> str:
    """The text of a warning, or nothing. The scores vary by at most about total cost x variance."""
    n, total = design.shape[0], C * total_weight
    with np.errstate(all="ignore"):
        apart = design.rows(np.array([0, n - 1])).tdot(np.array([1.0, -1.0]))
        if not total * (apart @ apart) < 10 * FAINT:  # spares ordinary data the passes below
            return ""
        deviations = design.column_deviations(np.ones(n))
        if not (0 < deviations.max() < 0.1 and total * (deviations @ deviations) < FAINT):
            return ""
    return (
        f"The columns of X vary by at most {deviations.max():.1e}, and at that scale C={C:g} is "
        "so small that the model is nearly constant. Use standardize=True, or rescale X."
    )
