"""An id that repeats, such as a patient's over their visits. Its rows are not independent."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ....machine.arrays import Array
from ..cells.names import sounds_like_a_saved_index, sounds_like_a_subject
from ..cells.numerals import is_missing
from ..cells.spellings import canonical, is_integer
from .categories import distinct

FEWEST_SUBJECTS = 3  # two values are more likely a flag, such as 1 for a patient
FEWEST_OF_OTHER_IDS = 5  # fewer, such as a replicate's number, say nothing of whose row it is


class Subjects(NamedTuple):
    name: str  # of their column
    numbers: Array  # of each row's, from 0

    @property
    def n_distinct(self) -> int:
        return int(self.numbers.max()) + 1

    def agree_in(self, values: Array) -> bool:
        """Whether all the rows of each have one value."""
        _, first_rows = np.unique(self.numbers, return_index=True)
        return bool((values == values[first_rows][self.numbers]).all())


def _numbered(ids: Array) -> Array:
    """In sorted order, as --groups has them. A row without an id is a subject of its own."""
    texts, codes = distinct(ids)
    spelled = [canonical(text) for text in texts]
    keys = list(map(int, spelled)) if all(map(is_integer, spelled)) else spelled
    numbers = np.unique(np.array(keys, object), return_inverse=True)[1][codes]
    is_unknown = np.array([is_missing(text) for text in texts])[codes]
    numbers[is_unknown] = len(texts) + np.arange(np.count_nonzero(is_unknown))
    return np.unique(numbers, return_inverse=True)[1]


def _stands_for_classes(subjects: Subjects, y: Array) -> bool:
    """Whether half the classes or more have only one of them, so that folds would lack those."""
    pairs = set(zip(y.tolist(), subjects.numbers.tolist(), strict=True))
    counts = Counter(label for label, _ in pairs)
    return 2 * list(counts.values()).count(1) >= len(counts)


def among(ids: Mapping[str, Array], classes: Array | None) -> Subjects | None:
    """Of the ids that repeat, one that is named as a subject's; or else the finest."""
    found = []
    for name, values in ids.items():
        if values.ndim > 1 or sounds_like_a_saved_index(name):
            continue
        if len(set(values.tolist())) == len(values):  # which spares a long table the rest
            continue
        subjects = Subjects(name, _numbered(values))
        fewest = FEWEST_SUBJECTS if sounds_like_a_subject(name) else FEWEST_OF_OTHER_IDS
        repeats = fewest <= subjects.n_distinct < len(values)
        if repeats and (classes is None or not _stands_for_classes(subjects, classes)):
            found.append(subjects)

    def rank(subjects: Subjects) -> tuple[bool, int]:
        return sounds_like_a_subject(subjects.name), subjects.n_distinct

    return max(found, key=rank, default=None)
