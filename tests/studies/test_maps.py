"""Maps and their p-values, against a loop that keeps every relabelled map."""

import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from plain.preparation import confound_coefficients, less_confounds
from samples import gaussian
from scipy import ndimage
from scipy.stats import false_discovery_control
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.metrics import get_scorer
from sklearn.model_selection import KFold, check_cv, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, QuantileTransformer, StandardScaler

import widemargin as wm
from widemargin.resampling.maps import clusters

FOLDS = KFold(3, shuffle=True, random_state=0)
SVM = wm.LinearSVM()
RIDGE = wm.MinNormClassifier(C=1.0)
y = np.arange(30) % 2
EPOCHS = np.random.default_rng(0).standard_normal((30, 6, 5))
EPOCHS[y == 1, :, 1:3] += 1
TIE = 1e-12


def no_less_than_on_the_diagonal(pvalues):
    return np.maximum(pvalues, np.maximum.outer(pvalues.diagonal(), pvalues.diagonal()))


def assert_tested_as(found, maps, threshold, generalises=False):
    """`maps` has the true one first. Places are neighbours along each axis."""
    true = maps[0]
    pvalues = np.array([(maps >= own - TIE).mean(axis=0) for own in maps])
    maxima = maps.reshape(len(maps), -1).max(axis=1)
    assert_allclose(found.scores, true, atol=1e-9)
    assert_allclose(found.null_maxima, maxima[1:], atol=1e-9)
    familywise = (maxima >= true[..., None] - TIE).mean(axis=-1)
    if generalises:
        pvalues[0] = no_less_than_on_the_diagonal(pvalues[0])
        familywise = no_less_than_on_the_diagonal(familywise)
    assert_allclose(found.pvalues, pvalues[0])
    assert_allclose(found.pvalues_fwer, familywise)
    assert_allclose(found.pvalues_fdr.ravel(), false_discovery_control(pvalues[0].ravel()))

    def clusters_of(number):
        labels, count = ndimage.label(pvalues[number] <= threshold + TIE)
        excess = maps[number] - maps.mean(axis=0)
        return labels, ndimage.sum_labels(excess, labels, range(1, count + 1))

    largest = np.array([max(clusters_of(k)[1], default=-np.inf) for k in range(1, len(maps))])
    labels, masses = clusters_of(0)
    assert_allclose(found.cluster_masses, np.sort(masses)[::-1], atol=1e-9)
    assert_array_equal(found.clusters == -1, labels == 0)
    assert_array_equal(found.pvalues_cluster[labels == 0], 1)
    by_mass = np.array([1, *((1 + (largest >= mass - TIE).sum()) / len(maps) for mass in masses)])
    needed = no_less_than_on_the_diagonal(by_mass[labels]) if generalises else by_mass[labels]
    for label, mass in enumerate(masses, start=1):
        assert_allclose(found.cluster_masses[found.clusters[labels == label]], mass, atol=1e-9)
        assert_allclose(found.pvalues_cluster[labels == label], needed[labels == label].min())


def labellings(found):
    return [y, *y[found.permutations]]


@pytest.mark.parametrize("cv", [FOLDS, 3])
@pytest.mark.parametrize("svm", [SVM, RIDGE])
@pytest.mark.slow
def test_a_searchlight_on_a_grid(svm, cv, monkeypatch):
    monkeypatch.setattr(clusters, "PEAKS_AT_ONCE", 10)  # so that they take several readings
    X = EPOCHS[:, :3, :4].reshape(30, 12)
    near = wm.spheres(np.argwhere(np.ones((3, 4))), 1)
    settings = {"adjacency": sp.triu(near), "cluster_threshold": 0.2, "n_permutations": 9}
    found = wm.searchlight_test(svm, X, y, neighborhoods=near, cv=cv, **settings)
    maps = [
        [cross_val_score(svm, X[:, columns], labels, cv=cv).mean() for columns in near.toarray()]
        for labels in labellings(found)
    ]
    for name in "scores", "pvalues", "pvalues_fwer", "pvalues_fdr", "clusters", "pvalues_cluster":
        vars(found)[name] = getattr(found, name).reshape(3, 4)
    assert_tested_as(found, np.reshape(maps, (-1, 3, 4)), 0.2)


def generalisation(svm, labels, cv, scoring, confounds):
    scorer = get_scorer(scoring)
    matrices = []
    for train, test in check_cv(cv, labels, classifier=True).split(EPOCHS, labels):
        at_times = list(EPOCHS.transpose(2, 0, 1))
        if confounds is not None:
            for time, X in enumerate(at_times):
                fit = confound_coefficients(X[train], confounds[train], np.ones(len(train)))
                at_times[time] = less_confounds(X, confounds, fit)
        models = [clone(svm).fit(X[train], labels[train]) for X in at_times]
        matrices.append([[scorer(m, X[test], labels[test]) for X in at_times] for m in models])
    return np.mean(matrices, axis=0)


def mean_margin(model, X, y):
    return np.mean(model.decision_function(X) * (y - 0.5))


