"""What the user says about a data file."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from .registry import FORMATS

if TYPE_CHECKING:
    FormatName = str
else:
    FormatName = Literal[tuple(FORMATS)]  # the choices of --input-format


@dataclass(frozen=True)
class Columns:
    """The part that each column plays. The texts are the command line's help."""

    target: Annotated[Sequence[str], "The column of labels. Repeat it for multilabel 0 and 1."] = ()
    id: Annotated[Sequence[str], "A column that names the rows. It may be repeated."] = ()
    ignore: Annotated[Sequence[str], "A column to leave out. It may be repeated."] = ()
    feature: Annotated[Sequence[str], "A column that looks like an id and is a feature."] = ()
    groups: Annotated[str | None, "The column of subjects, runs or sites."] = None
    blocks: Annotated[str | None, "The column of blocks, whose rows are shuffled together."] = None
    sample_weight: Annotated[str | None, "The column of row weights."] = None
    labels: Annotated[Path | None, "A second file that holds these columns, joined by id."] = None
    by_position: Annotated[bool, "Pair the labels with the samples by order, not by id."] = False
    confounds: Annotated[Sequence[str], "A column to regress out. It may be repeated."] = ()
    drop_unlabelled: Annotated[bool, "Leave out the samples that have no label."] = False

    @property
    def roles(self) -> list[str]:
        """The given names of the target, groups, blocks, weights and confounds."""
        others = [self.groups, self.blocks, self.sample_weight]
        return [*self.target, *(name for name in others if name), *self.confounds]


@dataclass(frozen=True)
class Layout:
    """How the file is written, where that cannot be seen from it."""

    samples_as_columns: Annotated[bool, "Each row is a feature, named in the first column."] = False
    input_format: Annotated[FormatName | None, "By default, from the file's name."] = None
    delimiter: Annotated[str | None, "One character, or 'tab'."] = None
    decimal: Annotated[Literal[".", ","] | None, "The other mark then groups thousands."] = None
    na: Annotated[Sequence[str], "A further marker of a missing value. It may be repeated."] = ()
    encoding: Annotated[str, "Of a text table, such as cp1252 or utf-16."] = "utf-8-sig"
    header_row: Annotated[int | None, "Counted from 1. With 0, columns are named 1, 2, ..."] = None
    sheet: Annotated[str | None, "The sheet of a workbook."] = None
    index_base: Annotated[int | None, "A LIBSVM file's first feature index, 0 or 1."] = None
