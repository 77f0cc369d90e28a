"""Figures of the theory's results."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patheffects import withStroke

from ..theory import Descent, Sweep, svp_threshold
from ..theory.interpolation import Proliferation
from .style import BLUE, COLOURS, DASHES, RED, axes, legend, require


def loo_margins(found: Proliferation, *, ax: Axes | None = None) -> Axes:
    """The leave-one-out margins of `proliferation`, in order, against their limit of 1.

    With more than two classes, each row's largest.
    """
    require(found, Proliferation, "the result of proliferation")
    if found.loo_margins is None or found.breaking_rows is None:
        raise ValueError("The rows are dependent, so they have no leave-one-out margins to draw.")
    values = np.sort(found.loo_margins.reshape(found.shape[0], -1).max(axis=1))
    ax = axes(ax, "rows, in order of margin", "leave-one-out margin")
    places, cut = np.arange(1, len(values) + 1), len(values) - len(found.breaking_rows)
    ax.axhline(1, color="black", linewidth=0.8, linestyle="--")
    ax.scatter(places[:cut], values[:cut], 12, BLUE, label=f"below 1 ({cut})")
    ax.scatter(
        places[cut:], values[cut:], 24, RED, marker="x", label=f"1 or more ({len(values) - cut})"
    )
    return legend(ax, loc="lower right")


def phase_diagram(sweep: Sweep, *, ax: Axes | None = None) -> Axes:
    """The chance of proliferation from `theory.svp_sweep`, under the curve d = 2 n log n."""
    require(sweep, Sweep, "the result of theory.svp_sweep")
    (ns, rows), (ds, columns) = (
        np.unique(sizes, return_index=True) for sizes in (sweep.ns, sweep.ds)
    )
    if min(len(ns), len(ds)) < 2:
        raise ValueError("A phase diagram needs a sweep over at least two values of n and of d.")
    ax, grid = axes(ax, "rows, n", "columns, d"), sweep.probability[np.ix_(rows, columns)].T
    mesh = ax.pcolormesh(ns, ds, grid, cmap="cividis", vmin=0, vmax=1, shading="nearest")
    ax.figure.colorbar(mesh, ax=ax, label="chance that every row is a support vector")
    n = np.linspace(max(2, ax.get_xlim()[0]), ax.get_xlim()[1], 200)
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
    ax = axes(ax, "step", f"angle to the {towards.replace('svm', 'SVM')}, in degrees")
    for k, run in enumerate(runs):
        label = f"{run.loss}, {run.method}" + f", depth {run.depth}" * (run.depth > 1)
        angles = np.maximum(getattr(run, f"angle_to_{towards}"), 1e-14)
        ax.loglog(
            run.steps, angles, DASHES[k % len(DASHES)], color=COLOURS[k % len(COLOURS)], label=label
        )
    return legend(ax)
