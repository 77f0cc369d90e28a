"""Sheets that have a column for each sample, and a row for each feature."""

from collections.abc import Sequence

import numpy as np

from ....machine.arrays import Array
from ...messages import InputError, listed, notice
from ..cells.names import Names, folded, quoted, sounds_like_a_saved_index, tidy
from ..cells.numerals import are_words, is_number
from ..cells.spellings import SAMPLE_SPELLINGS, canonical, is_integer, matched
from ..labels.keys import Column
from ..options import Columns
from ..tables.reader import TableReader
from ..tables.table import IN_MEMORY, Table
from .model_features import ModelFeatures, numbered
from .request import DataFile, Request, Source
from .totals import MEANS, TOTALS, rows_of_data
from .unassigned_reads import COUNTERS, note_counters

LARGEST_COPY = 4 * IN_MEMORY  # bytes that are worth copying, so that each sample is contiguous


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
    numbers = set(filter(is_integer, header))
    if ids.holds_row_numbers:
        # pandas numbers columns as it does rows, so these must fit the columns alone.
        fits_columns = found == numbers == ids.values
        fits_rows = len(sheet.peek(0)) == len(ids.texts)
        return fits_columns and not fits_rows
    # A few ids such as 1, 2 and 3 are also among many numbered features.
    return len(found) > max(len(numbers), most_possible) / 2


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
    if (rows, samples) == sheet.gene_layout.shape:
        return
    difference = (
        f"Its second line declares {declared_rows:,} rows and {declared_samples:,} samples, and it "
        f"has {rows:,} and {samples:,}."
    )
    if rows < declared_rows:
        raise InputError(
            f"{difference} So it is probably a broken download. Download it again; or if you "
            "shortened it yourself, correct that line."
        )
    notice(difference)


def _parts(
    sheet: TableReader, columns: Columns, labelled: set[str], ignored_before: Sequence[str]
) -> tuple[int, list[int], list[str]]:
    """The column that names the rows, those of samples, and those that a later file must leave out.

    The first column that is no `labelled` sample names the rows, unless --id names another.
    """
    names = Names(sheet.names)
    unlabelled = [j for j, name in enumerate(sheet.names) if canonical(name) not in labelled]
    ignored = {j for name in columns.ignore for j in names.find_all(name)}
    declared = [j for name in columns.id for j in names.matches(name)]
    remembered = {j for name in ignored_before for j in names.matches(name) if j in unlabelled}
    remembered -= {*ignored, *declared}
    if remembered:
        notice(f"Left out, as in the fit: {listed([sheet.names[j] for j in sorted(remembered)])}.")
    ignored |= remembered
    unlabelled = [j for j in unlabelled if j not in ignored]
    declared = [j for j in declared if j in unlabelled]
    naming, *row_numbers = _leading_columns(sheet, unlabelled, declared)
    with_words = set(sheet.columns_with_words()).intersection(unlabelled)
    with_words = {j for j in with_words if are_words(sheet.peek(j))}
    totals = [j for j in unlabelled if folded(sheet.names[j]) in TOTALS | MEANS]
    descriptive = {*_annotations(sheet, names), *row_numbers, *with_words, *totals}
    descriptive -= {naming, *ignored}
    if descriptive:
        shown = ", ".join(quoted(sheet.names[j]) for j in sorted(descriptive))
        notice(f"Left out, as columns that describe the features and are no samples: {shown}.")
    others = {naming, *ignored, *descriptive}
    # `find` refuses a repeated name.
    samples = [names.find(name) for j, name in enumerate(sheet.names) if j not in others]
    if not samples:
        raise InputError("No column is left to be a sample. Check --delimiter and --ignore.")
    passed_over = {j for j in descriptive if j < naming} if declared else set()
    return naming, samples, [sheet.names[j] for j in sorted(ignored | passed_over)]


def _names_them(sheet: TableReader, column: str, features: ModelFeatures) -> bool:
    """Whether this file's column of that name holds the names of the model's features."""
    cells = [cell for j in Names(sheet.names).matches(column) for cell in sheet.peek(j)]
    known = Names(features.trained)
    return are_words(cells) and len(known.lacking(cells)) < len(cells) / 2


def _rows_of_features(X: Array, names: list[str], asked_for: set[str]) -> slice:
    rows = rows_of_data(X, names)
    start, stop = rows.start, rows.stop
    if folded(names[0]) in asked_for:
        start = 0
    while not asked_for.isdisjoint(map(folded, names[stop:])):
        stop += 1
    totals = [*names[:start], *names[stop:]]
    if totals:
        notice(
            f"Left out, as it sums up the other rows: {listed(totals)}. --feature overrides this."
        )
    return slice(start, stop)


def read(sheet: TableReader, request: Request, labelled: set[str]) -> DataFile:
    """`labelled` is from `labelled_names`. For a model, just its features are kept."""
    if request.wanted:
        raise InputError(
            f"With samples as columns, {listed(request.wanted)} must come from a file of labels: "
            "pass --labels."
        )
    columns = request.columns
    features = request.model_features
    ignored_before = request.remembered.ignored
    if features:
        ignored_before = [name for name in ignored_before if not _names_them(sheet, name, features)]
    naming, samples, ignored = _parts(sheet, columns, labelled, ignored_before)
    asked_for = set(map(folded, [*columns.feature, *request.features]))
    sheet.unwanted[naming] = COUNTERS - asked_for
    body = sheet.read(samples, [naming])
    note_counters(sheet.left_out)
    _check_declared_shape(sheet, len(body.X) + len(sheet.left_out))
    written = [tidy(str(name)) for name in body.others[naming]]
    if not any(written):
        raise InputError(f"Column {sheet.names[naming]!r} should name the features, and is empty.")
    row_names = numbered(written)
    lacking: list[str] = []
    if features is None:
        rows = _rows_of_features(body.X, row_names, asked_for)
        X = body.X[rows].T
        row_names = row_names[rows]
    else:
        positions = features.among(Names(row_names), "row")
        lacking = [name for name in features.needed if name not in positions]
        chosen = list(positions.values())
        if len(chosen) < len(row_names):
            n_unused = len(row_names) - len(chosen)
            notice(f"The model does not use {n_unused:,} of the file's features.")
        X = body.X.T[:, chosen]
        row_names = [row_names[j] for j in chosen]
    if X.nbytes <= LARGEST_COPY:
        X = np.ascontiguousarray(X)
    ids = np.array([sheet.names[j] for j in samples], object)
    table = Table(
        X=X,
        features=row_names,
        columns={"id": ids},
        place_of_row=lambda sample: f"column {ids[sample]!r}",
        ids=["id"],
        lacking=lacking,
    )
    return DataFile(table, Source(samples_as_columns=True, ignored=ignored))
