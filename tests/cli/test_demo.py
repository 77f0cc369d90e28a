import re
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from widemargin import __version__
from widemargin.cli.app import app


def test_the_demo_computes_its_three_results():
    result = CliRunner().invoke(app, ["demo"])
    assert (result.exit_code, result.stderr) == (0, "")
    assert "4.137e-05" in result.output
    assert "50 of 50" in result.output
    assert result.output.count("optimal") == 3
    ours, theirs = map(float, re.findall(r"objective +(\S+)", result.output))
    assert ours < theirs


def test_version():
    assert CliRunner().invoke(app, ["--version"]).output == f"widemargin {__version__}\n"


@pytest.mark.parametrize(
    ("line", "unneeded"),
    [
        ("--help", {"numpy", "sklearn", "numba"}),
        ("predict a.model a.csv", {"sklearn", "numba"}),
        ("fit a.csv --target kind", {"widemargin.studies"}),
    ],
)
@pytest.mark.slow
def test_a_command_loads_no_library_that_it_can_do_without(run, line, unneeded):
    run.json("fit a.csv --target kind --model a.model")
    code = (
        "import sys; from widemargin.cli.app import app; "
        "assert not app(sys.argv[1:], standalone_mode=False); print(*sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-X", "utf8", "-c", code, *line.split()])
    loaded = set(output.decode().splitlines()[-1].split())
    assert "typer" in loaded
    assert not loaded & unneeded
