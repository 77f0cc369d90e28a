import json

import numpy as np
import pandas as pd
import pytest
from samples import gaussian
from typer.testing import CliRunner

from widemargin.cli.app import app


@pytest.fixture
def table():
    """40 patients, of whom 8 come from each of 5 sites."""
    X, y = gaussian(40, 3)
    features = dict(zip(["größe", "b 2", "c"], (X * [1, 30, 0.01]).round(5).T, strict=True))
    names = {"sample": [f"s{k}" for k in range(40)], "site": np.arange(40) % 5}
    return pd.DataFrame(names | features | {"kind": np.array(["ill", "well"])[y]})


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, table):
    monkeypatch.chdir(tmp_path)
    table.drop(columns="site").to_csv("a.csv", index=False)
    table.to_csv("sites.csv", index=False)


class Commands:
    def __call__(self, line, *words):
        return CliRunner().invoke(app, [*line.split(), *words], catch_exceptions=False)

    def json(self, line, *words):
        result = self(line, *words, "--json")
        assert result.exit_code == 0, result.stderr
        return json.loads(result.stdout, parse_constant=pytest.fail)

    def error(self, line, *words):
        result = self(line, *words)
        assert (result.exit_code, result.stdout, result.stderr.count("Error:")) == (1, "", 1)
        return result.stderr


@pytest.fixture
def run():
    return Commands()
