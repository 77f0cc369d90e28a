"""Where each row lies against the street."""

from dataclasses import dataclass

import numpy as np

from ..machine.arrays import Array
from ..problem.coding import Coding
from ..problem.losses import slack

PLACES = ("outside", "on", "inside", "misclassified")
ON_THE_EDGE = 1e-6  # a margin this close to 1 is 1 but for the solver's error


@dataclass(frozen=True, eq=False)
class Margins:
    """The result of `LinearSVM.margins`.

    Each array has shape (n_samples,) for two classes, and otherwise a column for each problem.
    Under "ovo" a row outside a pair has NaN there, and its place is "unused". Under
    "crammer_singer" and "multinomial" a row has one margin: its own class's score less the best of
    the others.

    Attributes
    ----------
    margins : ndarray
        y f: the score, signed so that positive is right. The street's edge is at 1.
    slack : ndarray
        max(0, 1 - y f).
    place : ndarray of str
        "outside" the street, "on" its edge (to 1e-6), "inside" it on the right side, or
        "misclassified" (y f <= 0).

    Examples
    --------
    >>> from widemargin import LinearSVM
    >>> model = LinearSVM().fit([[-1.0], [1.0]], [0, 1])
    >>> model.margins([[3.0], [1.0], [0.5], [-2.0]], [1, 1, 1, 1])
    Margins(outside=1, on=1, inside=1, misclassified=1)
    """

    margins: Array
    slack: Array
    place: Array

    def __repr__(self) -> str:
        counts = (f"{place}={(self.place == place).sum(axis=0).tolist()}" for place in PLACES)
        return f"Margins({', '.join(counts)})"


def margins_of(coding: Coding, scores: Array, signs: Array) -> Margins:
    """Both arrays have the shape (problems, n_samples)."""
    by_problem = coding.margins(scores, signs)
    margins = by_problem[0] if len(by_problem) == 1 else by_problem.T
    conditions = {  # the first that holds is the row's place
        "unused": np.isnan(margins),
        "misclassified": margins <= 0,
        "inside": margins < 1 - ON_THE_EDGE,
        "on": margins <= 1 + ON_THE_EDGE,
    }
    place = np.select(list(conditions.values()), list(conditions), default="outside")
    return Margins(margins, slack(margins), place)
