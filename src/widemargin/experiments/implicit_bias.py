"""Gradient descent turning towards the SVM or the interpolator."""

from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .. import plots, theory
from ..plots.style import COLOURS, DASHES, axes
from .clouds import two_clouds
from .table import Table

SETTINGS: list[dict[str, Any]] = [
    {"loss": "logistic", "method": "plain"},
    {"loss": "logistic", "method": "normalized"},
    {"loss": "logistic", "method": "momentum"},
    {"loss": "exponential", "method": "normalized", "depth": 3},
    {"loss": "squared", "method": "plain"},
]


def _draw_shortfalls(ax: Axes, descents: list[theory.Descent]) -> None:
    axes(ax, "step", "1 - margin / best margin")
    for descent, dashes, colour in zip(descents, cycle(DASHES), cycle(COLOURS)):
        assert descent.best_margin is not None  # data wider than it is tall is separable
        shortfall = 1 - descent.margin / descent.best_margin
        ax.loglog(descent.steps, shortfall, dashes, color=colour)


def _table(descent: theory.Descent) -> Table:
    assert descent.angle_to_svm is not None
    return [
        {
            "loss": descent.loss,
            "method": descent.method,
            "depth": descent.depth,
            "step": step,
            "angle_to_svm": descent.angle_to_svm[i],
            "angle_to_interpolator": descent.angle_to_interpolator[i],
            "margin": descent.margin[i],
            "best_margin": descent.best_margin,
        }
        for i, step in enumerate(descent.steps)
    ]


def run(figure: Figure, seed: int, quick: bool, verbose: bool) -> Table:
    X, y = two_clouds(np.random.default_rng(seed), n=40, d=50, distance=4)
    steps = 300 if quick else 30_000
    descents = [
        theory.gradient_descent(X, y, steps=steps, random_state=seed, **settings)
        for settings in SETTINGS
    ]
    left, middle, right = figure.subplots(1, 3)
    plots.descent(*descents, ax=left)
    plots.descent(*descents, towards="interpolator", ax=middle)
    middle.legend().remove()  # the left panel's serves for all three
    _draw_shortfalls(right, descents)
    return [row for descent in descents for row in _table(descent)]
