"""The finished units of a map, in a file: the caller's checkpoint, or a temporary one.

The file opens with the run's fingerprint. Then each unit has one of the `records`, which also holds
the running maxima that it raised. So the records before any damage are a state that the run had. A
resumed run keeps those, and makes the other units again.
"""

import os
import struct
import threading
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO, NamedTuple

import numpy as np

from ...machine import files
from ...machine.arrays import Array
from ...model.fits import Quality
from . import records
from .records import Position
from .summary import PEAK, Summary, Unit

SIGNATURE = b"\x89widemargin map\n"  # no text begins so, and none is taken for a cut checkpoint
SECONDS_BETWEEN_SYNCS = 1.0  # each waits for the disk. A power cut loses what came since the last
KEPT_IN_MEMORY = 2**17  # bytes of a temporary journal, so that a small map needs no disk
# A unit's number; how many places, raised maxima and peaks follow; and the fields of its Quality.
HEAD = struct.Struct("<4qd?")
PLACE = np.dtype([("score", "<f8"), ("times_reached", "<i8")])
MAXIMUM = np.dtype([("relabelling", "<i4"), ("score", "<f8")])


class Entry(NamedTuple):
    """The content of one record."""

    number: int  # of the unit
    places: Array  # of the type PLACE
    raised: Array  # of the type MAXIMUM
    peaks: Array  # of the type PEAK
    quality: Quality

    def to_bytes(self) -> bytes:
        arrays = self.places, self.raised, self.peaks
        head = HEAD.pack(self.number, *map(len, arrays), *self.quality)
        return head + b"".join(array.tobytes() for array in arrays)

    @classmethod
    def from_bytes(cls, content: bytes) -> "Entry":
        number, n_places, n_raised, n_peaks, gap, constant = HEAD.unpack_from(content)
        places = np.frombuffer(content, PLACE, n_places, HEAD.size)
        raised = np.frombuffer(content, MAXIMUM, n_raised, HEAD.size + places.nbytes)
        peaks = np.frombuffer(content, PEAK, n_peaks, HEAD.size + places.nbytes + raised.nbytes)
        return cls(number, places, raised, peaks, Quality(gap, constant))


class _Finished(NamedTuple):
    """What stays in memory of a unit. Its peaks may be too many for that."""

    start: Position
    places: Array
    n_peaks: int


class Journal:
    """Threads may `record` at once."""

    def __init__(
        self, file: IO[bytes], checkpoint: Path | None, start: Position, n_relabellings: int
    ) -> None:
        """Takes in the sound records from `start` on, and cuts off whatever follows them."""
        self._file = file
        self._checkpoint = checkpoint
        self._lock = threading.Lock()
        self._last_sync = time.monotonic()
        self._end = start
        self._units: dict[int, _Finished] = {}
        self.maxima = np.full(n_relabellings, -np.inf)
        self.quality = Quality()
        while record := records.read(file, self._end):
            content, end = record
            self._take_in(Entry.from_bytes(content), end)
        file.truncate(self._end.offset)

    def _take_in(self, entry: Entry, end: Position) -> None:
        self._units[entry.number] = _Finished(self._end, entry.places.copy(), len(entry.peaks))
        # The end moves first. After Ctrl-C just here, later records only repeat some maxima.
        self._end = end
        relabellings = entry.raised["relabelling"]
        self.maxima[relabellings] = np.maximum(self.maxima[relabellings], entry.raised["score"])
        self.quality = Quality.worst([self.quality, entry.quality])

    def _entry(self, unit: Unit, summary: Summary) -> Entry:
        """The first of a summary's units takes the maxima of them all."""
        places = np.empty(len(unit.scores), PLACE)
        places["score"] = unit.scores
        places["times_reached"] = unit.times_reached
        relabellings = np.flatnonzero(np.maximum(self.maxima, summary.maxima) != self.maxima)
        raised = np.empty(len(relabellings), MAXIMUM)
        raised["relabelling"] = relabellings
        raised["score"] = summary.maxima[relabellings]
        return Entry(unit.number, places, raised, unit.peaks, summary.quality)

    def record(self, summary: Summary) -> None:
        with self._lock, _naming_the_file(self._checkpoint):
            for unit in summary.units:
                entry = self._entry(unit, summary)
                end = records.write(self._file, self._end, entry.to_bytes())
                self._take_in(entry, end)
            if time.monotonic() - self._last_sync >= SECONDS_BETWEEN_SYNCS:
                self.sync()

    def sync(self) -> None:
        if self._checkpoint is not None:
            os.fsync(self._file.fileno())
        self._last_sync = time.monotonic()

    def finished(self) -> list[int]:
        """The units' numbers, in ascending order."""
        return sorted(self._units)

    def _places(self) -> Array:
        content = b"".join(self._units[number].places.tobytes() for number in self.finished())
        return np.frombuffer(content, PLACE)

    def scores(self) -> Array:
        """Of every place, unit by unit."""
        return self._places()["score"].copy()

    def times_reached(self) -> Array:
        return self._places()["times_reached"]

    def peaks(self) -> Iterator[Array]:
        """Those of one unit at a time."""
        with _naming_the_file(self._checkpoint):
            for number in self.finished():
                record = records.read(self._file, self._units[number].start)
                if record is None:
                    raise OSError("it was changed during the run")
                content, _ = record
                yield Entry.from_bytes(content).peaks

    def count_peaks(self) -> int:
        return sum(unit.n_peaks for unit in self._units.values())


