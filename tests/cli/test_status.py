"""A long fit shows its progress on a terminal, and nowhere else."""

import io
import sys

import pytest
from samples import clusters

from widemargin import LinearSVM, LinearSVMCV
from widemargin.cli import status
from widemargin.fitting import progress
from widemargin.machine.progress import watched_by

X, y = clusters(60, 5, 3)
LABELS = [f"[/{label}]" for label in y]  # which Rich would take for markup


class Terminal(io.StringIO):
    def isatty(self):
        return True


def written_by_a_fit(stream, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "120")
    monkeypatch.setattr(sys, "stderr", stream)
    with status.status_line(verbose=False):
        LinearSVM(multi_class="ovr").fit(X, LABELS)
    return stream.getvalue()


@pytest.mark.parametrize(("stream", "is_shown"), [(Terminal, True), (io.StringIO, False)])
def test_a_slow_fit_shows_its_class_and_gap(stream, is_shown, monkeypatch):
    monkeypatch.setattr(status, "PATIENCE", 0)
    monkeypatch.setattr(progress, "FIRST_REPORT", 0)
    written = written_by_a_fit(stream(), monkeypatch)
    assert ("Fitting: class '[/" in written and "gap" in written) if is_shown else written == ""


def test_a_quick_fit_writes_nothing(monkeypatch):
    monkeypatch.setattr(status, "PATIENCE", 1000)
    assert written_by_a_fit(Terminal(), monkeypatch) == ""


def test_the_search_for_c_is_counted():
    heard = []
    with watched_by(heard.append):
        LinearSVMCV([0.1, 1.0, 10.0], cv=2).fit(X, y)
    assert "Values of C, 3 of 3" in heard
