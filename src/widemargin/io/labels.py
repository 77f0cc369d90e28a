"""Columns that name things: classes, groups, blocks and samples."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..machine.arrays import Array
from .names import Names, tidy
from .numerals import MISSING, Place
from .request import InputError, listed, notice
from .sheet import Table

MOST_CLASSES = 100_000
_WHOLE = re.compile(r"([+-]?(?:0|[1-9]\d{0,17}))(?:[.,]0{1,2}|\.0*)?")


def text(value: Any) -> str:
    """One spelling for each label: 1, +1 and 1.0 are the same, and 01 is not."""
    found = tidy(value.decode() if isinstance(value, bytes) else str(value))
    return str(int(whole[1])) if (whole := _WHOLE.fullmatch(found)) else found


def coded(values: Array) -> tuple[list[str], Array]:
    """The distinct texts, and each row's place among them."""
    if values.dtype != object:
        distinct, codes = np.unique(values, return_inverse=True)
    else:
        places: dict[Any, int] = {}
        codes = np.fromiter((places.setdefault(v, len(places)) for v in values), np.intp)
        distinct = np.array(list(places), object)
    texts, merged = np.unique(np.array([text(v) for v in distinct], object), return_inverse=True)
    return texts.tolist(), merged[codes]


def categories(values: Array, name: str, row: Place) -> Array:
    """Integers if they all are, and otherwise text. None may be missing."""
    if values.ndim != 1:
        raise InputError(f"{name!r} has shape {values.shape}. It needs one entry for each row.")
    texts, codes = coded(values)
    if (missing := np.array([own.lower() in MISSING for own in texts])[codes]).any():
        k = int(missing.argmax())
        found = f" ({texts[codes[k]]!r})" * bool(texts[codes[k]])
        others = f" ({missing.sum():,} are missing in all)" * bool(missing.sum() > 1)
        raise InputError(
            f"The value at {row(k)}, column {name!r} is missing{found}. Fill it in, or remove "
            f"that row{others}."
        )
    whole = all(map(_WHOLE.fullmatch, texts))
    return (np.array(list(map(int, texts))) if whole else np.array(texts, object))[codes]


def classes(values: Array, name: str, row: Place) -> Array:
    y = categories(values, name, row)
    counts = Counter(y.tolist())
    if len(counts) > min(MOST_CLASSES, max(20, len(y) / 2)):
        raise InputError(
            f"{name!r} has {len(counts):,} different values in {len(y):,} rows, so it is a "
            f"measurement or an id. --target needs classes, and at most {MOST_CLASSES:,}."
        )
    spellings = Counter(str(label).casefold() for label in counts)
    if alike := [label for label in counts if spellings[str(label).casefold()] > 1]:
        notice(f"The labels {listed(alike)} differ only in letter case, and are different classes.")
    if lone := [label for label, count in counts.items() if count == 1]:
        notice(f"Only one row has the label{'s' * (len(lone) > 1)} {listed(lone)}.")
    return y


def indicators(values: Array, names: Sequence[str] | None) -> tuple[Array, list[str]]:
    """A matrix of 0 and 1, and its columns' names, from lists of numbers such as "1,4"."""
    lists, codes = np.unique(values, return_inverse=True)
    sets = [{text(float(part)) for part in own.split(",") if part} for own in lists]
    names = list(names or sorted(set().union(*sets), key=float))
    return np.array([[name in own for name in names] for own in sets], np.uint8)[codes], names


def _overlap(ids: Names, values: Array) -> int:
    return sum(bool(ids.matches(text(value))) for value in values)


def joined(data: Table, labels: Table) -> Table:
    """The labels' columns in the order of the data's samples: by id, or without ids by position."""
    n, count = data.X.shape[0], len(labels.X)
    if not data.ids:
        if count != n:
            raise InputError(f"It has {count:,} rows, and the data has {n:,} samples and no ids.")
        if labels.ids:
            notice("The data has no ids, so the labels are taken in the order of their rows.")
        return labels
    if not labels.ids:
        raise InputError("No column holds the samples' ids. Name it with --id.")
    samples = [text(value) for value in data.columns[data.ids[0]]]
    known = Names(samples)
    key = max(labels.ids, key=lambda name: _overlap(known, labels.columns[name]))
    ids = Names([text(value) for value in labels.columns[key]])
    if missing := [sample for sample in samples if not ids.matches(sample)]:
        raise InputError(
            f"Its column {key!r} lacks {len(missing):,} of the data's {n:,} samples: "
            f"{listed(missing)}. Label them; or if they are columns, pass them to --ignore."
        )
    order = np.array([ids.find(sample, "row") for sample in samples])
    if unused := [ids.names[k] for k in np.setdiff1d(np.arange(count), order)]:
        notice(f"These have labels and are not in the data: {listed(unused)}.")
    columns = {name: values[order] for name, values in labels.columns.items()}
    return labels._replace(columns=columns, row=lambda k: labels.row(order[k]))
