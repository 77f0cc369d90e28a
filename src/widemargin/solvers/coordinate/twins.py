"""Trades between twins: rows that are equal, as repeated documents are, or equal but for confounds.

Moving beta from one twin to another hardly moves w, so the dual is all but flat that way, and steps
on one row at a time take thousands of sweeps to cross it. A step on both at once takes one.
"""

from typing import NamedTuple

import numpy as np

from ...design import Design
from ...design.base import GramRoot
from ...design.rows import axpy, dot
from ...machine.arrays import Array
from ...machine.compiled import compiled, inlined
from ...problem.dual import BoxDual, downward_gain, upward_gain
from .free_rows import JITTER, LEAST_RIDGE
from .partition import Partition
from .point import Descent


class Twins(NamedTuple):
    rows: Array  # those that have a twin
    families: Array  # a number for each, which only its twins share


def find(design: Design) -> Twins:
    """Equal rows have equal products with a random vector."""
    products = design.sparse_part() @ np.random.default_rng(0).random(design.shape[1])
    _, families, sizes = np.unique(products, return_inverse=True, return_counts=True)
    rows = np.flatnonzero(sizes[families] > 1)
    return Twins(rows, families[rows])


class _Market(NamedTuple):
    root: GramRoot
    dual: BoxDual
    norms: Array
    residuals: Array  # before any trade
    beta: Array
    traded: Array  # the change in beta
    w: Array  # the change in w, in the root's columns


@inlined
def _residual(market: _Market, i: int) -> float:
    ridge = market.dual.ridge[i] + market.root.diagonal[i]
    return market.residuals[i] - dot(market.root.left, i, market.w) - ridge * market.traded[i]


@compiled
def _shift(market: _Market, rising: int, falling: int, amount: float) -> float:
    """Move the residuals as a trade would. Returns the difference of the two rows' own."""
    for i, change in ((rising, amount), (falling, -amount)):
        axpy(market.root.right, i, change, market.w)
        market.traded[i] += change
    return _residual(market, rising) - _residual(market, falling)


@inlined
def _trade(market: _Market, rising: int, falling: int) -> tuple[bool, bool]:
    """Make the best trade before a breakpoint. Returns whether each row may gain by another."""
    dual, beta = market.dual, market.beta
    top = 0.0 if dual.epsilon > 0 and beta[rising] < 0 else dual.high[rising]
    bottom = 0.0 if dual.epsilon > 0 and beta[falling] > 0 else dual.low[falling]
    room_up, room_down = top - beta[rising], beta[falling] - bottom
    if not (room_up > 0 and room_down > 0):
        return room_up > 0, room_down > 0
    of_rising, of_falling = _residual(market, rising), _residual(market, falling)
    gain = upward_gain(of_rising, beta[rising], dual.epsilon)
    gain += downward_gain(of_falling, beta[falling], dual.epsilon)
    if not gain > 0:
        return False, False

    trial = gain / (market.norms[rising] + dual.ridge[rising] + LEAST_RIDGE)
    trial = min(trial, room_up, room_down)
    fall = of_rising - of_falling - _shift(market, rising, falling, trial)
    curvature = max(fall / trial, JITTER * market.norms[rising], LEAST_RIDGE)
    amount = min(gain / curvature, room_up, room_down)
    _shift(market, rising, falling, amount - trial)
    beta[rising] = top if amount == room_up else beta[rising] + amount
    beta[falling] = bottom if amount == room_down else beta[falling] - amount
    rising_stays = amount == room_down and room_down < room_up
    falling_stays = amount == room_up and room_up < room_down
    return rising_stays, falling_stays


@compiled
def _trade_all(market: _Market, rows: Array, edges: Array) -> None:
    """Each family's rows lie between two edges, with the least residual first."""
    for family in range(len(edges) - 1):
        first, last = edges[family], edges[family + 1] - 1
        while first < last:
            rising_stays, falling_stays = _trade(market, rows[last], rows[first])
            if not rising_stays:
                last -= 1
            if not falling_stays:
                first += 1


def trade(descent: Descent, partition: Partition, twins: Twins, root: GramRoot) -> None:
    """`root` is that of all the rows. The total of beta stays as it is."""
    problem, residuals = descent.problem, partition.residuals
    order = np.lexsort((residuals[twins.rows], twins.families))
    edges = np.flatnonzero(np.diff(twins.families[order], prepend=-1, append=-1))
    beta = descent.beta.copy()
    changes = np.zeros(len(beta)), np.zeros(root.width)
    market = _Market(root, problem.dual, descent.norms, residuals, beta, *changes)
    _trade_all(market, twins.rows[order], edges)
    descent.w += problem.design.tdot(beta - descent.beta)
    descent.beta = beta
