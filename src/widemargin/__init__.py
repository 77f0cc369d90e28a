"""The linear support vector machine, solved exactly and proved on every fit."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from . import plots as plots, theory as theory
    from .estimators.cross_validated import CrossValidatedSVM as CrossValidatedSVM
    from .estimators.linear_svm import LinearSVM as LinearSVM
    from .estimators.linear_svm_cv import LinearSVMCV as LinearSVMCV
    from .estimators.linear_svr import LinearSVR as LinearSVR
    from .estimators.linear_svr_cv import LinearSVRCV as LinearSVRCV
    from .estimators.min_norm import MinNormClassifier as MinNormClassifier
    from .io.models.onnx.export import to_onnx as to_onnx
    from .io.models.saving import load_model as load_model, save_model as save_model
    from .model.margins import Margins as Margins
    from .problem.certificate import Certificate as Certificate
    from .problem.solution import NotSeparableError as NotSeparableError
    from .studies.comparison import compare as compare
    from .studies.features import (
        activation_pattern as activation_pattern,
        eliminate_features as eliminate_features,
    )
    from .studies.influence import influence as influence
    from .studies.neighborhoods import spheres as spheres
    from .studies.over_time import decode_over_time as decode_over_time
    from .studies.path import regularization_path as regularization_path
    from .studies.results import (
        Comparison as Comparison,
        CrossValidation as CrossValidation,
        Elimination as Elimination,
        Influence as Influence,
        LeaveOneOut as LeaveOneOut,
        MapTest as MapTest,
        PermutationTest as PermutationTest,
        RegularizationPath as RegularizationPath,
        WeightSignificance as WeightSignificance,
    )
    from .studies.searchlight import (
        searchlight as searchlight,
        searchlight_test as searchlight_test,
    )
    from .studies.significance import weight_significance as weight_significance
    from .studies.validation import (
        cross_validate as cross_validate,
        leave_one_out as leave_one_out,
        permutation_test as permutation_test,
    )
    from .theory.interpolation import Proliferation as Proliferation, proliferation as proliferation

__version__ = "0.1.0"

# Names load on first use, so that `widemargin --help` imports neither scikit-learn nor Numba.
_HOMES = {
    "Certificate": "problem.certificate",
    "Comparison": "studies.results",
    "CrossValidatedSVM": "estimators.cross_validated",
    "CrossValidation": "studies.results",
    "Elimination": "studies.results",
    "Influence": "studies.results",
    "LeaveOneOut": "studies.results",
    "LinearSVM": "estimators.linear_svm",
    "LinearSVMCV": "estimators.linear_svm_cv",
    "LinearSVR": "estimators.linear_svr",
    "LinearSVRCV": "estimators.linear_svr_cv",
    "MapTest": "studies.results",
    "Margins": "model.margins",
    "MinNormClassifier": "estimators.min_norm",
    "NotSeparableError": "problem.solution",
    "PermutationTest": "studies.results",
    "Proliferation": "theory.interpolation",
    "RegularizationPath": "studies.results",
    "WeightSignificance": "studies.results",
    "activation_pattern": "studies.features",
    "compare": "studies.comparison",
    "cross_validate": "studies.validation",
    "decode_over_time": "studies.over_time",
    "eliminate_features": "studies.features",
    "influence": "studies.influence",
    "leave_one_out": "studies.validation",
    "load_model": "io.models.saving",
    "permutation_test": "studies.validation",
    "proliferation": "theory.interpolation",
    "regularization_path": "studies.path",
    "save_model": "io.models.saving",
    "searchlight": "studies.searchlight",
    "searchlight_test": "studies.searchlight",
    "spheres": "studies.neighborhoods",
    "to_onnx": "io.models.onnx.export",
    "weight_significance": "studies.significance",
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
