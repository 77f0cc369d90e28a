"""Checks the targets of a regression."""

from typing import Any

import numpy as np
from sklearn.utils import column_or_1d

from ..machine.arrays import Array
from .labels import require_one_per_row, unmasked


def target_array(y: Any, n_samples: int) -> Array:
    """A finite float64 for each row."""
    if y is None:
        raise ValueError("This regressor requires y to be passed, but the target y is None.")
    if type(y) is not np.ndarray or y.ndim != 1:
        y = column_or_1d(np.asarray(unmasked("y", y)), warn=True)
    if y.dtype.kind in "cmM":
        raise ValueError(f"y has type {y.dtype}, and regression needs real numbers.")
    try:
        targets = y.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"y must hold a number for each row: {error}. For classes, use LinearSVM."
        ) from None
    require_one_per_row(targets, n_samples, "target")
    bad = np.flatnonzero(~np.isfinite(targets))
    if len(bad) > 0:
        raise ValueError(
            f"y contains NaN or infinity at row {bad[0]}. Give that row a target, or drop it."
        )
    return targets
