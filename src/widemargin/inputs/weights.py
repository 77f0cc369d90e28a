"""Checks `sample_weight` and `class_weight`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..machine.arrays import Array
from ..problem.coding import Coding
from ..problem.weighting import Weighting
from .labels import unmasked


def _sample_weights(given: Any, n_samples: int) -> Array:
    given = unmasked("sample_weight", given)
    try:
        weights = np.asarray(given, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"sample_weight must hold one number for each row: {error}.") from None
    if weights.shape not in ((), (n_samples,)):
        raise ValueError(
            f"sample_weight has shape {weights.shape}, and X has {n_samples} rows. "
            "Give one weight for each row."
        )
    weights = np.full(n_samples, weights)
    bad = np.flatnonzero(~np.isfinite(weights) | (weights < 0))
    if len(bad) > 0:
        raise ValueError(
            f"sample_weight is {weights[bad[0]]} at row {bad[0]}. Weights must be finite and not "
            "negative; use 0 to leave a row out."
        )
    return weights


def _class_weights(given: Mapping[Any, float], labels: list[Any]) -> Array:
    unknown = [label for label in given if label not in labels]
    # A training fold may lack a class, so a stray key is a mistake only if a class goes without.
    if unknown and any(label not in given for label in labels):
        raise ValueError(
            f"class_weight names {unknown}, which y does not hold. Its keys must be among {labels}."
        )
    return np.array([given.get(label, 1.0) for label in labels], dtype=np.float64)


def weighting(
    sample_weight: Any, class_weight: Any, classes: Array, coding: Coding, n_samples: int
) -> Weighting:
    """`class_weight` is None, "balanced" or a mapping, as `options.check_svm` has seen to."""
    of_rows = None if sample_weight is None else _sample_weights(sample_weight, n_samples)
    if class_weight is None:
        return Weighting(coding, of_rows)
    if not isinstance(class_weight, Mapping):
        return Weighting(coding, of_rows, balanced=True)
    labels = [0, 1] if coding.multilabel else classes.tolist()
    if coding.multilabel and not (set(class_weight) <= {0, 1} and all(class_weight.values())):
        raise ValueError(
            f"class_weight={class_weight!r} does not suit multilabel targets. Use 'balanced', or "
            "positive weights for the keys 0 and 1, which then hold for every label."
        )
    return Weighting(coding, of_rows, _class_weights(class_weight, labels))
