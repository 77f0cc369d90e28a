"""The routes of least squares."""

import math
from collections.abc import Callable
from typing import NamedTuple

from ...machine.arrays import Array
from ..least_squares.methods import Centred, Weights, by_cholesky, by_lsmr, by_qr


class LeastSquaresRoute(NamedTuple):
    name: str
    most_unknowns: float  # min(n, d)
    run: Callable[[Centred, Array], Weights | None]


LEAST_SQUARES_ROUTES = (
    # One square matrix, of at most 0.3 GB. It gives up if that is ill-conditioned.
    # Saves 3 to 4 times on wide and on tall data.
    LeastSquaresRoute("Cholesky", 6000, by_cholesky),
    # It reveals the rank, by an SVD that must end before Ctrl-C would seem ignored.
    LeastSquaresRoute("QR", 1200, by_qr),
    # Up to thousands of passes over X.
    LeastSquaresRoute("LSMR", math.inf, by_lsmr),
)
