"""Cross-validation on arrays: of the true labels, and of many relabellings."""

from typing import NamedTuple

import numpy as np

from ..machine.arrays import Array
from .batches import in_batches
from .folds import Folds, FoldTasks, Splitter, fold_tasks
from .scoring.scorecard import Scorecard
from .scoring.scorer import OutOfFold, Scorer
from .tasks import BLOCK, Fitter, Quality

# The folds of a batch start from one another, and the batches are shared between the threads.
LEAST_FOLDS_PER_BATCH = 3
MOST_FOLDS_PER_BATCH = 32
LEAST_RELABELLED_FOLDS_PER_FIT = 16
CODES_PER_BATCH = 4 * BLOCK  # tasks times rows, in one batch of relabellings


class Validation(NamedTuple):
    """How a labelling is fitted and scored."""

    fitter: Fitter
    C: float
    scorer: Scorer
    pooled: bool | None  # as in `cross_validate`


class Validated(NamedTuple):
    fold_scores: Array  # one for each fold, or if they are pooled for each repeat
    pooled: bool
    out_of_fold: OutOfFold  # if it was asked for
    quality: Quality

    @property
    def mean(self) -> float:
        return float(self.fold_scores.mean())


class NullScores(NamedTuple):
    means: Array  # the mean score over the folds, for each relabelling
    gap: float  # the worst


def validate(
    how: Validation,
    codes: Array,
    folds: Folds,
    verbose: bool = False,
    suffix: str = "",
    keep_values: bool = False,
) -> Validated:
    """`suffix` follows a fold's name in an error."""
    posed = fold_tasks(codes[None], [folds], how.C, lambda _: suffix)
    card = Scorecard(how.scorer, posed, how.pooled, keep_values)
    lines = how.scorer.reads_lines

    def run(index: Array) -> Quality:
        fits = how.fitter.fit(posed.tasks.take(index), lines)
        card.record(index, fits)
        return fits.quality

    size = min(max(LEAST_FOLDS_PER_BATCH, how.fitter.batch_size(lines)), MOST_FOLDS_PER_BATCH)
    qualities = in_batches(run, posed.tasks.size, size, "Folds", verbose)
    return Validated(card.scores(), bool(card.pooled[0]), card.values, Quality.worst(qualities))


def _score_labellings(how: Validation, posed: FoldTasks) -> NullScores:
    card = Scorecard(how.scorer, posed, how.pooled)
    lines = how.scorer.reads_lines
    count = posed.tasks.size
    size = max(LEAST_RELABELLED_FOLDS_PER_FIT, how.fitter.batch_size(lines))
    gap = 0.0
    for first in range(0, count, size):
        index = np.arange(first, min(first + size, count))
        tasks = posed.tasks if size >= count else posed.tasks.take(index)
        fits = how.fitter.fit(tasks, lines)
        card.record(index, fits)
        gap = max(gap, fits.gaps.max())
    return NullScores(card.means(), gap)


def validate_relabellings(
    how: Validation, codes: Array, maps: Array, splitter: Splitter, true_folds: Folds, verbose: bool
) -> NullScores:
    """Cross-validate the labels codes[map], for each row of `maps`."""
    how = how._replace(fitter=how.fitter.expecting(None))

    def folds_for(labelling: Array) -> Folds:
        # Folds that depend on the labels are drawn again: the true labels' would bias the test.
        return true_folds if splitter.ignores_labels else splitter.split(labelling)

    def run(index: Array) -> NullScores:
        labellings = codes[maps[index]]
        folds = [folds_for(labelling) for labelling in labellings]
        posed = fold_tasks(labellings, folds, how.C, lambda p: f" of permutation {index[p]}")
        return _score_labellings(how, posed)

    n_tasks = min(how.fitter.batch_size(how.scorer.reads_lines), CODES_PER_BATCH // len(codes))
    size = n_tasks // len(true_folds.trains)
    batches = in_batches(run, len(maps), size, "Permutations", verbose, how.fitter.design)
    means = np.concatenate([batch.means for batch in batches])
    return NullScores(means, float(max(batch.gap for batch in batches)))
