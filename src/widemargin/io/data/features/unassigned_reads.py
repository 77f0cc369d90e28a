"""The summary counters that HTSeq and STAR append to a table of genes, and that are no genes."""

from collections.abc import Sequence

from ...messages import listed, notice
from ..cells.names import folded

# The reads that a counter gave to no gene, which it lists among the genes.
_HTSEQ = "no_feature", "ambiguous", "too_low_aqual", "not_aligned", "alignment_not_unique"
_HTSEQ_PREFIXES = "__", "x__", ""  # as HTSeq writes them, as R renames them, and in early HTSeq
_STAR = "n_unmapped", "n_multimapping", "n_nofeature", "n_ambiguous"
COUNTERS = frozenset([*(prefix + name for prefix in _HTSEQ_PREFIXES for name in _HTSEQ), *_STAR])


def counters_among(names: Sequence[str]) -> list[str]:
    """The columns that are counters. Alone, "ambiguous" is an ordinary word."""
    found = [name for name in names if folded(name) in COUNTERS]
    return [] if list(map(folded, found)) == ["ambiguous"] else found


def note_counters(names: Sequence[str]) -> None:
    if names:
        notice(
            f"Left out, as HTSeq's or STAR's counts of the reads in no gene: {listed(names)}. "
            "--feature overrides this."
        )
