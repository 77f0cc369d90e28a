"""Pairs each sample with its row of a file of labels: by id if there is one, or by position."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from ....machine.arrays import Array
from ...messages import InputError, listed, notice
from ..cells.names import quoted
from ..cells.numerals import are_words
from ..cells.spellings import canonical
from ..options import Columns
from ..tables.table import Table
from .keys import Column, Evidence, Key, namesakes, possible_keys
from .label_file import LabelFile

NO_ROW = -1
OR_BY_POSITION = "Or if both files have their samples in one order, pass --by-position."


def _refuse_contradictions(best: Key, keys: list[Key]) -> None:
    """A key that is as good as the best, or has one name in both files, must agree with it."""
    is_declared = best.evidence >= Evidence.DECLARED_IN_ONE
    for key in keys:
        is_as_good = key.evidence == best.evidence and (key.is_complete or key.has_one_name)
        is_namesake = key.has_one_name and key.evidence > Evidence.SAVED_INDEX
        must_agree = is_as_good or (is_namesake and not is_declared)
        if must_agree and key.contradicts(best):
            raise InputError(
                f"Joining on {best} pairs the samples with other rows than joining on {key}. "
                "Name the column that identifies the samples with --id."
            )


def _best(keys: list[Key]) -> Key:
    """The best attested of those that find every sample, and then the one with fewest repeats."""
    return max(
        keys,
        key=lambda key: (
            key.evidence,
            key.is_complete,
            key.has_one_name,
            len(key.partners),
            -sum(map(len, key.rows)),
            key.data.is_named_as_key,
        ),
    )


def _index_is_an_id(key: Key) -> bool:
    """A saved index may hold true ids: high numbers, or a reordering of a named column's."""
    sides = key.data, key.labels
    numbered = [column for column in sides if column.holds_row_numbers]
    if not numbered or any(column.declared for column in sides):
        return True
    both_saved = all(column.is_saved_index for column in sides)
    both_named = all(column.is_named_as_key for column in sides)
    return both_named and not both_saved and not numbered[0].counts_rows


def _possible_ids(columns: Sequence[Column]) -> list[Column]:
    """Those that are named as ids come first."""
    possible = [
        column for column in columns if column.may_identify and not column.holds_row_numbers
    ]
    return sorted(possible, key=lambda column: not column.is_named_as_key)


def _refuse_unmatched_ids(data: Sequence[Column], labels: Sequence[Column]) -> None:
    """Labels that say whose they are need not be in the data's order."""
    own, theirs = _possible_ids(data), _possible_ids(labels)
    if not own:  # then a subject's id beside each of their scans is only a group
        theirs = [column for column in theirs if len(column.values) > len(column.texts) / 2]
    if not theirs:
        return
    in_data = f"{own[0]} of the data has {listed(own[0].texts, 3)}" if own else "the data has none"
    raise InputError(
        f"None of its columns holds the data's ids. Its column {theirs[0]} has "
        f"{listed(theirs[0].texts, 3)}, and {in_data}. Give both files the same ids, and name "
        f"their column with --id. {OR_BY_POSITION}"
    )


def _refuse_reordered_row_numbers(keys: list[Key]) -> None:
    for key in keys:
        # pandas counts from 0 and R from 1, which is no disagreement.
        both_count = key.data.counts_rows and key.labels.counts_rows
        same_length = len(key.data.texts) == len(key.labels.texts)
        if not (key.is_by_position or (both_count and same_length)):
            raise InputError(
                f"The files share only saved row numbers, in {key}, and those pair the rows "
                "otherwise than their order does. Give both files a column of ids; or if these "
                "numbers identify the samples, name them with --id, as '' if they have no name."
            )


def _refuse_shuffled_labels(labels: Sequence[Column]) -> None:
    """Row numbers in another order may say where each label belongs."""
    for column in labels:
        numbers = list(map(int, column.present)) if column.holds_row_numbers else []
        if column.is_unique and numbers != sorted(numbers):
            raise InputError(
                f"Its saved row numbers, in {column}, are not in order, and the data has none. "
                f"Sort it by them, or give both files a column of ids. {OR_BY_POSITION}"
            )


def _refuse_reordered_covariates(data: Sequence[Column], labels: Sequence[Column]) -> None:
    """A column of distinct fractions is known again under any name."""
    distinct = [column for column in labels if column.is_unique and not column.is_integer]
    named = [column for column in labels if not column.is_saved_index]
    for own, theirs in [*namesakes(data, named), *product(data, distinct)]:
        if own.texts != theirs.texts and sorted(own.texts) == sorted(theirs.texts):
            raise InputError(
                f"The files share no ids, and their rows are not in one order: {quoted(own.name)} "
                "has the same values in another order. Give both files a column of ids, and name "
                "it with --id."
            )


def _refuse_position_for_absent_ids(absent_ids: Sequence[str]) -> None:
    if absent_ids:
        raise InputError(
            f"Neither file has the column {listed(absent_ids)}, and no other is sure to identify "
            f"the samples. Correct --id. {OR_BY_POSITION}"
        )


def _by_position(n: int, labels: Table) -> Table:
    if len(labels.X) != n:
        raise InputError(
            f"It has {len(labels.X):,} rows, and the data has {n:,} samples, so they cannot be "
            "paired by position. Give both files a column of ids, or name it with --id. If the "
            "data's samples are its columns, pass --samples-as-columns."
        )
    return labels


