"""Figures. Each takes an optional `ax`, returns the axes that it drew on, and never calls ``show``.

The public names are those in ``__all__``. The modules behind them are internal.
"""

from .many_fits import null_distribution, regularization_path, validation_curve, weights
from .margin_axis import losses, margins
from .plane import boundary
from .theory_results import descent, loo_margins, phase_diagram

__all__ = [
    "boundary",
    "descent",
    "loo_margins",
    "losses",
    "margins",
    "null_distribution",
    "phase_diagram",
    "regularization_path",
    "validation_curve",
    "weights",
]
