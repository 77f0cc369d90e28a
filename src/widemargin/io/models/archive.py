"""The model file's container: a ZIP archive of one JSON document and some .npy arrays."""

import json
import os
import zipfile
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ...machine.arrays import Array
from ..writing import replacing

FORMAT = "widemargin model"
VERSION = 5  # the newest. A file gets the oldest that holds its model, which more releases read
DOCUMENT = "model.json"

Document = dict[str, Any]
Model = TypeVar("Model")


def write(path: str | os.PathLike[str], document: Document, arrays: list[Array]) -> None:
    text = json.dumps(document, allow_nan=False, indent=1)
    with (
        replacing(Path(path)) as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        with archive.open(DOCUMENT, "w") as member:
            member.write(text.encode())
        for number, array in enumerate(arrays):
            with archive.open(f"{number}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def _array(archive: zipfile.ZipFile, number: int) -> Array:
    with archive.open(f"{number}.npy") as member:
        array = np.lib.format.read_array(member, allow_pickle=False)
        if member.read(1):  # only the end of a member checks its checksum
            raise ValueError("an array is longer than its shape")
    return array


def read(path: str | os.PathLike[str], build: Callable[[Document, list[Array]], Model]) -> Model:
    """What `build` makes of the file. Any failure of that counts as damage."""
    with open(path, "rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                document = json.loads(archive.read(DOCUMENT))
                if document["format"] != FORMAT or document["version"] < 1:
                    raise ValueError("it names another format")
                if document["version"] <= VERSION:
                    n_arrays = len(archive.namelist()) - 1  # all but the document
                    return build(document, [_array(archive, number) for number in range(n_arrays)])
        except Exception as error:  # damage can surface as any type
            raise ValueError(
                f"{path} is damaged, or is not a widemargin model: {error!r}."
            ) from None
    raise ValueError(
        f"{path} has format version {document['version']}, from a newer release. This one, "
        f"{version('widemargin')}, reads up to version {VERSION}. Upgrade widemargin."
    )
