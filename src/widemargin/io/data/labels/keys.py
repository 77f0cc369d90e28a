"""Columns that may identify samples, and what speaks for a pair of them as the key of a join."""

import math
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from itertools import product

from ....machine.arrays import Array
from ..cells.names import (
    plain_name,
    positions_by_name,
    quoted,
    sounds_like_a_covariate,
    sounds_like_a_key,
    sounds_like_a_saved_index,
    sounds_like_an_id,
)
from ..cells.numerals import is_missing
from ..cells.spellings import SAMPLE_SPELLINGS, as_number, canonical, is_integer, matched, unpadded

HEADER = "the header"  # of a gene table, taken as a column of ids
FIRST_CELLS = 24  # of a column, which are enough to rule out nearly every feature as a key
COINCIDENCE = 0.01  # whole numbers that match with a smaller chance than this are the same ids
_FRACTION = re.compile(r"[-+]?(\d*[.,]\d+([eE][-+]?\d+)?|\d+[eE]-\d+)")


class Column:
    """A column of either file."""

    def __init__(
        self,
        name: str,
        values: Array,
        declared: bool = False,  # by --id
        trusted: bool = False,  # to hold ids, as a gene table's header is
        is_feature: bool = False,  # by --feature, or in a model
    ) -> None:
        self.is_feature = is_feature
        self.name = name
        self.plain_name = plain_name(name)
        self.declared = declared
        self.trusted = declared or trusted
        cells = values.tolist() if values.dtype == object else list(values)
        spelled = {cell: canonical(cell) for cell in set(cells)}
        self.texts = [spelled[cell] for cell in cells]  # one for each row
        self.present = [text for text in self.texts if not is_missing(text)]
        self.values = set(self.present)

    @cached_property
    def is_integer(self) -> bool:
        return all(map(is_integer, self.values))

    @cached_property
    def is_digits(self) -> bool:
        """Whole numbers, which may be padded with zeros."""
        return all(is_integer(unpadded(text)) for text in self.values)

    @cached_property
    def is_measurement(self) -> bool:
        if self.trusted:
            return False
        if self.is_feature:
            return True
        is_numeric = all(is_integer(text) or _FRACTION.fullmatch(text) for text in self.values)
        has_fractions = is_numeric and not self.is_integer
        return has_fractions or sounds_like_a_covariate(self.name)

    @property
    def is_unique(self) -> bool:
        return len(self.values) == len(self.present)

    @property
    def is_mostly_unique(self) -> bool:
        return len(self.values) >= len(self.texts) / 2

    @cached_property
    def is_saved_index(self) -> bool:
        if self.declared or not self.is_integer:
            return False
        # R calls a saved index X when it reads it back.
        return sounds_like_a_saved_index(self.name) or (self.name == "X" and self.counts_rows)

    @property
    def counts_rows(self) -> bool:
        """It is 0, 1, 2, ... or 1, 2, 3, ..."""
        numbers = [str(number) for number in range(len(self.texts) + 1)]
        return self.texts in (numbers[:-1], numbers[1:])

    @property
    def holds_row_numbers(self) -> bool:
        """A saved index that starts low, even if its rows were then filtered or sorted."""
        return self.is_saved_index and min(map(int, self.values), default=0) <= len(self.texts)

    @cached_property
    def is_named_as_key(self) -> bool:
        if self.trusted or self.is_saved_index or sounds_like_an_id(self.name):
            return True
        return sounds_like_a_key(self.name) and self.is_mostly_unique

    @cached_property
    def may_identify(self) -> bool:
        """It could tell its file's rows apart, though a few may be repeated."""
        if not self.values or self.is_measurement:
            return False
        return self.is_named_as_key or self.is_mostly_unique

    @cached_property
    def rows(self) -> dict[str, list[int]]:
        """The rows that have each value."""
        return positions_by_name(self.texts)

    def __str__(self) -> str:
        return HEADER if self.name == HEADER else quoted(self.name)


class Evidence(IntEnum):
    """Why two columns are taken for the same ids, from the weakest reason to the strongest."""

    SAVED_INDEX = 0
    INTEGERS = 1  # which a measurement could also be
    NAMES = 2  # the same text, or the same numbers under an id's name
    DECLARED_IN_ONE = 3
    DECLARED_IN_BOTH = 4


