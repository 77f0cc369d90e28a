"""The relabellings of a design."""

import math
from typing import NamedTuple

import numpy as np

from ...machine import memory
from ...machine.arrays import Array
from ..row_order import RowOrder
from . import conditional, flip, uniform
from .scheme import Scheme, scheme_for

PLAIN_KINDS = ("within", "between", "flip")  # which do just what they say, whatever the confounds
COPIES_WHILE_LISTING_ALL = 3  # the sources, their labels, and the sources sorted


class Shuffles(NamedTuple):
    maps: Array  # (count, n)
    exhaustive: bool = False  # they are every distinct relabelling, with the true one first
    scheme: Scheme | None = None  # unless the caller gave the maps
    conditional: bool = False  # on the confounds

    @property
    def null(self) -> Array:
        """The maps to compare the true labels with."""
        return self.maps[1:] if self.exhaustive else self.maps

    @property
    def kind(self) -> str | None:
        return None if self.scheme is None else self.scheme.kind

    @property
    def kept_rows(self) -> Array | None:
        """The mask of the only rows on which they are exchangeable, unless they are on all."""
        if self.scheme is None or self.scheme.kind != "flip":
            return None
        return flip.balanced_rows(self.scheme)


def _keeping_class_sizes(scheme: Scheme, codes: Array, count: int, seed: int) -> Array:
    """Maps that fill the units of a stratum, in random order, with one class after another.

    If one class has the larger units, exchanging labels would even the classes out, and a model
    that only guesses the larger would pass. This splits a unit where a class ends, instead.
    """
    strata = scheme.strata_of_rows
    class_by_class = np.lexsort((codes, strata))
    rng = np.random.default_rng(seed)
    maps = np.empty((count, len(codes)), np.int32)
    for own in maps:
        turns = rng.permutation(len(scheme.strata))[scheme.units.of_row]
        own[np.lexsort((turns, strata))] = class_by_class
    return maps


def draw(shuffle: str, order: RowOrder, blocks: Array | None, count: int, seed: int) -> Shuffles:
    """`count` relabellings at random; or all, if they are equally likely and no more than that."""
    codes = order.codes
    if np.ptp(codes) == 0:
        raise ValueError("All the targets are the same, so there is nothing to shuffle.")
    scheme = scheme_for(shuffle, order, blocks)
    units = scheme.units
    labels = scheme.labels(codes)
    log_number = uniform.log_number_of_relabellings(labels, scheme.strata)
    if uniform.is_at_most(log_number, 1):
        raise ValueError(
            "Every group holds one label, so shuffling within the groups changes nothing. "
            "Set shuffle to 'between', which swaps the labels of whole groups."
        )
    exhaustive = uniform.is_at_most(log_number, count)
    rows_held = COPIES_WHILE_LISTING_ALL * math.exp(log_number) if exhaustive else count
    memory.require(rows_held * len(codes), "The list of permutations", "Lower n_permutations")

    if shuffle not in PLAIN_KINDS:
        may_split_units = blocks is None and not order.coding.is_regression
        sizes_matter = may_split_units and scheme.sizes_go_with_labels(codes)
        confounds = order.confounds
        if confounds is not None:
            if sizes_matter:
                confounds = np.column_stack([confounds, np.log(units.sizes)[units.of_row]])
            basis = conditional.basis_for(scheme, confounds)
            if basis.shape[1] > 0:
                sources = conditional.sources(scheme, basis, codes, order.coding, count, seed)
                return Shuffles(units.maps(sources), scheme=scheme, conditional=True)
        if sizes_matter:
            return Shuffles(_keeping_class_sizes(scheme, codes, count, seed), scheme=scheme)
    if exhaustive:
        return Shuffles(units.maps(uniform.all_sources(labels, scheme.strata)), True, scheme)
    return Shuffles(units.maps(uniform.random_sources(scheme.strata, count, seed)), False, scheme)
