"""All that is known before the data file is opened, and what is then read from it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from ..cells.numerals import Keeps
from ..labels.label_file import LabelFile
from ..options import Columns, Layout
from ..tables.table import Table
from .categorical import columns_of
from .model_features import ModelFeatures


class Source(NamedTuple):
    """What a model remembers of its training file, to read the next one in the same way."""

    target: Sequence[str] = ()
    ids: Sequence[str] = ()
    label_names: Sequence[str] | None = None  # of multilabel targets
    index_base: int | None = None
    samples_as_columns: bool = False
    ignored: Sequence[str] = ()  # the columns of a gene table that are no samples
    categories: Mapping[str, Sequence[str]] = {}  # of each feature that is words
    na: Sequence[str] = ()  # the further markers of a missing value


class Expected(NamedTuple):
    """What a model needs of a file."""

    width: int
    features: Sequence[str] | None  # the names of those that it uses
    source: Source
    trained: Sequence[str] = ()  # the names of all that its training file had


@dataclass(frozen=True)
class Request:
    path: Path
    columns: Columns
    layout: Layout
    expected: Expected | None  # for a prediction
    labels: LabelFile | None
    keeps: Keeps
    while_parsing: Callable[[], None]

    @property
    def remembered(self) -> Source:
        return self.expected.source if self.expected else Source()

    @property
    def model_width(self) -> int | None:
        return self.expected.width if self.expected else None

    @cached_property
    def features(self) -> Sequence[str]:
        """The columns from which a model's features are made, if it names them."""
        if not (self.expected and self.expected.features):
            return ()
        return columns_of(self.expected.features, self.remembered.categories)

    @property
    def model_features(self) -> ModelFeatures | None:
        if not (self.expected and self.features):
            return None
        return ModelFeatures(self.features, self.expected.trained)

    @property
    def wanted(self) -> list[str]:
        """The columns with a part that the data file itself must hold."""
        return [] if self.labels else self.columns.roles

    @property
    def optional(self) -> list[str]:
        """A model's target, which new data may or may not have."""
        return [] if self.labels or self.columns.target else list(self.remembered.target)

    @property
    def ids(self) -> list[str]:
        """Those of --id that are not in a file of labels."""
        of_labels = self.labels.ids if self.labels else ()
        return [name for name in self.columns.id if name not in of_labels]


class DataFile(NamedTuple):
    table: Table
    source: Source
    column_names: Sequence[str] = ()  # of X, under which they may be candidates for a join
    absent_ids: Sequence[str] = ()  # those of --id that neither file has
