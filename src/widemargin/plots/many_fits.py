"""Figures of many fits."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from sklearn.utils.validation import check_is_fitted

from ..analysis.results import PermutationTest, RegularizationPath, WeightSignificance
from ..estimators.linear_svm_cv import LinearSVMCV
from ..inputs import options
from ..machine.arrays import Array
from .style import BLUE, COLOURS, GREY, RED, SKY, axes, legend, literal, require

MOST_LINES = 300
MOST_NAMED = 10


def _names(given: Any, d: int) -> list[str]:
    names = (
        [f"feature {j}" for j in range(d)] if given is None else [literal(name) for name in given]
    )
    if len(names) != d:
        raise ValueError(f"feature_names has {len(names)} entries, and there are {d} features.")
    return names


def _comparable(W: Array, scale: Array | None) -> tuple[Array, str]:
    """The weights in the units in which the problem was posed, and what to call them."""
    return (W, "weight") if scale is None else (W * scale, "standardised weight")


def _C_axis(ax: Axes, Cs: Array) -> tuple[Array, Array]:
    """The values' order and places. The hard margin stands a decade beyond the rest."""
    ax.set_xscale("log")
    end = 10 * Cs[np.isfinite(Cs)].max(initial=0) or 1.0
    if np.isinf(Cs).any():
        ax.axvline(end, color=GREY, linestyle=":", label="C = inf")
    return np.argsort(Cs), np.minimum(Cs, end)


def regularization_path(
    path: RegularizationPath, *, problem: int = 0, feature_names: Any = None, ax: Axes | None = None
) -> Axes:
    """The weights against C, from `regularization_path`: the 300 largest, with the top six named.

    With more than two classes, `problem` is the class's place in sorted order. Under
    `standardize` the weights are drawn and ranked in standardised units.
    """
    require(path, RegularizationPath, "the result of regularization_path")
    W = path.coefs[:, options.count("problem", problem, path.coefs.shape[1] - 1, least=0)]
    W, quantity = _comparable(W, path.scale)
    names, ranked = _names(feature_names, W.shape[1]), np.argsort(-abs(W).max(axis=0))
    ax = axes(ax, "C", quantity)
    order, Cs = _C_axis(ax, path.Cs)
    for j in ranked[len(COLOURS) : MOST_LINES]:
        ax.plot(Cs[order], W[order, j], color=GREY, linewidth=0.5, alpha=0.5)
    for j, colour, marker in zip(ranked, COLOURS, "os^vDP", strict=False):
        ax.plot(Cs[order], W[order, j], color=colour, marker=marker, markersize=3, label=names[j])
    return legend(ax)


def validation_curve(model: LinearSVMCV, *, ax: Axes | None = None) -> Axes:
    """The cross-validated score against C, from a fitted `LinearSVMCV`."""
    require(model, LinearSVMCV, "a fitted LinearSVMCV")
    check_is_fitted(model, "cv_results_")
    name = model.scoring.replace("_", " ") if isinstance(model.scoring, str) else "score"
    ax = axes(ax, "C", f"cross-validated {'accuracy' if model.scoring is None else name}")
    order, Cs = _C_axis(ax, model.Cs_)
    mean, spread = (model.cv_results_[f"{part}_test_score"][order] for part in ("mean", "std"))
    ax.plot(Cs[order], mean, color=BLUE, marker="o", markersize=3, label="mean of the folds")
    band: dict[str, Any] = {"color": SKY, "alpha": 0.3, "linewidth": 0}
    ax.fill_between(Cs[order], mean - spread, mean + spread, label="their deviation", **band)
    chosen = Cs[model.Cs_ == model.C_][0]
    ax.axvline(chosen, color=RED, linestyle="--", label=f"chosen: C = {model.C_:.3g}")
    return legend(ax)


def null_distribution(test: PermutationTest, *, ax: Axes | None = None) -> Axes:
    """The scores of relabelled data from `permutation_test`, beside that of the true labels."""
    require(test, PermutationTest, "the result of permutation_test")
    ax, scores = axes(ax, "cross-validated score", "permutations"), test.permutation_scores
    # Accuracies lie on a grid. Bars of a whole number of its steps do not alias.
    steps, span = np.diff(np.unique(scores.round(9))), np.ptp(scores)
    unit = float(np.median(steps)) if len(steps) else 0.01
    width = unit * max(1, round(span / 25 / unit))
    edges = scores.min() - unit / 2 + width * np.arange((span + unit) // width + 2)
    ax.hist(scores, list(edges), color=SKY, edgecolor="white", linewidth=0.5, label="relabelled")
    ax.axvline(test.score, color=RED, label=f"true labels: {test.score:.3g}, p = {test.pvalue:.2g}")
    ax.margins(y=0.25)  # room for the legend
    return legend(ax, loc="upper left" if test.score > np.median(scores) else "upper right")


def weights(
    found: WeightSignificance,
    *,
    level: float = 0.05,
    problem: int = 0,
    feature_names: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """The weights of `weight_significance`, marked by the correction that each survives.

    With `feature_names`, the ten largest that survive are named. `problem` and the units are as in
    `regularization_path`.
    """
    require(found, WeightSignificance, "the result of weight_significance")
    k = options.count("problem", problem, len(found.weights) - 1, least=0)
    level = options.positive("level", level, below=1)
    w, quantity = _comparable(found.weights[k], found.scale)
    strict = found.pvalues_fwer[k] <= level
    loose, names = (found.pvalues_fdr[k] <= level) & ~strict, _names(feature_names, len(w))
    ax = axes(ax, "feature", quantity)
    ax.axhline(0, color="black", linewidth=0.5)
    for mask, size, colour, marker, label in (
        (~(strict | loose), 5, GREY, "o", "not significant"),
        (loose, 20, BLUE, "s", f"false discovery rate {level:g}"),
        (strict, 30, RED, "^", f"family-wise error {level:g}"),
    ):
        ax.scatter(
            np.flatnonzero(mask),
            w[mask],
            size,
            colour,
            marker=marker,
            label=f"{label} ({mask.sum()})",
            rasterized=len(w) > 5000,
        )
    ranked = np.argsort(-abs(w))
    for j in ranked[(strict | loose)[ranked]][: MOST_NAMED * (feature_names is not None)]:
        ax.annotate(
            names[j], (j, w[j]), (5, 0), textcoords="offset points", fontsize="x-small", va="center"
        )
    return legend(ax)
