"""Steps that the library has never seen give what a scikit-learn Pipeline gives."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from reference import dense
from samples import gaussian
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.feature_selection import RFE, SelectKBest
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import widemargin as wm
from widemargin.design import as_design
from widemargin.model.steps import Keep, Normalize, Project, Residuals, applied
from widemargin.steps.elimination import Eliminate
from widemargin.steps.standardize import Standardize
from widemargin.steps.step import Step, Transformed, keeping
from widemargin.studies.setup import study

X, y = gaussian(36, 60)
X = X * np.geomspace(0.1, 10, 60)  # so that the order of the steps matters
FOLDS = KFold(3, shuffle=True, random_state=0)


class LargestMeanDifferences(Step):
    reads_labels = True

    def __init__(self, k):
        self.k = k

    def fit(self, fold):
        classes = fold.task.codes[0] == np.array([[0], [1]])
        weights = np.where(classes, fold.weights, 0)
        first, second = fold.design.tdot(weights / weights.sum(axis=1, keepdims=True))
        sizes = abs(second - first)
        return keeping(fold.design, sizes >= np.sort(sizes)[-self.k])


class PrincipalAxes(Step):
    reads_labels = False

    def __init__(self, k):
        self.k = k
        self.times_fitted = 0

    def fit(self, fold):
        self.times_fitted += 1
        rows = dense(fold.design.rows(fold.rows).array())
        mean = rows.mean(axis=0)
        projection = Project(mean, axes=np.linalg.svd(rows - mean)[2][: self.k])
        return Transformed(as_design(projection.apply(fold.design.array())), lambda: [projection])


def mean_differences(X, y):
    return abs(X[y == 1].mean(axis=0) - X[y == 0].mean(axis=0))


# Each of our steps, and scikit-learn's.
STEPS = {
    "scale": (Standardize, lambda: StandardScaler(with_mean=False)),
    "select": (lambda: LargestMeanDifferences(12), lambda: SelectKBest(mean_differences, k=12)),
    "project": (lambda: PrincipalAxes(8), lambda: PCA(8, svd_solver="full")),
    "eliminate": (
        lambda: Eliminate(5, 2),
        lambda: RFE(wm.LinearSVM(), n_features_to_select=5, step=2),
    ),
}
ORDERS = [
    "select",
    "scale select",
    "select scale",
    "scale select eliminate",
    "eliminate scale",
    "scale project",
    "select project scale",
    "project eliminate",
]


def install(order, monkeypatch):
    """Our steps, which every study then runs, and the same as a Pipeline."""
    ours = [STEPS[name][0]() for name in order.split()]
    monkeypatch.setattr(study, "fold_steps", lambda *_, **__: ours)
    theirs = [STEPS[name][1]() for name in order.split()]
    return ours, make_pipeline(*theirs, wm.LinearSVM())


def mean_margin(model, X, y):
    """It takes each fold's w and b to the caller's own columns."""
    return np.mean(model.decision_function(X) * (y - 0.4))


@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("order", ORDERS)
def test_out_of_fold_values(order, storage, monkeypatch):
    _, pipeline = install(order, monkeypatch)
    found = wm.cross_validate(wm.LinearSVM(), storage(X), y, cv=FOLDS)
    expected = cross_val_predict(pipeline, X, y, cv=FOLDS, method="decision_function")
    assert_allclose(found.decision_values, expected, atol=1e-7)


@pytest.mark.parametrize("order", ORDERS)
def test_weights_come_back_in_the_callers_columns_under_each_relabelling(order, monkeypatch):
    _, pipeline = install(order, monkeypatch)
    settings = {"cv": FOLDS, "scoring": mean_margin}
    found = wm.permutation_test(wm.LinearSVM(), X, y, n_permutations=3, **settings)
    expected = [cross_val_score(pipeline, X, t, **settings).mean() for t in y[found.permutations]]
    assert_allclose(found.permutation_scores, expected, atol=1e-7)


def test_leave_one_out_refits_the_steps_for_every_row(monkeypatch):
    _, pipeline = install("select", monkeypatch)
    expected = cross_val_predict(pipeline, X, y, cv=KFold(len(y)), method="decision_function")
    assert_allclose(wm.leave_one_out(wm.LinearSVM(), X, y).decision_values, expected, atol=1e-7)


def test_a_search_refits_the_steps_inside_its_own_folds(monkeypatch):
    _, pipeline = install("scale select", monkeypatch)
    Cs = [1e-3, 0.03, 1]
    inner = {"cv": KFold(3), "scoring": mean_margin}
    found = wm.cross_validate(wm.LinearSVMCV(Cs, **inner), X, y, cv=FOLDS)
    search = GridSearchCV(clone(pipeline), {"linearsvm__C": Cs}, **inner)
    expected = cross_val_predict(search, X, y, cv=FOLDS, method="decision_function")
    assert_allclose(found.decision_values, expected, atol=1e-7)


@pytest.mark.parametrize(
    ("order", "fits_per_fold"),
    [
        ("project", 1),
        ("project eliminate", 1),
        ("select project", 21),
    ],
)
def test_relabellings_share_a_step_until_labels_are_read(order, fits_per_fold, monkeypatch):
    steps, _ = install(order, monkeypatch)
    wm.permutation_test(wm.LinearSVM(), X, y, cv=FOLDS, n_permutations=20, n_jobs=1)
    projection = steps[order.split().index("project")]
    assert projection.times_fitted == 3 * fits_per_fold


@pytest.mark.parametrize("later", [Keep(np.arange(58) % 3 == 0), Normalize("l2")])
def test_steps_follow_residuals_that_are_never_formed(later, monkeypatch):
    monkeypatch.setattr("widemargin.model.steps.MOST_DENSE_RESIDUALS", 0)
    steps = [Residuals(intercepts=X[0, :58], slopes=X[1:3, :58]), later]
    assert_allclose(applied(steps, sp.csr_array(X)), applied(steps, X), atol=1e-12)
