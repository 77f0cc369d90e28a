"""Numbers such as -9999, which stand for a missing value where they lie far from all the others."""

import re

import numpy as np

from ....machine.arrays import Array

CODES = (-9, -99, -999, -9999, -99999, -999999, 99, 999, 9999, 99999, 999999)
# Among thousands of features, some gene's extreme is one of the other codes by chance.
SURE_CODES = (-999, -9999, -99999, -999999)
FAR = 2  # times the range of the other values, by which a code lies outside it
LARGEST_CODE_OF_AMOUNTS = -99  # which is far enough from values that are never negative
_NINES = re.compile(r"-?9+([.,]0*)?")


def may_be_a_code(cell: str) -> bool:
    return _NINES.fullmatch(cell) is not None


def are_codes(values: Array, codes: tuple[int, ...] = CODES) -> Array:
    """Their mask. NaN is none."""
    is_suspect = np.isin(values, codes)
    others = values[~is_suspect & np.isfinite(values)].astype(float)
    if len(others) == 0 or others.min() == others.max():
        return np.isin(values, SURE_CODES)
    low, high = others.min(), others.max()
    reach = FAR * (high - low)
    is_far = (values < low - reach) | (values > high + reach)
    is_no_amount = (values <= LARGEST_CODE_OF_AMOUNTS) & (low >= 0)
    return is_suspect & (is_far | is_no_amount)


def about_a_code(code: float, place: str) -> str:
    return (
        f"The value at {place} is {code:.0f}, far from all the others, so it is taken for a code "
        "that means missing. If it is a true value, change it a little."
    )
