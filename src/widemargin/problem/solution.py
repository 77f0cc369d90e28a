"""What solving gives: a candidate, a certified solution, or the proof that there is none."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..machine.arrays import Array, squared_length
from .certificate import Certificate


class Candidate(NamedTuple):
    """What a solver returns, and what it may be started from."""

    w: Array
    b: Any  # a float, or in a joint problem one for each class
    beta: Array
    finished: bool = False  # the KKT equations of the final partition were solved

    @property
    def finite(self) -> bool:
        total = squared_length(self.w) + self.beta.sum() + np.add.reduce(self.b, axis=None)
        return math.isfinite(total)

    def stretched(self, factor: float) -> "Candidate":
        return self._replace(w=factor * self.w, b=factor * self.b)


class Solution(NamedTuple):
    w: Array
    b: Any
    beta: Array
    certificate: Certificate
    iterations: int
    cause: str  # why the status is not "optimal", and what to do; empty if it is


class InseparableError(Exception):
    """Problem `number` has no hard margin. Callers turn this into a `NotSeparableError`."""

    def __init__(self, number: int, witness: Array) -> None:
        self.number = number
        self.witness = witness


class NotSeparableError(ValueError):
    """A hard margin (``C=inf``) was asked for, and no hyperplane separates the classes.

    Attributes
    ----------
    witness : ndarray of shape (n_samples,)
        The proof: one weight >= 0 a row, summing to 1 within each class, under which the two
        classes have the same mean. Without an intercept the weights sum to 1 over all rows, and
        the rows, each signed by its class, average to zero.

        Under Crammer and Singer's problem it has shape (n_classes, n_samples). Each of its rows
        gives a class as much weight as all the others, and the same mean. A sample's weight for
        its own class is the sum of its others, and those own weights sum to 1.

    Examples
    --------
    >>> from widemargin import LinearSVM, NotSeparableError
    >>> try:
    ...     LinearSVM(C=float("inf")).fit([[0.0], [1.0], [2.0]], [0, 1, 0])
    ... except NotSeparableError as error:
    ...     print(error.witness.round(6))
    [0.5 1.  0.5]
    """

    def __init__(self, message: str, witness: Array) -> None:
        super().__init__(message)
        self.witness = witness

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self), self.witness)  # so that it can leave a worker process
