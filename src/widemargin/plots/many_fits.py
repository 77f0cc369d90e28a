"""Figures of many fits."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from sklearn.utils.validation import check_is_fitted

from ..estimators.linear_svm_cv import LinearSVMCV
from ..estimators.linear_svr_cv import LinearSVRCV
from ..inputs import options
from ..machine.arrays import Array
from ..studies.results import PermutationTest, RegularizationPath, WeightSignificance
from .style import BLUE, COLOURS, GREY, MARKERS, RED, SKY, axes, legend, literal, require

MOST_LINES = 300  # in a path; more would only darken the figure
MOST_NAMED = 10  # weights; more names would overlap
MOST_VECTOR_POINTS = 5000  # more are rasterised, to keep a PDF or an SVG small

BARS = 25  # roughly, in the histogram of a null distribution
SCORE_DECIMALS = 9  # cross-validated scores that agree to this many differ only by rounding
LONE_BAR_WIDTH = 0.01  # if they are all the same

Mark = tuple[float, str]  # one of the values of C, and its label


def _names(given: Any, d: int) -> list[str]:
    """A label for each of d features."""
    if given is None:
        return [f"feature {j}" for j in range(d)]
    names = [literal(name) for name in given]
    if len(names) != d:
        raise ValueError(f"feature_names has {len(names)} entries, and there are {d} features.")
    return names


def _comparable(W: Array, scale: Array | None) -> tuple[Array, str]:
    """The weights in the units in which the problem was posed, and what to call them."""
    if scale is None:
        return W, "weight"
    return W * scale, "standardised weight"


def regularization_path(
    path: RegularizationPath, *, problem: int = 0, feature_names: Any = None, ax: Axes | None = None
) -> Axes:
    """The weights against C, from `regularization_path`: the 300 largest, with the top six named.

    With more than two classes, `problem` is the class's place in sorted order. Under
    `standardize` the weights are drawn and ranked in standardised units.
    """
    require(path, RegularizationPath, "the result of regularization_path")
    problem = options.count("problem", problem, path.coefs.shape[1] - 1, least=0)
    W, _ = _comparable(path.coefs[:, problem], path.scale)
    largest = np.argsort(-abs(W).max(axis=0))[: len(COLOURS)]
    return draw_path(path, problem, feature_names, largest, ax=ax)


def _draw_C_axis(ax: Axes, Cs: Array) -> Array:
    """Returns each C's position on it. The hard margin stands a decade beyond the rest."""
    ax.set_xscale("log")
    finite = Cs[np.isfinite(Cs)]
    hard_margin_position = 10 * finite.max() if len(finite) else 1.0
    if np.isinf(Cs).any():
        ax.axvline(hard_margin_position, color=GREY, linestyle=":", label="C = inf")
    return np.minimum(Cs, hard_margin_position)


def _draw_mark(ax: Axes, Cs: Array, positions: Array, mark: Mark) -> None:
    C, label = mark
    ax.axvline(positions[Cs == C][0], color="black", linestyle="--", linewidth=1, label=label)


def draw_path(
    path: RegularizationPath,
    problem: int,
    feature_names: Any,
    named: Array,
    mark: Mark | None = None,
    *,
    ax: Axes | None = None,
) -> Axes:
    """With these features named."""
    order = np.argsort(path.Cs)
    W, quantity = _comparable(path.coefs[order, problem], path.scale)
    names = _names(feature_names, W.shape[1])
    largest = np.argsort(-abs(W).max(axis=0))[:MOST_LINES]

    ax = axes(ax, "C", quantity)
    positions = _draw_C_axis(ax, path.Cs[order])
    for j in largest[~np.isin(largest, named)]:
        ax.plot(positions, W[:, j], color=GREY, linewidth=0.5, alpha=0.5)
    for j, colour, marker in zip(named, COLOURS, MARKERS, strict=False):
        ax.plot(positions, W[:, j], color=colour, marker=marker, markersize=3, label=names[j])
    if mark is not None:
        _draw_mark(ax, path.Cs[order], positions, mark)
    return legend(ax)


def _scoring_name(model: Any) -> str:
    scoring = model.scoring
    if scoring is None:
        return "r2" if isinstance(model, LinearSVRCV) else "accuracy"
    if isinstance(scoring, str):
        return scoring.replace("_", " ")
    return "score"


