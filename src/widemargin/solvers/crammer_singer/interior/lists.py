"""The data, a point, and its working set: the classes that each row lists."""

import math
from typing import NamedTuple

import numpy as np

from ....machine import blas
from ....machine.arrays import Array
from ....machine.compiled import compiled, inlined

SHORT_LIST = 8  # at first. See `renew`
FIRST_LENGTH = 4  # of the lists, unless all the classes fit on a short one
MOST_JOINING = 2  # classes that a row admits at one step,
STEPS_TO_FILL = 8  # unless a short list would then take more steps than these to fill
HYSTERESIS = 2.0  # a class leaves a list at so many times the distance at which it would join


class Columns(NamedTuple):
    X: Array  # (n, width), whose last column is 1 if there is an intercept
    penalty: Array  # for each column 1, or 0 for the intercept's
    sizes: Array  # each column's root mean square


class Data(NamedTuple):
    """The `Columns`, with one problem's labels."""

    X: Array
    penalty: Array
    sizes: Array
    codes: Array
    costs: Array  # 0 for a row that is held out


class Point(NamedTuple):
    """Row i has the entries from `starts[i]` to `starts[i + 1]`."""

    W: Array  # (k, width)
    starts: Array
    classes: Array
    multipliers: Array
    slacks: Array

    @classmethod
    def empty(cls, n: int, k: int, width: int) -> "Point":
        starts = np.zeros(n + 1, np.uint32)
        classes = np.empty(n * k, np.uint32)
        return cls(np.empty((k, width)), starts, classes, np.empty(n * k), np.empty(n * k))


@compiled
def copy(source: Point, target: Point) -> None:
    for c in range(len(source.W)):
        for j in range(source.W.shape[1]):
            target.W[c, j] = source.W[c, j]
    for i in range(len(source.starts)):
        target.starts[i] = source.starts[i]
    for e in range(source.starts[-1]):
        target.classes[e] = source.classes[e]
        target.multipliers[e] = source.multipliers[e]
        target.slacks[e] = source.slacks[e]


@compiled
def find_leads(data: Data, W: Array, leads: Array) -> None:
    """Of every class in every row, less 1."""
    blas.times_transposed(data.X, W, leads)
    for i in range(len(leads)):
        leads[i, data.codes[i]] -= 1


@inlined
def add_row(X: Array, i: int, factor: float, W: Array, c: int) -> None:
    for j in range(X.shape[1]):
        W[c, j] += factor * X[i, j]


@inlined
def score(X: Array, i: int, W: Array, c: int) -> float:
    total = 0.0
    for j in range(X.shape[1]):
        total += X[i, j] * W[c, j]
    return total


@inlined
def largest(values: Array, first: int, last: int) -> int:
    """The place of the largest value in a range."""
    best = first
    for e in range(first, last):
        if values[e] > values[best]:
            best = e
    return best


@compiled
def begin(data: Data, point: Point) -> None:
    """W = 0, and every level is 1 above the rivals. Rows take their first rivals in turn."""
    k = len(point.W)
    length = k if k <= SHORT_LIST else FIRST_LENGTH
    for c in range(k):
        for j in range(point.W.shape[1]):
            point.W[c, j] = 0.0
    turn = 0
    e = 0
    for i in range(len(data.codes)):
        own, cost = data.codes[i], data.costs[i]
        for place in range(length if cost > 0 else 0):
            if place == 0:
                point.classes[e] = own
                point.slacks[e] = 2.0
                point.multipliers[e] = cost / 2
            else:
                turn += 1
                point.classes[e] = (own + 1 + turn % (k - 1)) % k
                point.slacks[e] = 1.0
                point.multipliers[e] = cost / 2 / (length - 1)
            e += 1
        point.starts[i + 1] = e


@inlined
def best_above(leads: Array, i: int, floor: float) -> int:
    """The class with the largest lead in row i, or -1 if that is not above `floor`."""
    above = 0
    for c in range(leads.shape[1]):
        above += leads[i, c] > floor
    if above == 0:  # as in most rows, which the loop above shows quickly
        return -1
    return largest(leads[i], 0, leads.shape[1])


@inlined
def _admit(point: Point, first: int, last: int, c: int, slack: float) -> None:
    """Make entry `last`. It shares the row's largest multiplier, so that their products agree."""
    giver = largest(point.multipliers, first, last)
    share = point.slacks[giver] / (point.slacks[giver] + slack)
    point.classes[last] = c
    point.slacks[last] = slack
    point.multipliers[last] = share * point.multipliers[giver]
    point.multipliers[giver] *= 1 - share


@compiled
def renew(data: Data, old: Point, new: Point, leads: Array, near: float, short: int) -> float:
    """List the classes that trail by less than `near`, and return the objective.

    A list that is no longer `short` admits only a class that leads its row.
    The points must have the same W. The leads are overwritten.
    """
    find_leads(data, old.W, leads)
    objective = 0.0
    for c in range(len(old.W)):
        for j in range(old.W.shape[1]):
            objective += data.penalty[j] * old.W[c, j] * old.W[c, j] / 2
    last = 0
    for i in range(len(leads)):
        first = last
        if data.costs[i] > 0:
            own_lead = leads[i, data.codes[i]]
            heaviest = largest(old.multipliers, old.starts[i], old.starts[i + 1])
            level = leads[i, old.classes[heaviest]] + old.slacks[heaviest]
            least_slack = math.inf
            for e in range(old.starts[i], old.starts[i + 1]):
                least_slack = min(least_slack, old.slacks[e])

            left_over = 0.0
            for e in range(old.starts[i], old.starts[i + 1]):
                leads[i, old.classes[e]] = -math.inf  # it is not to be listed twice
                if e == heaviest or old.slacks[e] < least_slack + HYSTERESIS * near:
                    new.classes[last] = old.classes[e]
                    new.multipliers[last] = old.multipliers[e]
                    new.slacks[last] = old.slacks[e]
                    last += 1
                else:
                    left_over += old.multipliers[e]
            new.multipliers[largest(new.multipliers, first, last)] += left_over

            for _ in range(max(MOST_JOINING, short // STEPS_TO_FILL)):
                reach = near if last - first < short else 0.0
                c = best_above(leads, i, level - least_slack - reach)
                if c < 0:
                    break
                slack = level - leads[i, c]
                if slack < least_slack:  # it leads the row, whose level must rise
                    rise = least_slack - slack
                    for e in range(first, last):
                        new.slacks[e] += rise
                    level += rise
                    slack = least_slack
                _admit(new, first, last, c, slack)
                leads[i, c] = -math.inf
                last += 1
            objective += data.costs[i] * max(0.0, level - least_slack - own_lead)
        new.starts[i + 1] = last
    return objective
