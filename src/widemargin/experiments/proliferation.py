"""When every row is a support vector, against the threshold d = 2 n log n."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .. import plots, theory
from ..plots.style import COLOURS, GREY, MARKERS, axes, legend
from .table import Table

CURVES = 3  # values of n in the right panel
WIDEST = 3  # its largest d, in thresholds


def _draw_curve(ax: Axes, sweep: theory.Sweep, i: int, colour: str, marker: str) -> None:
    """The simulation and the approximation for the sweep's i-th value of n."""
    n = sweep.ns[i]
    threshold = theory.svp_threshold(n)
    simulated = sweep.probability[i]
    errors = simulated - sweep.low[i], sweep.high[i] - simulated
    ax.errorbar(
        sweep.ds / threshold,
        simulated,
        errors,
        fmt=marker,
        markersize=3,
        color=colour,
        label=f"n = {n}",
    )
    widths = np.linspace(0.05, WIDEST, 300)
    ax.plot(widths, theory.svp_approximation(n, widths * threshold), color=colour, linewidth=0.8)


def _draw_curves(ax: Axes, sweep: theory.Sweep) -> None:
    axes(ax, "d / (2 n log n)", "chance that every row is a support vector")
    count = len(sweep.ns)
    shown = np.linspace(count // 5, count - 1, CURVES).astype(int)  # all but the smallest fifth
    for i, colour, marker in zip(shown, COLOURS, MARKERS, strict=False):
        _draw_curve(ax, sweep, i, colour, marker)
    ax.axvline(1, color=GREY, linestyle="--", linewidth=0.8)
    ax.set(xlim=(0, WIDEST), title="Simulated (points) and approximated (lines)")
    legend(ax)


def _table(sweep: theory.Sweep) -> Table:
    approximation = theory.svp_approximation(sweep.ns[:, None], sweep.ds)
    return [
        {
            "n": n,
            "d": d,
            "probability": sweep.probability[i, j],
            "low": sweep.low[i, j],
            "high": sweep.high[i, j],
            "approximation": approximation[i, j],
        }
        for i, n in enumerate(sweep.ns)
        for j, d in enumerate(sweep.ds)
    ]


def run(figure: Figure, seed: int, quick: bool, verbose: bool) -> Table:
    ns = np.arange(10, 101, 30 if quick else 5)
    ds = np.arange(50, 1501, 200 if quick else 50)
    trials = 20 if quick else 400
    sweep = theory.svp_sweep(ns, ds, trials=trials, random_state=seed, verbose=verbose)
    left, right = figure.subplots(1, 2)
    plots.phase_diagram(sweep, ax=left)
    left.set_title("Isotropic Gaussian rows")
    _draw_curves(right, sweep)
    return _table(sweep)
