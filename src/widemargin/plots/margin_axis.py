"""Figures of one fitted model."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from ..estimators.certified import CertifiedSVM
from ..estimators.margins import ON_THE_EDGE
from ..inputs import matrices, targets
from ..machine.arrays import Array
from ..problem.losses import LOSSES
from .style import BLUE, COLOURS, DASHES, GREY, ORANGE, RED, axes, legend, literal, require


def _street(ax: Axes, w: Array, b: float) -> None:
    """The boundary and the street's edges, across the axes' present limits."""
    (left, right), (bottom, top) = ax.get_xlim(), ax.get_ylim()
    across, up = np.meshgrid([left, right], [bottom, top])
    scores = w[0] * across + w[1] * up + b
    ax.contourf(across, up, scores, [-1, 1], colors=[GREY], alpha=0.18, zorder=0)
    lines: dict[str, Any] = {"linestyles": ["--", "-", "--"], "linewidths": [0.8, 1.5, 0.8]}
    ax.contour(across, up, scores, [-1, 0, 1], colors="black", zorder=1, **lines)
    ax.plot([], [], color="black", label="boundary")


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
    found, (w, *_), points = (
        model.margins(X, y),
        model.coef_,
        matrices.matrix(model, X, reset=False),
    )
    if model.coef_.shape != (1, 2):
        raise ValueError(
            f"boundary draws two features and two classes, and the model has {len(w)} and "
            f"{len(model.classes_)}. Fit it on two of each, or use plots.margins."
        )
    points = matrices.in_memory(points, "This plot")
    points = (points.toarray() if sp.issparse(points) else points).astype(float)
    positive = targets.label_array(y, len(points)) == model.classes_[1]
    ax = axes(ax, *map(literal, getattr(model, "feature_names_in_", ["feature 0", "feature 1"])))
    for rows, label, colour, marker in zip(
        (~positive, positive), model.classes_, (BLUE, ORANGE), "o^", strict=True
    ):
        across, up = points[rows].T
        ax.scatter(across, up, 22, colour, marker=marker, label=literal(label), zorder=3)
    across, up = points[found.place != "outside"].T
    rings: dict[str, Any] = {"facecolors": "none", "edgecolors": "black", "linewidths": 0.8}
    ax.scatter(across, up, 90, label="support vectors", zorder=4, **rings)
    spans = np.ptp(points, axis=0)
    if spans.max() < 4 * spans.min():  # so that right angles look right
        ax.set_aspect("equal")
    _street(ax, w, model.intercept_[0])
    if w.any() and len(short := np.flatnonzero(found.slack > ON_THE_EDGE)):
        shift = np.where(positive, 1, -1) * found.slack
        ends = points[short] + np.outer(shift[short], w / (w @ w))
        slacks = LineCollection(
            list(np.stack([points[short], ends], axis=1)), colors=RED, linewidths=0.8, label="slack"
        )
        ax.add_collection(slacks, autolim=False)
    return legend(ax)


def losses(*, ax: Axes | None = None) -> Axes:
    """Each loss against the margin y f, beside the error that it stands in for."""
    ax, m = axes(ax, "margin, y f", "loss"), np.linspace(-2, 3, 501)
    ax.plot([-2, 0, 0, 3], [1, 1, 0, 0], color=GREY, label="error")
    for loss, colour, dashes in zip(LOSSES.values(), COLOURS, DASHES, strict=False):
        ax.plot(m, loss.value(m), dashes, color=colour, label=loss.name.replace("_", " "))
    ax.plot(m, np.exp(-m), DASHES[3], color=RED, label="exponential")
    ax.set(xlim=(-2, 3), ylim=(-0.1, 4))
    return legend(ax)


def margins(model: Any, X: Any, y: Any, *, ax: Axes | None = None) -> Axes:
    """A histogram of the margins y f, by class.

    With more than two classes a row is drawn once: under its own class against the rest, or in
    its worst pair. Multilabel rows are drawn once for each label.

    Parameters
    ----------
    model : fitted LinearSVM or LinearSVMCV
    X, y
    ax : matplotlib Axes, default=None

    Returns
    -------
    matplotlib Axes
    """
    require(model, CertifiedSVM, "a fitted LinearSVM")
    values = model.margins(X, y).margins
    labels, classes = targets.label_array(y, len(values), multilabel=True), model.classes_
    if labels.ndim == 2:
        classes = np.arange(2)
    elif model._coding.kind == "ovr":
        values = values[np.arange(len(values)), targets.places(labels, classes)]
    elif values.ndim == 2:
        values = np.nanmin(values, axis=1)
    parts = [values[labels == label] for label in classes]
    # The rows on the street's edge fill the middle of one bar, and not the ends of two.
    low = min(0, *(part.min(initial=0) for part in parts))
    high = max(2, *(part.max(initial=0) for part in parts))
    width = (high - low) / 40
    edges = 1 + width * (np.arange((low - 1) // width - 1, (high - 1) // width + 2) + 0.5)
    ax, names = axes(ax, "margin, y f", "rows"), [literal(label) for label in classes]
    if len(parts) > len(COLOURS):
        parts, names = [np.concatenate(parts)], ["all classes"]
    ax.hist(parts, list(edges), stacked=True, color=COLOURS[: len(parts)], label=names)
    ax.axvline(0, color="black", linewidth=1, label="boundary")
    ax.axvline(1, color="black", linewidth=0.8, linestyle="--", label="edge of the street")
    ax.yaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    return legend(ax)
