"""The theory of margins as instruments, on your own data and on random ensembles.

The public names are those in ``__all__``. The modules behind them are internal.
"""

from .bilevel import Bilevel, bilevel_errors, bilevel_regime, bilevel_spectrum
from .descent import Descent, gradient_descent
from .ensembles import Probability, Sweep, svp_probability, svp_sweep
from .formulas import (
    cover_probability,
    effective_dimensions,
    support_share,
    svp_approximation,
    svp_failure_bound,
    svp_threshold,
)
from .interpolation import multiclass_condition
from .mistakes import Perceptron, perceptron
from .optimality import Optimality, check_solution

__all__ = [
    "Bilevel",
    "Descent",
    "Optimality",
    "Perceptron",
    "Probability",
    "Sweep",
    "bilevel_errors",
    "bilevel_regime",
    "bilevel_spectrum",
    "check_solution",
    "cover_probability",
    "effective_dimensions",
    "gradient_descent",
    "multiclass_condition",
    "perceptron",
    "support_share",
    "svp_approximation",
    "svp_failure_bound",
    "svp_probability",
    "svp_sweep",
    "svp_threshold",
]
