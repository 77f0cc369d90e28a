"""Finds a file's format, and opens it with that format's reader."""

from contextlib import AbstractContextManager
from importlib import import_module

from ...messages import InputError
from ..file_request import FileRequest
from ..registry import FORMATS, Format
from ..tables.gene_layouts import ARFF_REFUSAL, preamble_marked_by
from .contents import Contents
from .streams import is_compressed, open_text

# Unless the registry has them, these get a clear refusal, and are not tried as text.
BINARY_SUFFIXES = ".xls", ".ods", ".numbers", ".zip", ".zst", ".mat", ".h5", ".rds"
FIRST_CHARACTERS = 2**16  # from which text under any other name is recognised


def _format_of(request: FileRequest) -> Format:
    if request.layout.input_format:
        return FORMATS[request.layout.input_format]
    path = request.path
    uncompressed = path.with_suffix("") if is_compressed(path) else path
    suffix = uncompressed.suffix.lower()
    for known in FORMATS.values():
        if suffix in known.suffixes:
            return known
    if suffix == ".arff":
        raise InputError(ARFF_REFUSAL)
    if suffix in BINARY_SUFFIXES:
        raise InputError(f"{suffix} files are not read. Save it as CSV, xlsx, Parquet or .npz.")
    from . import libsvm  # only here, as Arrow is slow to import

    with open_text(request) as file:
        lines = file.readlines(FIRST_CHARACTERS)
    is_gene_table = any(map(preamble_marked_by, lines))
    if not is_gene_table and any(map(libsvm.resembles, lines)):
        return FORMATS["libsvm"]
    return FORMATS["csv"]


def open_any(request: FileRequest) -> AbstractContextManager[Contents]:
    if request.path.exists() and not request.path.is_file():
        raise InputError("It is a folder or a pipe. Name a file.")
    module = import_module(f".{_format_of(request).module}", __package__)
    return module.open_file(request)
