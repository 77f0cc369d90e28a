"""Confounds are regressed out inside each training fold. See also `test_properties`."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from samples import gaussian, word_counts
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, normalize

import widemargin as wm
from widemargin.design.low_rank import LessLowRank
from widemargin.solvers.gram import many
from widemargin.steps import confounds as confound_step

X, y = gaussian(60, 150)
Z = np.random.default_rng(1).standard_normal((60, 2))
FOLDS = KFold(4, shuffle=True, random_state=0)
SVM = wm.LinearSVM()


def refitted_values(svm, X, y, Z):
    values = np.empty(len(y))
    for train, test in FOLDS.split(X):
        clean = X - LinearRegression().fit(Z[train], X[train]).predict(Z)
        values[test] = svm.fit(clean[train], y[train]).decision_function(clean[test])
    return values


def values(svm, X, y, confounds):
    return wm.cross_validate(svm, X, y, cv=FOLDS, confounds=confounds).decision_values


@pytest.mark.parametrize("data", [(X + 1000, y), gaussian(700, 5), word_counts(60, 3000)])
@pytest.mark.parametrize(
    "svm",
    [
        wm.LinearSVM(standardize=True),
        wm.LinearSVM(loss="logistic", fit_intercept=False),
        wm.LinearSVM(0.01, solver="coordinate", max_iter=10**6),
        wm.MinNormClassifier(C=1.0),
    ],
)
def test_residuals_that_are_never_formed(svm, data, monkeypatch):
    monkeypatch.setattr(confound_step, "COPIED_WHOLE", 0)
    X, y = data
    Z = np.random.default_rng(1).standard_normal((len(y), 2))
    expected = refitted_values(svm, X.toarray() if sp.issparse(X) else X, y, Z)
    assert_allclose(values(svm, X, y, Z), expected, atol=1e-6)


def test_redundant_constant_and_rescaled_confounds_change_nothing():
    more = pd.DataFrame(np.column_stack([Z * [1e-9, 1e9] + [0, 1e12], Z.sum(axis=1), np.ones(60)]))
    assert_allclose(values(SVM, X, y, more), values(SVM, X, y, Z), atol=1e-6)
    assert_allclose(values(SVM, X, y, Z[:, 0]), values(SVM, X, y, Z[:, :1]))


def test_a_column_that_is_a_confound_is_not_scaled_up_from_its_rounding():
    svm = make_pipeline(StandardScaler(), SVM)
    with_confounds = np.column_stack([X, 50 + Z @ [3, 0.1], Z])
    assert_allclose(values(svm, with_confounds, y, Z), values(svm, X, y, Z), atol=1e-7)


def test_a_signal_that_is_all_the_confounds_goes():
    age = y + Z[:, 0] / 2
    driven = X + 3 * np.outer(age, np.ones(150))
    assert_allclose(values(SVM, driven, y, age), values(SVM, X, y, age), atol=1e-7)


@pytest.mark.parametrize("C", [0.03, 1.0])
def test_relabellings_of_a_singular_gram_matrix(C, monkeypatch):
    left_over = []
    by_active_set = many._by_active_set

    def counted(gram, duals, B, *others):
        left_over.append(len(B))
        by_active_set(gram, duals, B, *others)

    monkeypatch.setattr(many, "_by_active_set", counted)
    svm = wm.LinearSVM(C)
    found = wm.permutation_test(svm, X, y, cv=FOLDS, confounds=Z, n_permutations=40)
    if C == 1:  # few rows then reach their bound, so the tableau takes most of the fits
        assert sum(left_over) < 40 * 4 / 2
    for score, labels in zip(found.permutation_scores, y[found.permutations], strict=True):
        assert score == pytest.approx(np.mean((refitted_values(svm, X, labels, Z) > 0) == labels))


@pytest.mark.parametrize(
    ("confounds", "message"),
    [
        (
            np.where(np.arange(60) == 7, np.nan, 1),
            r"missing value \(NaN or NaT\) at row 7, column 0",
        ),
        (np.where(np.arange(60) == 7, np.inf, 1), "infinity at row 7"),
        (pd.array([None, *range(59)], "Int64"), "missing"),
        (Z[:59], r"shape \(59, 2\), and X has 60 rows"),
        (np.resize(["Paris", "Oslo"], 60), "must hold numbers.*column of 0 and 1"),
        (X[:, :50], "training rows of fold 0: they explain all 45 rows"),
    ],
)
def test_bad_confounds_are_refused(confounds, message):
    with pytest.raises(ValueError, match=message):
        values(SVM, X, y, confounds)


DATES = pd.Series(pd.date_range("2020", periods=60))
WITH_A_GAP = DATES.mask(np.arange(60) == 7)


@pytest.mark.parametrize(
    "dates",
    [
        WITH_A_GAP,
        WITH_A_GAP.to_numpy(),
        WITH_A_GAP.to_frame(),
        WITH_A_GAP - DATES[0],
        WITH_A_GAP.dt.tz_localize("UTC"),
        list(WITH_A_GAP.to_numpy()),
        pd.DataFrame({"date": WITH_A_GAP, "age": Z[:, 0]}),
        [[date, 1.5] for date in WITH_A_GAP.to_numpy()],
    ],
)
def test_a_missing_date_is_refused(dates):
    with pytest.raises(ValueError, match="missing"):
        values(SVM, X, y, dates)


def test_dates_are_a_quantity():
    assert_allclose(values(SVM, X, y, DATES), values(SVM, X, y, np.arange(60)), atol=1e-7)


@pytest.mark.parametrize(
    ("numbers", "are_categories"),
    [
        (np.arange(60) % 4 + 1, True),
        (np.arange(60) % 10, True),
        (np.arange(60) % 11, False),
        (np.arange(60) % 4 + 0.5, False),
        (np.append(np.arange(59) % 4, 9), False),
    ],
)
def test_a_few_whole_numbers_are_categories(numbers, are_categories):
    columns = numbers[:, None] == np.unique(numbers) if are_categories else numbers[:, None]
    assert_allclose(values(SVM, X, y, numbers), refitted_values(SVM, X, y, columns), atol=1e-6)


def test_the_age_of_a_few_subjects_is_no_category_for_having_many_rows():
    subjects = np.arange(60) // 6
    age = np.array([31, 44, 52, 27, 38, 60, 49, 35, 57, 41])[subjects]
    found, expected = (
        wm.cross_validate(SVM, X, subjects % 2, groups=subjects, confounds=own).decision_values
        for own in (age, age + 0.5)
    )
    assert_allclose(found, expected, atol=1e-7)


SITES = np.arange(60) // 15  # those of KFold(4)
INDICATORS = np.eye(4)[SITES]
CODINGS = [
    SITES,
    INDICATORS,
    *(np.delete(INDICATORS, reference, axis=1) for reference in range(4)),
    INDICATORS @ np.random.default_rng(2).standard_normal((4, 3)),
]


@pytest.mark.parametrize("sites", CODINGS)
def test_a_site_that_the_training_rows_lack_keeps_its_offset_under_any_coding(sites):
    expected = np.empty(60)
    for train, test in KFold(4).split(X):
        known = np.column_stack([Z, INDICATORS])
        fitted = LinearRegression().fit(known[train], X[train]).predict(known)
        fitted[test] += X[train].mean(axis=0) - fitted[test].mean(axis=0)
        clean = X - fitted
        expected[test] = wm.LinearSVM().fit(clean[train], y[train]).decision_function(clean[test])
    with pytest.warns(UserWarning, match="fold 0 have a category of a confound") as caught:
        found = wm.cross_validate(SVM, X, y, cv=KFold(4), confounds=np.column_stack([Z, sites]))
    assert len(caught) == 1
    assert_allclose(found.decision_values, expected, atol=1e-6)


def test_a_column_that_a_site_never_measured_in_training_does_not_depend_on_the_coding():
    train, _ = next(FOLDS.split(X))
    gappy = X.copy()
    gappy[train[SITES[train] == 0], :20] = np.nan
    svm = make_pipeline(SimpleImputer(), SVM)
    first, *others = (values(svm, gappy, y, sites) for sites in CODINGS)
    assert_allclose(others, [first] * len(others), atol=1e-6)


@pytest.mark.filterwarnings("ignore:.*determine")
@pytest.mark.parametrize(
    "study",
    [
        wm.leave_one_out,
        partial(wm.permutation_test, n_permutations=2),
        partial(wm.searchlight, neighborhoods=[[0, 1]]),
    ],
)
def test_every_study_names_the_category_that_a_fold_lacks(study):
    confounds = pd.DataFrame({"age": Z[:, 0], "left-handed": np.arange(60) == 7})
    with pytest.warns(UserWarning, match=r"training rows lack \('left-handed'\)"):
        study(SVM, X, y, confounds=confounds)


@pytest.mark.parametrize(
    "settings",
    [{}, {"loss": "logistic"}, {"loss": "squared_hinge", "standardize": True, "C": 0.01}],
    ids=str,
)
@pytest.mark.slow
def test_many_sparse_documents_are_fitted_as_their_dense_residuals(settings, monkeypatch):
    X, y = word_counts(2100, 1500)
    X = normalize(X[:, X.sum(axis=0) > 5])
    X.resize(2100, 1500)
    rng = np.random.default_rng(0)
    confounds = np.c_[y + rng.standard_normal(2100), np.log1p(np.diff(X.indptr))]
    model = wm.LinearSVM(**settings)
    expected = np.empty(2100)
    for train, test in KFold(2).split(X):
        dense = X.toarray()
        dense -= LinearRegression().fit(confounds[train], dense[train]).predict(confounds)
        expected[test] = model.fit(dense[train], y[train]).decision_function(dense[test])

    monkeypatch.delattr(LessLowRank, "block")  # which forms dense rows
    monkeypatch.delattr(LessLowRank, "gram")
    found = wm.cross_validate(model, X, y, cv=KFold(2), confounds=confounds)
    assert found.gap <= 1e-8
    assert_allclose(found.decision_values, expected, atol=1e-7)