def _order(key: Key, labels: Table) -> Array:
    """Each sample's row of labels, or NO_ROW. An id may be repeated if its rows say the same."""
    repeated = {key.labels.texts[rows[0]]: rows for rows in key.rows if len(rows) > 1}
    if repeated and key.is_by_position:
        notice(f"Rows with the same id are paired by position: {listed(list(repeated))}.")
        return np.arange(len(key.rows))
    for sample, rows in repeated.items():
        for name, values in labels.columns.items():
            if len({canonical(values[row]) for row in rows}) > 1:
                places = " and ".join(map(labels.place_of_row, rows[:2]))
                raise InputError(
                    f"The id {sample!r} names more than one row ({places}), and they differ in "
                    f"{name!r}. Keep one, or name another column of ids with --id."
                )
    if repeated:
        notice(f"These have several rows of labels, which agree: {listed(list(repeated))}.")
    return np.array([rows[0] if rows else NO_ROW for rows in key.rows])


def _most_specific(best: Key, keys: list[Key]) -> Key:
    """A patient's id yields to that of the sample, which must then find every sample too."""
    if best.data.is_unique and best.labels.is_unique:
        return best
    finer = []
    for key in keys:
        is_credible = key.has_one_name or key.evidence >= Evidence.NAMES or key.is_complete
        if is_credible and key.data.is_unique and not key.contradicts(best):
            finer.append(key)
    if best.evidence >= Evidence.DECLARED_IN_ONE:
        finer = [key for key in finer if key.evidence >= Evidence.DECLARED_IN_ONE]
    return _best(finer or [best])


def _reordered(values: Array, order: Array) -> Array:
    """A sample without a row gets empty cells."""
    if NO_ROW not in order:
        return values[order]
    cells = values.astype(object)[order]
    cells[order == NO_ROW] = ""
    return cells


def _by_key(key: Key, labels: Table, allows_unlabelled: bool) -> Table:
    missing = [own for own, rows in zip(key.data.texts, key.rows, strict=True) if not rows]
    if missing and not allows_unlabelled:
        raise InputError(
            f"Its column {key.labels.name!r} lacks {len(missing):,} of the data's "
            f"{len(key.rows):,} samples: {listed(missing)}. Label them, or pass "
            "--drop-unlabelled; or if they are columns and no samples, pass them to --ignore."
        )
    order = _order(key, labels)
    notice(f"The labels are joined on {key}, as an id and not a feature.")
    respelled = sorted((own, theirs) for own, theirs in key.partners.items() if own != theirs)
    if respelled:
        own, theirs = respelled[0]
        notice(f"{len(respelled):,} ids are matched in another spelling, as {own!r} to {theirs!r}.")
    used = set(key.partners.values())
    unused = [text for text in dict.fromkeys(key.labels.present) if text not in used]
    if unused:
        notice(f"These have labels and are not in the data: {listed(unused)}.")

    def place_of_row(k: int) -> str:
        if order[k] == NO_ROW:
            return f"the absent row of {key.data.texts[k]!r}"
        return labels.place_of_row(order[k])

    columns = {name: _reordered(values, order) for name, values in labels.columns.items()}
    subjects = {name: _reordered(values, order) for name, values in labels.subjects.items()}
    return labels._replace(
        X=np.empty((len(order), 0)),
        columns=columns,
        subjects=subjects,
        place_of_row=place_of_row,
    )


def joined(
    data: Table,
    candidates: Sequence[Column],
    labels: LabelFile,
    absent_ids: Sequence[str],
    columns: Columns,
) -> tuple[Table, list[str]]:
    """The labels in the data's order; and which of the data's `candidates` proved to be ids."""
    if absent_ids:
        notice(f"--id names {listed(absent_ids)}, which neither file has.")
    n, width = data.X.shape
    row_numbers = [
        column.name for column in candidates if column.holds_row_numbers and not column.is_feature
    ]
    if columns.by_position:
        unique = [own for own in _possible_ids(candidates) if own.is_unique]
        text_ids = [own.name for own in unique if are_words(own.values)]
        return _by_position(n, labels.table), [*row_numbers, *text_ids]

    keys = possible_keys(candidates, labels.candidates, width + len(candidates))
    attested = [key for key in keys if key.evidence > Evidence.SAVED_INDEX]
    usable = attested or [key for key in keys if _index_is_an_id(key)]
    if not usable:
        _refuse_unmatched_ids(candidates, labels.candidates)
        _refuse_reordered_row_numbers(keys)
        if not keys:
            _refuse_shuffled_labels(labels.candidates)
        _refuse_reordered_covariates(candidates, labels.candidates)
        _refuse_position_for_absent_ids(absent_ids)
        paired = _by_position(n, labels.table)
        notice("The labels have no ids, so rows are paired by position.")
        return paired, row_numbers

    best = _best(usable)
    _refuse_contradictions(best, usable)
    best = _most_specific(best, usable)
    if not best.data.is_unique and best.is_by_position:
        _refuse_reordered_covariates(candidates, labels.candidates)
    agreeing = [key for key in usable if key.is_complete and not key.contradicts(best)]
    ids = [key.data.name for key in agreeing if key.evidence >= Evidence.NAMES]
    doubtful = [key.data.name for key in agreeing if not key.data.is_named_as_key]
    doubtful = [name for name in dict.fromkeys(doubtful) if name not in ids]
    if best.data.name in doubtful and len(doubtful) > 1:
        # Each pairs the rows alike, but nothing says which is the id and which a measurement.
        question = f"Any of {listed(doubtful)} could be the samples' id. Name it with --id"
        if not best.is_by_position:
            raise InputError(f"{question}.")
        _refuse_position_for_absent_ids(absent_ids)
        notice(f"{question}. Rows are paired by position, and these are being used as features.")
        return labels.table, row_numbers
    ids += [key.data.name for key in agreeing if key.data.is_named_as_key]
    distinct_ids = list(dict.fromkeys([best.data.name, *ids, *row_numbers]))
    return _by_key(best, labels.table, columns.drop_unlabelled), distinct_ids
