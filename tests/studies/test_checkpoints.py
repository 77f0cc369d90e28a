"""A map resumes from its checkpoint to the same result, and only the same run may."""

import itertools
import pickle
import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from samples import gaussian
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline

import widemargin as wm
from widemargin.model.fits import Quality
from widemargin.resampling.maps import journal
from widemargin.resampling.maps.summary import Summary, summarise
from widemargin.studies.maps import MapRun

X, y = gaussian(30, 12)
NEAR = wm.spheres(np.arange(12), 1)
CALL = {"svm": wm.LinearSVM(), "X": X, "y": y, "neighborhoods": NEAR, "adjacency": NEAR}
CALL |= {"n_permutations": 19, "n_jobs": 1}

KILLED_RUN = """
import os, pickle, sys
import widemargin as wm
from widemargin.resampling.maps import journal

record = journal.Journal.record

def fatal(self, summary):
    record(self, summary)
    if summary.units[0].number == 7:
        os._exit(9)

journal.Journal.record = fatal
wm.searchlight_test(**pickle.load(sys.stdin.buffer))
"""


@pytest.fixture
def made(monkeypatch):
    """The numbers of the neighbourhoods that are fitted."""
    numbers = []
    unit = MapRun._unit

    def counted(run, number, design):
        numbers.append(number)
        return unit(run, number, design)

    monkeypatch.setattr(MapRun, "_unit", counted)
    return numbers


def assert_same(found, expected):
    for name, value in vars(expected).items():
        assert_array_equal(getattr(found, name), value, err_msg=name)


@pytest.mark.slow
def test_a_killed_run_resumes(tmp_path, made):
    call = CALL | {"checkpoint": tmp_path / "map"}
    killed = subprocess.run([sys.executable, "-c", KILLED_RUN], input=pickle.dumps(call))
    assert killed.returncode == 9
    resumed = wm.searchlight_test(**call)
    assert made == list(range(8, 12))
    assert_same(resumed, wm.searchlight_test(**CALL))


def test_an_interrupted_run_keeps_all_that_it_finished(tmp_path, made, monkeypatch):
    call = CALL | {"checkpoint": str(tmp_path / "map")}
    unit = MapRun._unit

    def interrupted(run, number, design):
        if number == 8:
            raise KeyboardInterrupt
        return unit(run, number, design)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(MapRun, "_unit", interrupted)
        wm.searchlight_test(**call)
    resumed = wm.searchlight_test(**call | {"n_jobs": 2, "svm": wm.LinearSVM(n_jobs=2)})
    again = wm.searchlight_test(**call)
    assert sorted(made) == list(range(12))
    assert_same(resumed, wm.searchlight_test(**CALL))
    assert_same(again, resumed)
    assert [path.name for path in tmp_path.iterdir()] == ["map"]


class Scaled:
    factor = 1

    def __call__(self, model, X, y):
        return self.factor * model.score(X, y)


def scaled_accuracy(factor):
    return lambda model, X, y: factor * model.score(X, y)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({}, {"X": X + np.eye(30, 12) * 1e-9}),
        ({}, {"y": 1 - y}),
        ({}, {"svm": wm.LinearSVM(2.0)}),
        ({}, {"svm": wm.MinNormClassifier(C=1.0)}),
        ({}, {"neighborhoods": NEAR[::-1]}),
        ({}, {"adjacency": None}),
        ({}, {"cluster_threshold": 0.1}),
        ({}, {"cv": 4}),
        ({}, {"scoring": "roc_auc"}),
        ({}, {"pooled": True}),
        ({}, {"n_features": 1}),
        ({}, {"sample_weight": np.arange(30)}),
        ({}, {"confounds": np.arange(30)}),
        ({}, {"random_state": 1}),
        ({}, {"n_permutations": 20}),
        ({"cv": KFold(shuffle=True)}, {"cv": KFold(shuffle=True)}),
        ({"scoring": scaled_accuracy(1)}, {"scoring": scaled_accuracy(2)}),
        tuple({"svm": make_pipeline(SelectKBest(k=k), wm.LinearSVM())} for k in (1, 2)),
    ],
)
def test_other_data_or_settings_are_refused(first, second, tmp_path):
    call = CALL | {"checkpoint": tmp_path / "map", "n_permutations": 2}
    wm.searchlight_test(**call | first)
    before = call["checkpoint"].read_bytes()
    with pytest.raises(ValueError, match="made for other data or other settings"):
        wm.searchlight_test(**call | second)
    assert call["checkpoint"].read_bytes() == before


def test_a_change_that_no_hash_sees_is_refused(tmp_path, monkeypatch):
    call = CALL | {"checkpoint": tmp_path / "map", "scoring": Scaled(), "n_permutations": 2}
    wm.searchlight_test(**call)
    monkeypatch.setattr(Scaled, "factor", 2)
    with pytest.raises(ValueError, match="made for other data or other settings"):
        wm.searchlight_test(**call)