@pytest.mark.parametrize(
    ("svm", "cv", "scoring", "confounds"),
    [
        (SVM, 3, "accuracy", None),
        (RIDGE, FOLDS, "roc_auc", EPOCHS[:, 0, :2] ** 2),
        (wm.LinearSVM(loss="logistic", standardize=True), FOLDS, "neg_log_loss", None),
        (wm.LinearSVMCV([0.01, 1.0], cv=2), 2, mean_margin, None),
        (make_pipeline(StandardScaler(), SelectKBest(k=3), SVM), FOLDS, "roc_auc", None),
        (make_pipeline(Normalizer(), PCA(3), SVM), 2, mean_margin, None),
        (make_pipeline(QuantileTransformer(n_quantiles=5), RIDGE), FOLDS, "roc_auc", None),
    ],
)
@pytest.mark.slow
def test_decoding_over_time(svm, cv, scoring, confounds):
    settings = {"cv": cv, "scoring": scoring, "confounds": confounds}
    settings |= {"n_permutations": 3, "cluster_threshold": 0.3}
    found = wm.decode_over_time(svm, EPOCHS, y, generalize=True, **settings)
    maps = np.array([generalisation(svm, t, cv, scoring, confounds) for t in labellings(found)])
    assert_tested_as(found, maps, 0.3, generalises=True)
    found = wm.decode_over_time(svm, EPOCHS, y, **settings)
    assert_tested_as(found, maps.diagonal(axis1=1, axis2=2), 0.3)


@pytest.mark.parametrize("settings", [{"n_permutations": 30, "n_features": 3}, {"cv": 2}])
def test_a_map_of_one_place_is_a_permutation_test(settings):
    X, y = gaussian(8, 6)
    found = wm.searchlight_test(SVM, X, y, neighborhoods=[range(6)], **{"cv": 3} | settings)
    expected = wm.permutation_test(SVM, X, y, **{"cv": 3} | settings)
    assert found.exact == expected.exact == ("cv" in settings)
    assert found.pvalues == found.pvalues_fwer == expected.pvalue
    assert_allclose(found.null_maxima, expected.permutation_scores)
    assert_array_equal(found.permutations, expected.permutations)
    assert found.clusters is found.cluster_masses is found.pvalues_cluster is None


def test_no_permutations_give_the_scores_alone():
    found = wm.decode_over_time(SVM, EPOCHS, y, n_permutations=0)
    expected = [wm.cross_validate(SVM, EPOCHS[..., time], y).score for time in range(5)]
    assert_allclose(found.scores, expected)
    assert found.pvalues is found.null_maxima is found.clusters is None


def test_one_time_and_a_map_without_a_cluster():
    found = wm.decode_over_time(SVM, EPOCHS[..., :1], y, generalize=True, n_permutations=5)
    assert (found.clusters.tolist(), found.cluster_masses.size) == ([[-1]], 0)


@pytest.mark.slow
def test_memory_does_not_grow_as_places_times_permutations(monkeypatch):
    monkeypatch.setattr(clusters, "PEAKS_AT_ONCE", 5000)

    def peak(d):
        X, y = gaussian(24, d)
        near = wm.spheres(np.arange(d), 1)
        settings = {"adjacency": near, "cv": KFold(3), "n_permutations": 4000, "n_jobs": 1}
        tracemalloc.start()
        wm.searchlight_test(RIDGE, X, y, neighborhoods=near, **settings)
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    peak(5)
    assert peak(300) - peak(50) < 250 * 4000 / 4  # a quarter of a byte for each score


def test_spheres_hold_the_points_within_the_radius():
    points = np.argwhere(np.ones((4, 5, 3))) * [0.1, 0.1, 0.15] + 7
    steps = np.argwhere(np.ones((4, 5, 3))) * [2, 2, 3]  # the same, in exact twentieths
    expected = ((steps[:, None] - steps) ** 2).sum(axis=2) <= 6**2
    assert_array_equal(wm.spheres(points, 0.3).toarray(), expected)
    assert_array_equal(wm.spheres([[1], [1], [2]], 0).sum(axis=1), [2, 2, 1])


def test_bad_input_is_refused():
    X = EPOCHS[..., 0]
    with pytest.raises(ValueError, match="every value must be finite"):
        wm.spheres([[0, np.nan]], 1)
    with pytest.raises(ValueError, match="radius=-1"):
        wm.spheres([[0, 0]], -1)
    with pytest.raises(ValueError, match="three axes"):
        wm.decode_over_time(SVM, X, y)
    with pytest.raises(ValueError, match="cluster_threshold=5"):
        wm.decode_over_time(SVM, EPOCHS, y, cluster_threshold=5)
    with pytest.raises(ValueError, match=r"shape \(6, 6\), and there are 2 neighborhoods"):
        wm.searchlight_test(SVM, X, y, neighborhoods=[[0], [1]], adjacency=np.eye(6))
    with pytest.raises(ValueError, match="NaN at trial 3, channel 2, time 4"):
        wm.decode_over_time(SVM, np.where(EPOCHS[3, 2, 4] == EPOCHS, np.nan, EPOCHS), y)
    with pytest.raises(ValueError, match=r"fold 0 of time 0"):
        wm.decode_over_time(wm.LinearSVM(np.inf), EPOCHS[:, :1], y)
