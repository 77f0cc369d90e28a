"""The layouts in which a field's programs save their tables, each known by its own marker."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Generic, NamedTuple, TypeVar

from ...messages import InputError, notice

Line = TypeVar("Line")  # a line of text, or a row of a workbook
MARKER_DEPTH = 10  # lines of text that are searched for a marker, so a title may come first
ARFF_REFUSAL = "It is in Weka's ARFF format, which is not read. Save it as CSV."
CUT_ROW_REFUSAL = (
    "It stops in the middle of a row, before the end of its table, so it is probably a broken "
    "download. Download it again. If you shortened it yourself, end its last row with a line break."
)
MAY_BE_BROKEN = "Unless you edited it, it may be a broken download that was cut short."
GEO_END = "!series_matrix_table_end"


class Shape(NamedTuple):
    features: int
    samples: int


@dataclass(frozen=True)
class GeneLayout:
    """What a layout says of its table, which has a row for each feature."""

    name: str
    annotation_names: Sequence[str] = ()  # of columns that describe the features
    annotation_columns: int = 0  # more of those, which follow the first column
    annotation_rows: int = 0  # which follow the header, and describe the samples
    shape: Shape | None = None  # if it declares one
    has_end_marker: bool = False


def _gct(preamble: list[str]) -> GeneLayout:
    """Line 2 counts features and samples; and in version 1.3, the annotations of each."""
    version_line, *later_lines = preamble
    counts = [int(count) for count in re.findall(r"(?<![.\d])\d+", " ".join(later_lines))]
    shape = counts[:2]
    annotations = counts[2:]
    if "1.2" in version_line:
        annotations = [1, 0]  # the column Description
    elif not annotations:
        annotations = [0, 0]
    if len(shape) != 2 or len(annotations) != 2:
        raise InputError(
            "It begins as a GCT file, whose second line must count its rows and samples; and in "
            "version 1.3, also its columns and its rows of metadata."
        )
    columns, rows = annotations
    return GeneLayout("GCT", annotation_columns=columns, annotation_rows=rows, shape=Shape(*shape))


def _geo(preamble: list[str]) -> GeneLayout:
    has_begin_marker = any("!series_matrix_table_begin" in line for line in preamble)
    return GeneLayout("GEO series matrix", has_end_marker=has_begin_marker)


def _feature_counts(preamble: list[str]) -> GeneLayout:
    """Its comment repeats the command, which may ask for more columns of annotation."""
    names = ["Chr", "Start", "End", "Strand", "Length"]
    extra = re.search(r'--extraAttributes[" ]+([\w,]+)', " ".join(preamble))
    if extra:
        names += [name for name in extra[1].split(",") if name]
    return GeneLayout("featureCounts", annotation_names=names)


def _arff(preamble: list[str]) -> GeneLayout:
    raise InputError(ARFF_REFUSAL)


class Preamble(NamedTuple):
    """The lines above a layout's header. The patterns match at a line's start, after any quote."""

    marker: str  # the line by which it is known
    each_line: str  # from the marker down to the header
    describe: Callable[[list[str]], GeneLayout]


PREAMBLES = (
    Preamble(marker=r"#1\.[23]\W*$", each_line=r"#1\.[23]|\d[\d\W]*$", describe=_gct),
    Preamble(marker=r"!(series|sample)_", each_line=r"!", describe=_geo),
    Preamble(
        marker=r"# Program:featureCounts|\W*Geneid\W+(Chr\W+Start|Length)\b",
        each_line=r"#",
        describe=_feature_counts,
    ),
    Preamble(marker=r"@relation\s", each_line=r"@", describe=_arff),
)


def _begins(pattern: str, text: str) -> bool:
    return re.match(rf'[\s"]*(?:{pattern})', text, re.IGNORECASE) is not None


def _is_empty(text: str) -> bool:
    """Nothing but delimiters, or one of ARFF's comments, of which there can be many."""
    return _begins(r"\W*$|%", text)


def preamble_marked_by(text: str) -> Preamble | None:
    for preamble in PREAMBLES:
        if _begins(preamble.marker, text):
            return preamble
    return None


@dataclass(frozen=True)
class Recognised(Generic[Line]):
    gene_layout: GeneLayout | None
    lines: Iterator[Line]  # from the header on; or all of them, if there is no layout
    n_skipped: int = 0  # lines above those


def recognise(lines: Iterator[Line], text_of: Callable[[Line], str]) -> Recognised[Line]:
    """Look for a marker among the first lines, and if there is one, skip to the header."""
    above: list[Line] = []
    depth = 0
    for line in lines:
        preamble = preamble_marked_by(text_of(line))
        if preamble:
            return _skip_preamble(preamble, chain([line], lines), text_of, len(above))
        above.append(line)
        if not _is_empty(text_of(line)):
            depth += 1
        if depth == MARKER_DEPTH:
            break
    return Recognised(None, chain(above, lines))


def _skip_preamble(
    preamble: Preamble, lines: Iterator[Line], text_of: Callable[[Line], str], n_above: int
) -> Recognised[Line]:
    texts = []
    for n_skipped, line in enumerate(lines, start=n_above):
        text = text_of(line)
        if _begins(preamble.each_line, text):
            texts.append(text)
        elif not _is_empty(text):
            layout = preamble.describe(texts)
            if n_skipped:
                notice(f"Read as {layout.name}. Its header is row {n_skipped + 1}.")
            return Recognised(layout, chain([line], lines), n_skipped)
    raise InputError(f"It begins as {preamble.describe(texts).name}, and has no table.")


def _cell_count(line: str) -> int:
    return len(line.rstrip().split("\t"))


def refusing_a_cut_row(lines: Iterator[str], layout: GeneLayout) -> Iterator[str]:
    """The same lines, from the header on. A broken download stops inside its last line."""
    header = next(lines)
    yield header
    n_rows = 0
    awaits_end_marker = layout.has_end_marker

    def is_unfinished(last_line: str) -> bool:
        if layout.shape is None:
            return awaits_end_marker
        lacks_rows = n_rows < layout.annotation_rows + layout.shape.features
        lacks_cells = _cell_count(last_line) < _cell_count(header)
        return lacks_rows or lacks_cells

    for line in lines:
        if _begins(GEO_END, line):
            awaits_end_marker = False
        elif line.strip():
            n_rows += 1
            if not line.endswith("\n") and is_unfinished(line):
                raise InputError(CUT_ROW_REFUSAL)
        yield line
