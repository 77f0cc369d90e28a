"""The layouts in which a field's programs save their tables, each known by its own marker."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, takewhile, tee
from typing import NamedTuple, TypeVar

from ...messages import InputError, notice

Line = TypeVar("Line")  # a line of text, or a row of a workbook
MARKER_DEPTH = 10  # lines of text that are searched for a marker, so a title may come first
ARFF_REFUSAL = "It is in Weka's ARFF format, which is not read. Save it as CSV."
LONGEST_BREAK = 50  # lines, over which a cell of GEO's metadata may run
_GEO_BEGIN = re.compile(r"(?i)!\w+_table_(?=begin)")
_GEO_END = re.compile(r'(?i)[\s"]*!\w+_table_end')


@dataclass(frozen=True)
class GeneLayout:
    """What a layout says of its table, which has a row for each feature."""

    name: str
    annotation_names: Sequence[str] = ()  # of columns that describe the features
    annotation_columns: int = 0  # more of those, which follow the first column
    annotation_rows: int = 0  # which follow the header, and describe the samples
    shape: tuple[int, ...] | None = None  # features and samples, if it declares them
    end_marker: str | None = None  # the line that must follow the table


def _gct(preamble: list[str]) -> GeneLayout:
    """Line 2 counts features and samples; and in version 1.3, the annotations of each."""
    version_line, *later_lines = preamble
    counts = [int(count) for count in re.findall(r"(?<![.\d])\d+", " ".join(later_lines))]
    shape = tuple(counts[:2])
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
    return GeneLayout("GCT", annotation_columns=columns, annotation_rows=rows, shape=shape)


def _end_marker(preamble: list[str]) -> str | None:
    begin = _GEO_BEGIN.search(" ".join(preamble))
    return f"{begin[0]}end" if begin else None


def ends_a_table(text: str) -> bool:
    return _GEO_END.match(text) is not None


def _series_matrix(preamble: list[str]) -> GeneLayout:
    return GeneLayout("GEO series matrix", end_marker=_end_marker(preamble))


def _soft(preamble: list[str]) -> GeneLayout:
    """A line of # describes each column. Those of samples begin with GSM."""
    end_marker = _end_marker(preamble)
    if end_marker and "dataset" not in end_marker.lower():
        raise InputError(
            "It is a SOFT file of GEO with a table for each platform or sample. Download its "
            "series matrix, or the SOFT file of a DataSet."
        )
    described = re.findall(r"(?m)^#(?!GSM\d)(.+?) = ", "\n".join(preamble))
    has_samples = any(line.startswith("#GSM") for line in preamble)
    annotations = ["IDENTIFIER", *described] if has_samples else ["IDENTIFIER"]
    return GeneLayout("GEO DataSet", annotation_names=annotations, end_marker=end_marker)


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
    has_prose: bool = False  # in which a line may be broken


PREAMBLES = (
    Preamble(marker=r"#1\.[23]\W*$", each_line=r"#1\.[23]|\d[\d\W]*$", describe=_gct),
    Preamble(marker=r"!(series|sample)_", each_line=r"!", describe=_series_matrix, has_prose=True),
    Preamble(
        marker=r"\^(database|dataset|series|platform|sample) *=|!dataset_",
        each_line=r"[!^#]",
        describe=_soft,
        has_prose=True,
    ),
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


def recognise(
    lines: Iterator[Line], text_of: Callable[[Line], str]
) -> tuple[GeneLayout | None, int, Iterator[Line]]:
    """Any layout that the first lines mark, the count of lines above its header, and the rest."""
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
    return None, 0, chain(above, lines)


def _goes_on(preamble: Preamble, read: list[str], ahead: Iterable[str]) -> bool:
    """Whether the preamble has more lines, so that the one at hand is the rest of a broken one."""
    if not preamble.has_prose or _end_marker(read):
        return False
    before_end = takewhile(lambda text: not ends_a_table(text), islice(ahead, LONGEST_BREAK))
    return any(_begins("!", text) for text in before_end)


def _skip_preamble(
    preamble: Preamble, lines: Iterator[Line], text_of: Callable[[Line], str], n_above: int
) -> tuple[GeneLayout, int, Iterator[Line]]:
    texts: list[str] = []
    while (line := next(lines, None)) is not None:
        text = text_of(line)
        if not (_begins(preamble.each_line, text) or _is_empty(text)):
            lines, ahead = tee(lines)
            if not _goes_on(preamble, texts, map(text_of, ahead)):
                layout = preamble.describe(texts)
                n_skipped = n_above + len(texts)
                if n_skipped:
                    notice(f"Read as {layout.name}. Its header is row {n_skipped + 1}.")
                return layout, n_skipped, chain([line], lines)
        texts.append(text)
    raise InputError(f"It begins as {preamble.describe(texts).name}, and has no table.")


def _cell_count(line: str) -> int:
    return len(line.rstrip().split("\t"))


def refusing_a_cut_row(lines: Iterator[str]) -> Iterator[str]:
    """The same lines, from the header on. A broken download stops inside its last line."""
    header = next(lines)
    yield header
    for line in lines:
        is_unfinished = not line.endswith("\n") and _cell_count(line) < _cell_count(header)
        if is_unfinished and line.strip() and not ends_a_table(line):
            raise InputError(
                "It stops in the middle of a row, before the end of its table, so it is probably a "
                "broken download. Download it again."
            )
        yield line
