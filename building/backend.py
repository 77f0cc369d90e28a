"""Hatchling, with what compiles the kernels installed only for a wheel that will carry them."""

import os
import tomllib
from pathlib import Path
from typing import Any

from hatchling import build
from hatchling.build import *  # noqa: F403  (the other hooks of a build backend)

SKIP = "WIDEMARGIN_SKIP_KERNELS"
# What compiling and the modules with kernels import. Their versions are the project's.
FOR_COMPILING = ("joblib", "numba", "numpy", "scikit-learn", "scipy", "threadpoolctl")


def skips_kernels() -> bool:
    return os.environ.get(SKIP, "") not in ("", "0")


def get_requires_for_build_wheel(config_settings: Any = None) -> list[str]:
    requirements = build.get_requires_for_build_wheel(config_settings)
    if skips_kernels():
        return requirements
    project = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))["project"]
    return requirements + [r for r in project["dependencies"] if r.startswith(FOR_COMPILING)]
