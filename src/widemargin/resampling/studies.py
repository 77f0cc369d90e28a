"""Cross-validation, leave-one-out and the permutation test, on arrays."""

from typing import NamedTuple

import numpy as np

from ..design import Design
from ..machine.arrays import Array
from ..problem.losses import HINGE, LOGISTIC
from ..solvers.joint.simplex import all_tied
from .assemble import Plan, fitter_for
from .batches import in_batches
from .folds import Folds, Splitter, fold_tasks, whole
from .scoring import Scorer
from .tasks import BLOCK, Fits, Fitter, Tasks


class Validated(NamedTuple):
    scores: Array  # one for each fold
    values: Array  # (k, n): each row's scores, summed over the folds that tested it
    gap: float


def validate(
    fitter: Fitter,
    codes: Array,
    folds: Folds,
    C: float,
    scorer: Scorer,
    verbose: bool,
    of: str = "",
) -> Validated:
    tasks, tests, _ = fold_tasks(codes[None], [folds], C, lambda _: of)

    def run(index: Array) -> Validated:
        own = tasks.take(index)
        fits = fitter.fit(own, scorer.lines)
        values = fits.scores.sum(axis=0, where=tests[index, None] > 0)
        return Validated(scorer(fits, own, tests[index]), values, fits.gaps.max())

    size = min(max(3, fitter.batch_size(scorer.lines)), 32)
    scores, values, gaps = zip(*in_batches(run, len(tests), size, "Folds", verbose), strict=True)
    return Validated(np.concatenate(scores), np.sum(values, axis=0), float(max(gaps)))


def _rows_that_matter(plan: Plan, task: Tasks, anchor: Fits) -> Array:
    """The rows whose absence can change the model."""
    recipe, codes, alpha = plan.recipe, task.codes[0], abs(anchor.beta[0])
    if plan.standardize or recipe.balanced or recipe.loss is LOGISTIC or not recipe.settings.exact:
        return np.arange(alpha.shape[1])
    if recipe.loss is HINGE and recipe.fit_intercept:
        above, below = alpha > 1e-8 * alpha.mean(), alpha < (1 - 1e-8) * recipe.costs(task)[0][0]
        if recipe.coding.joint:
            pinned = all_tied(np.where(recipe.coding.signs(codes) > 0, below, above))
        else:
            pinned = bool((above & below).any(axis=1).all())
        if not pinned:  # b is a midpoint, and any row may bound its interval
            return np.arange(alpha.shape[1])
    return np.flatnonzero(alpha.any(axis=0) | (np.bincount(codes)[codes] == 1))


def leave_one_out(design: Design, plan: Plan, codes: Array, verbose: bool) -> tuple[Array, float]:
    """Each row's scores (k, n) under the model fitted without it, and the worst gap."""
    fitter = fitter_for(design, plan, neighbours=True)
    n = len(codes)
    task = whole(codes[None], plan.C)
    anchor, rows, values, gap = None, np.arange(n), np.empty((plan.recipe.problems, n)), 0.0
    if plan.search is None:
        anchor = fitter.fit(task)
        rows = _rows_that_matter(plan, task, anchor)
        values = anchor.scores[0].copy()
        gap = anchor.gaps[0]
        fitter = fitter.expecting(anchor)

    def run(index: Array) -> float:
        out, order = rows[index], np.arange(len(index))
        tasks = whole(
            np.tile(codes, (len(out), 1)), plan.C, lambda t: f"the fold without row {out[t]}"
        )
        tasks.counts[order, out] = 0
        fits = fitter.fit(tasks, start=None if anchor is None else anchor.take(0 * order))
        values[:, out] = fits.scores[order, :, out].T
        return float(fits.gaps.max())

    gaps = in_batches(run, len(rows), min(fitter.batch, 128), "Rows left out", verbose)
    return values, float(max([gap, *gaps]))


def permuted_scores(
    fitter: Fitter,
    codes: Array,
    maps: Array,
    splits: tuple[Splitter, Folds],
    C: float,
    scorer: Scorer,
    verbose: bool,
) -> tuple[Array, float]:
    """The mean score under each index map, and the worst gap."""
    splitter, true_folds = splits
    fitter = fitter.expecting(None)

    def run(index: Array) -> tuple[Array, float]:
        labels = codes[maps[index]]
        # Folds that depend on the labels are drawn again: the true labels' would bias the test.
        folds = [true_folds if splitter.blind else splitter.split(own) for own in labels]
        tasks, tests, owners = fold_tasks(labels, folds, C, lambda p: f" of permutation {index[p]}")
        scores, gap, size = np.empty(len(owners)), 0.0, max(16, fitter.batch_size(scorer.lines))
        for first in range(0, len(owners), size):
            part = np.arange(first, min(first + size, len(owners)))
            own = tasks if len(part) == len(owners) else tasks.take(part)
            fits = fitter.fit(own, scorer.lines)
            scores[part], gap = scorer(fits, own, tests[part]), max(gap, fits.gaps.max())
        return np.bincount(owners, scores) / np.bincount(owners), gap

    size = min(fitter.batch_size(scorer.lines), 4 * BLOCK // len(codes)) // len(true_folds.trains)
    found = in_batches(run, len(maps), size, "Permutations", verbose, fitter.design)
    scores, gaps = zip(*found, strict=True)
    return np.concatenate(scores), float(max(gaps))
