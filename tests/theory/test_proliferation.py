import numpy as np
import pytest
import scipy.sparse as sp
from reference import clarabel_crammer_singer
from samples import gaussian

from widemargin import LinearSVM, MinNormClassifier, proliferation, theory


def noise(n, d, seed=0, classes=2):
    return np.random.default_rng(seed).standard_normal((n, d)), np.arange(n) % classes


def said(found):
    return " ".join(repr(found).split())


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_leave_one_out_margins_equal_refitting(fit_intercept, classes):
    X, y = gaussian(18, 40, classes=classes, factors=2)
    found = proliferation(X, y, fit_intercept=fit_intercept).loo_margins
    for i in range(len(y)):
        model = MinNormClassifier(fit_intercept=fit_intercept)
        scores = model.fit(np.delete(X, i, 0), np.delete(y, i)).decision_function(X[[i]])[0]
        signs = 2 * y[i] - 1 if classes == 2 else 2 * (np.arange(classes) == y[i]) - 1
        assert np.allclose(found[i], signs * scores, rtol=0, atol=1e-10)


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.slow
def test_it_holds_exactly_when_every_row_is_a_support_vector(fit_intercept):
    outcomes = []
    for seed in range(120):
        X, y = noise(24, 40 + 2 * seed, seed)  # the threshold is at 153 columns
        found = proliferation(X, y, fit_intercept=fit_intercept)
        svm = LinearSVM(np.inf, fit_intercept=fit_intercept).fit(X, y)
        assert found.holds == (len(svm.support_) == 24) == (found.angle < 1e-8)
        assert found.support_share == len(svm.support_) / 24
        assert found.breaking_rows.tolist() == np.flatnonzero(found.loo_margins >= 1).tolist()
        outcomes.append(found.holds)
    assert 30 < sum(outcomes) < 90


def test_a_breaking_row_can_still_be_a_support_vector():
    X, y = noise(40, 42)
    breaking = proliferation(X, y).breaking_rows
    assert np.isin(breaking, LinearSVM(np.inf).fit(X, y).support_).any()


@pytest.mark.parametrize("change", [sp.csr_array, lambda X: X * 1e-13, lambda X: X + 3000])
def test_storage_scale_and_offset_change_nothing(change):
    X, y = noise(30, 80)
    plain, other = proliferation(X, y), proliferation(change(X), y)
    assert np.allclose(other.loo_margins, plain.loo_margins, atol=1e-9)
    assert np.allclose([other.d_2, other.angle], [plain.d_2, plain.angle], rtol=1e-6)


@pytest.mark.parametrize("shape", [(150, 2000), (1500, 200)])
def test_effective_dimensions_estimate_the_populations(shape):
    spectrum = np.r_[shape[1] / 10, np.ones(shape[1] - 1)]
    X, y = noise(*shape)
    found = proliferation(X * spectrum**0.5, y)
    assert np.allclose([found.d_2, found.d_inf], theory.effective_dimensions(spectrum), rtol=0.3)


def test_it_says_what_is_not_defined():
    tall = proliferation(*noise(200, 3))
    assert (tall.holds, tall.loo_margins, tall.support_share, tall.angle) == (False, *[None] * 3)
    assert "no hyperplane separates" in said(tall)
    assert "200 rows in 3 columns are dependent" in said(tall)
    X, y = noise(10, 2000)
    twice = proliferation(np.r_[X, X], np.r_[y, y])
    assert (twice.holds, twice.loo_margins, twice.support_share) == (True, None, 1)
    assert "Each of the 3 classes" in said(proliferation(*noise(12, 500, classes=3)))
    assert "too few" in said(proliferation(np.eye(2), [0, 1]))


def test_the_multiclass_condition_makes_crammer_singer_interpolate():
    outcomes = []
    for seed in range(12):
        X, y = noise(9, 20 + 15 * seed, seed, classes=3)
        W = clarabel_crammer_singer(X, y, np.full(9, np.inf), fit_intercept=False)[0]
        interpolator = np.linalg.pinv(X) @ (np.eye(3)[y] - 1 / 3)
        outcomes.append(theory.multiclass_condition(X, y))
        assert outcomes[-1] == np.allclose(W.T, interpolator, rtol=0, atol=1e-7)
    assert 2 < sum(outcomes) < 10


def test_bad_input():
    with pytest.raises(ValueError, match="NaN at row 0"):
        proliferation([[np.nan], [1]], [0, 1])
    with pytest.raises(ValueError, match="needs independent rows"):
        theory.multiclass_condition(*noise(9, 4, classes=3))
