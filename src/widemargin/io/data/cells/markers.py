"""The user's own markers of a missing value, from --na."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ....machine.arrays import Array
from .numerals import as_float
from .spellings import as_text


def _number(text: str) -> float:
    """NaN for a word, of which "true" and "inf" are two."""
    return as_float(text) if any(map(str.isdigit, text)) else math.nan


class Markers(NamedTuple):
    """A word matches in any letter case, and a number however it is written.

    One with a comma, which may be a decimal mark or may group thousands, is taken as a word.
    """

    words: frozenset[str]
    numbers: tuple[float, ...] = ()

    @classmethod
    def of(cls, given: Iterable[str]) -> "Markers":
        numbers = {text.strip().lower(): _number(text) for text in given if text.strip()}
        words = frozenset(text for text, number in numbers.items() if math.isnan(number))
        return cls(words, tuple(numbers[text] for text in numbers if text not in words))

    def without_words(self, cells: list[str]) -> list[str]:
        """Those cells are emptied."""
        if not self.words:
            return cells
        return ["" if cell.strip().lower() in self.words else cell for cell in cells]

    def among_numbers(self, values: Array) -> Array:
        """Their mask. In float32, a marker is rounded as the values were."""
        numbers: Sequence[float] | Array = self.numbers
        if values.dtype.kind == "f":
            numbers = np.array(self.numbers, values.dtype)
        return np.isin(values, numbers)

    def _among_texts(self, values: Array) -> Array:
        cells = values.ravel().tolist()
        texts = {cell: as_text(cell).lower() for cell in set(cells)}
        marked = {
            cell
            for cell, text in texts.items()
            if text in self.words
            or (self.numbers and _number(text.replace(",", ".")) in self.numbers)
        }
        return np.array([cell in marked for cell in cells]).reshape(values.shape)

    def emptied(self, values: Array) -> Array:
        """A column of any type, in which those cells are missing."""
        is_numeric = values.dtype.kind in "fiu"
        is_marked = self.among_numbers(values) if is_numeric else self._among_texts(values)
        if not is_marked.any():
            return values
        if values.dtype.kind == "f":
            return np.where(is_marked, np.nan, values)
        return np.where(is_marked, "", values.astype(object))
