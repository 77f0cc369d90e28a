"""What a server relies on: no Numba, a model that threads share, and the docs' own server."""

import json
import pickle
import re
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_equal
from samples import gaussian
from sklearn.datasets import dump_svmlight_file
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, Normalizer
from typer.testing import CliRunner

import widemargin as wm
from widemargin.cli.app import app

X, y = gaussian(60, 6, classes=3)
X[:, 2] = 0
PAGE = Path(__file__).parents[2] / "docs" / "deployment.md"

PREDICT_WITH_EACH = """
import pickle, sys, warnings
from pathlib import Path
import numpy as np, pandas as pd, scipy.sparse as sp
import widemargin
from widemargin.model import steps

steps.MOST_DENSE_RESIDUALS = 0
warnings.simplefilter("ignore")  # of the columns' names
count = 0
for path in Path().glob("*.model"):
    pickled = pickle.loads(path.with_suffix(".pickle").read_bytes())
    for model in widemargin.load_model(path), pickled:
        X = np.ones((3, model.n_features_in_))
        frame = pd.DataFrame(X, columns=getattr(model, "feature_names_in_", None))
        for rows in X, X.astype("float32"), X.tolist(), frame, sp.csr_array(X), sp.coo_matrix(X):
            for method in "predict", "decision_function", "predict_proba":
                if hasattr(model, method):
                    assert len(getattr(model, method)(rows)) == 3
        count += 1
print(count, "numba" in sys.modules)
"""
RUN_EACH_COMMAND = """
import sys
from widemargin.cli.app import app

for line in sys.argv[1:]:
    assert not app(line.split(), standalone_mode=False)
print("numba" in sys.modules)
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = pd.DataFrame(abs(X)).add_prefix("g").assign(age=np.arange(60) % 17 + 0.5, kind=y)
    table.to_csv("a.csv", index=False)
    table.to_parquet("a.parquet")
    dump_svmlight_file(X, y, "a.svm", zero_based=False)


def fit(options, name):
    result = CliRunner().invoke(app, f"fit {options} --model {name}.model".split())
    assert result.exit_code == 0, result.stderr
    return wm.load_model(f"{name}.model")


def last_line_of(code, *arguments):
    output = subprocess.check_output([sys.executable, "-X", "utf8", "-c", code, *arguments])
    return output.decode().splitlines()[-1]


@pytest.mark.slow
def test_loading_and_predicting_do_without_numba():
    steps = MaxAbsScaler(), SelectKBest(k=4), Normalizer(), PCA(3)
    models = [
        wm.LinearSVM().fit(X, y),
        wm.LinearSVM(loss="logistic", multi_class="ovo").fit(sp.csr_array(X), y).compact(),
        wm.LinearSVM(kernel="precomputed").fit(X @ X.T, y == 0),
        wm.LinearSVMCV(2, probability=True).fit(pd.DataFrame(X).add_prefix("g"), X[:, :2] > 0),
        wm.LinearSVR().fit(X, y),
        wm.LinearSVRCV(2).fit(X, y).compact(),
        wm.MinNormClassifier().fit(X, y),
        make_pipeline(*steps, wm.LinearSVM()).fit(X + np.eye(60, 6), y),
        fit("a.csv --target kind --confounds age --multi-class ovo", "0"),
        fit("a.csv --target kind --confounds age --log2 --missing mean --n-features 2", "0"),
    ]
    for number, model in enumerate(models):
        wm.save_model(model, f"{number}.model")
        Path(f"{number}.pickle").write_bytes(pickle.dumps(model))
    assert last_line_of(PREDICT_WITH_EACH) == f"{2 * len(models)} False"


@pytest.mark.slow
def test_the_command_does_without_numba():
    fit("a.csv --target kind --confounds age --log2 --standardize --probability", "table")
    fit("a.csv --target kind --regression --compact", "quantity")
    fit("a.svm --multi-class ovo --compact", "sparse")
    lines = [
        "predict table.model a.csv --output p.csv",
        "predict quantity.model a.parquet",
        "predict sparse.model a.svm --json",
    ]
    assert last_line_of(RUN_EACH_COMMAND, *lines) == "False"


@pytest.mark.parametrize("options", ["", "--multi-class ovo", "--n-features 2", "--compact"])
@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_sparse_rows_with_confounds_need_not_be_filled_in(options, monkeypatch):
    model = fit(f"a.csv --target kind --confounds age {options}", "a")
    rows = np.column_stack([X.clip(0), y])
    expected = model.decision_function(rows)
    monkeypatch.setattr("widemargin.model.steps.MOST_DENSE_RESIDUALS", 0)
    assert_allclose(model.decision_function(sp.csr_array(rows)), expected, atol=1e-12)


def test_threads_share_a_model():
    wide = sp.hstack([sp.csr_array(X), sp.csr_array((60, 1000))], format="csr")
    model = wm.LinearSVM().fit(wide, y)
    with ThreadPoolExecutor(4) as pool:
        labels = list(pool.map(model.compact().predict, [wide[[i]] for i in range(60)]))
    assert_equal(np.concatenate(labels), model.predict(wide))


def posted(port, rows):
    with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        connection.request(
            "POST", "/predict", json.dumps(rows), {"Content-Type": "application/json"}
        )
        response = connection.getresponse()
        return response.status, json.load(response)


@pytest.mark.optional
def test_the_server_of_the_dockerfile():
    page = PAGE.read_text(encoding="utf-8")
    Path("server.py").write_text(re.search(r"```python\n(# server.py.*?)```", page, re.S)[1])
    command = json.loads(re.search(r"^CMD (.*)", page, re.M)[1])
    model = fit("a.svm --compact", "a")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    only_here = ["--host", "127.0.0.1", "--port", str(port)]  # the last of each counts
    arguments = [sys.executable, "-m", *command, *only_here]
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) as server:
        try:
            assert any("running on http://127.0.0.1" in line for line in server.stderr)
            assert posted(port, X.tolist()) == (200, model.predict(X).tolist())
            status, answer = posted(port, [[1.0]])
            assert status == 422
            assert "6 features" in answer["detail"]
        finally:
            server.terminate()
