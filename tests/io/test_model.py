import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_equal
from samples import gaussian
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import KFold, RepeatedKFold

from widemargin import LinearSVM, LinearSVMCV, MinNormClassifier, load_model, save_model

X, y = gaussian(40, 60, classes=3)
FRAME = pd.DataFrame(X).add_prefix("é")
MODELS = [
    (LinearSVM(np.inf, multi_class="crammer_singer"), y),
    (LinearSVM(loss="logistic", class_weight={True: 2}), y > 0),
    (LinearSVM(multi_class="ovo", standardize=True), np.array(["a", "b\0", "ç"], object)[y]),
    (LinearSVM(), X[:, :4] > 0),
    (
        LinearSVMCV(
            np.array([0.1, np.inf]), cv=RepeatedKFold(n_splits=2, n_repeats=2), probability=True
        ),
        y,
    ),
    (LinearSVMCV(2, cv=list(KFold(2).split(X))), y.astype(str)),
    (LinearSVMCV(2, probability=True, class_weight="balanced"), y),
    (MinNormClassifier(), y),
]


@pytest.fixture
def saved(tmp_path):
    save_model(LinearSVM().fit(X[:, :2], y), tmp_path / "m")
    return tmp_path / "m"


def rewritten(path, name, change):
    with zipfile.ZipFile(path) as archive:
        members = {own: archive.read(own) for own in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for own, content in members.items():
            archive.writestr(own, change(content) if own == name else content)
    return path


@pytest.mark.parametrize(("model", "labels"), MODELS, ids=lambda value: type(value).__name__)
def test_a_model_comes_back_whole(model, labels, tmp_path):
    save_model(model.fit(FRAME, labels), tmp_path / "m")
    loaded = load_model(tmp_path / "m")
    assert repr(loaded) == repr(model)
    assert vars(loaded).keys() == vars(model).keys()
    built_when_read = {"alpha_", "dual_coef_"} & set(dir(model))
    of_the_model = {"coef_", "intercept_", "classes_"}
    for name in (
        vars(model).keys() - {"_model", "cv", "_sparse_beta"} | built_when_read | of_the_model
    ):
        assert_equal(getattr(loaded, name), getattr(model, name))
    for method in "predict", "decision_function", "predict_proba":
        if hasattr(model, method):
            assert_equal(getattr(loaded, method)(FRAME), getattr(model, method)(FRAME))


def test_a_file_of_version_1_still_opens():
    """`widemargin fit` wrote it, from the table x,z,kind: 0,1,no / 1,1,no / 3,1,yes / 6,1,yes."""
    model = load_model(Path(__file__).with_name("version_1.model"))
    new = pd.DataFrame({"x": [1.5, 4], "z": [0, 9]})
    assert_allclose(new.to_numpy() @ model.coef_[0] + model.intercept_, [-0.5, 2], atol=1e-9)
    slope, offset, _ = model._model.calibration
    assert_allclose(model.decision_function(new), [-0.5, 2] + offset / slope, atol=1e-9)
    assert model.predict(new).tolist() == ["no", "yes"]
    assert (model.C_, model.cv, model.support_.tolist()) == (10, 2, [1, 2])
    assert (model.certificate_.status, model._model.inputs.source["target"]) == (
        "optimal",
        ["kind"],
    )
    assert model.predict_proba(new).argmax(axis=1).tolist() == [0, 1]


@pytest.mark.parametrize("class_weight", [{"float": 2}, {"float": 2, "array": 3}])
def test_a_label_is_not_taken_for_the_name_of_a_type(class_weight, saved):
    labels = np.array(["float", "array", "dict"])[y]
    save_model(LinearSVM(class_weight=class_weight).fit(X, labels), saved)
    assert load_model(saved).class_weight == class_weight


def test_damage_anywhere_is_noticed_or_harmless(saved):
    whole, coef, rng = saved.read_bytes(), load_model(saved).coef_, np.random.default_rng(0)
    refusals = []
    for k in rng.integers(len(whole), size=300):
        saved.write_bytes(
            whole[:k] if k % 3 == 0 else whole[:k] + bytes([whole[k] ^ 16]) + whole[k + 1 :]
        )
        try:
            assert_equal(load_model(saved).coef_, coef)
        except ValueError as error:
            refusals.append(str(error))
    assert len(refusals) > 200
    assert all("is damaged" in text for text in refusals)


def test_a_newer_version_is_named(saved):
    rewritten(saved, "model.json", lambda text: json.dumps(json.loads(text) | {"version": 6}))
    with pytest.raises(ValueError, match="version 6, from a newer release"):
        load_model(saved)


@pytest.mark.parametrize("array", [np.array([print], object), np.ones((3, 5))])
def test_pickles_and_misfitting_arrays_are_refused(saved, array):
    np.save(buffer := io.BytesIO(), array)
    with pytest.raises(ValueError, match="is damaged"):
        load_model(rewritten(saved, "0.npy", lambda _: buffer.getvalue()))


def test_a_failed_write_leaves_the_old_file(saved, monkeypatch):
    def full(*_, **__):
        raise OSError(28, "No space left on device")

    before = saved.read_bytes()
    monkeypatch.setattr(np.lib.format, "write_array", full)
    with pytest.raises(OSError, match="No space"):
        save_model(LinearSVM().fit(X, y), saved)
    assert (saved.read_bytes(), list(saved.parent.iterdir())) == (before, [saved])


def test_what_cannot_be_saved_is_said(saved):
    with pytest.raises(NotFittedError):
        save_model(LinearSVM(), saved)
    with pytest.warns(UserWarning, match="cannot hold scoring"):
        save_model(LinearSVMCV(2, scoring=lambda *_: 1.0).fit(X, y), saved)
    assert load_model(saved).scoring is None