def other_run_error(path: str) -> ValueError:
    return ValueError(
        f"The checkpoint {path} was made for other data or other settings, which include random "
        "folds or relabellings without a seed; or its first bytes are damaged. Give another file, "
        "or delete this one."
    )


@contextmanager
def _naming_the_file(checkpoint: Path | None) -> Iterator[None]:
    """For the journal's own reading and writing. An OSError of the caller's code stays as it is."""
    try:
        yield
    except OSError as error:
        cause = error.strerror or error
        if checkpoint is None:
            raise ValueError(
                f"The map's temporary file cannot be used: {cause}. Set TMPDIR to a folder with "
                "room for it, or give a checkpoint."
            ) from None
        raise ValueError(
            f"The checkpoint {checkpoint} cannot be used: {cause}. It must be new or a map's own "
            "checkpoint, in a folder that can be written to, and used by one run at a time."
        ) from None


def _begin(file: IO[bytes], checkpoint: Path | None, fingerprint: str) -> Position:
    """Give a new file its title, or check that this one is the same run's."""
    title = SIGNATURE + fingerprint.encode()
    found = file.read(len(title))
    if not SIGNATURE.startswith(found[: len(SIGNATURE)]):
        raise OSError("it is another program's file, an earlier release's, or damaged")
    if not title.startswith(found):
        raise other_run_error(str(checkpoint))
    file.write(title[len(found) :])  # all of it in a new file, and the rest in one cut short
    return Position(len(title), zlib.crc32(title))


def _open(checkpoint: Path | None) -> IO[bytes]:
    if checkpoint is None:
        return SpooledTemporaryFile(KEPT_IN_MEMORY)
    return files.open_exclusively(checkpoint)


@contextmanager
def opened(checkpoint: Path | None, fingerprint: str, n_relabellings: int) -> Iterator[Journal]:
    """Whatever has been recorded is kept, even after an error or Ctrl-C."""
    if checkpoint is not None:
        checkpoint = checkpoint.absolute()
    with _naming_the_file(checkpoint):
        file = _open(checkpoint)
    try:
        with _naming_the_file(checkpoint):
            start = _begin(file, checkpoint, fingerprint)
            journal = Journal(file, checkpoint, start, n_relabellings)
        yield journal
        with _naming_the_file(checkpoint):
            journal.sync()
    finally:
        with _naming_the_file(checkpoint):
            file.close()
