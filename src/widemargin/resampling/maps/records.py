"""A file that grows by whole records, each with its length and a checksum.

A record's checksum continues that of the record before it. So the records that pass, from the first
on, are ones that the file once held in that order, whatever was then changed, cut off or added.
"""

import os
import struct
import zlib
from typing import IO, NamedTuple

FRAME = struct.Struct("<QI")  # before each record: its length in bytes, and its CRC-32


class Position(NamedTuple):
    """Where a record begins, or would."""

    offset: int
    checksum: int  # of all the content before it


def read(file: IO[bytes], start: Position) -> tuple[bytes, Position] | None:
    """A record's content and its end. None if there is none, or it is damaged or cut short."""
    room = file.seek(0, os.SEEK_END) - start.offset - FRAME.size
    if room < 0:
        return None
    file.seek(start.offset)
    length, checksum = FRAME.unpack(file.read(FRAME.size))
    if length > room:
        return None
    content = file.read(length)
    if zlib.crc32(content, start.checksum) != checksum:
        return None
    return content, Position(file.tell(), checksum)


def write(file: IO[bytes], start: Position, content: bytes) -> Position:
    """Returns the record's end. It is handed to the system, so it outlives a killed process."""
    checksum = zlib.crc32(content, start.checksum)
    file.seek(start.offset)
    file.write(FRAME.pack(len(content), checksum) + content)
    file.flush()
    return Position(file.tell(), checksum)
