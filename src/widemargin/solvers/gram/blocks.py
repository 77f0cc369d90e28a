"""One-vs-one's problems, each on a Gram matrix that is put together from its classes' blocks.

One matrix product gives a class's block with every later class, and one compiled loop then solves
all those pairs. So each entry of K is formed once, and a pair costs no Python.
"""

from typing import NamedTuple

import numpy as np

from ...design import Design
from ...machine.arrays import Array
from ...machine.compiled import compiled, inlined
from ...machine.threads import checkpoint, spread
from ...problem.dual import BoxDual
from ...problem.pairs import Pairs
from ...problem.proof.on_gram import prove
from ..budget import Budget
from ..conjugate import add_multiple
from . import face as faces, pivoting, smo
from .face import Face
from .matrix import JITTER
from .state import State, pose, reset

DOUBLE_JITTER = JITTER[8]
SMO_UPDATES = 4  # for each row, at most
WORK_BETWEEN_CHECKS = 10**10  # between two looks for Ctrl-C. A pair of m rows counts as m^3


class Answers(NamedTuple):
    beta: Array  # for each entry; the rest are for each pair
    intercepts: Array
    gaps: Array  # on K
    errors: Array  # about how far the jitter has moved the margins
    pivots: Array


class _Blocks(NamedTuple):
    """Of the Gram matrix, with the rows in the order of their classes."""

    sizes: Array  # of the classes
    own: Array  # each class's block with itself, flat, one after another
    own_edges: Array
    across: Array  # the negative class's rows times those of all the later classes
    across_edges: Array  # where each class's columns begin


class _Space(NamedTuple):
    """For the longest pair. Each pair works in the front of it, as `_front` has it."""

    flat_K: Array
    norms: Array
    jitter: Array
    scores: Array
    proof_scratch: Array
    state: State  # whose K is not used
    face: Face
    scratch: pivoting.Scratch

    @classmethod
    def for_rows(cls, m: int) -> "_Space":
        norms, jitter, scores = np.empty((3, m))
        state = State(np.empty((0, 0)), 0.0, *np.zeros((6, m)))
        for_pivots = state, Face.empty(m), pivoting.Scratch.for_rows(m)
        return cls(np.empty(m * m), norms, jitter, scores, np.empty(2 * m), *for_pivots)


@inlined
def _front(space: _Space, K: Array, shift: float) -> tuple[State, Face, pivoting.Scratch]:
    """What the pivots need for a pair with this K."""
    m = len(K)
    _, _, diagonal, target, low, high, beta, residual = space.state
    state = State(K, shift, diagonal[:m], target[:m], low[:m], high[:m], beta[:m], residual[:m])
    R, members, size, free, step, scratch, scratch_rows = space.face
    face = Face(R, members[:m], size, free[:m], step[:m], scratch[:m], scratch_rows[:m])
    values, pending = space.scratch
    return state, face, pivoting.Scratch(values[:m], pending[:m])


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


@compiled
def _solve_pair(
    K: Array, dual: BoxDual, space: _Space, beta: Array
) -> tuple[float, float, float, int]:
    """Beta comes as the start. Returns this pair's entries of the other `Answers`."""
    m = len(K)
    norms, jitter, scores = space.norms[:m], space.jitter[:m], space.scores[:m]
    typical = 0.0
    for i in range(m):
        norms[i] = K[i, i]
        typical += norms[i] / m
    for i in range(m):
        jitter[i] = DOUBLE_JITTER * (norms[i] + typical)
        scores[i] = 0.0
    state, face, scratch = _front(space, K, typical if dual.zero_total else 0.0)

    reset(state)
    pose(state, dual, jitter, beta)
    smo.improve(state, norms, scratch.values, 0.0, SMO_UPDATES * m)
    faces.free_the_interior(state, face)
    pivots = 0
    if faces.refactor(state, face):
        pivots, _ = pivoting.active_set(state, face, dual, scratch, pivoting.most_pivots(m))

    error = 0.0
    for i in range(m):
        beta[i] = state.beta[i]
        error = max(error, abs(beta[i]) * jitter[i])
        if beta[i] != 0:
            add_multiple(scores, beta[i], K[i])
    proof_scratch = space.proof_scratch[: 2 * m].reshape(2, m)
    gap, b = prove(dual, norms, True, beta, scores, proof_scratch)
    return b, gap, error, pivots


@compiled
def _solve_pairs(
    blocks: _Blocks,
    classes: tuple[Array, Array],
    edges: Array,
    duals: BoxDual,
    space: _Space,
    first: int,
    last: int,
    out: Answers,
) -> None:
    target, low, high, ridge, epsilon, zero_total = duals
    for pair in range(first, last):
        own = slice(edges[pair], edges[pair + 1])
        m = edges[pair + 1] - edges[pair]
        K = space.flat_K[: m * m].reshape(m, m)
        _assemble(blocks, classes[0][pair], classes[1][pair], K)
        dual = BoxDual(target[own], low[own], high[own], ridge[own], epsilon, zero_total)
        found = _solve_pair(K, dual, space, out.beta[own])
        out.intercepts[pair], out.gaps[pair], out.errors[pair], out.pivots[pair] = found


def solve(design: Design, pairs: Pairs, duals: BoxDual, start: Array, budget: Budget) -> Answers:
    """`duals` and `start` have a value for each entry. The start need not be feasible.

    Once the budget's time is up, the pairs that are left keep an infinite gap.
    """
    d = design.shape[1]
    members, sizes = pairs.members, pairs.sizes
    own = np.concatenate(spread(lambda rows: design.rows(rows).gram().ravel(), members))
    own_edges = np.append(0, np.cumsum(sizes**2))
    class_edges = np.append(0, np.cumsum(sizes))
    longest = int(pairs.lengths.max())
    at_once = 1 + WORK_BETWEEN_CHECKS // longest**3
    intercepts, errors = np.zeros((2, len(pairs)))
    gaps = np.full(len(pairs), np.inf)
    answers = Answers(start.copy(), intercepts, gaps, errors, np.empty(len(pairs), np.intp))

    def against_later_classes(code: int) -> None:
        if not budget.allows():
            return
        later_rows = np.concatenate(members[code + 1 :])
        across = design.rows(later_rows).dot(design.rows(members[code]).panel(0, d))
        blocks = _Blocks(sizes, own, own_edges, across, class_edges - class_edges[code + 1])
        space = _Space.for_rows(longest)
        classes = pairs.negative, pairs.positive
        first, last = np.searchsorted(pairs.negative, [code, code + 1]).tolist()
        for pair in range(first, last, at_once):
            checkpoint()
            stop = min(pair + at_once, last)
            _solve_pairs(blocks, classes, pairs.edges, duals, space, pair, stop, answers)

    spread(against_later_classes, range(len(members) - 1))
    return answers
