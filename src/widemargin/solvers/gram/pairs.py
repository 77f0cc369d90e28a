"""One-vs-one's problems, each on a Gram matrix that is put together from its classes' blocks.

One matrix product gives a class's blocks with all the later classes. So each entry of K is formed
once, at n^2 d / 2 in all, although a class takes part in k - 1 pairs.
"""

from typing import NamedTuple

import numpy as np

from ...design import Design
from ...machine.arrays import Array
from ...machine.threads import spread
from ...problem.losses import BoxLoss
from ...problem.pairs import PairProblems
from ..budget import Budget, Settings
from . import cost, many
from .matrix import Gram

FEWEST_PAIRS = 10  # on fewer, plain fits are quick enough, and spare compiling `many`
MOST_ROWS = 1000  # of a pair. On more, a plain fit's Python is nothing beside its arithmetic
SMALL_PANEL = 2**22  # entries of one class's rows, made dense


class PairAnswers(NamedTuple):
    beta: Array  # for each entry; the rest are for each pair
    intercepts: Array
    solved: Array  # a mask
    errors: Array  # about how far the jitter has moved the margins
    pivots: Array


def pays(problems: PairProblems, settings: Settings) -> bool:
    design, pairs, _, loss, _, penalty = problems
    is_ordinary = settings.solver == "auto" and settings.max_iter is None
    is_svm = isinstance(loss, BoxLoss) and loss.has_margin and not penalty.is_sparse
    if not (is_ordinary and is_svm and design.sweepable) or design.stands_for_kernel:
        return False
    longest = design.rows(pairs.rows[pairs.entries(int(pairs.lengths.argmax()))])
    are_small = longest.shape[0] <= MOST_ROWS and cost.MANY_FITS.pays(longest)
    panel = pairs.sizes.max() * design.shape[1]
    size_of_coef = len(pairs) * design.shape[1]
    panel_fits = panel <= max(SMALL_PANEL, size_of_coef)
    return len(pairs) >= FEWEST_PAIRS and are_small and bool(panel_fits)


def _blocks_with_later_classes(design: Design, members: list[Array], code: int) -> list[Array]:
    own_rows = design.rows(members[code]).panel(0, design.shape[1])
    later = members[code + 1 :]
    products = design.rows(np.concatenate(later)).dot(own_rows)
    edges = np.cumsum([len(rows) for rows in later[:-1]], dtype=int)
    return np.split(products, edges, axis=1)


def _joined(negative: Array, across: Array, positive: Array) -> Array:
    m = len(negative)
    K = np.empty((m + len(positive),) * 2)
    K[:m, :m] = negative
    K[:m, m:] = across
    K[m:, :m] = across.T
    K[m:, m:] = positive
    return K


def solve(problems: PairProblems, start: Array, budget: Budget) -> PairAnswers:
    """`start` has a beta for each entry. Once the time is up, the other pairs stay unsolved."""
    design, pairs, costs, loss, fit_intercept, _ = problems
    assert isinstance(loss, BoxLoss)
    own_blocks = spread(lambda rows: design.rows(rows).gram(), pairs.members)
    answers = PairAnswers(
        beta=start.copy(),
        intercepts=np.zeros(len(pairs)),
        solved=np.zeros(len(pairs), bool),
        errors=np.zeros(len(pairs)),
        pivots=np.zeros(len(pairs), int),
    )

    def solve_pair(pair: int, across: Array) -> None:
        own = pairs.entries(pair)
        K = _joined(own_blocks[pairs.negative[pair]], across, own_blocks[pairs.positive[pair]])
        gram = Gram(design.rows(pairs.rows[own]), K)
        problem = many.Problems.of(loss, pairs.y[None, own], costs[None, own], fit_intercept)
        found = many.solve(gram, problem, start[None, own])
        answers.beta[own] = found.beta[0]
        answers.intercepts[pair] = found.proofs.intercepts[0]
        answers.solved[pair] = found.proofs.gaps[0] < np.inf
        answers.errors[pair] = (abs(found.beta[0]) * gram.jitter).max()
        answers.pivots[pair] = found.pivots

    def solve_against_later_classes(code: int) -> None:
        if not budget.allows():
            return
        blocks = _blocks_with_later_classes(design, pairs.members, code)
        own_pairs = np.flatnonzero(pairs.negative == code).tolist()
        for pair, across in zip(own_pairs, blocks, strict=True):
            solve_pair(pair, across)

    spread(solve_against_later_classes, range(len(pairs.members) - 1))
    return answers
