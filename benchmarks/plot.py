"""The gap against time, a panel for each case."""

import math
from pathlib import Path

from matplotlib.figure import Figure

from .measure import Measurement
from .peers import PEERS

# Okabe and Ito's palette, with a marker each so that colour is never the only cue.
COLOURS = ["#000000", "#E69F00", "#56B4E9", "#009E73", "#0072B2", "#D55E00", "#CC79A7"]
COLOURS += ["#999999", "#F0E442"]  # its grey and its yellow
MARKERS = "osv^DPX<>"
LEAST_GAP = 1e-15  # smaller ones are rounding, and a log scale has no place for 0


def gap_against_time(results: dict[str, list[Measurement]], path: Path) -> None:
    columns = min(3, len(results))
    rows = math.ceil(len(results) / columns)
    figure = Figure(figsize=(max(7, 4 * columns), 3 * rows + 1), layout="constrained")
    legend = {}
    for number, (case, measurements) in enumerate(results.items(), start=1):
        ax = figure.add_subplot(rows, columns, number, xscale="log", yscale="log")
        for library, colour, marker in zip(PEERS, COLOURS, MARKERS, strict=True):
            own = [m for m in measurements if m.library == library and not m.note]
            if own:  # the default comes first
                seconds = [m.seconds for m in own]
                gaps = [max(m.gap, LEAST_GAP) for m in own]
                ax.plot(seconds[1:], gaps[1:], color=colour, marker=marker, ms=3, lw=1)
                (legend[library],) = ax.plot(seconds[0], gaps[0], marker, color=colour, ms=9)
        ax.set(xlabel="seconds", ylabel="relative gap", ylim=(1e-16, 10))
        ax.set_title(case, parse_math=False)
        ax.tick_params(axis="x", which="minor", labelbottom=False)
    title = "Large markers are the defaults"
    figure.legend(legend.values(), legend, loc="outside lower center", ncols=4, title=title)
    figure.savefig(path, dpi=90)
