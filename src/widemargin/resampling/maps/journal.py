"""The finished units of a map, in an SQLite file: the caller's checkpoint, or a temporary one.

The units and the running maxima are written in one transaction, so a process that is killed leaves
a state that it had.
"""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ...machine.arrays import Array
from ..tasks import Quality
from .summary import PEAK, Summary

APPLICATION = int.from_bytes(b"wmap")  # SQLite's mark of whose file it is
SECONDS_BETWEEN_COMMITS = 1.0  # each waits for the disk
TEMPORARY = ""  # SQLite's name for a file that it deletes
SCORE = "<f8"
COUNT = "<i8"
TABLES = (
    "CREATE TABLE run (fingerprint TEXT, maxima BLOB, gap REAL, constant INTEGER)",
    "CREATE TABLE units (number INTEGER PRIMARY KEY, scores BLOB, reached BLOB, peaks BLOB)",
)


class Journal:
    """Threads may `record` at once."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._lock = threading.Lock()
        self._last_commit = time.monotonic()
        maxima, gap, constant = database.execute("SELECT maxima, gap, constant FROM run").fetchone()
        self.maxima = np.frombuffer(maxima, SCORE).copy()
        self.quality = Quality(gap, bool(constant))

    def finished(self) -> list[int]:
        """The units' numbers, in ascending order."""
        return list(self._column("number"))

    def record(self, summary: Summary) -> None:
        rows = [
            (number, _bytes(scores, SCORE), _bytes(reached, COUNT), peaks.tobytes())
            for number, scores, reached, peaks in summary.units
        ]
        with self._lock:
            # The maxima go first: a unit that is made again leaves them as they are.
            np.maximum(self.maxima, summary.maxima, out=self.maxima)
            self.quality = Quality.worst([self.quality, summary.quality])
            self._database.executemany("INSERT INTO units VALUES (?, ?, ?, ?)", rows)
            if time.monotonic() - self._last_commit >= SECONDS_BETWEEN_COMMITS:
                self.commit()

    def commit(self) -> None:
        state = _bytes(self.maxima, SCORE), *self.quality
        self._database.execute("UPDATE run SET maxima = ?, gap = ?, constant = ?", state)
        self._database.commit()
        self._last_commit = time.monotonic()

    def _column(self, name: str) -> Iterator[Any]:
        for (value,) in self._database.execute(f"SELECT {name} FROM units ORDER BY number"):
            yield value

    def scores(self) -> Array:
        """Of every place, unit by unit."""
        return np.frombuffer(b"".join(self._column("scores")), SCORE).copy()

    def times_reached(self) -> Array:
        return np.frombuffer(b"".join(self._column("reached")), COUNT)

    def peaks(self) -> Iterator[Array]:
        """Those of one unit at a time."""
        return (np.frombuffer(value, PEAK) for value in self._column("peaks"))

    def count_peaks(self) -> int:
        (size,) = self._database.execute("SELECT SUM(LENGTH(peaks)) FROM units").fetchone()
        return size // PEAK.itemsize


def _bytes(values: Array, dtype: str) -> bytes:
    return values.astype(dtype).tobytes()


def other_run_error(path: str) -> ValueError:
    return ValueError(
        f"The checkpoint {path} was made for other data or other settings, which include random "
        "folds or relabellings without a seed. Give another file, or delete this one."
    )


def _begin(database: sqlite3.Connection, path: str, fingerprint: str, n_relabellings: int) -> None:
    """Set up an empty file, or check that this one is the same run's. The lock is then kept."""
    database.execute("PRAGMA locking_mode = EXCLUSIVE")
    database.execute("BEGIN EXCLUSIVE")
    (owner,) = database.execute("PRAGMA application_id").fetchone()
    (n_tables,) = database.execute("SELECT COUNT(*) FROM sqlite_master").fetchone()
    # SQLite also takes a file of one byte for an empty one.
    is_new = n_tables == 0 and (path == TEMPORARY or Path(path).stat().st_size == 0)
    if is_new:
        database.execute(f"PRAGMA application_id = {APPLICATION}")
        for table in TABLES:
            database.execute(table)
        no_maxima = _bytes(np.full(n_relabellings, -np.inf), SCORE)
        database.execute("INSERT INTO run VALUES (?, ?, 0, 0)", (fingerprint, no_maxima))
    elif owner != APPLICATION:
        raise sqlite3.DatabaseError("it is another program's file")
    elif database.execute("SELECT fingerprint FROM run").fetchone() != (fingerprint,):
        raise other_run_error(path)
    database.commit()


@contextmanager
def opened(checkpoint: Path | None, fingerprint: str, n_relabellings: int) -> Iterator[Journal]:
    """Whatever has been recorded is kept, even after an error or Ctrl-C."""
    path = TEMPORARY if checkpoint is None else str(checkpoint.absolute())
    try:
        with closing(sqlite3.connect(path, timeout=0, check_same_thread=False)) as database:
            _begin(database, path, fingerprint, n_relabellings)
            journal = Journal(database)
            try:
                yield journal
            finally:
                journal.commit()
    except sqlite3.DatabaseError as error:
        name = "The map's temporary file" if checkpoint is None else f"The checkpoint {path}"
        raise ValueError(
            f"{name} cannot be used: {error}. It must be new or a map's own checkpoint, in a "
            "folder that can be written to, and used by one run at a time."
        ) from None
