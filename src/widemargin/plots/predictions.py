"""Figures of a cross-validation's test rows."""

import warnings
from itertools import cycle, product

import numpy as np
from matplotlib.axes import Axes
from sklearn import metrics

from ..inputs import options
from ..machine.arrays import Array
from ..scoring import intervals
from ..scoring.tested_rows import TestedRows
from ..studies.results import CrossValidation
from .many_fits import MOST_VECTOR_POINTS
from .style import BLUE, COLOURS, DASHES, GREY, axes, legend, literal, require

MOST_NUMBERED = 15  # classes. With more, the counts would not fit their cells
DARK_SHARE = 0.55  # of a row, from which a cell is dark enough to need white text
# A calibration curve has a bin for so many rows, within these limits. Those with a probability
# near 0 or 1 do not count, since they fill only the bins at the ends.
ROWS_PER_BIN = 15
NEAR_AN_END = 0.1
FEWEST_BINS, MOST_BINS = 3, 10
SHORT_NAMES = 40  # characters in all, up to which the classes' names fit side by side


def _tested_classes(result: CrossValidation) -> TestedRows:
    require(result, CrossValidation, "the result of cross_validate")
    tested = result._tested_rows()
    if tested.coding.is_regression:
        raise ValueError("This figure is of classes, and the result is that of a regression.")
    return tested


def _curves(result: CrossValidation, positive: int | None) -> list[tuple[str, Array, Array]]:
    """For each class that has a curve: its name, which tested rows have it, and their scores."""
    tested = _tested_classes(result)
    coding = tested.coding
    codes = tested.true_codes
    values = np.nan_to_num(coding.decisions(tested.values.scores))
    if coding.multilabel:
        names = [f"label {number}" for number in range(coding.problems)]
        return list(zip(names, coding.targets(codes) > 0, values, strict=True))
    if coding.kind == "binary" and positive == 0:
        return [(literal(tested.classes[0]), codes == 0, -values[0])]
    classes = [1] if coding.kind == "binary" else range(coding.n_classes)
    return [
        (literal(tested.classes[code]), codes == code, own_values)
        for code, own_values in zip(classes, values, strict=True)
    ]


def roc_curve(result: CrossValidation, *, ax: Axes | None = None) -> Axes:
    """The ROC curve of all the test rows of `cross_validate` together.

    With more than two classes, each has its own against the rest. The area under it is a pooled
    score, which can differ from the mean of the folds' own. Folds of one class, as under
    leave-one-out, must be rebalanced, as they are under ``scoring="roc_auc"``.
    """
    if _tested_classes(result).has_a_fold_of_one_class and not result.rebalanced:
        warnings.warn(
            "A test fold holds only one class and the folds were not rebalanced, so the curve is "
            "too low. Cross-validate with the scoring 'roc_auc', or turn on rebalance.",
            stacklevel=2,
        )
    return draw_roc(result, None, gives_areas=True, ax=ax)


def draw_roc(
    result: CrossValidation, positive: int | None, *, gives_areas: bool, ax: Axes | None = None
) -> Axes:
    """`positive` is the place of the one of two classes that the curve is about."""
    curves = [curve for curve in _curves(result, positive) if 0 < curve[1].mean() < 1]
    if not curves:
        raise ValueError("A ROC curve needs test rows of two classes, and these are all of one.")
    ax = axes(ax, "false positive rate (1 - specificity)", "true positive rate (sensitivity)")
    ax.set_aspect("equal")
    ax.plot([0, 1], [0, 1], color=GREY, linestyle=":", label="chance")
    styles = cycle(product(DASHES, COLOURS))
    for (name, is_positive, values), (dashes, colour) in zip(curves, styles, strict=False):
        false_rates, true_rates, _ = metrics.roc_curve(is_positive, values)
        label = f"{name}: AUC {metrics.auc(false_rates, true_rates):.2f}" if gives_areas else name
        ax.plot(false_rates, true_rates, color=colour, linestyle=dashes, label=label)
    return legend(ax, loc="lower right")


def calibration_curve(result: CrossValidation, *, ax: Axes | None = None) -> Axes:
    """How often the out-of-fold probabilities of `cross_validate` came true: a reliability diagram.

    It is of the later of two classes, of the likeliest of more, or of all of several labels
    together. Each point is a bin of probabilities, with a 95% confidence interval.
    """
    return draw_calibration(result, None, ax=ax)


