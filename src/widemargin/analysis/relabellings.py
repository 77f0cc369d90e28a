"""Turns the arguments that describe a permutation design into its relabellings."""

import warnings
from typing import Any

import numpy as np

from ..estimators.study import Study
from ..inputs import labels, options
from ..machine.arrays import Array
from ..resampling import shuffles


def _as_index_maps(permutations: Any, n: int) -> Array | None:
    """None unless they are one or more rows of n row numbers."""
    rows = list(permutations) if np.iterable(permutations) else []
    if not rows or any(np.shape(row) != (n,) for row in rows):
        return None
    maps = np.array(rows)
    are_row_numbers = maps.dtype.kind in "iu" and maps.min() >= 0 and maps.max() < n
    return maps if are_row_numbers else None


def _given_maps(permutations: Any, codes: Array) -> Array:
    n = len(codes)
    maps = _as_index_maps(permutations, n)
    if maps is None:
        raise ValueError(
            f"permutations must hold one or more rows of {n} integers from 0 to {n - 1}: "
            "the labels of row k are y[permutations[k]]."
        )
    if (codes[maps] == codes).all():
        raise ValueError(
            "None of the permutations changes a label. Give maps that move labels between "
            "classes, or use shuffle='between' if each group has one label."
        )
    return maps


def asks_for_none(n_permutations: Any, permutations: Any) -> bool:
    """A map may be asked for its scores alone."""
    return permutations is None and options.count("n_permutations", n_permutations, least=0) == 0


def relabellings(
    study: Study,
    n_permutations: Any,
    shuffle: Any,
    blocks: Any,
    permutations: Any,
    random_state: Any,
) -> shuffles.Shuffles:
    """The arguments are as in `permutation_test`."""
    options.one_of("shuffle", shuffle, ("within", "between"))
    codes = study.codes
    groups = study.groups
    if permutations is not None:
        if blocks is not None or shuffle != "within":
            raise ValueError("permutations takes the place of shuffle and blocks. Pass one kind.")
        return shuffles.Shuffles(_given_maps(permutations, codes), exhaustive=False)
    block_ids = labels.ids("blocks", blocks, len(codes))
    count = options.count("n_permutations", n_permutations)
    seed = options.seed_from(random_state)
    drawn = shuffles.draw(codes, groups, block_ids, shuffle, count, seed)
    if blocks is None and groups is not None and shuffles.runs_in_stretches(codes, groups):
        warnings.warn(
            "The labels run in long stretches within the groups, and no `blocks` were given. "
            "If neighbouring rows are correlated, as scans are, shuffling single rows gives "
            "p-values that are too small. Pass blocks= with an id for each stretch, or "
            "blocks=range(len(y)) if the rows are independent.",
            stacklevel=3,
        )
    return drawn
