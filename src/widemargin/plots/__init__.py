"""Figures. Each takes an optional `ax`, returns the axes that it drew on, and never calls ``show``.

The public names are those in ``__all__``. The modules behind them are internal.
"""

from .instruments import descent, loo_margins, phase_diagram
from .models import boundary, losses, margins
from .studies import null_distribution, regularization_path, validation_curve, weights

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
