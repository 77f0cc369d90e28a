"""The linear support vector machine, solved exactly and proved on every fit."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .estimators.linear_svm import LinearSVM
    from .estimators.margins import Margins
    from .estimators.min_norm import MinNormClassifier
    from .problem.certificate import Certificate
    from .problem.solution import NotSeparableError

__version__ = "0.1.0"
__all__ = ["Certificate", "LinearSVM", "Margins", "MinNormClassifier", "NotSeparableError"]

# Names load on first use, so that `widemargin --help` imports neither scikit-learn nor Numba.
_HOMES = {
    "Certificate": "problem.certificate",
    "LinearSVM": "estimators.linear_svm",
    "Margins": "estimators.margins",
    "MinNormClassifier": "estimators.min_norm",
    "NotSeparableError": "problem.solution",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'widemargin' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f".{_HOMES[name]}", __name__), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
