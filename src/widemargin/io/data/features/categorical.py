"""Features that are words, such as yes and no, as columns of 0 and 1.

The encoding looks at no label, and a category that a fold's training rows lack is a column of
zeros there. So it is made once, before any folds.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from ....machine.arrays import Array
from ...messages import InputError, listed, notice
from ..cells.names import Names
from ..cells.numerals import (
    UNCOMPUTED,
    is_missing,
    is_number,
    is_word,
    missing_feature,
    not_a_number,
)
from ..cells.spellings import canonical
from ..labels.categories import distinct
from ..tables.table import BLOCK, Table, concatenated

Categories = Mapping[str, Sequence[str]]  # those of each column, in sorted order
MOST_CATEGORIES = 1000  # of a column, each of which becomes a dense column of X
# Rows beyond each category's first. If so many all have their category's label, that is no chance.
FEWEST_TO_GIVE_AWAY = 15
MOST_GRADES = 6  # more values, most of them numbers, are measurements
FEWEST_OF_A_GRADE = 3
NO_CATEGORY = -1
_GENOTYPE = re.compile(r"(?i)(([a-z])\2)+")
_QUANTITY = re.compile(r"[^\w\[(]*[\d.,]+ ?[^\d\s+]*|\d+[-/.]\d+[-/.]\d+.*")  # <5, 69 kg or a date


def is_text(cells: Iterable[str]) -> bool:
    """Mostly words; or a few grades, such as 1, 2 and 3+, whose words are too common for typos."""
    counts = Counter(cells)
    present = {cell: count for cell, count in counts.items() if not is_missing(cell)}
    word_counts = [count for cell, count in present.items() if is_word(cell)]
    if sum(word_counts) > sum(present.values()) / 2:
        return True
    return len(present) <= MOST_GRADES and min(word_counts, default=0) >= FEWEST_OF_A_GRADE


def indicator_names(column: str, categories: Sequence[str]) -> list[str]:
    """Of two categories, the later one says it all. A lone one says nothing."""
    telling = categories[1:] if len(categories) <= 2 else categories
    return [f"{column}={category}" for category in telling]


def columns_of(features: Sequence[str], categories: Categories) -> list[str]:
    """The columns of a file from which these features are made."""
    column_of = {
        name: column for column, own in categories.items() for name in indicator_names(column, own)
    }
    return list(dict.fromkeys(column_of.get(name, name) for name in features))


def _counts(values: Array) -> Counter[str]:
    """Of each category. Letter case counts only in alleles and genotypes, such as AA and Aa."""
    texts, codes = distinct(values)
    written: Counter[str] = Counter()
    for text, count in zip(texts, np.bincount(codes).tolist(), strict=True):
        if not is_missing(text):
            written[canonical(text)] += count
    spellings = {text.casefold() for text in written}
    are_alleles = len(spellings) == 1 and len(min(spellings)) == 1
    commonest: dict[str, str] = {}
    merged: Counter[str] = Counter()
    for text, count in written.most_common():
        plain = text if are_alleles or _GENOTYPE.fullmatch(text) else text.casefold()
        merged[commonest.setdefault(plain, text)] += count
    return merged


def _categories(table: Table, column: str) -> list[str]:
    counts = _counts(table.texts[column])
    if UNCOMPUTED in counts:
        raise not_a_number(UNCOMPUTED, f"column {column!r}")
    lone = [category for category, count in counts.items() if count == 1]
    if len(lone) > len(counts) / 2 or not 0 < len(counts) <= MOST_CATEGORIES:
        raise InputError(
            f"Column {column!r} holds neither numbers nor categories. It has {len(counts):,} "
            f"different values in {len(table.X):,} rows, such as {listed(list(counts), 3)}. "
            f"Categories repeat, and are at most {MOST_CATEGORIES:,}. If it is not a feature, pass "
            "it to --id or --ignore."
        )
    quantities = list(filter(_QUANTITY.fullmatch, counts))
    if len(quantities) > max(MOST_GRADES, len(counts) / 2):
        raise InputError(
            f"Column {column!r} holds quantities that are not all plain numbers, such as "
            f"{listed(sorted(quantities, key=is_number), 3)}. Write them as numbers, or pass it "
            "to --ignore."
        )
    if lone:
        notice(f"In column {column!r}, only one row has {listed(lone)}. Is it misspelt?")
    return sorted(counts, key=lambda category: (category.casefold(), category))


def found_in(table: Table) -> Categories:
    categories = {column: _categories(table, column) for column in table.texts}
    if categories:
        notice(f"Taken as categories, and coded as 0 and 1: {listed(list(categories))}.")
    return categories


def _codes(table: Table, column: str, categories: Sequence[str]) -> Array:
    """Each row's position among the categories, or NO_CATEGORY if its cell is missing."""
    texts, codes = distinct(table.texts[column])
    known = Names(categories)
    matches = [
        [NO_CATEGORY] if is_missing(text) else known.matches(canonical(text)) for text in texts
    ]
    unknown = [text for text, own in zip(texts, matches, strict=True) if len(own) != 1]
    if unknown:
        raise InputError(
            f"Column {column!r} has {listed(unknown)}, and the model knows only "
            f"{listed(categories)}. Correct it; or empty those cells, and pass --missing mean."
        )
    return np.array(matches)[codes, 0]


