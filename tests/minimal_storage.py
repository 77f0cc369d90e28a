"""The least that a storage must supply."""

import numpy as np

from widemargin.design import Design, as_design
from widemargin.design.rows import ALL_ROWS, DenseRows
from widemargin.machine.arrays import read_only


class ListDesign(Design):
    """A list of lists of numbers, which NumPy sees only a block at a time."""

    copy_limit = 5000

    def __init__(self, lists):
        self.lists = lists
        self.shape = len(lists), len(lists[0])

    def block(self, start, stop):
        numbers = np.arange(len(self.lists))[self.stored_rows(start, stop)]
        values = np.array([self.lists[i] for i in numbers], float)
        values = read_only(values.reshape(-1, self.shape[1]))
        return DenseRows(values, ALL_ROWS, self.centre, self.scale)

    def columns(self, index):
        return as_design(np.hstack([self.panel(j, j + 1) for j in index]))

    def gathered(self, extra=None):
        return as_design(self.array()).gathered(extra)
