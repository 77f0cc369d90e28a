"""The migration of pickles from before they were plain data, when they named internal classes."""

import sys
from types import ModuleType
from typing import Any

from ..model.calibration import Calibration
from ..model.document import Document, plain_beta
from ..model.steps import KINDS
from .fitted_steps import FittedSteps

LAST_VERSION = 4  # of the model file's format, at that time

# What they name in modules that are gone. They also name `Coding`, `Targets` and `Certificate`.
FORMER_NAMES: dict[str, dict[str, type]] = {
    "widemargin.estimators.fixed": {"FixedSteps": FittedSteps},
    "widemargin.estimators.probabilities": {"Calibration": Calibration},
    "widemargin.inputs.fixed_steps": {kind.__name__: kind for kind in KINDS.values()},
    "widemargin.problem.probabilities": {"Calibration": Calibration},
}


def register_former_names() -> None:
    """pickle imports this package for the estimator's class before it looks for any of them."""
    for name, classes in FORMER_NAMES.items():
        sys.modules[name] = ModuleType(name)
        vars(sys.modules[name]).update(classes)


def take_document(state: dict[str, Any]) -> Document:
    """That of a fitted estimator. What a `Model` now holds is removed from its state."""
    document = {
        "version": LAST_VERSION,
        "coding": state.pop("_coding").kind,
        "log_odds": state.pop("_log_odds", False),
        "calibration": state.pop("_calibration", None),
        "source": state.pop("_source", None),
        "cohort": state.pop("_cohort", None),
        "certificates": [vars(certificate) for certificate in state.pop("certificates_", ())],
        "fitted": {name: state[name] for name in state if name.endswith("_")},
    }
    for name in ("coef_", "intercept_", "classes_"):  # which are now the model's
        state.pop(name, None)
    if "_sparse_beta" in state:
        document["beta"] = plain_beta(state.pop("_sparse_beta"))
    return document
