"""Figures. Each takes an optional `ax`, returns the axes that it drew on, and never calls ``show``.

The public names are those in ``__all__``. The modules behind them are internal.
"""

from .many_fits import null_distribution, regularization_path, validation_curve, weights
from .margin_axis import losses, margins
from .over_time import generalization, time_course
from .plane import boundary
from .predictions import calibration_curve, confusion, roc_curve
from .theory_results import descent, loo_margins, phase_diagram

__all__ = [
    "boundary",
    "calibration_curve",
    "confusion",
    "descent",
    "generalization",
    "loo_margins",
    "losses",
    "margins",
    "null_distribution",
    "phase_diagram",
    "regularization_path",
    "roc_curve",
    "time_course",
    "validation_curve",
    "weights",
]