@dataclass(frozen=True)
class Key:
    """A column of the data, and the column of the labels that holds its values."""

    data: Column
    labels: Column
    partners: dict[str, str]  # each of the data's ids, as the labels spell it

    @cached_property
    def rows(self) -> list[list[int]]:
        """For each sample, the rows of labels with its id."""
        return [
            self.labels.rows[self.partners[text]] if text in self.partners else []
            for text in self.data.texts
        ]

    @property
    def has_one_name(self) -> bool:
        return self.data.plain_name == self.labels.plain_name

    @cached_property
    def is_complete(self) -> bool:
        return all(self.rows)

    @property
    def is_by_position(self) -> bool:
        same_length = len(self.data.texts) == len(self.labels.texts)
        return same_length and all(k in rows for k, rows in enumerate(self.rows))

    @property
    def evidence(self) -> Evidence:
        if self.data.is_saved_index or self.labels.is_saved_index:
            return Evidence.SAVED_INDEX
        if self.data.declared and self.labels.declared:
            return Evidence.DECLARED_IN_BOTH
        if self.data.declared or self.labels.declared:
            return Evidence.DECLARED_IN_ONE
        if not self.data.is_integer or (self.has_one_name and self.data.is_named_as_key):
            return Evidence.NAMES
        return Evidence.INTEGERS

    def contradicts(self, other: "Key") -> bool:
        if other is self:
            return False
        pairs = zip(self.rows, other.rows, strict=True)
        return any(own and theirs and set(own).isdisjoint(theirs) for own, theirs in pairs)

    def __str__(self) -> str:
        if self.has_one_name:
            return quoted(self.data.name)
        return f"{self.data} of the data and {self.labels} of the labels"


def _is_coincidence(key: Key, tries: int) -> bool:
    """Could one of so many columns of counts match these whole numbers by chance?

    Draws from 0 to R - 1 hit k different ids out of m with chance m (m - 1) ... (m - k + 1) / R^k.
    """
    hits = len(key.partners)
    if hits == len(key.data.values) == len(key.labels.values):
        return False
    if hits <= len(key.data.values) / 2:
        return True
    n_ids = len(key.labels.values)
    largest_id = max(abs(int(text)) for text in key.labels.values)
    span = max(n_ids, largest_id + 1)
    log_chance = sum(math.log(n_ids - k) - math.log(span) for k in range(hits))
    return log_chance + math.log(tries) > math.log(COINCIDENCE)


def _key(data: Column, labels: Column, width: int) -> Key | None:
    if data.is_measurement or not labels.may_identify:
        return None
    one_name = data.plain_name == labels.plain_name
    # Several rows of one subject may share a row of labels. Other repeats mark a covariate.
    may_be_subjects = labels.is_unique and (one_name or not data.is_integer)
    if not (data.is_unique or data.is_named_as_key or may_be_subjects):
        return None
    integers = data.is_integer and labels.is_digits
    spellings = (unpadded,) if integers else SAMPLE_SPELLINGS
    key = Key(data, labels, matched(data.values, labels.values, spellings))
    if not key.partners:
        return None
    if integers and not one_name:
        both_named = data.is_named_as_key and labels.is_named_as_key
        tries = 1 if data.is_named_as_key else width
        finds_every_id = data.is_named_as_key and labels.is_unique and key.is_complete
        if not (both_named or finds_every_id) and _is_coincidence(key, tries):
            return None
    return key


def _keys(pairs: Iterable[tuple[Column, Column]], width: int) -> list[Key]:
    tried = (_key(data, labels, width) for data, labels in pairs)
    return [key for key in tried if key is not None]


def namesakes(data: Sequence[Column], labels: Sequence[Column]) -> list[tuple[Column, Column]]:
    """The pairs of columns that have one name in both files."""
    by_name = {column.plain_name: column for column in labels}
    return [(column, by_name[column.plain_name]) for column in data if column.plain_name in by_name]


def possible_keys(data: Sequence[Column], labels: Sequence[Column], width: int) -> list[Key]:
    """Columns pair with their namesakes first. `width` is the data's number of columns."""
    keys = _keys(namesakes(data, labels), width)
    # Two saved indexes match by their nature, so either may yet be another column's partner.
    paired = {key.data.plain_name for key in keys if key.evidence > Evidence.SAVED_INDEX}
    unpaired_data = [column for column in data if column.plain_name not in paired]
    unpaired_labels = [column for column in labels if column.plain_name not in paired]
    differently_named = (
        (own, theirs)
        for own, theirs in product(unpaired_data, unpaired_labels)
        if own.plain_name != theirs.plain_name
    )
    return keys + _keys(differently_named, width)


class Shortlist:
    """Says from a few cells whether a column of the data is worth comparing with the labels."""

    def __init__(self, labels: Collection[Column]) -> None:
        self.names = {column.plain_name for column in labels}
        self.ids: set[str] = set()
        for column in labels:
            if (column.may_identify or column.is_unique) and not column.holds_row_numbers:
                self.ids.update(unpadded(as_number(text)) for text in column.values)

    def admits(self, name: str, cells: Sequence[str]) -> bool:
        is_shared = plain_name(name) in self.names
        return is_shared or sounds_like_a_key(name) or self.holds(cells)

    def holds(self, cells: Sequence[str]) -> bool:
        """They are all different, and most are among the labels' ids."""
        has_repeats = len(set(cells)) < len(cells)
        if not cells or has_repeats:
            return False
        first = canonical(cells[0])
        if _FRACTION.fullmatch(first) and first not in self.ids:  # as nearly every feature's is
            return False
        n_known = sum(unpadded(as_number(cell)) in self.ids for cell in cells)
        return n_known >= len(cells) / 2
