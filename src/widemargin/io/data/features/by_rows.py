"""Gives each column its part, in a sheet that has a row for each sample."""

import re
from collections.abc import Collection, Sequence

from ...messages import InputError, notice
from ..cells.names import Names, quoted, sounds_like_a_subject, sounds_like_an_id
from ..cells.numerals import is_missing, is_number
from ..cells.spellings import canonical
from ..labels.keys import FIRST_CELLS, Shortlist
from ..options import Columns
from ..tables.reader import TableReader
from ..tables.table import Table
from .counters import counters_among, note_counters

_FRACTION = re.compile(r"\s*[-+]?\d*[.,]\d*[1-9]\d*([eE][-+]?\d+)?\s*")


def _is_id(sheet: TableReader, column: int) -> bool:
    name = sheet.names[column]
    if not (sounds_like_an_id(name) or sounds_like_a_subject(name)):
        return False
    return not any(_FRACTION.fullmatch(canonical(cell)) for cell in sheet.peek(column))


def _is_word(cell: str) -> bool:
    return not is_number(cell) and not is_missing(cell)


def _is_text(cells: Sequence[str]) -> bool:
    """Text in most of them, as a stray word among numbers is a fault to be placed."""
    if not cells or is_number(cells[0]):
        return False
    return sum(map(_is_word, cells)) > len(cells) / 2


def _shortlisted(sheet: TableReader, shortlist: Shortlist) -> tuple[set[int], set[int]]:
    """The columns that might join the labels; and those among them that hold text."""
    candidates = set()
    texts = set()
    for j, cells in enumerate(sheet.first_cells(FIRST_CELLS)):
        if shortlist.admits(sheet.names[j], cells):
            candidates.add(j)
            if any(map(_is_word, cells)):
                texts.add(j)
        elif _is_text(cells):
            candidates.add(j)
            texts.add(j)
    return candidates, texts


def _declared_ids(names: Names, ids: Sequence[str]) -> list[int]:
    """The columns that --id names, each once."""
    positions = []
    for name in ids:
        means_unnamed_column = names.id_matches(name) and not names.matches(name)
        position = names.find("" if means_unnamed_column else name)
        if position not in positions:
            positions.append(position)
    return positions


def _id_name(name: str, taken: Collection[str]) -> str:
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
    """With `features`, just those that it has are read, in that order.

    A `shortlist` picks the candidates.
    """
    names = Names(sheet.names)
    roles = {name: names.find(name) for name in wanted}
    roles |= {name: names.find(name) for name in optional if names.matches(name)}
    ignored = {j for name in columns.ignore for j in names.find_all(name)}
    declared_features = {names.find(name) for name in columns.feature}
    chosen = [] if features is None else names.find_features(features, "column")
    ids = _declared_ids(names, columns.id)
    free = set(range(len(sheet.names))) - {*roles.values(), *ignored, *chosen, *ids}

    evident_ids = [j for j in sorted(free - declared_features) if _is_id(sheet, j)]
    ids += evident_ids
    free -= set(evident_ids)
    if evident_ids and features is None:
        shown = ", ".join(quoted(sheet.names[j]) for j in evident_ids)
        notice(f"Taken as an id, and not as a feature: {shown}. --feature overrides this.")
    counters = counters_among([sheet.names[j] for j in sorted(free - declared_features)])
    note_counters(counters)
    free -= {j for name in counters for j in names.matches(name)}

    candidates: set[int] = set()
    texts: set[int] = set()
    if shortlist:
        candidates, texts = _shortlisted(sheet, shortlist)
        candidates = {j for j in candidates if len(names.matches(sheet.names[j])) == 1}
        candidates.update(ids)
    if features is None:
        undecided = free & texts & candidates
        chosen = sorted(free - undecided)
        names.refuse_repeated(chosen)
        if not chosen:
            raise InputError("No column is left to be a feature. Check --delimiter and --ignore.")
    else:
        undecided = free if features else set()

    body = sheet.read(chosen, [*roles.values(), *ids, *candidates])
    named_ids = {_id_name(sheet.names[j], [*sheet.names, *roles]): j for j in ids}
    return Table(
        X=body.X,
        features=[sheet.names[j] for j in chosen],
        place_of_row=body.place_of_row,
        columns={name: body.others[j] for name, j in (roles | named_ids).items()},
        ids=list(named_ids),
        candidates={sheet.names[j]: body.others[j] for j in sorted(candidates)},
        unused=[sheet.names[j] for j in sorted(undecided)],
        lacking=names.lacking(features or ()),
    )
