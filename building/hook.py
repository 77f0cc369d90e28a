"""Compiles the kernels into a wheel, which is then for one Python on one kind of machine."""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from backend import SKIP, skips_kernels
from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class KernelsHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.scratch = TemporaryDirectory()
        if version == "editable" or skips_kernels():
            return
        self.app.display_info(f"Compiling the kernels. To skip this, set {SKIP}=1.")
        # It starts in the source, which pip takes off PYTHONPATH beside an editable install.
        source = Path(self.root, "src")
        variables = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
        command = [sys.executable, "-B", "-m", "widemargin.machine.native.ahead", self.scratch.name]
        if subprocess.run(command, cwd=source, env=variables).returncode:
            raise RuntimeError(f"The kernels did not compile. Set {SKIP}=1 to build without them.")
        if any(Path(self.scratch.name).iterdir()):
            build_data["force_include"][self.scratch.name] = "widemargin/_kernels"
            build_data["pure_python"] = False
            build_data["infer_tag"] = True

    def finalize(self, *_: Any) -> None:
        self.scratch.cleanup()
