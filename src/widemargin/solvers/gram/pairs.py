"""One-vs-one's problems, each on a Gram matrix that is put together from its classes' blocks.

One matrix product gives a class's blocks with all the later classes. So each entry of K is formed
once, at n^2 d / 2 in all, although a class takes part in k - 1 pairs.
"""

from typing import NamedTuple

import numpy as np

from ...machine.arrays import Array
from ...machine.compiled import compiled, inlined
from ...machine.threads import checkpoint, spread
from ...problem.dual import BoxDual
from ...problem.losses import BoxLoss
from ...problem.pairs import PairProblems
from ..budget import Budget, Settings
from . import driver, size_limits
from .driver import Outcomes, Workspace

FEWEST_PAIRS = 10  # on fewer, plain fits are quick enough, and spare compiling the driver
MOST_ROWS = 1000  # of a pair. On more, a plain fit's Python is nothing beside its arithmetic
SMALL_PANEL = 2**22  # entries of one class's rows, made dense


class PairAnswers(NamedTuple):
    beta: Array  # for each entry; the rest are for each pair
    intercepts: Array
    gaps: Array  # on K
    errors: Array  # about how far the jitter has moved the margins
    pivots: Array


def pays(problems: PairProblems, settings: Settings) -> bool:
    design, pairs, _, loss, _, penalty = problems
    is_ordinary = settings.solver == "auto" and settings.max_iter is None
    is_svm = isinstance(loss, BoxLoss) and loss.has_margin and not penalty.is_sparse
    if not (is_ordinary and is_svm and design.sweepable) or design.stands_for_kernel:
        return False
    longest = design.rows(pairs.rows[pairs.entries(int(pairs.lengths.argmax()))])
    are_small = longest.shape[0] <= MOST_ROWS and size_limits.MANY_FITS.pays(longest)
    panel = pairs.sizes.max() * design.shape[1]
    size_of_coef = len(pairs) * design.shape[1]
    panel_fits = panel <= max(SMALL_PANEL, size_of_coef)
    return len(pairs) >= FEWEST_PAIRS and are_small and bool(panel_fits)


class _Blocks(NamedTuple):
    """Of the Gram matrix, with the rows in the order of their classes."""

    sizes: Array  # of the classes
    own: Array  # each class's block with itself, flat, one after another
    own_edges: Array
    across: Array  # the negative class's rows times those of all the later classes
    across_edges: Array  # where each class's columns begin


@inlined
def _copy(source: Array, target: Array) -> None:
    for j in range(len(source)):
        target[j] = source[j]


@compiled
def _assemble(blocks: _Blocks, negative: int, positive: int, K: Array) -> None:
    first, second = blocks.sizes[negative], blocks.sizes[positive]
    of_first = blocks.own[blocks.own_edges[negative] :]
    of_second = blocks.own[blocks.own_edges[positive] :]
    left = blocks.across_edges[positive]
    for i in range(first):
        _copy(of_first[i * first : (i + 1) * first], K[i])
        _copy(blocks.across[i][left : left + second], K[i][first:])
    for i in range(second):
        row = K[first + i]
        for j in range(first):
            row[j] = K[j, first + i]
        _copy(of_second[i * second : (i + 1) * second], row[first:])


@inlined
def _dual_of_pair(duals: BoxDual, own: slice, m: int) -> BoxDual:
    """As a batch of one problem, with m rows."""
    return BoxDual(
        duals.target[own].reshape(1, m),
        duals.low[own].reshape(1, m),
        duals.high[own].reshape(1, m),
        duals.ridge[own].reshape(1, m),
        duals.epsilon,
        duals.zero_total,
    )


@compiled
def _solve_pairs(
    blocks: _Blocks,
    classes: tuple[Array, Array],
    edges: Array,
    numbers: tuple[int, int],
    duals: BoxDual,
    flat_K: Array,
    space: Workspace,
    scores: Array,
    out: PairAnswers,
) -> None:
    negative, positive = classes
    for pair in range(*numbers):
        own = slice(edges[pair], edges[pair + 1])
        m = edges[pair + 1] - edges[pair]
        K = flat_K[: m * m].reshape(m, m)
        _assemble(blocks, negative[pair], positive[pair], K)
        outcome = Outcomes(
            beta=out.beta[own].reshape(1, m),
            scores=scores[own].reshape(1, m),
            gaps=out.gaps[pair:],
            intercepts=out.intercepts[pair:],
            errors=out.errors[pair:],
        )
        dual = _dual_of_pair(duals, own, m)
        out.pivots[pair] = driver.solve_and_prove(K, dual, space, outcome)


def solve(problems: PairProblems, start: Array, budget: Budget) -> PairAnswers:
    """`start` has a beta for each entry. Once the time is up, the other pairs stay unsolved."""
    design, pairs, costs, loss, fit_intercept, _ = problems
    assert isinstance(loss, BoxLoss)
    duals = loss.dual(pairs.y, costs, fit_intercept)
    members, sizes = pairs.members, pairs.sizes
    own = np.concatenate(spread(lambda rows: design.rows(rows).gram().ravel(), members))
    own_edges = np.append(0, np.cumsum(sizes**2))
    class_edges = np.append(0, np.cumsum(sizes))
    classes = pairs.negative, pairs.positive
    longest = int(pairs.lengths.max())
    step = 1 + driver.WORK_BETWEEN_CHECKS // longest**3
    scores = np.zeros(len(costs))
    answers = PairAnswers(
        beta=start.copy(),
        intercepts=np.zeros(len(pairs)),
        gaps=np.full(len(pairs), np.inf),
        errors=np.zeros(len(pairs)),
        pivots=np.zeros(len(pairs), np.intp),
    )

    def solve_against_later_classes(code: int) -> None:
        if not budget.allows():
            return
        own_rows = design.rows(members[code]).panel(0, design.shape[1])
        across = design.rows(np.concatenate(members[code + 1 :])).dot(own_rows)
        blocks = _Blocks(sizes, own, own_edges, across, class_edges - class_edges[code + 1])
        flat_K = np.empty(longest**2)
        space = Workspace.for_rows(longest, loss.has_margin, with_smo=True)
        first, last = np.searchsorted(pairs.negative, [code, code + 1]).tolist()
        for pair in range(first, last, step):
            checkpoint()
            numbers = pair, min(pair + step, last)
            _solve_pairs(
                blocks, classes, pairs.edges, numbers, duals, flat_K, space, scores, answers
            )

    spread(solve_against_later_classes, range(len(members) - 1))
    return answers
