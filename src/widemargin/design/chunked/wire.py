"""Shrinks the vectors that go out to the workers.

Labels, costs and multipliers are nearly all one of a few values, and then take a bit or two a row.
"""

import math
from typing import NamedTuple

import numpy as np

from ...machine.arrays import Array


class Packed(NamedTuple):
    shape: tuple[int, ...]
    common: list[float]
    masks: list[bytes]  # where each common value but the first stands, and then where the rest do
    rest: bytes


def pack(array: Array) -> Packed:
    values = np.ascontiguousarray(array, np.float64).ravel()
    seen, counts = np.unique(values[:: len(values) // 200 | 1], return_counts=True)
    common = [float(seen[k]) for k in np.argsort(-counts)[:4] if counts[k] >= 8]
    if not common:
        return Packed(array.shape, [], [], values.tobytes())
    masks = [np.packbits(values == value) for value in common]
    others = ~np.bitwise_or.reduce(masks)
    rest = values[_unpacked(others.tobytes(), len(values))]
    masks = [*masks[1:], others][: len(masks) - (len(rest) == 0)]
    return Packed(array.shape, common, [mask.tobytes() for mask in masks], rest.tobytes())


def _unpacked(mask: bytes, count: int) -> Array:
    return np.unpackbits(np.frombuffer(mask, np.uint8), count=count).view(bool)


def unpack(packed: Packed) -> Array:
    shape, common, masks, rest = packed
    if not common:
        return np.frombuffer(rest).reshape(shape).copy()
    size = math.prod(shape)
    codes = np.zeros(size, np.uint8)
    for code, mask in enumerate(masks[: len(common) - 1], 1):
        codes += _unpacked(mask, size) * np.uint8(code)
    out = np.array(common)[codes] if len(common) > 1 else np.full(size, common[0])
    if rest:
        out[_unpacked(masks[-1], size)] = np.frombuffer(rest)
    return out.reshape(shape)
