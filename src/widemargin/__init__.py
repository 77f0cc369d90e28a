"""The linear support vector machine, solved exactly and proved on every fit."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from . import plots as plots, theory as theory
    from .analysis.features import (
        activation_pattern as activation_pattern,
        eliminate_features as eliminate_features,
    )
    from .analysis.neighborhoods import spheres as spheres
    from .analysis.over_time import decode_over_time as decode_over_time
    from .analysis.path import regularization_path as regularization_path
    from .analysis.results import (
        CrossValidation as CrossValidation,
        Elimination as Elimination,
        LeaveOneOut as LeaveOneOut,
        MapTest as MapTest,
        PermutationTest as PermutationTest,
        RegularizationPath as RegularizationPath,
        WeightSignificance as WeightSignificance,
    )
    from .analysis.searchlight import (
        searchlight as searchlight,
        searchlight_test as searchlight_test,
    )
    from .analysis.significance import weight_significance as weight_significance
    from .analysis.validation import (
        cross_validate as cross_validate,
        leave_one_out as leave_one_out,
        permutation_test as permutation_test,
    )
    from .estimators.cross_validated import CrossValidatedSVM as CrossValidatedSVM
    from .estimators.linear_svm import LinearSVM as LinearSVM
    from .estimators.linear_svm_cv import LinearSVMCV as LinearSVMCV
    from .estimators.linear_svr import LinearSVR as LinearSVR
    from .estimators.linear_svr_cv import LinearSVRCV as LinearSVRCV
    from .estimators.margins import Margins as Margins
    from .estimators.min_norm import MinNormClassifier as MinNormClassifier
    from .io.models.model_file import load_model as load_model, save_model as save_model
    from .problem.certificate import Certificate as Certificate
    from .problem.solution import NotSeparableError as NotSeparableError
    from .theory.interpolation import Proliferation as Proliferation, proliferation as proliferation

__version__ = "0.1.0"

# Names load on first use, so that `widemargin --help` imports neither scikit-learn nor Numba.
_HOMES = {
    "Certificate": "problem.certificate",
    "CrossValidatedSVM": "estimators.cross_validated",
    "CrossValidation": "analysis.results",
    "Elimination": "analysis.results",
    "LeaveOneOut": "analysis.results",
    "LinearSVM": "estimators.linear_svm",
    "LinearSVMCV": "estimators.linear_svm_cv",
    "LinearSVR": "estimators.linear_svr",
    "LinearSVRCV": "estimators.linear_svr_cv",
    "MapTest": "analysis.results",
    "Margins": "estimators.margins",
    "MinNormClassifier": "estimators.min_norm",
    "NotSeparableError": "problem.solution",
    "PermutationTest": "analysis.results",
    "Proliferation": "theory.interpolation",
    "RegularizationPath": "analysis.results",
    "WeightSignificance": "analysis.results",
    "activation_pattern": "analysis.features",
    "cross_validate": "analysis.validation",
    "decode_over_time": "analysis.over_time",
    "eliminate_features": "analysis.features",
    "leave_one_out": "analysis.validation",
    "load_model": "io.models.model_file",
    "permutation_test": "analysis.validation",
    "proliferation": "theory.interpolation",
    "regularization_path": "analysis.path",
    "save_model": "io.models.model_file",
    "searchlight": "analysis.searchlight",
    "searchlight_test": "analysis.searchlight",
    "spheres": "analysis.neighborhoods",
    "weight_significance": "analysis.significance",
}
_MODULES = ("plots", "theory")
__all__ = [*_HOMES, *_MODULES]


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f".{name}", __name__)
    if name not in _HOMES:
        raise AttributeError(f"module 'widemargin' has no attribute {name!r}")
    home = import_module(f".{_HOMES[name]}", __name__)
    value = getattr(home, name)
    globals()[name] = value  # so that the next use need not come here
    return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
