"""Cross-validation, leave-one-out and the permutation test, on arrays."""

from typing import NamedTuple

import numpy as np

from ..design import Design
from ..machine.arrays import Array
from ..problem.joint import all_tied
from .batches import in_batches
from .fitters.assemble import Plan, fitter_for
from .folds import Folds, Splitter, fold_tasks, whole
from .scorecard import Scorecard
from .scoring import OutOfFold, Scorer
from .tasks import BLOCK, Anchor, Fits, Fitter, Quality, Tasks


class Scoring(NamedTuple):
    scorer: Scorer
    pooled: bool | None


class Validated(NamedTuple):
    scores: Array  # one for each fold, or if they are pooled for each repeat
    pooled: bool
    values: OutOfFold  # if they were asked for
    quality: Quality


def validate(
    fitter: Fitter,
    codes: Array,
    splits: Folds,
    C: float,
    scoring: Scoring,
    verbose: bool = False,
    of: str = "",
    keep_values: bool = False,
) -> Validated:
    folds = fold_tasks(codes[None], [splits], C, lambda _: of)
    card = Scorecard(scoring.scorer, folds, scoring.pooled, keep_values)
    lines = scoring.scorer.reads_lines

    def run(index: Array) -> Quality:
        fits = fitter.fit(folds.tasks.take(index), lines)
        card.record(index, fits)
        return fits.quality

    size = min(max(3, fitter.batch_size(lines)), 32)
    qualities = in_batches(run, len(folds.tests), size, "Folds", verbose)
    return Validated(card.scores(), bool(card.pooled[0]), card.values, Quality.worst(qualities))


def _rows_that_matter(plan: Plan, task: Tasks, anchor: Fits) -> Array:
    """The rows whose absence can change the model."""
    recipe, codes, alpha = plan.recipe, task.codes[0], abs(anchor.beta[0])
    if (
        plan.standardize
        or recipe.balanced
        or not recipe.loss.has_margin
        or not recipe.settings.exact
    ):
        return np.arange(alpha.shape[1])
    if recipe.loss.piecewise_linear and recipe.fit_intercept:
        above, below = alpha > 1e-8 * alpha.mean(), alpha < (1 - 1e-8) * recipe.costs(task)[0][0]
        if recipe.coding.joint:
            pinned = all_tied(np.where(recipe.coding.signs(codes) > 0, below, above))
        else:
            pinned = bool((above & below).any(axis=1).all())
        if not pinned:  # b is a midpoint, and any row may bound its interval
            return np.arange(alpha.shape[1])
    return np.flatnonzero(alpha.any(axis=0) | (np.bincount(codes)[codes] == 1))


def leave_one_out(
    design: Design, plan: Plan, codes: Array, scorer: Scorer, verbose: bool
) -> tuple[OutOfFold, Quality]:
    """Each row under the model fitted without it."""
    fitter = fitter_for(design, plan, neighbours=True)
    task = whole(codes[None], plan.C)
    rows = np.arange(len(codes))
    values = scorer.blank(rows)
    anchor = None
    qualities = []
    if plan.search is None:
        anchor = fitter.fit(task)
        values = scorer.out_of_fold(anchor, np.zeros_like(rows), rows)
        qualities.append(anchor.quality)
        rows = _rows_that_matter(plan, task, anchor)
        fitter = fitter.expecting(Anchor(task, anchor))

    def run(index: Array) -> Quality:
        out, order = rows[index], np.arange(len(index))
        tasks = whole(
            np.tile(codes, (len(out), 1)), plan.C, lambda t: f"the fold without row {out[t]}"
        )
        tasks.counts[order, out] = 0
        fits = fitter.fit(tasks, start=None if anchor is None else anchor.take(0 * order))
        values.put(out, scorer.out_of_fold(fits, order, out))
        return fits.quality

    qualities += in_batches(run, len(rows), min(fitter.batch, 128), "Rows left out", verbose)
    return values, Quality.worst(qualities)


def permuted_scores(
    fitter: Fitter,
    codes: Array,
    maps: Array,
    splits: tuple[Splitter, Folds],
    C: float,
    scoring: Scoring,
    verbose: bool,
) -> tuple[Array, float]:
    """The mean score under each index map, and the worst gap."""
    splitter, true_folds = splits
    fitter = fitter.expecting(None)
    lines = scoring.scorer.reads_lines

    def run(index: Array) -> tuple[Array, float]:
        labels = codes[maps[index]]
        # Folds that depend on the labels are drawn again: the true labels' would bias the test.
        drawn = [true_folds if splitter.blind else splitter.split(own) for own in labels]
        folds = fold_tasks(labels, drawn, C, lambda p: f" of permutation {index[p]}")
        card = Scorecard(scoring.scorer, folds, scoring.pooled)
        count = len(folds.tests)
        size = max(16, fitter.batch_size(lines))
        gap = 0.0
        for first in range(0, count, size):
            part = np.arange(first, min(first + size, count))
            fits = fitter.fit(folds.tasks if size >= count else folds.tasks.take(part), lines)
            card.record(part, fits)
            gap = max(gap, fits.gaps.max())
        return card.means(), gap

    size = min(fitter.batch_size(lines), 4 * BLOCK // len(codes)) // len(true_folds.trains)
    found = in_batches(run, len(maps), size, "Permutations", verbose, fitter.design)
    scores, gaps = zip(*found, strict=True)
    return np.concatenate(scores), float(max(gaps))
