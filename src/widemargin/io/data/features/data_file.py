"""Reads the file that holds the features, in whichever format and orientation it has."""

from ...messages import InputError, notice
from ..cells.names import Names, folded, plain_name
from ..file_request import FileRequest
from ..formats.contents import LibsvmLines
from ..formats.opening import open_any
from ..tables.reader import TableReader
from . import samples_as_columns, samples_as_rows
from .request import DataFile, Request

NO_TARGET = "Name the labels with --target, and with --labels if they are in another file."


def _has_samples_as_columns(sheet: TableReader, request: Request) -> bool:
    if request.layout.samples_as_columns:
        return True
    if not (sheet.gene_layout or request.remembered.samples_as_columns):
        return False
    # A target or a feature in the header means that the rows are what is being classified.
    expected_names = set(map(plain_name, [*request.wanted, *request.features]))
    return expected_names.isdisjoint(map(plain_name, sheet.names))


def _from_sheet(sheet: TableReader, request: Request) -> DataFile:
    if not (request.expected or request.labels or request.columns.target):
        raise InputError(NO_TARGET)
    labelled: set[str] = set()
    # Without a header the columns are only numbered, which says nothing of the layout.
    if request.labels and request.layout.header_row != 0:
        labelled = samples_as_columns.labelled_names(sheet, request.labels.candidates)
    if labelled or _has_samples_as_columns(sheet, request):
        data = samples_as_columns.read(sheet, request, labelled)
    else:
        data = samples_as_rows.read(sheet, request)
    if not request.labels:
        return data
    names = Names(sheet.names)
    return data._replace(absent_ids=[name for name in request.ids if not names.id_matches(name)])


def read(request: Request) -> DataFile:
    names = set(map(folded, [*request.wanted, *request.optional, *request.features]))
    of_file = FileRequest(request.path, request.layout, names, request.keeps, request.while_parsing)
    with open_any(of_file) as contents:
        if isinstance(contents, TableReader):
            return _from_sheet(contents, request)
        from . import arrays, sparse_rows  # only here, as SciPy is slow to import

        if request.features:
            notice("This file does not name its features, so they are taken in the model's order.")
        if isinstance(contents, LibsvmLines):
            return sparse_rows.read(contents, request)
        return arrays.read(contents, request)
