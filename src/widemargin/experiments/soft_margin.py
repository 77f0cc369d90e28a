"""The street, the support vectors and the slacks as C grows."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .. import plots
from ..estimators.linear_svm import LinearSVM
from ..machine.arrays import Array
from ..plots.style import COLOURS, DASHES, axes, legend
from .clouds import two_clouds
from .table import Table, column

DISTANCE = 2.8  # between the classes' means, so that they overlap a little
CURVES = "margin", "support_vectors", "slack"


def _draw_boundary(ax: Axes, X: Array, y: Array, C: float) -> None:
    plots.boundary(LinearSVM(C).fit(X, y), X, y, ax=ax)
    ax.set_title(f"C = {C}")


def _draw_curves(ax: Axes, table: Table) -> None:
    axes(ax, "C", "margin, support vectors or total slack")
    Cs = column(table, "C")
    for name, dashes, colour in zip(CURVES, DASHES, COLOURS, strict=False):
        ax.loglog(Cs, column(table, name), dashes, color=colour, label=name.replace("_", " "))
    legend(ax)


def run(figure: Figure, seed: int, quick: bool, verbose: bool) -> Table:
    rng = np.random.default_rng(seed)
    X, y = two_clouds(rng, n=60, d=2, distance=DISTANCE)
    X_test, y_test = two_clouds(rng, n=20_000, d=2, distance=DISTANCE)
    table = []
    for C in np.geomspace(1e-3, 1e3, 7 if quick else 61):
        model = LinearSVM(C).fit(X, y)
        table.append(
            {
                "C": C,
                "margin": model.margin_[0],
                "support_vectors": len(model.support_),
                "slack": model.margins(X, y).slack.sum(),
                "training_accuracy": model.score(X, y),
                "test_accuracy": model.score(X_test, y_test),
                "gap": model.certificate_.gap,
            }
        )
    left, middle, right = figure.subplots(1, 3)
    _draw_boundary(left, X, y, C=0.03)
    _draw_boundary(middle, X, y, C=10)
    left.legend().remove()  # the middle panel's serves for both
    _draw_curves(right, table)
    return table
