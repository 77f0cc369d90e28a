"""A model's document in a ZIP archive, as JSON and .npy arrays.

Reading a `Model` needs neither scikit-learn nor the solvers, which load far slower than a small
prediction takes.
"""

import json
import os
import warnings
import zipfile
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ...machine.arrays import Array
from ...model.document import VERSION, Document, check_consistent, model_in, newer_version_error
from ...model.model import Model
from ..writing import replacing
from .json_values import decode, encode

FORMAT = "widemargin model"
DOCUMENT = "model.json"

Built = TypeVar("Built")


def _storable_settings(estimator: Any) -> dict[str, Any]:
    settings = {}
    for name, value in estimator.get_params(deep=False).items():
        try:
            encode(value, arrays=[])
        except TypeError as error:
            text = (
                f"A model file cannot hold {name}, which has {error}. It will load as its default."
            )
            warnings.warn(text, stacklevel=4)  # at the caller of `save_model`
        else:
            settings[name] = value
    return settings


def write(path: str | os.PathLike[str], estimator: Any, document: Document) -> None:
    heading = {
        "format": FORMAT,
        "written_by": version("widemargin"),
        "estimator": type(estimator).__name__,
        "settings": _storable_settings(estimator),
    }
    arrays: list[Array] = []
    try:
        encoded = encode(heading | document, arrays)
    except TypeError as error:
        raise TypeError(
            f"A model file cannot hold {error} as a label. Use text or numbers."
        ) from None
    text = json.dumps(encoded, allow_nan=False, indent=1)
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


def _decoded(archive: zipfile.ZipFile, encoded: Document, with_settings: bool) -> Document:
    if not with_settings:  # among which a splitter would load scikit-learn
        del encoded["settings"]
    n_arrays = len(archive.namelist()) - 1  # all but the document
    return decode(encoded, [_array(archive, number) for number in range(n_arrays)])


def read(
    path: str | os.PathLike[str], build: Callable[[Document, Model], Built], with_settings: bool
) -> Built:
    """What `build` makes of the file. Any failure of that counts as damage."""
    with open(path, "rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                encoded = json.loads(archive.read(DOCUMENT))
                if encoded["format"] != FORMAT or encoded["version"] < 1:
                    raise ValueError("it names another format")
                if encoded["version"] <= VERSION:
                    document = _decoded(archive, encoded, with_settings)
                    model = model_in(document)
                    check_consistent(document, model)
                    return build(document, model)
        except Exception as error:  # damage can surface as any type
            raise ValueError(
                f"{path} is damaged, or is not a widemargin model: {error!r}."
            ) from None
    raise newer_version_error(encoded["version"], str(path))


def read_model(path: str | os.PathLike[str]) -> Model:
    return read(path, lambda _, model: model, with_settings=False)
