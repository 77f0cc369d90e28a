"""The perceptron's mistakes and its margin, beside Novikoff's bound and the SVM's margin."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .. import theory
from ..machine.arrays import Array
from ..plots.style import BLUE, ORANGE, axes, legend
from .clouds import alternating_labels
from .table import Table, column

ROWS = 200
FEATURES = 5
MOST_EPOCHS = 10**6  # so that no run stops before it has separated the classes
COLUMNS = "best_margin", "radius", "bound", "mistakes", "margin"


def _separable(rng: np.random.Generator, least_margin: float) -> tuple[Array, Array]:
    """(X, y) in a cube, where the first feature separates the classes by `least_margin`."""
    X = rng.uniform(-1, 1, (ROWS, FEATURES))
    y = alternating_labels(ROWS)
    excess = abs(X[:, 0]) ** 3  # cubed, so that many rows lie close to the margin
    X[:, 0] = y * (least_margin + (1 - least_margin) * excess)
    return X, y


def _draw_mistakes(ax: Axes, table: Table) -> None:
    best_margin = column(table, "best_margin")
    bound = column(table, "bound")
    axes(ax, "the SVM's margin", "mistakes")
    ax.set(xscale="log", yscale="log")
    ax.scatter(best_margin, bound, s=10, c=ORANGE, marker="^", label="bound: (radius / margin)²")
    ax.scatter(best_margin, column(table, "mistakes"), s=10, c=BLUE, label="perceptron")
    legend(ax)


def _draw_margins(ax: Axes, table: Table) -> None:
    best_margin = column(table, "best_margin")
    axes(ax, "the SVM's margin", "the perceptron's margin / the SVM's")
    ax.set(xscale="log", ylim=(0, 1.05))
    ax.scatter(best_margin, column(table, "margin") / best_margin, s=10, c=BLUE)
    ax.axhline(1, color="black", linestyle="--", linewidth=0.8)


def run(figure: Figure, seed: int, quick: bool, verbose: bool) -> Table:
    rng = np.random.default_rng(seed)
    table = []
    for least_margin in np.geomspace(0.002, 0.5, 10 if quick else 200):
        X, y = _separable(rng, least_margin)
        found = theory.perceptron(X, y, fit_intercept=False, max_epochs=MOST_EPOCHS)
        table.append({name: getattr(found, name) for name in COLUMNS})
    left, right = figure.subplots(1, 2)
    _draw_mistakes(left, table)
    _draw_margins(right, table)
    return table
