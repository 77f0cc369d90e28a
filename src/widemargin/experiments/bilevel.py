"""Where classification generalises and regression does not, as q grows in the bi-level ensemble."""

from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .. import theory
from ..plots.style import BLUE, GREEN, GREY, ORANGE, axes, legend
from .table import Table, column

# There are n^P features, of which n^R are strong.
P = 3
R = 0.3
REGIMES = "both", "classification", "neither"
REGIME_EDGES = 0, 1 - R, (P + 1) / 2 - R, P - R  # the values of q between which each holds


def _draw_regime_edges(ax: Axes) -> None:
    first, *inner, last = REGIME_EDGES
    ax.set_xlim(first, last)
    for edge in inner:
        ax.axvline(edge, color=GREY, linestyle=":")


def _draw_errors(ax: Axes, table: Table, n: int) -> None:
    qs = column(table, "q")
    regression = column(table, "regression_error")
    interpolator = column(table, "interpolator_error")
    svm = column(table, "svm_error")
    axes(ax, "q", "test error")
    ax.plot(qs, regression, "s-", color=GREEN, markersize=3, label="regression")
    ax.plot(qs, interpolator, color=ORANGE, linewidth=3, label="classification: interpolator")
    ax.plot(qs, svm, "o--", color=BLUE, markersize=3, label="classification: SVM")
    for regime, (low, high) in zip(REGIMES, pairwise(REGIME_EDGES), strict=True):
        ax.text((low + high) / 2, 1.07, regime, ha="center")
    legend(ax, loc="center right", bbox_to_anchor=(1, 0.65))
    ax.set(ylim=(-0.03, 1.15), title=f"n = {n}, p = {P}, r = {R}: what generalises")
    _draw_regime_edges(ax)


def _draw_support_share(ax: Axes, table: Table) -> None:
    axes(ax, "q", "share of rows that are support vectors")
    ax.set(ylim=(0, 1.05), title="The hard-margin SVM")
    ax.plot(column(table, "q"), column(table, "support_share"), "o-", color=BLUE, markersize=3)
    _draw_regime_edges(ax)


def run(figure: Figure, seed: int, quick: bool, verbose: bool) -> Table:
    n = 40 if quick else 600
    trials = 2 if quick else 10
    qs = np.linspace(0.1, 2.5, 5 if quick else 25).round(2).tolist()
    table = []
    for q in qs:
        errors = theory.bilevel_errors(n, P, q, R, trials=trials, random_state=seed)
        table.append({"n": n, "p": P, "q": q, "r": R} | vars(errors))
    left, right = figure.subplots(1, 2)
    _draw_errors(left, table, n)
    _draw_support_share(right, table)
    return table
