"""The studies on one small data set."""

import numpy as np
from matplotlib.figure import Figure

from .. import plots, theory
from ..estimators.linear_svm import LinearSVM
from ..machine.arrays import Array
from ..plots.style import BLUE, COLOURS, DASHES, ORANGE, axes, legend
from .high_dimensions import Table


def _clouds(rng: np.random.Generator, n: int, d: int, distance: float) -> tuple[Array, Array]:
    y = np.arange(n) % 2 * 2 - 1
    return rng.standard_normal((n, d)) + distance / 2 / d**0.5 * y[:, None], y


def implicit_bias(figure: Figure, seed: int, quick: bool, verbose: bool) -> Table:
    X, y = _clouds(np.random.default_rng(seed), 40, 50, 4)
    kinds = [("logistic", method, 1) for method in ("plain", "normalized", "momentum")]
    kinds += [("exponential", "normalized", 3), ("squared", "plain", 1)]
    runs = [
        theory.gradient_descent(
            X,
            y,
            loss=loss,
            method=method,
            depth=depth,
            steps=300 if quick else 30_000,
            random_state=seed,
        )
        for loss, method, depth in kinds
    ]
    left, middle, right = figure.subplots(1, 3)
    plots.descent(*runs, ax=left)
    plots.descent(*runs, towards="interpolator", ax=middle).legend().remove()
    axes(right, "step", "1 - margin / best margin")
    table = []
    for k, run in enumerate(runs):
        assert run.best_margin is not None
        assert run.angle_to_svm is not None
        right.loglog(run.steps, 1 - run.margin / run.best_margin, DASHES[k % 4], color=COLOURS[k])
        table += [
            {
                "loss": run.loss,
                "method": run.method,
                "depth": run.depth,
                "step": step,
                "angle_to_svm": run.angle_to_svm[i],
                "angle_to_interpolator": run.angle_to_interpolator[i],
                "margin": run.margin[i],
                "best_margin": run.best_margin,
            }
            for i, step in enumerate(run.steps)
        ]
    return table


def perceptron(figure: Figure, seed: int, quick: bool, verbose: bool) -> Table:
    rng, table = np.random.default_rng(seed), []
    for gap in np.geomspace(0.002, 0.5, 10 if quick else 200):
        X = rng.uniform(-1, 1, (200, 5))
        y = np.arange(200) % 2 * 2 - 1
        X[:, 0] = y * (gap + (1 - gap) * abs(X[:, 0]) ** 3)
        run = theory.perceptron(X, y, fit_intercept=False, max_epochs=10**6)
        table.append(
            {
                name: getattr(run, name)
                for name in ("best_margin", "radius", "bound", "mistakes", "margin")
            }
        )
    best, _, bound, mistakes, margin = np.transpose([list(row.values()) for row in table])
    left, right = figure.subplots(1, 2)
    axes(left, "the SVM's margin", "mistakes").set(xscale="log", yscale="log")
    left.scatter(best, bound, 10, ORANGE, marker="^", label="bound: (radius / margin)²")
    left.scatter(best, mistakes, 10, BLUE, label="perceptron")
    axes(right, "the SVM's margin", "the perceptron's margin / the SVM's").set(
        xscale="log", ylim=(0, 1.05)
    )
    right.scatter(best, margin / best, 10, BLUE)
    right.axhline(1, color="black", linestyle="--", linewidth=0.8)
    legend(left)
    return table


def soft_margin(figure: Figure, seed: int, quick: bool, verbose: bool) -> Table:
    rng, table = np.random.default_rng(seed), []
    (X, y), fresh = _clouds(rng, 60, 2, 2.8), _clouds(rng, 20_000, 2, 2.8)
    for C in np.geomspace(1e-3, 1e3, 7 if quick else 61):
        model = LinearSVM(C).fit(X, y)
        table.append(
            {
                "C": C,
                "margin": model.margin_[0],
                "support_vectors": len(model.support_),
                "slack": model.margins(X, y).slack.sum(),
                "training_accuracy": model.score(X, y),
                "test_accuracy": model.score(*fresh),
                "gap": model.certificate_.gap,
            }
        )
    *planes, last = figure.subplots(1, 3)
    for ax, C in zip(planes, (0.03, 10), strict=True):
        plots.boundary(LinearSVM(C).fit(X, y), X, y, ax=ax).set_title(f"C = {C}")
    planes[0].legend().remove()
    axes(last, "C", "margin, support vectors or total slack")
    for k, name in enumerate(("margin", "support_vectors", "slack")):
        values = [row["C"] for row in table], [row[name] for row in table]
        last.loglog(*values, DASHES[k], color=COLOURS[k], label=name.replace("_", " "))
    legend(last)
    return table
