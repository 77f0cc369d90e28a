"""The layouts in which a field's programs save their tables, each known by its own marker."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple, TypeVar

from .names import folded
from .request import InputError, notice

Line = TypeVar("Line")  # a line of text, or a row of a workbook
MARKER_DEPTH = 10  # lines of text that are searched for a marker, which leaves room for a title
ARFF_REFUSAL = "It is in Weka's ARFF format, which is not read. Save it as CSV."
CUT_ROW_REFUSAL = (
    "It stops in the middle of a row, before the end of its table, so it is probably a broken "
    "download. Download it again. If you shortened it yourself, end its last row with a line break."
)
MAY_BE_BROKEN = "Unless you edited it, it may be a broken download that was cut short."
GEO_END = "!series_matrix_table_end"

# The reads that a counter gave to no gene, which it lists among the genes.
_HTSEQ = "no_feature", "ambiguous", "too_low_aqual", "not_aligned", "alignment_not_unique"
_HTSEQ_PREFIXES = "__", "x__", ""  # as HTSeq writes them, as R renames them, and in early HTSeq
_STAR = "n_unmapped", "n_multimapping", "n_nofeature", "n_ambiguous"
COUNTERS = frozenset([*(prefix + name for prefix in _HTSEQ_PREFIXES for name in _HTSEQ), *_STAR])


@dataclass(frozen=True)
class GeneTable:
    """What a layout says of its table, which has a row for each feature."""

    layout: str
    annotation_names: Sequence[str] = ()  # of columns that describe the features
    annotation_columns: int = 0  # more of those, which follow the first column
    annotation_rows: int = 0  # which follow the header, and describe the samples
    shape: tuple[int, int] | None = None  # features and samples, if it declares them
    has_end_marker: bool = False


def _gct(preamble: list[str]) -> GeneTable:
    """Line 2 counts features and samples; and in version 1.3, the annotations of each."""
    counts = [int(count) for count in re.findall(r"(?<![.\d])\d+", " ".join(preamble[1:]))]
    if "1.2" in preamble[0] and len(counts) >= 2:
        return GeneTable("GCT", annotation_columns=1, shape=(counts[0], counts[1]))
    if len(counts) not in (2, 4):
        raise InputError(
            "It begins as a GCT file, whose second line must count its rows and samples; and in "
            "version 1.3, also its columns and its rows of metadata."
        )
    columns, rows = counts[2:] or (0, 0)
    return GeneTable(
        "GCT", annotation_columns=columns, annotation_rows=rows, shape=(counts[0], counts[1])
    )


def _geo(preamble: list[str]) -> GeneTable:
    begins = any("!series_matrix_table_begin" in line for line in preamble)
    return GeneTable("GEO series matrix", has_end_marker=begins)


def _feature_counts(preamble: list[str]) -> GeneTable:
    """Its comment repeats the command, which may ask for more columns of annotation."""
    names = ["Chr", "Start", "End", "Strand", "Length"]
    extra = re.search(r'--extraAttributes[" ]+([\w,]+)', " ".join(preamble))
    if extra:
        names += filter(None, extra[1].split(","))
    return GeneTable("featureCounts", annotation_names=names)


def _arff(preamble: list[str]) -> GeneTable:
    raise InputError(ARFF_REFUSAL)


class KnownLayout(NamedTuple):
    """The patterns match at the start of a line, after any quote."""

    marker: str
    preamble: str  # each line from the marker down to the header
    describe: Callable[[list[str]], GeneTable]


LAYOUTS = (
    KnownLayout(r"#1\.[23]\W*$", r"#1\.[23]|\d[\d\W]*$", _gct),
    KnownLayout(r"!(series|sample)_", r"!", _geo),
    KnownLayout(
        r"# Program:featureCounts|\W*Geneid\W+(Chr\W+Start|Length)\b", r"#", _feature_counts
    ),
    KnownLayout(r"@relation\s", r"@", _arff),
)


def _begins(pattern: str, text: str) -> bool:
    return re.match(rf'[\s"]*(?:{pattern})', text, re.IGNORECASE) is not None


def _is_empty(text: str) -> bool:
    """Nothing but delimiters, or one of ARFF's comments, of which there can be many."""
    return _begins(r"\W*$|%", text)


def marked(text: str) -> KnownLayout | None:
    """The layout whose marker this line is."""
    return next((layout for layout in LAYOUTS if _begins(layout.marker, text)), None)


class Recognised(NamedTuple):
    table: GeneTable | None
    skipped: int  # lines above the header


def recognise(
    lines: Iterator[Line], text_of: Callable[[Line], str]
) -> tuple[Recognised, Iterator[Line]]:
    """A file's layout and its lines from the header on; or no layout, and all of its lines."""
    seen: list[Line] = []
    depth = 0
    layout = None
    for line in lines:
        seen.append(line)
        layout = marked(text_of(line))
        if not _is_empty(text_of(line)):
            depth += 1
        if layout or depth == MARKER_DEPTH:
            break
    if layout is None:
        return Recognised(None, 0), chain(seen, lines)

    skipped = len(seen) - 1
    preamble = []
    for line in chain(seen[-1:], lines):
        text = text_of(line)
        if _begins(layout.preamble, text):
            preamble.append(text)
        elif not _is_empty(text):
            table = layout.describe(preamble)
            if skipped:
                notice(f"Read as {table.layout}. Its header is row {skipped + 1}.")
            return Recognised(table, skipped), chain([line], lines)
        skipped += 1
    raise InputError(f"It begins as {layout.describe(preamble).layout}, and has no table.")


def _cell_count(line: str) -> int:
    return len(line.rstrip().split("\t"))


def refusing_a_cut_row(lines: Iterator[str], table: GeneTable) -> Iterator[str]:
    """The same lines, from the header on. A broken download stops inside its last line."""
    header = next(lines)
    yield header
    rows = -table.annotation_rows
    awaits_marker = table.has_end_marker
    for line in lines:
        if _begins(GEO_END, line):
            awaits_marker = False
        elif line.strip():
            rows += 1
            if not line.endswith("\n"):
                lacks_rows = table.shape is not None and rows < table.shape[0]
                lacks_cells = table.shape is not None and _cell_count(line) < _cell_count(header)
                if awaits_marker or lacks_rows or lacks_cells:
                    raise InputError(CUT_ROW_REFUSAL)
        yield line


def counters_among(names: Sequence[str]) -> list[str]:
    """The columns that are counters. Alone, "ambiguous" is an ordinary word."""
    found = [name for name in names if folded(name) in COUNTERS]
    return [] if list(map(folded, found)) == ["ambiguous"] else found
