"""The linear support vector machine, solved exactly and proved on every fit."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from . import plots as plots, theory as theory
    from .estimators.cross_validated import CrossValidatedSVM as CrossValidatedSVM
    from .estimators.features import (
        activation_pattern as activation_pattern,
        eliminate_features as eliminate_features,
    )
    from .estimators.linear_svm import LinearSVM as LinearSVM
    from .estimators.linear_svm_cv import LinearSVMCV as LinearSVMCV
    from .estimators.margins import Margins as Margins
    from .estimators.min_norm import MinNormClassifier as MinNormClassifier
    from .estimators.path import regularization_path as regularization_path
    from .estimators.results import (
        CrossValidation as CrossValidation,
        Elimination as Elimination,
        LeaveOneOut as LeaveOneOut,
        PermutationTest as PermutationTest,
        RegularizationPath as RegularizationPath,
        WeightSignificance as WeightSignificance,
    )
    from .estimators.searchlight import searchlight as searchlight
    from .estimators.significance import weight_significance as weight_significance
    from .estimators.validation import (
        cross_validate as cross_validate,
        leave_one_out as leave_one_out,
        permutation_test as permutation_test,
    )
    from .io.model import load_model as load_model, save_model as save_model
    from .problem.certificate import Certificate as Certificate
    from .problem.solution import NotSeparableError as NotSeparableError
    from .theory.interpolation import Proliferation as Proliferation, proliferation as proliferation

__version__ = "0.1.0"

# Names load on first use, so that `widemargin --help` imports neither scikit-learn nor Numba.
_HOMES = {
    "Certificate": "problem.certificate",
    "CrossValidatedSVM": "estimators.cross_validated",
    "CrossValidation": "estimators.results",
    "Elimination": "estimators.results",
    "LeaveOneOut": "estimators.results",
    "LinearSVM": "estimators.linear_svm",
    "LinearSVMCV": "estimators.linear_svm_cv",
    "Margins": "estimators.margins",
    "MinNormClassifier": "estimators.min_norm",
    "NotSeparableError": "problem.solution",
    "PermutationTest": "estimators.results",
    "Proliferation": "theory.interpolation",
    "RegularizationPath": "estimators.results",
    "WeightSignificance": "estimators.results",
    "activation_pattern": "estimators.features",
    "cross_validate": "estimators.validation",
    "eliminate_features": "estimators.features",
    "leave_one_out": "estimators.validation",
    "load_model": "io.model",
    "permutation_test": "estimators.validation",
    "proliferation": "theory.interpolation",
    "regularization_path": "estimators.path",
    "save_model": "io.model",
    "searchlight": "estimators.searchlight",
    "weight_significance": "estimators.significance",
}
_MODULES = ("plots", "theory")
__all__ = [*_HOMES, *_MODULES]


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f".{name}", __name__)
    if name not in _HOMES:
        raise AttributeError(f"module 'widemargin' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f".{_HOMES[name]}", __name__), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
