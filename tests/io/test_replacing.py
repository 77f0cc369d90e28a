"""An output is refused early, spares a read-only file, and replaces a file whole or not at all."""

import os
import subprocess
import sys
import tempfile

import pytest

from widemargin import LinearSVM, save_model
from widemargin.io import writing

pytestmark = pytest.mark.skipif(os.name != "posix", reason="It uses POSIX's permissions.")

# Root may write anywhere, so it becomes nobody, who may be unable to read the program. So each line
# first runs in a folder that is open to it, and so does a wrong one: that loads all their modules.
UNPRIVILEGED = """
import contextlib, os, sys, tempfile
from typer.testing import CliRunner
from widemargin.cli.app import app
if os.geteuid() == 0:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for line in [*sys.argv[1:], "fit --no-such-flag"]:
            CliRunner().invoke(app, line.split())
    os.setuid(65534)
for line in sys.argv[1:]:
    result = CliRunner().invoke(app, line.split(), catch_exceptions=False)
    print(result.exit_code != 0, "Cannot write" in result.stderr)
"""
KILLED = """
import os, pathlib, sys
from widemargin.io.writing import replacing
with replacing(pathlib.Path(sys.argv[1])) as file:
    file.write(bytes(100_000))
    os._exit(0)
"""


@pytest.mark.slow
def test_every_command_checks_its_output_before_it_reads():
    lines = [
        "fit absent.csv --model a",
        "predict absent absent.csv --output a",
        *(f"{command} absent --output a" for command in ("cv", "permute", "report", "export")),
        "experiment perceptron --quick",
    ]
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o555)
        program = [sys.executable, "-c", UNPRIVILEGED, *lines]
        done = subprocess.run(program, cwd=folder, capture_output=True, text=True)
    assert done.stdout.splitlines() == ["True True"] * len(lines), done.stderr


def test_a_read_only_model_is_kept(tmp_path):
    path = tmp_path / "a.model"
    path.write_text("kept")
    path.chmod(0o444)
    with pytest.raises(PermissionError, match="read-only"):
        writing.check_writable(path)
    with pytest.raises(PermissionError, match="read-only"):
        save_model(LinearSVM().fit([[0], [2]], [0, 1]), path)
    assert path.read_text() == "kept"


def test_a_file_is_replaced_whole_and_keeps_its_permissions(tmp_path):
    path = tmp_path / "a"
    path.write_text("old")
    path.chmod(0o640)
    with writing.replacing(path, "w") as file:
        file.write("new")
        file.flush()
        assert path.read_text() == "old"
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o640)
    assert os.listdir(tmp_path) == ["a"]


def test_a_killed_run_leaves_the_old_file(tmp_path):
    path = tmp_path / "a"
    path.write_text("old")
    subprocess.run([sys.executable, "-c", KILLED, path], check=True)
    assert path.read_text() == "old"


def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path):
    path = tmp_path / "a"
    path.write_text("old")
    with pytest.raises(TypeError), writing.replacing(path) as file:
        file.write("text, where bytes are needed")
    assert path.read_text() == "old"
    assert os.listdir(tmp_path) == ["a"]


def test_two_files_are_written_at_once_in_one_folder(tmp_path):
    with writing.replacing(tmp_path / "first") as first, writing.replacing(tmp_path / "second"):
        first.write(b"whole")
    assert sorted(os.listdir(tmp_path)) == ["first", "second"]
    assert (tmp_path / "first").read_bytes() == b"whole"
