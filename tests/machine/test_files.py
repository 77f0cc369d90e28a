"""A folder that refuses new files is tried once, where `tempfile` on Windows tries for hours."""

import errno
import os
import tempfile
from types import SimpleNamespace

import numba
import pytest

from widemargin.io.writing import check_writable
from widemargin.machine.native import cache


@pytest.fixture
def refused(monkeypatch):
    """The folders of the files that were refused. As on Windows, `os.access` sees no obstacle."""
    folders = []

    def refuse(path, *_, **__):
        folders.append(os.path.dirname(path))
        raise PermissionError(errno.EACCES, "Access is denied", path)

    monkeypatch.setattr(os, "open", refuse)
    monkeypatch.setattr(tempfile, "_os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    monkeypatch.setattr(tempfile, "TMP_MAX", 100)
    return folders


def test_an_outputs_folder_is_tried_once(tmp_path, refused):
    with pytest.raises(PermissionError):
        check_writable(tmp_path / "a.model")
    assert refused == [str(tmp_path.resolve())]


def test_each_folder_for_compiled_code_is_tried_once(tmp_path, refused, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home"))
    assert cache.writable_folder.__wrapped__() is None
    assert len(refused) == len(set(refused)) > 0


def test_a_folder_that_takes_files_is_left_as_it_was(tmp_path):
    check_writable(tmp_path / "a.model")
    assert list(tmp_path.iterdir()) == []
