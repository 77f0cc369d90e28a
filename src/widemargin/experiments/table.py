"""The numbers that an experiment returns."""

from typing import Any

import numpy as np

from ..machine.arrays import Array

Row = dict[str, Any]  # by the name of its column
Table = list[Row]


def column(table: Table, name: str) -> Array:
    return np.array([row[name] for row in table])