def refuse_copies_of_labels(
    table: Table, categories: Categories, y: Array, declared_features: Sequence[str]
) -> None:
    """A second spelling of the diagnosis, or a subject's name, would give a perfect score."""
    declared = Names(declared_features)
    for column, own in categories.items():
        codes = _codes(table, column, own)
        is_known = codes != NO_CATEGORY
        pairs = set(zip(codes[is_known].tolist(), y[is_known].tolist(), strict=True))
        determines_label = 1 < len(own) == len(pairs)
        is_no_chance = is_known.sum() - len(own) >= FEWEST_TO_GIVE_AWAY
        if determines_label and is_no_chance and not declared.matches(column):
            raise InputError(
                f"Column {column!r} gives the label away: each of its values goes with only one. "
                "Pass it to --ignore, or to --groups if it names subjects; or if it is a feature "
                "all the same, to --feature."
            )


def _indicators(
    table: Table, column: str, categories: Sequence[str], keeps_missing: bool
) -> dict[str, Array]:
    codes = _codes(table, column, categories)
    is_absent = codes == NO_CATEGORY
    if is_absent.any() and not keeps_missing:
        row = int(is_absent.argmax())
        raise missing_feature(str(table.texts[column][row]), table.place(row, column))
    names = indicator_names(column, categories)
    first_code = len(categories) - len(names)
    return {
        name: np.where(is_absent, np.nan, codes == code).astype(np.float32)
        for code, name in enumerate(names, start=first_code)
    }


def in_file_order(table: Table, categories: Categories) -> list[str]:
    """All the features, with each column's indicators in its place."""
    numeric = set(table.features or ())
    features = []
    for column in table.header:
        if column in categories:
            features += indicator_names(column, categories[column])
        elif column in numeric:
            features.append(column)
    return features


def encoded(
    table: Table, categories: Categories, features: Sequence[str], keeps_missing: bool
) -> Table:
    """With these features, or those of them that it has. The numeric ones are in that order."""
    indicators: dict[str, Array] = {}
    for column in table.texts:
        indicators |= _indicators(table, column, categories[column], keeps_missing)
    absent_columns = set(table.lacking)
    for column in absent_columns & categories.keys():
        absent_columns.update(indicator_names(column, categories[column]))
    present = [name for name in features if name not in absent_columns]
    if not present:
        raise InputError("No column that varies is left to be a feature.")
    is_numeric = np.array([name not in indicators for name in present])
    if is_numeric.sum() != table.X.shape[1]:
        raise InputError("A column has the name that a category would get, with =. Rename it.")
    height = 1 + BLOCK // len(present)

    def blocks() -> Iterator[Array]:
        for top in range(0, len(table.X), height):
            numbers = table.X[top : top + height]
            block = np.empty((len(numbers), len(present)), numbers.dtype)
            block[:, is_numeric] = numbers
            for j in np.flatnonzero(~is_numeric).tolist():
                block[:, j] = indicators[present[j]][top : top + height]
            yield block

    lacking = [name for name in features if name in absent_columns]
    return table._replace(X=concatenated(blocks()), features=present, lacking=lacking, texts={})
