"""NumPy's .npy and .npz, and SciPy's sparse .npz. Nothing is unpickled."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import scipy.sparse as sp

from ..file_request import FileRequest
from .contents import NamedArrays
from .streams import is_compressed, open_bytes

NPY_START = np.lib.format.MAGIC_PREFIX
SPARSE_MEMBERS = {"format", "data", "shape"}  # which scipy.sparse.save_npz writes


def _load(path: Path) -> NamedArrays:
    """A lone array is called X, and is mapped and not read."""
    with open_bytes(path) as file:
        is_npy = file.read(len(NPY_START)) == NPY_START
        file.seek(0)
        if is_npy:
            X = np.load(file) if is_compressed(path) else np.load(path, mmap_mode="r")
            return {"X": X}
        with np.lib.npyio.NpzFile(file) as archive:
            if SPARSE_MEMBERS.issubset(archive):
                file.seek(0)
                return {"X": sp.csr_array(sp.load_npz(file))}
            return dict(archive)


@contextmanager
def open_file(request: FileRequest) -> Iterator[NamedArrays]:
    yield _load(request.path)
