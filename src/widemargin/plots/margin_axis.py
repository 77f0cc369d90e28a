"""Figures along the margin y f: the losses, and a histogram of a model's rows."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ..estimators.classifier import CertifiedSVM
from ..inputs import labels as label_checks
from ..machine.arrays import Array
from ..problem.losses import LOSSES
from .style import COLOURS, DASHES, GREY, RED, axes, legend, literal, require

BARS = 40


def losses(*, ax: Axes | None = None) -> Axes:
    """Each loss against the margin y f, beside the error that it stands in for."""
    ax = axes(ax, "margin, y f", "loss")
    margin = np.linspace(-2, 3, 501)
    ax.plot([-2, 0, 0, 3], [1, 1, 0, 0], color=GREY, label="error")
    for loss, colour, dashes in zip(LOSSES.values(), COLOURS, DASHES, strict=False):
        ax.plot(margin, loss.value(margin), dashes, color=colour, label=loss.name.replace("_", " "))
    ax.plot(margin, np.exp(-margin), DASHES[3], color=RED, label="exponential")
    ax.set(xlim=(-2, 3), ylim=(-0.1, 4))
    return legend(ax)


def _margins_by_class(model: Any, X: Any, y: Any) -> dict[Any, Array]:
    """The margins to draw for each class. Multilabel targets have the classes 0 and 1."""
    values = model.margins(X, y).margins
    labels = label_checks.label_array(y, len(values), multilabel=True)
    classes = model.classes_
    if labels.ndim == 2:
        classes = np.arange(2)
    elif model.multi_class_ == "ovr":
        own_problem = label_checks.places(labels, classes)
        values = values[np.arange(len(values)), own_problem]
    elif values.ndim == 2:
        values = np.nanmin(values, axis=1)  # NaN marks the pairs that a row is not in
    return {label: values[labels == label] for label in classes}


def _bar_edges(values: Array) -> Array:
    """Edges that cover the values, 0 and 2.

    A margin of 1 is the middle of a bar, so that rounding cannot split the rows on the street's
    edge between two.
    """
    low = values.min(initial=0)
    high = values.max(initial=2)
    width = (high - low) / BARS
    # Bar k is centred on 1 + k width.
    first = (low - 1) // width
    last = (high - 1) // width + 1
    return 1 + width * (np.arange(first - 1, last + 1) + 0.5)


def margins(model: Any, X: Any, y: Any, *, ax: Axes | None = None) -> Axes:
    """A histogram of the margins y f, by class.

    With more than two classes a row is drawn once: under its own class against the rest, in its
    worst pair, or at its lead over the best of the other classes. Multilabel rows are drawn once
    for each label.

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
    by_class = _margins_by_class(model, X, y)
    everything = np.concatenate(list(by_class.values()))
    if len(by_class) > len(COLOURS):
        by_class = {"all classes": everything}

    ax = axes(ax, "margin, y f", "rows")
    ax.hist(
        list(by_class.values()),
        bins=list(_bar_edges(everything)),
        stacked=True,
        color=COLOURS[: len(by_class)],
        label=[literal(label) for label in by_class],
    )
    ax.axvline(0, color="black", linewidth=1, label="boundary")
    ax.axvline(1, color="black", linewidth=0.8, linestyle="--", label="edge of the street")
    ax.yaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    return legend(ax)
