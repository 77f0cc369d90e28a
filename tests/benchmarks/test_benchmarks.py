"""The benchmark's bookkeeping. Nothing here judges a time."""

import csv
import json

import numpy as np
import pytest
from samples import gaussian
from sklearn.datasets import dump_svmlight_file

from benchmarks import cliffs
from benchmarks.__main__ import main
from benchmarks.cases import load
from benchmarks.measure import _judge
from benchmarks.peers import PEERS, Problem


@pytest.mark.slow
def test_a_users_file_is_measured_and_plotted(tmp_path):
    X, y = gaussian(30, 60, classes=3)
    np.savez(tmp_path / "own.npz", X=X, y=y)
    main([str(tmp_path / "own.npz"), "--peers", "Gram+SVC", "--output", str(tmp_path)])
    records = json.loads((tmp_path / "results.json").read_text())
    ours, theirs = (record for record in records if record["settings"] == "default")
    assert (ours["library"], theirs["library"]) == ("widemargin", "Gram+SVC")
    assert ours["gap"] < 1e-8 < theirs["gap"] < 0.1
    assert theirs["distance"] < 0.01
    assert ours["accuracy"] == theirs["accuracy"] == 1
    assert (tmp_path / "gap.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("problem", "peer"),
    [
        ("squared_hinge", "LinearSVC"),
        ("logistic", "L-BFGS"),
        ("ovo", "SVC"),
        ("crammer_singer", "LinearSVC"),
    ],
)
def test_a_peer_is_judged_on_the_same_problem(problem, peer):
    X, y = gaussian(60, 5, classes=3)
    posed = Problem(problem, 1.0)
    optimum = posed.estimator().fit(X, y)
    ours, theirs = (
        _judge(PEERS[name].fit(X, y, posed), optimum, X, y) for name in ("widemargin", peer)
    )
    assert ours["gap"] < 1e-8 < theirs["gap"] < 0.1
    assert theirs["distance"] < 0.3


def test_libsvm_text_is_read(tmp_path):
    X, y = gaussian(5, 3)
    dump_svmlight_file(X, y, str(tmp_path / "own.txt"), zero_based=False)
    found, labels = load(str(tmp_path / "own.txt"))
    assert np.allclose(found.toarray(), X)
    assert (labels == y).all()


def test_an_unusable_file_is_named(tmp_path, capsys):
    np.savez(tmp_path / "own.npz", data=np.ones(3))
    with pytest.raises(SystemExit):
        main([str(tmp_path / "own.npz"), "--output", str(tmp_path)])
    assert "needs arrays named X and y" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("seconds", "peer_seconds", "is_cliff"),
    [
        (3, 1, True),
        (3, 2, False),
        (0.9, 0.1, False),
        (np.inf, 1, True),
        (np.inf, np.inf, False),
    ],
)
def test_a_cliff_is_slow_both_outright_and_beside_the_peer(seconds, peer_seconds, is_cliff):
    assert cliffs.Cell("", seconds, peer_seconds, gap=0).is_cliff == is_cliff


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_the_chosen_cells_are_run_and_recorded(tmp_path):
    times = tmp_path / "times.csv"
    cliffs.main(["tall/*/2/1x/hinge", "--deadline", "120", "--times", str(times)])
    rows = list(csv.DictReader(times.read_text().splitlines()))
    assert [row["name"] for row in rows] == ["tall/raw/2/1x/hinge", "tall/standard/2/1x/hinge"]
    assert all(float(row["gap"]) <= 1e-8 for row in rows)
