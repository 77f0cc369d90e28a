"""Sheets that have a column for each sample, and a row for each feature."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from ...messages import InputError, listed, notice
from ..cells.names import Names, folded, quoted, sounds_like_a_saved_index, tidy
from ..cells.numerals import is_number
from ..cells.spellings import SAMPLE_SPELLINGS, canonical, is_integer, matched
from ..labels.keys import Column
from ..options import Columns
from ..tables.gene_layouts import MAY_BE_BROKEN
from ..tables.reader import TableReader
from ..tables.table import IN_MEMORY, Table
from .counters import COUNTERS, note_counters

LARGEST_COPY = 4 * IN_MEMORY  # bytes that are worth copying, so that each sample is contiguous


def _names_the_rows(sheet: TableReader, ids: Column, header: set[str]) -> bool:
    """The first column holds these ids and the header has none, so no other spelling is tried."""
    first_cells = {canonical(cell) for cell in sheet.peek(0)}
    if ids.is_integer or not first_cells:
        return False
    return first_cells <= ids.values and header.isdisjoint(ids.values)


def labelled_names(sheet: TableReader, labels: Sequence[Column]) -> set[str]:
    """The header's names that are samples of the labels, if enough are to mark a gene table."""
    header = {canonical(name) for name in sheet.names}
    best: set[str] = set()
    for column in labels:
        if not column.may_identify:
            continue
        if _names_the_rows(sheet, column, header):
            continue
        found = set(matched(header, column.values, SAMPLE_SPELLINGS))
        if column.holds_row_numbers:
            # pandas numbers columns as it does rows, so these must fit the columns alone.
            fits_rows = len(sheet.peek(0)) == len(column.texts)
            enough = found == set(filter(is_integer, header)) == column.values and not fits_rows
        elif column.is_integer:
            # A few ids such as 1, 2 and 3 are also among many numbered features.
            numbered = [name for name in header if is_integer(name)]
            enough = 2 * len(found) > max(len(numbered), min(len(header), len(column.values)))
        else:
            enough = 2 * len(found) > min(len(header), len(column.values))
        if enough and len(found) > len(best):
            best = found
    return best


def _numbered(names: list[str]) -> list[str]:
    """Several probes often share a gene's name."""
    seen: Counter[str] = Counter()
    found = []
    for name in names:
        seen[name] += 1
        found.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    if repeated := [name for name, count in seen.items() if count > 1]:
        notice(
            f"These features come more than once, and are told apart by order: {listed(repeated)}."
        )
    return found


def _annotations(sheet: TableReader, names: Names) -> set[int]:
    """The columns in which a known layout describes the features."""
    if sheet.gene_layout is None:
        return set()
    named = {j for name in sheet.gene_layout.annotation_names for j in names.matches(name)}
    following = range(1, len(sheet.names))[: sheet.gene_layout.annotation_columns]
    return named | set(following)


def _leading_columns(sheet: TableReader, unlabelled: list[int], declared: list[int]) -> list[int]:
    """The column that names the features; and after it, any row numbers that were saved too."""
    if not unlabelled:
        raise InputError("Every column is a sample. Add a first column that names the features.")
    first, *later = unlabelled
    is_index = sounds_like_a_saved_index(sheet.names[first])
    if is_index and first in declared and len(declared) == 1:
        declared = []  # --id named the labels' unnamed column
    if declared and declared[0] != first:
        return [declared[0], first]
    numbers_rows = is_index and all(is_integer(canonical(cell)) for cell in sheet.peek(first))
    if numbers_rows and later and not all(map(is_number, sheet.peek(later[0]))):
        return [later[0], first]
    return [first]


def _check_declared_shape(sheet: TableReader, rows: int) -> None:
    if sheet.gene_layout is None or sheet.gene_layout.shape is None:
        return
    samples = len(sheet.names) - 1 - sheet.gene_layout.annotation_columns
    declared_rows, declared_samples = sheet.gene_layout.shape
    if (rows, samples) != sheet.gene_layout.shape:
        notice(
            f"Its second line declares {declared_rows:,} rows and {declared_samples:,} samples, "
            f"and it has {rows:,} and {samples:,}. {MAY_BE_BROKEN}"
        )


def by_columns(
    sheet: TableReader, columns: Columns, features: Sequence[str] | None, labelled: set[str]
) -> Table:
    """The first column that is no `labelled` sample names the rows, unless --id names another."""
    names = Names(sheet.names)
    ignored = {j for name in columns.ignore for j in names.find_all(name)}
    kept = [j for j in range(len(sheet.names)) if j not in ignored]
    unlabelled = [j for j in kept if canonical(sheet.names[j]) not in labelled]
    declared = [j for name in columns.id for j in names.matches(name) if j in unlabelled]
    naming, *row_names = _leading_columns(sheet, unlabelled, declared)
    descriptive = {*_annotations(sheet, names), *row_names} - {naming, *ignored}
    if descriptive:
        found = ", ".join(quoted(sheet.names[j]) for j in sorted(descriptive))
        notice(f"Left out, as columns that describe the features and are no samples: {found}.")
    # `find` refuses a repeated name.
    samples = [names.find(sheet.names[j]) for j in kept if j != naming and j not in descriptive]
    if not samples:
        raise InputError("No column is left to be a sample. Check --delimiter and --ignore.")

    asked_for = set(map(folded, [*columns.feature, *(features or ())]))
    counters = sheet.leave_out_rows(naming, COUNTERS - asked_for)
    body = sheet.read(samples, [naming])
    note_counters(counters)
    _check_declared_shape(sheet, len(body.X) + len(counters))
    written = [tidy(str(name)) for name in body.others[naming]]
    if not any(written):
        raise InputError(f"Column {sheet.names[naming]!r} should name the features, and is empty.")
    rows = _numbered(written)
    X = body.X.T
    if features is not None:
        X = X[:, Names(rows).find_features(features, "row")]
        if len(rows) > len(features):
            notice(f"The model does not use {len(rows) - len(features):,} of the file's features.")
    elif folded(rows[-1]) in ("total", "totals", "sum"):
        notice(f"The last row, {rows[-1]!r}, is being used as a feature. If it is none, remove it.")
    if X.nbytes <= LARGEST_COPY:
        X = np.ascontiguousarray(X)
    ids = np.array([sheet.names[j] for j in samples], object)
    return Table(X, features or rows, {"id": ids}, lambda k: f"column {ids[k]!r}", ["id"])
