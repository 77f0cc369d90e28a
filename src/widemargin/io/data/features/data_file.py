"""Reads the file that holds the features, in whichever format and orientation it has."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ....machine.arrays import Array
from ...messages import InputError, listed, notice
from ..cells.names import Names, folded, plain_name
from ..cells.numerals import Keeps
from ..file_request import FileRequest
from ..formats.contents import NamedArrays, SparseRows
from ..formats.opening import open_any
from ..labels.categories import distinct, indicators
from ..labels.keys import Shortlist
from ..labels.label_file import LabelFile
from ..options import Columns, Layout
from ..tables.reader import TableReader
from ..tables.table import Table
from . import arrays, sparse_rows
from .by_columns import by_columns, labelled_names
from .by_rows import by_rows
from .categorical import columns_of
from .matching import ModelFeatures

NO_TARGET = "Name the labels with --target, and with --labels if they are in another file."
LARGEST_EXACT = 2**53  # beyond it, two whole numbers may be one float


class Source(NamedTuple):
    """What a model remembers of its training file, to read the next one in the same way."""

    target: Sequence[str] = ()
    ids: Sequence[str] = ()
    label_names: Sequence[str] | None = None  # of multilabel targets
    index_base: int | None = None
    samples_as_columns: bool = False
    ignored: Sequence[str] = ()  # the columns of a gene table that are no samples
    categories: Mapping[str, Sequence[str]] = {}  # of each feature that is words


class Expected(NamedTuple):
    """What a model needs of a file."""

    width: int
    features: Sequence[str] | None  # the names of those that it uses
    source: Source
    trained: Sequence[str] = ()  # the names of all that its training file had


@dataclass(frozen=True)
class Request:
    """All that is known before the data file is opened."""

    path: Path
    columns: Columns
    layout: Layout
    expected: Expected | None  # for a prediction
    labels: LabelFile | None
    keeps: Keeps
    while_parsing: Callable[[], None]

    @property
    def remembered(self) -> Source:
        return self.expected.source if self.expected else Source()

    @cached_property
    def features(self) -> Sequence[str] | None:
        """The columns from which a model's features are made."""
        if not (self.expected and self.expected.features):
            return None
        return columns_of(self.expected.features, self.remembered.categories)

    @property
    def model_features(self) -> ModelFeatures | None:
        if not (self.expected and self.features):
            return None
        return ModelFeatures(self.features, self.expected.trained)

    @property
    def wanted(self) -> list[str]:
        """The columns with a part that the data file itself must hold."""
        return [] if self.labels else self.columns.roles

    @property
    def optional(self) -> list[str]:
        """A model's target, which new data may or may not have."""
        return [] if self.labels or self.columns.target else list(self.remembered.target)

    @property
    def shortlist(self) -> Shortlist | None:
        return Shortlist(self.labels.candidates) if self.labels else None


class Data(NamedTuple):
    table: Table
    source: Source
    column_names: Sequence[str] = ()  # of X, under which they may be candidates for a join
    absent_ids: Sequence[str] = ()  # those of --id that neither file has


def _libsvm_target(
    labels: Array, label_names: Sequence[str] | None
) -> tuple[Array, Sequence[str] | None]:
    """A number for each row; or a matrix of 0 and 1, and the names of its columns."""
    texts, codes = distinct(labels)
    is_multilabel = bool(label_names) or any("," in text for text in texts)
    if is_multilabel:
        return indicators(labels, label_names)
    numbers = np.array([float(text or "nan") for text in texts])
    if (abs(numbers) >= LARGEST_EXACT).any():
        return labels, label_names  # as text, which is exact
    return numbers[codes], label_names


def _from_sparse_rows(lines: SparseRows, request: Request) -> Data:
    layout = request.layout
    if request.columns.ignore or layout.samples_as_columns:
        raise InputError("--ignore and --samples-as-columns do not apply to LIBSVM text.")
    base = request.remembered.index_base if layout.index_base is None else layout.index_base
    width = request.expected.width if request.expected else None
    X, found_base = sparse_rows.matrix(lines, base, width)
    if request.expected and base is None and found_base == 1:
        notice("The model has no index base, so 1 is its first feature. --index-base changes that.")
    y, label_names = _libsvm_target(lines.labels, request.remembered.label_names)
    columns = {"label": y, "qid": lines.qids}
    names = Names(list(columns))
    for name in [*request.wanted, *request.columns.id]:
        columns[name] = columns[names.as_written(name)]
    table = Table(
        X=X,
        features=None,
        columns=columns,
        place_of_row=lambda row: f"line {lines.line_numbers[row]}",
        ids=request.columns.id,
    )
    return Data(table, Source(target=["label"], label_names=label_names, index_base=found_base))


