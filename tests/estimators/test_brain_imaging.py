"""nilearn and MNE themselves, on generated images and epochs."""

import mne
import nilearn
import numpy as np
import pytest
from mne.decoding import (
    GeneralizingEstimator,
    LinearModel,
    SlidingEstimator,
    cross_val_multiscore,
    get_coef,
)
from nibabel import Nifti1Image
from nilearn.decoding import Decoder, SearchLight
from numpy.testing import assert_allclose
from sklearn.model_selection import KFold, LeaveOneGroupOut

import widemargin as wm
from benchmarks.cases import scans

pytestmark = pytest.mark.filterwarnings("ignore:Use a custom estimator at your own risk")
IMAGES, MASK, LABELS = scans(60, 4)
RAW, RUNS = Nifti1Image(3000 + 20 * IMAGES.get_fdata(), np.eye(4)), np.arange(60) // 10


def test_the_decoder_finds_the_responding_corner():
    decoder = Decoder(
        wm.LinearSVM(),
        mask=MASK,
        cv=3,
        param_grid={"C": [0.01, 1.0]},
        screening_percentile=100,
        standardize="zscore_sample",
    ).fit(RAW, LABELS)
    weights = abs(decoder.coef_img_[decoder.classes_[1]].get_fdata().squeeze())
    assert max(np.unravel_index(weights.argmax(), weights.shape)) < 2
    assert np.mean(decoder.cv_scores_[decoder.classes_[1]]) > 0.75


@pytest.mark.parametrize(("cv", "groups"), [(KFold(3), None), (LeaveOneGroupOut(), RUNS)])
def test_the_searchlights_own_loop_and_the_hook_give_one_map(cv, groups):
    def scores(estimator, **options):
        light = SearchLight(MASK, radius=1.5, estimator=estimator, **options)
        return light.fit(RAW, LABELS, groups).scores_

    svm = wm.LinearSVM(standardize=True)
    found = scores(wm.CrossValidatedSVM(svm, cv=cv))
    assert_allclose(found, scores(svm, cv=cv))
    assert found[0, 0, 0] > 0.75 > found[3, 3, 3]


def test_a_searchlight_that_ignores_the_hook_is_refused(monkeypatch):
    """Before 0.14, SearchLight always takes the branch that the attribute turns off."""
    monkeypatch.setattr(nilearn, "__version__", "0.13.1")
    monkeypatch.setattr(wm.CrossValidatedSVM, "nilearn_searchlight_uses_cv", True)
    hook = wm.CrossValidatedSVM(cv=3)
    with pytest.raises(RuntimeError, match=r"needs nilearn 0\.14 or later.*0\.13\.1"):
        SearchLight(MASK, radius=1.5, estimator=hook).fit(RAW, LABELS)


def test_the_hook_works_by_itself_beside_an_old_nilearn(monkeypatch):
    monkeypatch.setattr(nilearn, "__version__", "0.13.1")
    X = IMAGES.get_fdata().reshape(-1, 60).T
    hook = wm.CrossValidatedSVM(cv=3).fit(X, LABELS)
    assert hook.score(X, LABELS) == wm.cross_validate(wm.LinearSVM(), X, LABELS, cv=3).score


def test_the_hook_draws_new_folds_for_new_labels():
    X, hook = IMAGES.get_fdata().reshape(-1, 60).T, wm.CrossValidatedSVM(cv=3)
    for y in LABELS, np.sort(LABELS), LABELS:
        assert hook.fit(X, y).score(X, y) == wm.cross_validate(wm.LinearSVM(), X, y, cv=3).score


@pytest.fixture(scope="module")
def epochs():
    """Magnetometers, in teslas. Two of them respond at the last two times."""
    signal = np.random.default_rng(0).standard_normal((60, 12, 4))
    signal[LABELS == 1, :2, 2:] += 3
    info = mne.create_info(12, 100.0, "mag")
    return mne.EpochsArray(1e-13 * signal, info, verbose=False).get_data()


@pytest.mark.parametrize("kind", [SlidingEstimator, GeneralizingEstimator])
def test_decoding_over_time(epochs, kind):
    decoder = kind(wm.LinearSVM(standardize=True), scoring="roc_auc", verbose=False)
    scores = cross_val_multiscore(decoder, epochs, LABELS, cv=3, verbose=False).mean(axis=0)
    scores = scores if scores.ndim == 1 else scores.diagonal()
    assert scores[2:].min() > 0.95
    assert scores[:2].max() < 0.75


def test_mnes_patterns_are_ours(epochs):
    X = epochs[..., 3]
    model = LinearModel(wm.LinearSVM(standardize=True)).fit(X, LABELS)
    theirs = get_coef(model, "patterns_")
    ours = wm.activation_pattern(wm.LinearSVM(standardize=True).fit(X, LABELS), X)[0]
    assert_allclose(theirs / theirs[0], ours / ours[0], atol=1e-9)


def test_unscaled_magnetometers_fit_with_a_warning(epochs):
    X = epochs[..., 3]
    with pytest.warns(UserWarning, match="Turn on standardize"):
        assert wm.LinearSVM().fit(X, LABELS).certificate_.status == "optimal"
    with pytest.warns(UserWarning, match="Turn on standardize"):
        wm.cross_validate(wm.LinearSVM(), X, LABELS)
    assert wm.LinearSVM(np.inf).fit(X, LABELS).score(X, LABELS) == 1