def _forecasts(tested: TestedRows, positive: int | None) -> tuple[str, Array, Array]:
    """What they are of, their probabilities, and whether each came true: (forecasts, values)."""
    probabilities = tested.values.probabilities
    codes = tested.true_codes
    if tested.coding.multilabel:
        return "a label", probabilities, tested.coding.targets(codes) > 0
    if positive is None and not tested.coding.is_binary:
        came_true = probabilities.argmax(axis=0) == codes
        return "the likeliest class", probabilities.max(axis=0)[None], came_true[None]
    code = 1 if positive is None else positive
    return f"class {literal(tested.classes[code])}", probabilities[[code]], (codes == code)[None]


def draw_calibration(
    result: CrossValidation, positive: int | None, *, ax: Axes | None = None
) -> Axes:
    """`positive` is the place of the class that the curve is about."""
    tested = _tested_classes(result)
    if not tested.has_probabilities:
        raise ValueError(
            "A calibration curve needs probabilities. Cross-validate a model with loss='logistic', "
            "or a LinearSVMCV(probability=True)."
        )
    subject, probabilities, came_true = _forecasts(tested, positive)
    sample = tested.sample.pooled()
    is_doubtful = np.minimum(probabilities, 1 - probabilities) > NEAR_AN_END
    n_rows = int(len(np.unique(sample.rows)) * is_doubtful.mean())
    n_bins = min(max(FEWEST_BINS, n_rows // ROWS_PER_BIN), MOST_BINS)
    bins = np.minimum(n_bins * probabilities, n_bins - 1).astype(int)

    ax = axes(ax, f"predicted probability of {subject}", "share that came true")
    ax.set(xlim=(-0.04, 1.04), ylim=(-0.04, 1.04), aspect="equal")
    ax.plot([0, 1], [0, 1], color=GREY, linestyle=":", label="calibrated")
    points = []
    for number in np.unique(bins):
        is_in_bin = bins == number
        _, values = is_in_bin.nonzero()
        share = intervals.share(came_true[is_in_bin], sample.take(values))
        points.append((probabilities[is_in_bin].mean(), *share))
    predicted, shares, lows, highs = np.transpose(points)
    # One row or group has no interval, and leaves any share possible.
    bars = shares - np.nan_to_num(lows, nan=0), np.nan_to_num(highs, nan=1) - shares
    ax.errorbar(predicted, shares, bars, color=BLUE, marker="o", elinewidth=0.8, label="observed")
    return legend(ax, loc="best")


def confusion(result: CrossValidation, *, problem: int = 0, ax: Axes | None = None) -> Axes:
    """The confusion matrix of `cross_validate`. A cell's shade is its share of its row.

    For multilabel targets, `problem` is the label's number.
    """
    tested = _tested_classes(result)
    counts = tested.confusion()
    names = [literal(label) for label in tested.classes]
    if tested.coding.multilabel:
        counts = counts[options.count("problem", problem, len(counts) - 1, least=0)]
        names = ["0", "1"]
    shares = counts / np.maximum(1, counts.sum(axis=1, keepdims=True))

    ax = axes(ax, "predicted class", "true class")
    cells = ax.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    ax.figure.colorbar(cells, ax=ax, label="share of the true class")
    are_short = sum(map(len, names)) <= SHORT_NAMES
    ax.set_xticks(range(len(names)), names, rotation=0 if are_short else 90)
    ax.set_yticks(range(len(names)), names)
    if len(names) <= MOST_NUMBERED:
        for (row, column), count in np.ndenumerate(counts):
            colour = "white" if shares[row, column] > DARK_SHARE else "black"
            ax.text(column, row, str(count), color=colour, ha="center", va="center")
    return ax


def predicted_against_true(y: Array, predictions: Array, *, ax: Axes | None = None) -> Axes:
    """A regression's out-of-fold predictions, for the report."""
    ax = axes(ax, "target", "prediction")
    ax.axline((y[0], y[0]), slope=1, color=GREY, linestyle=":", label="no error")
    rasterized = len(y) > MOST_VECTOR_POINTS
    ax.scatter(y, predictions, s=10, color=BLUE, label="rows", rasterized=rasterized)
    return legend(ax, loc="upper left")
