"""Turns the arguments that describe a permutation design into its relabellings."""

import math
import warnings
from typing import Any

import numpy as np

from ...design.foreign_arrays import to_host
from ...inputs import labels, options
from ...machine.arrays import Array
from ...resampling.shuffles.draw import Shuffles, draw
from ...resampling.shuffles.scheme import KINDS
from .study import Study

USUAL_LEVEL = 0.05


def _as_index_maps(permutations: Any, n: int) -> Array | None:
    """None unless they are one or more rows of n row numbers."""
    permutations = to_host(permutations)
    rows = [to_host(row) for row in permutations] if np.iterable(permutations) else []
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
            "classes, or set shuffle to 'between' if each group has one label."
        )
    return maps


def _warn_of_too_few_stretches(study: Study, drawn: Shuffles) -> None:
    order = study.row_order
    if drawn.kind == "within" and order.is_series:
        warnings.warn(
            "Neighbouring rows are alike, and the labels run in too few stretches to shuffle "
            "those. So single rows were shuffled, and a drift or a batch along the rows will pass "
            "for a signal. If you know the batches, give them as groups or confounds.",
            stacklevel=5,
        )
    if drawn.kind != "stretches":
        return
    if order.outlasts_its_segments:
        warnings.warn(
            "The target and the features both wander over much of the series, so a shared trend "
            "will pass for a signal. Test their changes from row to row instead.",
            stacklevel=5,
        )
    # Swapping two classes' names changes no score, so the least p-value may be 2 in so many.
    if drawn.exhaustive and 2 / len(drawn.maps) > USUAL_LEVEL:
        warnings.warn(
            "Neighbouring rows are alike, so whole stretches of one label were shuffled. Those "
            f"have only {len(drawn.maps)} relabellings, too few for a p-value of {USUAL_LEVEL}. If "
            "the rows are independent, set shuffle to 'within'.",
            stacklevel=5,
        )


def _warn_if_confounds_fix_the_labels(codes: Array, drawn: Shuffles) -> None:
    n_unchanged = sum(np.array_equal(codes.take(own), codes) for own in drawn.maps)
    if n_unchanged > max(1, USUAL_LEVEL * len(drawn.maps)):
        warnings.warn(
            f"The confounds nearly determine the labels: {n_unchanged / len(drawn.maps):.0%} of "
            "the relabellings given them are the true one, and no p-value can be less. These data "
            "cannot tell a signal from the confounds.",
            stacklevel=5,
        )


def _warn_of_too_few_flips(drawn: Shuffles) -> None:
    # Renaming all the groups alike changes no score.
    assert drawn.scheme is not None
    n_alike = math.factorial(np.bincount(drawn.scheme.strata).min())
    if drawn.exhaustive and n_alike / len(drawn.maps) > USUAL_LEVEL:
        warnings.warn(
            f"These groups have only {len(drawn.maps)} flips, too few for a p-value of "
            f"{USUAL_LEVEL}. With two classes that takes six groups.",
            stacklevel=5,
        )


def relabellings(study: Study) -> Shuffles:
    keywords = study.keywords
    shuffle = keywords["shuffle"]
    blocks = keywords["blocks"]
    permutations = keywords["permutations"]
    options.one_of("shuffle", shuffle, KINDS)
    codes = study.codes
    if permutations is not None:
        if blocks is not None or shuffle not in ("auto", "within"):
            raise ValueError("permutations takes the place of shuffle and blocks. Pass one kind.")
        return Shuffles(_given_maps(permutations, codes))
    block_ids = labels.ids("blocks", blocks, len(codes))
    count = options.count("n_permutations", keywords["n_permutations"])
    seed = options.seed_from(keywords["random_state"])
    drawn = draw(shuffle, study.row_order, block_ids, count, seed)
    if shuffle == "auto" and blocks is None:
        _warn_of_too_few_stretches(study, drawn)
    if shuffle == "flip":
        _warn_of_too_few_flips(drawn)
    if drawn.conditional:
        _warn_if_confounds_fix_the_labels(codes, drawn)
    return drawn


def relabellings_of_map(study: Study) -> Shuffles | None:
    """None for a map that is asked for its scores alone."""
    keywords = study.keywords
    are_given = keywords["permutations"] is not None
    if are_given or options.count("n_permutations", keywords["n_permutations"], least=0):
        return relabellings(study)
    return None
