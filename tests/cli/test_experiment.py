from typing import get_args

import pandas as pd
import pytest
from matplotlib.image import imread
from typer.testing import CliRunner

from widemargin.cli.app import Experiment, app

CLAIMS = {
    "proliferation": "abs(probability - approximation) < 0.35",
    "implicit-bias": "margin < best_margin",
    "perceptron": "mistakes <= bound",
    "soft-margin": "gap < 1e-8",
    "bilevel": "0 < svm_error < 0.6",
}


@pytest.mark.parametrize("name", get_args(Experiment))
@pytest.mark.slow
def test_each_study_writes_its_figure_and_numbers(name, tmp_path):
    folder = tmp_path / "new"
    result = CliRunner().invoke(app, ["experiment", name, "--quick", "--output", str(folder)])
    assert (result.exit_code, result.stderr) == (0, "")
    assert imread(folder / f"{name}.png").std() > 0.05
    table = pd.read_csv(folder / f"{name}.csv")
    assert len(table.query(CLAIMS[name])) == len(table) >= 5


def test_an_unknown_study_or_a_file_as_the_folder_is_a_usage_error(tmp_path):
    (tmp_path / "file").touch()
    for arguments in (["nothing"], ["perceptron", "--output", str(tmp_path / "file")]):
        assert CliRunner().invoke(app, ["experiment", *arguments]).exit_code == 2
