import re
import subprocess
import sys

from typer.testing import CliRunner

from widemargin import __version__
from widemargin.cli.app import app


def test_the_demo_computes_its_three_results():
    result = CliRunner().invoke(app, ["demo"])
    assert result.exit_code == 0
    assert "4.137e-05" in result.output
    assert "50 of 50" in result.output
    assert result.output.count("optimal") == 3
    ours, theirs = map(float, re.findall(r"objective +(\S+)", result.output))
    assert ours < theirs


def test_version():
    assert CliRunner().invoke(app, ["--version"]).output == f"widemargin {__version__}\n"


def test_help_loads_no_heavy_library():
    code = "import sys, widemargin.cli.app; print({'numba', 'sklearn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
