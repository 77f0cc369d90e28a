"""Pickles name the modules of their classes and functions. This finds those that have moved."""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

# A released module of this package, and the module that holds its public names.
MOVED = {
    "widemargin.problem.probabilities": "widemargin.model.probabilities",
    "widemargin.estimators.features": "widemargin.studies.features",
    "widemargin.estimators.path": "widemargin.studies.path",
    "widemargin.estimators.probabilities": "widemargin.model.probabilities",
    "widemargin.estimators.results": "widemargin.studies.results",
    "widemargin.estimators.searchlight": "widemargin.studies.searchlight",
    "widemargin.estimators.significance": "widemargin.studies.significance",
    "widemargin.estimators.validation": "widemargin.studies.validation",
    "widemargin.io.model": "widemargin.io.models.model_file",
}


class _MovedModuleImporter:
    """Python asks it last, and so only about modules that no file holds."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        loader: Any = self
        return ModuleSpec(name, loader) if name in MOVED else None

    def create_module(self, spec: ModuleSpec) -> None:
        """Python makes an empty module, which `exec_module` then replaces."""

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(MOVED[module.__name__])


def install() -> None:
    sys.meta_path.append(_MovedModuleImporter())
