"""Numbers such as -9999, which stand for a missing value where they lie far from all the others."""

import re

import numpy as np

from ....machine.arrays import Array

# Among thousands of features, some gene's extreme is any other code by chance.
SURE_CODES = (-999, -9999, -99999, -999999, -999.9, -9999.9, -999.99)
CODES = (*SURE_CODES, -9, -99, -99.9, -99.99, -777, -7777, -888, -8888, 99, 999, 9999, 99999)
# Times the range of the other values, by which a code lies outside it. True values have long tails
# upwards.
FAR_BELOW = 2
FAR_ABOVE = 10
LARGEST_CODE_OF_AMOUNTS = -99  # which is far enough from values that are never negative
_CODE = re.compile(r"-?[789]+([.,][09]*)?")


def may_be_a_code(cell: str) -> bool:
    return _CODE.fullmatch(cell) is not None


def are_codes(values: Array, codes: tuple[float, ...] = CODES) -> Array:
    """Their mask. NaN is none."""
    is_suspect = np.isin(values, codes)
    others = values[~is_suspect & np.isfinite(values)].astype(float)
    if len(others) == 0 or others.min() == others.max():
        return np.isin(values, SURE_CODES)
    low, high = others.min(), others.max()
    span = high - low
    is_far = (values < low - FAR_BELOW * span) | (values > high + FAR_ABOVE * span)
    is_no_amount = (values <= LARGEST_CODE_OF_AMOUNTS) & (low >= 0)
    return is_suspect & (is_far | is_no_amount)


def about_a_code(code: float, place: str) -> str:
    return (
        f"The value at {place} is {code:g}, far from all the others, so it is taken for a code "
        "that means missing. If it is a true value, write another in its place."
    )
