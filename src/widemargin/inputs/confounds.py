"""Checks `confounds`."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from ..design.kinds import to_host
from ..machine.arrays import Array
from .labels import unmasked


class AfterFilling(NamedTuple):
    """Confounds that are removed after a Pipeline's first step, an imputer, as the commands do."""

    values: Array


def confound_matrix(given: Any, n_samples: int) -> Array | None:
    """(n_samples, k). A single confound may come as a vector."""
    if given is None:
        return None
    if isinstance(given, AfterFilling):
        given = given.values
    given = unmasked("confounds", given.toarray() if sp.issparse(given) else to_host(given))
    try:
        values = np.array(given, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"confounds must hold numbers, with none missing: {error}. Give a category, such as "
            "the site, as a column of 0 and 1 for each of its values."
        ) from None
    if values.ndim not in (1, 2) or len(values) != n_samples:
        raise ValueError(
            f"confounds has shape {values.shape}, and X has {n_samples} rows. Give it a row for "
            "each, and a column for each confound."
        )
    if values.ndim == 1:
        values = values[:, None]
    bad = np.argwhere(~np.isfinite(values))
    if len(bad) > 0:
        row, column = bad[0]
        what = "a missing value (NaN)" if np.isnan(values[row, column]) else "infinity"
        raise ValueError(
            f"confounds holds {what} at row {row}, column {column} ({len(bad)} in all). Every "
            "value must be finite: fill them in, or drop those rows from X, y and confounds."
        )
    return values
