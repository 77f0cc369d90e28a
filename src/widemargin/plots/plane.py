"""The figure of a model with two features, drawn in their plane."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from ..estimators.classifier import CertifiedSVM
from ..inputs import kernels, labels as label_checks, matrix_checks
from ..machine.arrays import Array
from ..model.margins import ON_THE_EDGE
from .style import BLUE, GREY, ORANGE, RED, axes, legend, literal, require

# Equal scales make right angles look right. Beyond this ratio of the features' ranges, they would
# leave the figure too thin to read.
MOST_ELONGATION = 4
RING: dict[str, Any] = {"s": 90, "facecolors": "none", "edgecolors": "black", "linewidths": 0.8}


def _draw_street(ax: Axes, w: Array, b: float) -> None:
    """The boundary and the street's edges, across the axes' present limits."""
    across, up = np.meshgrid(ax.get_xlim(), ax.get_ylim())
    scores = w[0] * across + w[1] * up + b
    ax.contourf(across, up, scores, levels=[-1, 1], colors=[GREY], alpha=0.18, zorder=0)
    ax.contour(
        across,
        up,
        scores,
        levels=[-1, 0, 1],
        colors="black",
        linestyles=["--", "-", "--"],
        linewidths=[0.8, 1.5, 0.8],
        zorder=1,
    )
    ax.plot([], [], color="black", label="boundary")  # a contour has no entry in the legend


def _draw_slacks(ax: Axes, points: Array, signs: Array, slack: Array, w: Array) -> None:
    """A line from each row that has slack, along w, to its own edge of the street."""
    has_slack = slack > ON_THE_EDGE
    if not (w.any() and has_slack.any()):
        return
    starts = points[has_slack]
    score_changes = (signs * slack)[has_slack]
    ends = starts + np.outer(score_changes, w / (w @ w))
    segments = list(np.stack([starts, ends], axis=1))
    lines = LineCollection(segments, colors=RED, linewidths=0.8, label="slack")
    ax.add_collection(lines, autolim=False)


def boundary(model: Any, X: Any, y: Any, *, ax: Axes | None = None) -> Axes:
    """The boundary, the street, the support vectors and the slacks, for two features and classes.

    A ring marks each row on or inside its edge of the street. A slack is the line back to it.

    Parameters
    ----------
    model : fitted LinearSVM or LinearSVMCV
    X, y
        The rows to draw, usually those that it was fitted on.
    ax : matplotlib Axes, default=None

    Returns
    -------
    matplotlib Axes
    """
    require(model, CertifiedSVM, "a fitted LinearSVM")
    kernels.refuse(model, "boundary")
    found = model.margins(X, y)
    X = matrix_checks.check_matrix(model, X, reset=False)
    w = model.coef_[0]
    if model.coef_.shape != (1, 2):
        raise ValueError(
            f"boundary draws two features and two classes, and the model has {len(w)} and "
            f"{len(model.classes_)}. Fit it on two of each, or use plots.margins."
        )
    X = X.in_memory("This plot")
    points = (X.toarray() if sp.issparse(X) else X).astype(float)
    positive = label_checks.label_array(y, len(points)) == model.classes_[1]
    names = getattr(model, "feature_names_in_", ["feature 0", "feature 1"])

    ax = axes(ax, literal(names[0]), literal(names[1]))
    across, up = points.T
    first, second = map(literal, model.classes_)
    ax.scatter(across[~positive], up[~positive], s=22, c=BLUE, marker="o", label=first, zorder=3)
    ax.scatter(across[positive], up[positive], s=22, c=ORANGE, marker="^", label=second, zorder=3)
    ringed = found.place != "outside"
    ax.scatter(across[ringed], up[ringed], label="support vectors", zorder=4, **RING)
    ranges = np.ptp(points, axis=0)
    if ranges.max() < MOST_ELONGATION * ranges.min():
        ax.set_aspect("equal")
    _draw_street(ax, w, model.intercept_[0])
    _draw_slacks(ax, points, np.where(positive, 1, -1), found.slack, w)
    return legend(ax)
