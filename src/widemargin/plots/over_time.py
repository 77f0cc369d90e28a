"""Figures of `decode_over_time`."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from ..design.foreign_arrays import to_host
from ..inputs import options
from ..machine.arrays import Array
from ..studies.results import MapTest
from .style import BLUE, RED, SKY, axes, legend, require

SCORE = "cross-validated score"
CLUSTER_LABEL = "cluster, p <= {:g}"
FAMILY_WISE_LABEL = "family-wise error {:g}"


def _times(given: Any, count: int) -> Array:
    if given is None:
        return np.arange(count, dtype=float)
    times = np.asarray(to_host(given), float)
    if times.shape != (count,) or not (np.diff(times) > 0).all():
        raise ValueError(f"times has shape {times.shape}. It needs {count} values that rise.")
    return times


def _edges(times: Array) -> Array:
    """Of each time's cell, halfway to its neighbours."""
    if len(times) == 1:
        return times[0] + np.array([-0.5, 0.5])
    middles = (times[1:] + times[:-1]) / 2
    return np.concatenate([[2 * times[0] - middles[0]], middles, [2 * times[-1] - middles[-1]]])


def _stretches(mask: Array) -> Array:
    """A row for each run of True: its start and its stop."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def time_course(
    test: MapTest, *, times: Any = None, level: float = 0.05, ax: Axes | None = None
) -> Axes:
    """The score at each time, from `decode_over_time`, with what is significant marked.

    Of a generalisation matrix it draws the diagonal. `times` are as in MNE's ``epochs.times``.
    """
    require(test, MapTest, "the result of decode_over_time")
    times = _times(times, len(test.scores))
    level = options.positive("level", level, below=1)

    def along_time(values: Array) -> Array:
        return values.diagonal() if values.ndim == 2 else values

    scores = along_time(test.scores)
    ax = axes(ax, "time", SCORE)
    ax.plot(times, scores, color=BLUE, label="true labels")
    if test.pvalues_cluster is not None and test.pvalues_fwer is not None:
        windows = _edges(times)[_stretches(along_time(test.pvalues_cluster) <= level)]
        for number, (start, stop) in enumerate(windows):
            label = CLUSTER_LABEL.format(level) if number == 0 else None
            ax.axvspan(start, stop, color=SKY, alpha=0.3, linewidth=0, label=label)
        passes = along_time(test.pvalues_fwer) <= level
        label = FAMILY_WISE_LABEL.format(level)
        ax.scatter(times[passes], scores[passes], s=16, c=RED, zorder=3, label=label)
    return legend(ax)


def _outline(mask: Array, edges: Array) -> list[Any]:
    """The line segments between the cells inside the mask and those outside it."""
    padded = np.pad(mask, 1)
    segments = []
    for i, j in np.argwhere(np.diff(padded[1:-1], axis=1)):  # to the left of cell (i, j)
        segments.append([(edges[j], edges[i]), (edges[j], edges[i + 1])])
    for i, j in np.argwhere(np.diff(padded[:, 1:-1], axis=0)):  # below it
        segments.append([(edges[j], edges[i]), (edges[j + 1], edges[i])])
    return segments


def generalization(
    test: MapTest, *, times: Any = None, level: float = 0.05, ax: Axes | None = None
) -> Axes:
    """The scores of ``decode_over_time(generalize=True)``, with what is significant outlined."""
    require(test, MapTest, "the result of decode_over_time")
    if test.scores.ndim != 2:
        raise ValueError("This figure needs a matrix of scores. Pass generalize=True.")
    edges = _edges(_times(times, len(test.scores)))
    level = options.positive("level", level, below=1)

    ax = axes(ax, "test time", "training time")
    ax.set_aspect("equal")
    cells = ax.pcolormesh(edges, edges, test.scores, cmap="Blues", rasterized=True)
    ax.figure.colorbar(cells, ax=ax, label=SCORE)
    if test.pvalues_cluster is None or test.pvalues_fwer is None:
        return ax
    for pvalues, label, colour, width in (
        (test.pvalues_cluster, CLUSTER_LABEL.format(level), "black", 2.2),
        (test.pvalues_fwer, FAMILY_WISE_LABEL.format(level), RED, 1.0),
    ):
        lines = LineCollection(_outline(pvalues <= level, edges), capstyle="projecting")
        lines.set(label=label, color=colour, linewidth=width)
        ax.add_collection(lines)
    return legend(ax, loc="upper left")
