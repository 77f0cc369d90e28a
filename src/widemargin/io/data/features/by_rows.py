"""Gives each column its part, in a sheet that has a row for each sample."""

import re
from collections.abc import Collection, Sequence

import numpy as np

from ...messages import InputError, notice
from ..cells.names import Names, quoted, sounds_like_an_id
from ..cells.numerals import MISSING, is_number
from ..cells.spellings import canonical
from ..labels.keys import FIRST_CELLS, Shortlist
from ..options import Columns
from ..tables.reader import TableReader
from ..tables.table import Table
from .counters import counters_among, note_counters

_FRACTION = re.compile(r"\s*[-+]?\d*[.,]\d*[1-9]\d*([eE][-+]?\d+)?\s*")
TELLING_ROWS = range(10, 1000)  # fewer may count upwards by chance, and more add nothing


def _is_id(sheet: TableReader, column: int) -> bool:
    if not sounds_like_an_id(sheet.names[column]):
        return False
    return not any(_FRACTION.fullmatch(canonical(cell)) for cell in sheet.peek(column))


def warn_of_rising_columns(table: Table, vouched: Collection[str]) -> None:
    assert table.features is not None
    top = table.X[: TELLING_ROWS.stop]
    if len(top) < TELLING_ROWS.start:
        return
    vouched_names = Names(list(vouched))
    for j in np.flatnonzero((top[1:] > top[:-1]).all(axis=0)).tolist():
        name = table.features[j]
        if not vouched_names.matches(name) and not (top[:, j] % 1).any():
            notice(
                f"Column {name!r} counts upwards like an id, and is being used as a feature. "
                "Pass it to --id if it is one, or to --feature if it is not."
            )


def _is_text(cells: Sequence[str]) -> bool:
    """Text in most of them, as a stray word among numbers is a fault to be placed."""
    words = [cell for cell in cells if not is_number(cell) and cell.strip().lower() not in MISSING]
    return 2 * len(words) > len(cells)


def _shortlisted(sheet: TableReader, shortlist: Shortlist) -> tuple[set[int], set[int]]:
    """The columns that might join the labels; and those among them that hold text."""
    found, texts = set(), set()
    for j, cells in enumerate(sheet.first_cells(FIRST_CELLS)):
        if shortlist.admits(sheet.names[j], cells):
            found.add(j)
            if not all(is_number(cell) or cell.strip().lower() in MISSING for cell in cells):
                texts.add(j)
        elif cells and not is_number(cells[0]) and _is_text(cells):
            found.add(j)
            texts.add(j)
    return found, texts


def id_name(name: str, taken: Collection[str]) -> str:
    """What the predictions and the model call a column of ids, which may have no name."""
    if name:
        return name
    return "unnamed" if "id" in taken else "id"


def by_rows(
    sheet: TableReader,
    columns: Columns,
    wanted: list[str],
    optional: list[str],
    features: Sequence[str] | None,
    shortlist: Shortlist | None,
) -> Table:
    """With `features`, just those are read, in that order. A `shortlist` picks the candidates."""
    names = Names(sheet.names)
    roles = {name: names.find(name) for name in wanted}
    roles |= {name: names.find(name) for name in optional if names.matches(name)}
    ignored = {j for name in columns.ignore for j in names.find_all(name)}
    vouched = {names.find(name) for name in columns.feature}
    chosen = [] if features is None else names.find_features(features, "column")
    declared = ["" if names.id_matches(n) and not names.matches(n) else n for n in columns.id]
    ids = list(dict.fromkeys(map(names.find, declared)))
    free = set(range(len(sheet.names))) - {*roles.values(), *ignored, *chosen, *ids}

    evident_ids = [j for j in sorted(free - vouched) if _is_id(sheet, j)]
    ids += evident_ids
    free -= set(evident_ids)
    if evident_ids and features is None:
        found = ", ".join(quoted(sheet.names[j]) for j in evident_ids)
        notice(f"Taken as an id, and not as a feature: {found}. --feature overrides this.")
    counters = counters_among([sheet.names[j] for j in sorted(free - vouched)])
    note_counters(counters)
    free -= {j for name in counters for j in names.matches(name)}

    candidates: set[int] = set()
    texts: set[int] = set()
    if shortlist:
        candidates, texts = _shortlisted(sheet, shortlist)
        candidates = {j for j in candidates if len(names.matches(sheet.names[j])) == 1} | set(ids)
    if features is None:
        undecided = free & texts & candidates
        # `find` refuses a repeated name.
        chosen = [names.find(sheet.names[j]) for j in sorted(free - undecided)]
        if not chosen:
            raise InputError("No column is left to be a feature. Check --delimiter and --ignore.")
    else:
        undecided = free if features else set()

    body = sheet.read(chosen, [*roles.values(), *ids, *candidates])
    named_ids = {id_name(sheet.names[j], [*sheet.names, *roles]): j for j in ids}
    return Table(
        X=body.X,
        features=[sheet.names[j] for j in chosen],
        place_of_row=body.place_of_row,
        columns={name: body.others[j] for name, j in (roles | named_ids).items()},
        ids=list(named_ids),
        candidates={sheet.names[j]: body.others[j] for j in sorted(candidates)},
        unused=[sheet.names[j] for j in sorted(undecided)],
    )
