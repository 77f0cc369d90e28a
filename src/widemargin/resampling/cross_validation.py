"""Cross-validation on arrays: of the true labels, and of many relabellings."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..design import Design
from ..machine.arrays import Array
from ..model.fits import Quality
from ..scoring.scorecard import Scorecard
from ..scoring.scorer import Scorer
from ..tasks.batches import in_batches
from ..tasks.fitter import Fitter
from ..tasks.tasks import BLOCK, FoldTasks
from .linear_null import LinearNull
from .relabelled import Relabelled

# The folds of a batch start from one another, and the batches are shared between the threads.
LEAST_FOLDS_PER_BATCH = 3
MOST_FOLDS_PER_BATCH = 32
LEAST_RELABELLED_FOLDS_PER_FIT = 16
CODES_PER_BATCH = 4 * BLOCK  # tasks times rows, in one batch of relabellings
# Where each fold has its own steps, a batch needs many relabellings for them to be shared.
MOST_SHARING_RELABELLINGS = 128
LEAST_SHARING_BATCHES = 8


class Transfer(NamedTuple):
    """Other values of the same rows and columns, on which the fits are tested."""

    design: Design
    scorer: Scorer


class Validation(NamedTuple):
    """How a labelling is fitted and scored."""

    fitter: Fitter
    C: float
    scorer: Scorer
    pooled: bool | None  # as in `cross_validate`
    transfers: Sequence[Transfer] = ()  # any are scored in place of the fits' own values

    @property
    def scorers(self) -> list[Scorer]:
        return [other.scorer for other in self.transfers] or [self.scorer]


class Means(NamedTuple):
    """The mean score over the folds, for each of some labellings."""

    scores: Array  # (labellings,), or (labellings, transfers)
    quality: Quality


def validate(
    how: Validation, posed: FoldTasks, verbose: bool = False, keep_values: bool = False
) -> Scorecard:
    """Of the folds of one labelling, which the threads share."""
    card = Scorecard(how.scorer, posed, how.pooled, keep_values)
    with_coef = how.scorer.reads_coef

    def run(index: Array) -> None:
        card.record(index, how.fitter.fit(posed.tasks.take(index), with_coef))

    size = min(max(LEAST_FOLDS_PER_BATCH, how.fitter.batch_size(with_coef)), MOST_FOLDS_PER_BATCH)
    in_batches(run, posed.tasks.size, size, "Folds", verbose)
    return card


def _tasks_per_batch(how: Validation, n: int) -> int:
    with_coef = how.scorer.reads_coef or len(how.transfers) > 0
    return min(how.fitter.batch_size(with_coef), CODES_PER_BATCH // (n * len(how.scorers)))


def score_labellings(how: Validation, posed: FoldTasks, least_size: int = 0) -> Means:
    """At least `least_size` tasks are fitted at a time."""
    cards = [Scorecard(scorer, posed, how.pooled) for scorer in how.scorers]
    count, n = posed.tasks.codes.shape
    size = max(LEAST_RELABELLED_FOLDS_PER_FIT, least_size, _tasks_per_batch(how, n))
    for first in range(0, count, size):
        index = np.arange(first, min(first + size, count))
        tasks = posed.tasks if size >= count else posed.tasks.take(index)
        if how.transfers:
            fits, scores = how.fitter.transfer(tasks, [other.design for other in how.transfers])
            for card, own_scores in zip(cards, scores, strict=True):
                card.record(index, fits._replace(scores=own_scores))
        else:
            cards[0].record(index, how.fitter.fit(tasks, how.scorer.reads_coef))
    means = np.column_stack([card.means() for card in cards])
    return Means(means if how.transfers else means[:, 0], cards[0].quality)


def _sharing_relabellings(how: Validation, relabelled: Relabelled) -> int:
    """How many a batch should hold for the sake of each fold's steps, or 0."""
    if not (how.fitter.shares_training_rows and relabelled.share_folds) or how.scorer.reads_coef:
        return 0
    numbers_each = relabelled.true_folds.train_counts.size * how.fitter.formulation.problems
    most_held = CODES_PER_BATCH // (numbers_each * len(how.scorers))
    even_share = math.ceil(len(relabelled) / LEAST_SHARING_BATCHES)
    return min(MOST_SHARING_RELABELLINGS, even_share, most_held)


def _fitted_means(
    how: Validation, relabelled: Relabelled, numbers: Array, verbose: bool, suffix: str
) -> Means:
    """Of the relabellings with these numbers."""
    how = how._replace(fitter=how.fitter.expecting(None))
    distinct, places = np.unique(relabelled.first_alike[numbers], return_inverse=True)
    n_folds, n = relabelled.true_folds.train_counts.shape
    sharing = _sharing_relabellings(how, relabelled)

    def run(index: Array) -> Means:
        posed = relabelled.tasks(distinct[index], how.C, suffix)
        return score_labellings(how, posed, sharing * n_folds)

    size = max(sharing, _tasks_per_batch(how, n) // n_folds)
    batches = in_batches(run, len(distinct), size, "Permutations", verbose, how.fitter.design)
    means = np.concatenate([batch.scores for batch in batches])[places]
    # A relabelled fit often has the optimum w = 0, which is no news.
    return Means(means, Quality(max(batch.quality.gap for batch in batches)))


def validate_relabellings(
    how: Validation,
    relabelled: Relabelled,
    linear: LinearNull | None,
    verbose: bool = False,
    suffix: str = "",
) -> Means:
    """Cross-validate each of them. `suffix` follows its name in an error."""
    means = None if linear is None or how.transfers else linear.means(how.fitter, how.C, suffix)
    if means is None:
        return _fitted_means(how, relabelled, np.arange(len(relabelled)), verbose, suffix)
    (rebalanced,) = relabelled.has_own_folds.nonzero()
    if len(rebalanced) == 0:
        return Means(means, Quality())
    means[rebalanced], quality = _fitted_means(how, relabelled, rebalanced, verbose, suffix)
    return Means(means, quality)
