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
NAMES_OF_A_TOTAL = "total", "totals", "sum"


def _names_the_rows(sheet: TableReader, ids: Column, header: set[str]) -> bool:
    """The first column holds these ids and the header has none, so no other spelling is tried."""
    first_cells = {canonical(cell) for cell in sheet.peek(0)}
    if ids.is_integer or not first_cells:
        return False
    return first_cells <= ids.values and header.isdisjoint(ids.values)


def _are_enough(found: set[str], header: set[str], ids: Column, sheet: TableReader) -> bool:
    """So many of the header's names were found among these ids that its columns are samples."""
    most_possible = min(len(header), len(ids.values))
    if not ids.is_integer:
        return len(found) > most_possible / 2
    numbered = set(filter(is_integer, header))
    if ids.holds_row_numbers:
        # pandas numbers columns as it does rows, so these must fit the columns alone.
        fits_columns = found == numbered == ids.values
        fits_rows = len(sheet.peek(0)) == len(ids.texts)
        return fits_columns and not fits_rows
    # A few ids such as 1, 2 and 3 are also among many numbered features.
    return len(found) > max(len(numbered), most_possible) / 2


def labelled_names(sheet: TableReader, labels: Sequence[Column]) -> set[str]:
    """The header's names that are samples of the labels, if enough are to mark a gene table."""
    header = {canonical(name) for name in sheet.names}
    best: set[str] = set()
    for ids in labels:
        if not ids.may_identify or _names_the_rows(sheet, ids, header):
            continue
        found = set(matched(header, ids.values, SAMPLE_SPELLINGS))
        if len(found) > len(best) and _are_enough(found, header, ids, sheet):
            best = found
    return best


def _numbered(names: list[str]) -> list[str]:
    """Several probes often share a gene's name."""
    seen: Counter[str] = Counter()
    numbered = []
    for name in names:
        seen[name] += 1
        numbered.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    repeated = [name for name, count in seen.items() if count > 1]
    if repeated:
        notice(
            f"These features come more than once, and are told apart by order: {listed(repeated)}."
        )
    return numbered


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
    if is_index and declared == [first]:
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


def _naming_and_sample_columns(
    sheet: TableReader, columns: Columns, labelled: set[str]
) -> tuple[int, list[int]]:
    """The first column that is no `labelled` sample names the rows, unless --id names another."""
    names = Names(sheet.names)
    ignored = {j for name in columns.ignore for j in names.find_all(name)}
    kept = [j for j in range(len(sheet.names)) if j not in ignored]
    unlabelled = [j for j in kept if canonical(sheet.names[j]) not in labelled]
    declared = [j for name in columns.id for j in names.matches(name) if j in unlabelled]
    naming, *row_numbers = _leading_columns(sheet, unlabelled, declared)
    descriptive = {*_annotations(sheet, names), *row_numbers} - {naming, *ignored}
    if descriptive:
        shown = ", ".join(quoted(sheet.names[j]) for j in sorted(descriptive))
        notice(f"Left out, as columns that describe the features and are no samples: {shown}.")
    # `find` refuses a repeated name.
    samples = [names.find(sheet.names[j]) for j in kept if j != naming and j not in descriptive]
    if not samples:
        raise InputError("No column is left to be a sample. Check --delimiter and --ignore.")
    return naming, samples


def by_columns(
    sheet: TableReader, columns: Columns, features: Sequence[str] | None, labelled: set[str]
) -> Table:
    """With a model's `features`, just those are kept, in that order."""
    naming, samples = _naming_and_sample_columns(sheet, columns, labelled)
    asked_for = set(map(folded, [*columns.feature, *(features or ())]))
    counters = sheet.leave_out_rows(naming, COUNTERS - asked_for)
    body = sheet.read(samples, [naming])
    note_counters(counters)
    _check_declared_shape(sheet, len(body.X) + len(counters))
    written = [tidy(str(name)) for name in body.others[naming]]
    if not any(written):
        raise InputError(f"Column {sheet.names[naming]!r} should name the features, and is empty.")
    row_names = _numbered(written)
    X = body.X.T
    lacking: list[str] = []
    if features is not None:
        names = Names(row_names)
        lacking = names.lacking(features)
        chosen = names.find_features(features, "row")
        X = X[:, chosen]
        n_unused = len(row_names) - len(chosen)
        row_names = [row_names[j] for j in chosen]
        if n_unused:
            notice(f"The model does not use {n_unused:,} of the file's features.")
    elif folded(row_names[-1]) in NAMES_OF_A_TOTAL:
        last = row_names[-1]
        notice(f"The last row, {last!r}, is being used as a feature. If it is none, remove it.")
    if X.nbytes <= LARGEST_COPY:
        X = np.ascontiguousarray(X)
    ids = np.array([sheet.names[j] for j in samples], object)
    return Table(
        X=X,
        features=row_names,
        columns={"id": ids},
        place_of_row=lambda sample: f"column {ids[sample]!r}",
        ids=["id"],
        lacking=lacking,
    )
