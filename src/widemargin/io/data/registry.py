"""The formats of data files. A new one is a file in `formats/` and a row here.

A row names its module and does not import it, as the readers' libraries are slow to load.
"""

from typing import NamedTuple


class Format(NamedTuple):
    module: str  # in `formats/`, with an `open_file` as `formats/contents.py` describes
    suffixes: tuple[str, ...]


# The keys are the values of --input-format.
FORMATS = {
    "csv": Format("delimited", (".csv", ".tsv", ".tab", ".gct")),
    "xlsx": Format("xlsx", (".xlsx", ".xlsm")),
    "parquet": Format("parquet", (".parquet", ".pq")),
    "npy": Format("numpy_files", (".npy",)),
    "npz": Format("numpy_files", (".npz",)),
    "libsvm": Format("libsvm", (".svm", ".libsvm", ".svmlight")),
}