def _from_arrays(named: NamedArrays, request: Request) -> Data:
    columns = request.columns
    labels_ids = request.labels.ids if request.labels else ()
    own_ids = [name for name in columns.id if name not in labels_ids]
    # With a file of labels, the join may find another id if one that is named is absent.
    required_ids = [] if request.labels else own_ids
    default_target = [] if columns.target else ["y"]
    wanted = arrays.Wanted(
        required=[*request.wanted, *required_ids, *columns.ignore],
        ids=own_ids if request.labels else (),
        optional=[*request.optional, *labels_ids, *default_target],
        model_ids=request.remembered.ids,
        model_width=request.expected.width if request.expected else 0,
        keeps=request.keeps,
    )
    transposed = request.layout.samples_as_columns
    table, numbers = arrays.read(named, wanted, transposed, request.shortlist)
    named_ids = columns.id or request.remembered.ids
    ids = [name for name in named_ids if name in table.columns]
    absent = [name for name in own_ids if name not in table.columns]
    return Data(table._replace(ids=ids), Source(target=["y"]), numbers, absent)


def _has_samples_as_columns(sheet: TableReader, request: Request) -> bool:
    if request.layout.samples_as_columns:
        return True
    if not (sheet.gene_layout or request.remembered.samples_as_columns):
        return False
    # A target or a feature in the header means that the rows are what is being classified.
    expected_names = set(map(plain_name, [*request.wanted, *(request.features or ())]))
    return expected_names.isdisjoint(map(plain_name, sheet.names))


def _from_sheet(sheet: TableReader, request: Request) -> Data:
    columns = request.columns
    features = request.model_features
    if not (request.expected or request.labels or columns.target):
        raise InputError(NO_TARGET)
    names = Names(sheet.names)
    absent = []
    if request.labels:
        unseen = [name for name in columns.id if name not in request.labels.ids]
        absent = [name for name in unseen if not names.id_matches(name)]
    labelled: set[str] = set()
    # Without a header the columns are only numbered, which says nothing of the layout.
    if request.labels and request.layout.header_row != 0:
        labelled = labelled_names(sheet, request.labels.candidates)
    if labelled or _has_samples_as_columns(sheet, request):
        if request.wanted:
            raise InputError(
                f"With samples as columns, {listed(request.wanted)} must come from a file of "
                "labels: pass --labels."
            )
        ignored_before = request.remembered.ignored
        table, left_out = by_columns(sheet, columns, features, labelled, ignored_before)
        return Data(table, Source(samples_as_columns=True, ignored=left_out), absent_ids=absent)

    ids = list(columns.id)
    if request.labels:  # some may be that file's
        ids = [name for name in ids if names.id_matches(name)]
    if not ids:
        ignored = Names(columns.ignore)
        remembered = [name for name in request.remembered.ids if not ignored.matches(name)]
        ids = [name for name in remembered if names.id_matches(name)]
    columns = replace(columns, id=ids)
    categorical = request.remembered.categories
    table = by_rows(
        sheet, columns, request.wanted, request.optional, features, categorical, request.shortlist
    )
    return Data(table, Source(), table.features or (), absent)


def read(request: Request) -> Data:
    names = [*request.wanted, *request.optional, *(request.features or ())]
    file_request = FileRequest(
        request.path, request.layout, set(map(folded, names)), request.keeps, request.while_parsing
    )
    with open_any(file_request) as contents:
        if isinstance(contents, TableReader):
            return _from_sheet(contents, request)
        if request.features:
            notice("This file does not name its features, so they are taken in the model's order.")
        if isinstance(contents, SparseRows):
            return _from_sparse_rows(contents, request)
        return _from_arrays(contents, request)
