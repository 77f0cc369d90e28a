"""Shrinks the vectors that go out to the workers.

Labels, costs and multipliers are nearly all one of a few values, and then take a bit or two a row.
That is for a real network: on a local cluster a fit is no quicker than with 64 bits a row. zlib
in its place makes that fit 1.4 times slower.
"""

import math
from typing import NamedTuple

import numpy as np

from ...machine.arrays import Array

SAMPLE_SIZE = 200  # entries among which the common values are looked for
LEAST_COUNT = 8  # in the sample. A value that is this frequent saves more than its mask costs
MOST_COMMON_VALUES = 4  # two classes' costs or multipliers, with either sign


class Packed(NamedTuple):
    """A mask has a bit for each entry. An entry that is in none has the commonest value."""

    shape: tuple[int, ...]
    common: list[float]  # the commonest first. If there is none, all the entries are rare
    common_masks: list[bytes]  # for each common value but the first
    rare: bytes  # the other values, in order
    rare_mask: bytes  # empty if all the entries are rare, or none


def _common_values(values: Array) -> list[float]:
    stride = len(values) // SAMPLE_SIZE
    if stride % 2 == 0:  # an even one would see only one class of labels that alternate
        stride += 1
    seen, counts = np.unique(values[::stride], return_counts=True)
    commonest = np.argsort(-counts)[:MOST_COMMON_VALUES]
    return [float(seen[k]) for k in commonest if counts[k] >= LEAST_COUNT]


def _bits(mask: bytes, size: int) -> Array:
    return np.unpackbits(np.frombuffer(mask, np.uint8), count=size).view(bool)


def pack(array: Array) -> Packed:
    values = np.ascontiguousarray(array, np.float64).ravel()
    common = _common_values(values)
    if not common:
        return Packed(array.shape, [], [], values.tobytes(), b"")
    masks = [np.packbits(values == value) for value in common]
    rare_mask = (~np.bitwise_or.reduce(masks)).tobytes()
    rare = values[_bits(rare_mask, len(values))].tobytes()
    common_masks = [mask.tobytes() for mask in masks[1:]]
    return Packed(array.shape, common, common_masks, rare, rare_mask if rare else b"")


def unpack(packed: Packed) -> Array:
    if not packed.common:
        return np.frombuffer(packed.rare).reshape(packed.shape).copy()
    size = math.prod(packed.shape)
    if packed.common_masks:
        codes = np.zeros(size, np.uint8)  # each entry's place in `common`
        for code, mask in enumerate(packed.common_masks, start=1):
            codes += code * _bits(mask, size).view(np.uint8)  # far quicker than masked assignment
        values = np.array(packed.common)[codes]
    else:
        values = np.full(size, packed.common[0])
    if packed.rare:
        values[_bits(packed.rare_mask, size)] = np.frombuffer(packed.rare)
    return values.reshape(packed.shape)
