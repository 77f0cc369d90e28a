"""Shrinks the vectors that go out to the workers.

Labels, costs and multipliers are nearly all one of three values, and then take two bits a row.
"""

from typing import NamedTuple

import numpy as np

from ...machine.arrays import Array, read_only
from ...machine.compiled import kernel


@kernel
def _encode(values: Array, common: Array, codes: Array, rest: Array) -> int:
    count = 0
    for i in range(len(values)):
        code = 3
        for k in range(3):
            code = k if values[i] == common[k] else code
        codes[i >> 2] |= code << 2 * (i & 3)
        rest[count] = values[i]
        count += code == 3
    return count


@kernel
def _decode(common: Array, codes: Array, rest: Array, out: Array) -> None:
    count = 0
    for i in range(len(out)):
        code = codes[i >> 2] >> 2 * (i & 3) & 3
        out[i] = common[code] if code < 3 else rest[count]
        count += code == 3


class Packed(NamedTuple):
    shape: tuple[int, ...]
    common: bytes
    codes: bytes
    rest: bytes


def pack(array: Array) -> Packed:
    values = read_only(np.ascontiguousarray(array, np.float64).ravel())
    seen, counts = np.unique(values[:: len(values) // 200 | 1], return_counts=True)
    common = np.append(seen[np.argsort(-counts)], np.zeros(3))[:3]
    codes, rest = np.zeros(-(-len(values) // 4), np.uint8), np.empty(len(values))
    count = _encode(values, common, codes, rest)
    return Packed(array.shape, common.tobytes(), codes.tobytes(), rest[:count].tobytes())


def unpack(packed: Packed) -> Array:
    shape, common, codes, rest = packed
    out = np.empty(shape)
    _decode(np.frombuffer(common), np.frombuffer(codes, np.uint8), np.frombuffer(rest), out.ravel())
    return out
