"""Gives each column its part, in a sheet that has a row for each sample."""

import re

from ...messages import InputError, notice
from ..cells.names import Names, quoted, sounds_like_a_subject, sounds_like_an_id
from ..cells.numerals import is_word
from ..cells.spellings import canonical
from ..labels.keys import FIRST_CELLS, Shortlist
from ..tables.reader import TableReader
from ..tables.table import Table
from .categorical import is_text
from .request import DataFile, Request, Source
from .totals import rows_of_data
from .unassigned_reads import counters_among, note_counters

_FRACTION = re.compile(r"\s*[-+]?\d*[.,]\d*[1-9]\d*([eE][-+]?\d+)?\s*")


def _is_id(sheet: TableReader, column: int) -> bool:
    name = sheet.names[column]
    if column in sheet.index_columns:
        return True
    is_numbered = name.isalnum() and name[-1].isdigit()  # as x12, which spares the patterns
    if is_numbered or not (sounds_like_an_id(name) or sounds_like_a_subject(name)):
        return False
    return not any(_FRACTION.fullmatch(canonical(cell)) for cell in sheet.peek(column))


def _shortlisted(sheet: TableReader, shortlist: Shortlist) -> tuple[set[int], set[int]]:
    """The columns that might join the labels; and those among them that hold any word."""
    candidates = set()
    with_words = set()
    for j, cells in enumerate(sheet.first_cells(FIRST_CELLS)):
        if shortlist.admits(sheet.names[j], cells):
            candidates.add(j)
            if any(map(is_word, cells)):
                with_words.add(j)
    return candidates, with_words


def _named_ids(names: Names, request: Request) -> list[int]:
    """The columns that --id names; or else those that a model remembers."""
    ids = request.columns.id
    if request.labels:  # some may be that file's
        ids = [name for name in ids if names.id_matches(name)]
    if not ids:
        remembered = Names(request.columns.ignore).lacking(request.remembered.ids)
        ids = [name for name in remembered if names.id_matches(name)]
    positions = []
    for name in ids:
        means_unnamed_column = names.id_matches(name) and not names.matches(name)
        positions.append(names.find("" if means_unnamed_column else name))
    return list(dict.fromkeys(positions))


def _without_totals(table: Table) -> Table:
    row_names = table.columns[table.ids[0]] if table.ids else None
    n = len(table.X)
    rows = rows_of_data(table.X, row_names)
    places = [table.place_of_row(row) for row in (*range(rows.start), *range(rows.stop, n))]
    if not places:
        return table
    notice(f"Left out, as it sums up the other rows: {', '.join(places)}.")
    return table.rows(rows)


def read(sheet: TableReader, request: Request) -> DataFile:
    """For a model that names its features, just those are read."""
    names = Names(sheet.names)
    features = request.model_features
    roles = {name: names.find(name) for name in request.wanted}
    roles |= {name: names.find(name) for name in request.optional if names.matches(name)}
    ignored = {j for name in request.columns.ignore for j in names.find_all(name)}
    declared_features = {names.find(name) for name in request.columns.feature}
    of_model = {} if features is None else features.among(names, "column")
    ids = _named_ids(names, request)
    taken = {*roles.values(), *ignored, *of_model.values(), *ids}
    free = set(range(len(sheet.names))) - taken

    evident_ids = [j for j in sorted(free - declared_features) if _is_id(sheet, j)]
    ids += evident_ids
    free -= set(evident_ids)
    if evident_ids and features is None:
        shown = ", ".join(quoted(sheet.names[j]) for j in evident_ids)
        notice(f"Taken as an id, and not as a feature: {shown}. --feature overrides this.")
    counters = counters_among([sheet.names[j] for j in sorted(free - declared_features)])
    note_counters(counters)
    free -= {j for name in counters for j in names.matches(name)}

    with_words: set[int] = set()
    if request.labels or features is None:
        with_words = {j for j in sheet.columns_with_words() if is_text(sheet.peek(j))}
    candidates: set[int] = set()
    if request.labels:
        candidates, possible_ids = _shortlisted(sheet, Shortlist(request.labels.candidates))
        with_words |= possible_ids
        candidates = {j for j in candidates | with_words if len(names.matches(sheet.names[j])) == 1}
        candidates.update(ids)
    if features is None:
        names.refuse_repeated(sorted(free))
        if not free:
            raise InputError("No column is left to be a feature. Check --delimiter and --ignore.")
        numeric = sorted(free - with_words)
        texts = {sheet.names[j]: j for j in sorted(free & with_words)}
    else:
        categorical = request.remembered.categories
        numeric = [j for name, j in of_model.items() if name not in categorical]
        texts = {name: j for name, j in of_model.items() if name in categorical}

    body = sheet.read(numeric, [*roles.values(), *ids, *candidates, *texts.values()])
    name_if_none = "unnamed" if "id" in [*sheet.names, *roles] else "id"
    named_ids = {sheet.names[j] or name_if_none: j for j in ids}
    table = Table(
        X=body.X,
        features=[sheet.names[j] for j in numeric],
        place_of_row=body.place_of_row,
        columns={name: body.others[j] for name, j in (roles | named_ids).items()},
        ids=list(named_ids),
        candidates={sheet.names[j]: body.others[j] for j in sorted(candidates)},
        texts={name: body.others[j] for name, j in texts.items()},
        header=sheet.names,
        unused=[] if features is None else [sheet.names[j] for j in sorted(free)],
        lacking=[name for name in request.features if name not in of_model],
    )
    return DataFile(_without_totals(table), Source(), table.features or ())