def validation_curve(model: LinearSVMCV | LinearSVRCV, *, ax: Axes | None = None) -> Axes:
    """The cross-validated score against C, from a fitted `LinearSVMCV` or `LinearSVRCV`."""
    require(model, (LinearSVMCV, LinearSVRCV), "a fitted LinearSVMCV or LinearSVRCV")
    check_is_fitted(model, "cv_results_")
    splits = [scores for name, scores in model.cv_results_.items() if name.startswith("split")]
    mark = model.C_, f"chosen: C = {model.C_:.3g}"
    return draw_scores(model.Cs_, np.column_stack(splits), _scoring_name(model), mark, ax=ax)


def draw_scores(
    Cs: Array, fold_scores: Array, scoring: str, mark: Mark, *, ax: Axes | None = None
) -> Axes:
    """The band ends at the least and the greatest of the folds, and so at what a score can be."""
    order = np.argsort(Cs)
    Cs, fold_scores = Cs[order], fold_scores[order]
    mean = np.nanmean(fold_scores, axis=1)
    deviation = np.nanstd(fold_scores, axis=1)

    ax = axes(ax, "C", f"cross-validated {scoring}")
    positions = _draw_C_axis(ax, Cs)
    ax.plot(positions, mean, color=BLUE, marker="o", markersize=3, label="mean of the folds")
    low = np.maximum(mean - deviation, np.nanmin(fold_scores, axis=1))
    high = np.minimum(mean + deviation, np.nanmax(fold_scores, axis=1))
    ax.fill_between(positions, low, high, color=SKY, alpha=0.3, lw=0, label="their deviation")
    _draw_mark(ax, Cs, positions, mark)
    return legend(ax)


def _bar_edges(values: Array) -> Array:
    """Accuracies lie on a grid. Each bar spans a whole number of its steps, so as not to alias."""
    gaps = np.diff(np.unique(values.round(SCORE_DECIMALS)))
    grid_step = float(np.median(gaps)) if len(gaps) else LONE_BAR_WIDTH
    span = np.ptp(values)
    steps_per_bar = max(1, round(span / BARS / grid_step))
    width = grid_step * steps_per_bar
    n_bars = (span + grid_step) // width + 1
    first_edge = values.min() - grid_step / 2
    return first_edge + width * np.arange(n_bars + 1)


def null_distribution(test: PermutationTest, *, ax: Axes | None = None) -> Axes:
    """The scores of relabelled data from `permutation_test`, beside that of the true labels."""
    require(test, PermutationTest, "the result of permutation_test")
    null = test.permutation_scores
    ax = axes(ax, "cross-validated score", "permutations")
    edges = list(_bar_edges(null))
    ax.hist(null, bins=edges, color=SKY, edgecolor="white", linewidth=0.5, label="relabelled")
    ax.axvline(test.score, color=RED, label=f"true labels: {test.score:.3g}, p = {test.pvalue:.2g}")
    ax.margins(y=0.25)  # space for the legend
    return legend(ax, loc="upper left" if test.score > np.median(null) else "upper right")


def _draw_weights(ax: Axes, w: Array, chosen: Array, label: str, **style: Any) -> None:
    """The weights under the mask `chosen`, each above its feature's index."""
    features = np.flatnonzero(chosen)
    rasterized = len(w) > MOST_VECTOR_POINTS
    ax.scatter(
        features, w[features], label=f"{label} ({len(features)})", rasterized=rasterized, **style
    )


def _name_largest(ax: Axes, w: Array, significant: Array, names: list[str]) -> None:
    largest_first = np.argsort(-abs(w))
    candidates = largest_first[significant[largest_first]]
    for j in candidates[:MOST_NAMED]:
        ax.annotate(
            names[j],
            xy=(j, w[j]),
            xytext=(5, 0),
            textcoords="offset points",
            fontsize="x-small",
            va="center",
        )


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
    problem = options.count("problem", problem, len(found.weights) - 1, least=0)
    level = options.positive("level", level, below=1)
    w, quantity = _comparable(found.weights[problem], found.scale)
    names = _names(feature_names, len(w))
    passes_fwer = found.pvalues_fwer[problem] <= level
    passes_fdr = found.pvalues_fdr[problem] <= level
    significant = passes_fwer | passes_fdr
    only_fdr = passes_fdr & ~passes_fwer

    ax = axes(ax, "feature", quantity)
    ax.axhline(0, color="black", linewidth=0.5)
    _draw_weights(ax, w, ~significant, "not significant", s=5, c=GREY, marker="o")
    _draw_weights(ax, w, only_fdr, f"false discovery rate {level:g}", s=20, c=BLUE, marker="s")
    _draw_weights(ax, w, passes_fwer, f"family-wise error {level:g}", s=30, c=RED, marker="^")
    if feature_names is not None:
        _name_largest(ax, w, significant, names)
    return legend(ax)
