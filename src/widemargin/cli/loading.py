"""Reads a command's data, and imports the solvers while other threads parse it."""

import functools
import gc
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from ..io.data.options import Columns, Layout
from .options import FoldOptions, ModelOptions, RecipeOptions

if TYPE_CHECKING:
    from ..io.data.dataset import Dataset
    from .recipe import Analysis

OBJECTS_BETWEEN_COLLECTIONS = 10**6


@functools.cache
def load_solvers() -> None:
    import_module("..estimators.linear_svm", __package__)
    import_module("..machine.native.dispatch", __package__)
    gc.freeze()  # so that the collector never goes over the libraries' objects


@contextmanager
def _seldom_collecting() -> Iterator[None]:
    """Imports and wide headers make many objects, and hardly any garbage."""
    usual = gc.get_threshold()
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


def for_fitting(
    path: Path, columns: Columns, layout: Layout, regression: bool, keeps_missing: bool
) -> "Dataset":
    with _seldom_collecting():
        from ..io.data import dataset

        data = dataset.for_fitting(
            path, columns, layout, regression, keeps_missing, while_parsing=load_solvers
        )
        load_solvers()
    return data


def analysis_of(
    path: Path,
    columns: Columns,
    layout: Layout,
    recipe: RecipeOptions,
    settings: ModelOptions,
    validation: FoldOptions,
    probability: bool = False,
) -> "Analysis":
    data = for_fitting(path, columns, layout, settings.regression, bool(recipe.missing))
    from .recipe import Analysis

    return Analysis(data, settings, validation, recipe, probability)