def test_another_kind_of_file_is_refused_and_left_whole(tmp_path):
    (tmp_path / "notes").write_text("Not a checkpoint. " * 20)
    (tmp_path / "one byte").write_text("x")
    with closing(sqlite3.connect(tmp_path / "database")) as database:
        database.execute("CREATE TABLE run (a)")
    for path in list(tmp_path.iterdir()):
        before = path.read_bytes()
        with pytest.raises(ValueError, match=f"checkpoint .*{path.name} cannot be used"):
            wm.searchlight_test(**CALL, checkpoint=path)
        assert path.read_bytes() == before
    with pytest.raises(ValueError, match="cannot be used: No such file"):
        wm.searchlight_test(**CALL, checkpoint=tmp_path / "no folder" / "map")


def test_two_runs_cannot_share_a_checkpoint(tmp_path):
    call = CALL | {"checkpoint": tmp_path / "map"}

    def second_run(model, X, y):
        return wm.searchlight_test(**CALL, checkpoint=tmp_path / "map").gap

    with pytest.raises(ValueError, match=r"locked.*one run at a time"):
        wm.searchlight_test(**call, scoring=second_run)


SCORES = np.random.default_rng(0).random((4, 10, 2))  # of units, labellings and places
GAPS = [1e-9, 1e-12, 1e-3, 1e-10]
TRIPS = [[2, 0], [3], [1]]  # the units that are recorded together


def summary_of(number):
    true, null = SCORES[number, 0], SCORES[number, 1:]
    return summarise(number, true, null, Quality(GAPS[number], number == 3), 0.25)


def finish(path):
    """Record what the file lacks, and check all that the journal then gives."""
    with journal.opened(path, "fingerprint", n_relabellings=9) as kept:
        for trip in TRIPS:
            if lacking := [number for number in trip if number not in kept.finished()]:
                kept.record(Summary.merged([summary_of(number) for number in lacking]))
        assert_array_equal(kept.scores(), SCORES[:, 0].ravel())
        assert_array_equal(kept.maxima, SCORES[:, 1:].max(axis=(0, 2)))
        reached = (SCORES[:, 1:] >= SCORES[:, :1]).sum(axis=1)
        assert_array_equal(kept.times_reached(), reached.ravel())
        peaks = [summary_of(number).units[0].peaks.tolist() for number in range(4)]
        assert [own.tolist() for own in kept.peaks()] == peaks
        assert kept.count_peaks() == sum(map(len, peaks)) > 0
        assert kept.quality == (max(GAPS), True)


@pytest.fixture
def whole(tmp_path, monkeypatch):
    """The bytes of a finished journal."""
    monkeypatch.setattr(journal.os, "fsync", lambda _: None)  # the disk would take seconds
    finish(tmp_path / "whole")
    return (tmp_path / "whole").read_bytes()


def test_a_flipped_bit_is_mended_or_in_the_title_refused(whole, tmp_path):
    path = tmp_path / "map"
    for place in range(len(whole)):
        damaged = bytearray(whole)
        damaged[place] ^= 1 << place % 8
        path.write_bytes(damaged)
        if place < len(journal.SIGNATURE + b"fingerprint"):
            with pytest.raises(ValueError, match=r"checkpoint .*map .*damaged"):
                finish(path)
            assert path.read_bytes() == damaged
        else:
            finish(path)


def test_a_file_cut_at_any_byte_is_finished(whole, tmp_path):
    for size in range(len(whole)):
        (tmp_path / "map").write_bytes(whole[:size])
        finish(tmp_path / "map")


def test_a_record_that_is_missing_or_repeated_changes_nothing(whole, tmp_path):
    with journal.opened(tmp_path / "whole", "fingerprint", 9) as kept:
        starts = sorted(unit.start.offset for unit in kept._units.values())
    for first, second in itertools.permutations(starts, 2):
        (tmp_path / "map").write_bytes(whole[:first] + whole[second:])
        finish(tmp_path / "map")


def test_damage_during_the_run_is_refused(whole, tmp_path):
    with journal.opened(tmp_path / "whole", "fingerprint", 9) as kept:
        kept._file.truncate(len(whole) - 1)
        with pytest.raises(ValueError, match=r"checkpoint .*whole .*changed during the run"):
            list(kept.peaks())


@pytest.mark.parametrize(
    ("damage", "made_again"),
    [
        (lambda whole: whole[:-1], [11]),
        (lambda whole: whole[:-20] + b"\xff" * 4096, [11]),
        (lambda whole: whole[:5], list(range(12))),
        (lambda whole: whole + bytes(100), []),
        (lambda whole: whole + whole, []),
    ],
)
def test_a_map_makes_again_only_what_damage_cost(damage, made_again, tmp_path, made):
    path = tmp_path / "map"
    expected = wm.searchlight_test(**CALL)
    wm.searchlight_test(**CALL, checkpoint=path)
    whole = path.read_bytes()
    path.write_bytes(damage(whole))
    made.clear()
    assert_same(wm.searchlight_test(**CALL, checkpoint=path), expected)
    assert made == made_again
    assert path.read_bytes() == whole


def test_an_error_of_the_callers_own_files_is_not_the_checkpoints(tmp_path):
    def reads_a_file(model, X, y):
        return float((tmp_path / "absent").read_text())

    with pytest.raises(FileNotFoundError, match="absent"):
        wm.searchlight_test(**CALL, checkpoint=tmp_path / "map", scoring=reads_a_file)
