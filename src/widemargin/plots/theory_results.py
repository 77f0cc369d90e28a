"""Figures of the theory's results."""

from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patheffects import withStroke

from ..theory import Descent, Sweep, svp_threshold
from ..theory.interpolation import Proliferation
from .style import BLUE, COLOURS, DASHES, RED, axes, legend, require

LEAST_ANGLE = 1e-14  # in degrees. Smaller ones are rounding, and a log scale has no place for 0


def loo_margins(found: Proliferation, *, ax: Axes | None = None) -> Axes:
    """The leave-one-out margins of `proliferation`, in order, against their limit of 1.

    With more than two classes, each row's largest.
    """
    require(found, Proliferation, "the result of proliferation")
    if found.loo_margins is None or found.breaking_rows is None:
        raise ValueError("The rows are dependent, so they have no leave-one-out margins to draw.")
    n = found.shape[0]
    largest = found.loo_margins.reshape(n, -1).max(axis=1)
    margins = np.sort(largest)
    ranks = np.arange(1, n + 1)
    n_breaking = len(found.breaking_rows)
    n_below = n - n_breaking

    ax = axes(ax, "rows, in order of margin", "leave-one-out margin")
    ax.axhline(1, color="black", linewidth=0.8, linestyle="--")
    ax.scatter(ranks[:n_below], margins[:n_below], s=12, c=BLUE, label=f"below 1 ({n_below})")
    ax.scatter(
        ranks[n_below:],
        margins[n_below:],
        s=24,
        c=RED,
        marker="x",
        label=f"1 or more ({n_breaking})",
    )
    return legend(ax, loc="lower right")


def _draw_threshold(ax: Axes) -> None:
    """The curve d = 2 n log n, across the axes' present limits."""
    left, right = ax.get_xlim()
    n = np.linspace(max(2, left), right, 200)
    halo = withStroke(linewidth=3.5, foreground="white")
    ax.plot(
        n,
        svp_threshold(n),
        color="black",
        label="d = 2 n log n",
        scalex=False,
        scaley=False,
        path_effects=[halo],
    )


def phase_diagram(sweep: Sweep, *, ax: Axes | None = None) -> Axes:
    """The chance of proliferation from `theory.svp_sweep`, under the curve d = 2 n log n."""
    require(sweep, Sweep, "the result of theory.svp_sweep")
    ns, n_index = np.unique(sweep.ns, return_index=True)
    ds, d_index = np.unique(sweep.ds, return_index=True)
    if min(len(ns), len(ds)) < 2:
        raise ValueError("A phase diagram needs a sweep over at least two values of n and of d.")
    grid = sweep.probability[np.ix_(n_index, d_index)].T
    ax = axes(ax, "rows, n", "columns, d")
    mesh = ax.pcolormesh(ns, ds, grid, cmap="cividis", vmin=0, vmax=1, shading="nearest")
    ax.figure.colorbar(mesh, ax=ax, label="chance that every row is a support vector")
    _draw_threshold(ax)
    return legend(ax, loc="lower right")


def descent(*runs: Descent, towards: str = "svm", ax: Axes | None = None) -> Axes:
    """The angle over time in one or more runs of `theory.gradient_descent`.

    `towards` is "svm" or "interpolator".
    """
    if towards not in ("svm", "interpolator") or not runs:
        raise ValueError("descent takes one or more runs, and towards='svm' or 'interpolator'.")
    for run in runs:
        require(run, Descent, "results of theory.gradient_descent")
        if towards == "svm" and run.angle_to_svm is None:
            raise ValueError(
                "The classes are inseparable, so there is no SVM. Use towards='interpolator'."
            )
    target = "SVM" if towards == "svm" else "interpolator"
    ax = axes(ax, "step", f"angle to the {target}, in degrees")
    for run, dashes, colour in zip(runs, cycle(DASHES), cycle(COLOURS)):
        label = f"{run.loss}, {run.method}"
        if run.depth > 1:
            label += f", depth {run.depth}"
        angles = np.maximum(getattr(run, f"angle_to_{towards}"), LEAST_ANGLE)
        ax.loglog(run.steps, angles, dashes, color=colour, label=label)
    return legend(ax)
