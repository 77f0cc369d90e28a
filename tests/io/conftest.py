import warnings
from pathlib import Path

import pytest

from widemargin.io.data.dataset import for_fitting
from widemargin.io.data.options import Columns, Layout


@pytest.fixture
def read(tmp_path, monkeypatch):
    """Reads files of a fresh folder for a fit. The result's notes are left in `read.notes`."""
    monkeypatch.chdir(tmp_path)

    def read(data, labels=None, target="group", layout=None, **columns):
        request = Columns([target] if target else [], labels=labels and Path(labels), **columns)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            found = for_fitting(Path(data), request, layout or Layout())
        read.notes = "\n".join(str(warning.message) for warning in caught)
        return found

    return read
