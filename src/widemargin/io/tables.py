"""Gives each column of a sheet its part."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from .names import Names, folded, sounds_like_an_id, tidy
from .request import Columns, InputError, listed, notice
from .sheet import IN_MEMORY, Sheet, Table


def in_order(names: Names, features: Sequence[str], kind: str) -> list[int]:
    """The places of a model's features."""
    if missing := [name for name in features if not names.matches(name)]:
        raise InputError(
            f"It lacks {len(missing):,} of the model's {len(features):,} features: "
            f"{listed(missing, 20)}."
        )
    places = [names.find(name, kind) for name in features]
    if len(set(places)) < len(places):
        raise InputError(
            f"Two of the model's features match one {kind}. Restore their letter case."
        )
    return places


def _is_id(sheet: Sheet, column: int) -> bool:
    fraction = re.compile(r"\s*[-+]?\d*[.,]\d*[1-9]\d*([eE][-+]?\d+)?\s*")
    return sounds_like_an_id(sheet.names[column]) and not any(
        map(fraction.fullmatch, sheet.peek(column))
    )


def _warn_of_counters(table: Table, vouched: set[str]) -> None:
    assert table.features is not None
    top = table.X[:1000]
    for j in np.flatnonzero((top[1:] > top[:-1]).all(axis=0)).tolist() if len(top) >= 10 else []:
        if (name := table.features[j]) not in vouched and not (top[:, j] % 1).any():
            notice(
                f"Column {name!r} counts upwards like an id, and is being used as a feature. "
                "Pass it to --id if it is one, or to --feature if it is not."
            )


def by_rows(
    sheet: Sheet,
    columns: Columns,
    wanted: list[str],
    optional: list[str],
    features: Sequence[str] | None,
) -> Table:
    """Samples as rows. With `features`, just those are read, in that order."""
    names = Names(sheet.names)
    other = {name: names.find(name) for name in wanted}
    other |= {name: names.find(name) for name in optional if names.matches(name)}
    ignored = {j for name in columns.ignore for j in names.matches(name) or [names.find(name)]}
    chosen = [] if features is None else in_order(names, features, "column")
    vouched = {names.find(name) for name in columns.feature}
    ids = [names.find(name) for name in columns.id]
    free = sorted(set(range(len(sheet.names))) - {*other.values(), *ignored, *chosen, *ids})
    if seen := [j for j in free if j not in vouched and _is_id(sheet, j)]:
        ids, free = ids + seen, sorted(set(free) - set(seen))
        if features is None:
            found = listed([sheet.names[j] for j in seen]).replace("''", "the unnamed column")
            notice(f"Taken as an id, and not as a feature: {found}. --feature overrides this.")
    if features is None:
        chosen = [names.find(sheet.names[j]) for j in free]  # which refuses a repeated name
        if not chosen:
            raise InputError("No column is left to be a feature. Check --delimiter and --ignore.")
    elif free and features:
        notice(f"The model does not use {listed([sheet.names[j] for j in free])}.")
    keys = {sheet.names[j] or "id": j for j in ids}
    table = sheet.read(chosen, other | keys)._replace(ids=list(keys))
    if features is None:
        _warn_of_counters(table, {sheet.names[j] for j in vouched})
    return table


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


def by_columns(
    sheet: Sheet, columns: Columns, features: Sequence[str] | None, labelled: set[str]
) -> Table:
    """Samples as columns. The first column that is no `labelled` sample names the rows."""
    names = Names(sheet.names)
    ignored = {names.find(name) for name in columns.ignore}
    samples = [j for j in range(len(sheet.names)) if j not in ignored]
    if len(samples) < 2:
        raise InputError("No column is left to be a sample. Check --delimiter and --ignore.")
    first = next((j for j in samples if folded(sheet.names[j]) not in labelled), None)
    if first is None:
        raise InputError("Every column is a sample. Add a first column that names the features.")
    samples.remove(first)
    table = sheet.read([names.find(sheet.names[j]) for j in samples], {"feature": first})
    found, X = _numbered([tidy(str(name)) for name in table.columns["feature"]]), table.X.T
    if features is None and folded(found[-1]) in ("total", "totals", "sum"):
        notice(
            f"The last row, {found[-1]!r}, is being used as a feature. If it is none, remove it."
        )
    if features is not None:
        X = X[:, in_order(Names(found), features, "row")]
        if len(found) > len(features):
            notice(f"The model does not use {len(found) - len(features):,} of the file's features.")
    ids = np.array(table.features, object)
    X = np.ascontiguousarray(X) if X.nbytes <= 4 * IN_MEMORY else X
    return Table(X, features or found, {"id": ids}, lambda k: f"column {ids[k]!r}", ["id"])
