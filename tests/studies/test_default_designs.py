"""The folds and the shuffle that the defaults find. `benchmarks.null` has their error rates."""

import itertools
from collections import Counter

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter
from sklearn.base import clone
from sklearn.metrics import r2_score
from sklearn.model_selection import (
    KFold,
    PredefinedSplit,
    StratifiedKFold,
    cross_val_predict,
    cross_val_score,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import widemargin as wm
from widemargin.resampling.shuffles import conditional

SVM = wm.LinearSVM()
RIDGE = wm.MinNormClassifier(C=1.0)
ROWS = np.arange(96)
BLOCKS, RUNS = ROWS // 6, ROWS // 24
TASKS = BLOCKS % 2


def noise(seed=0, n=96, d=60):
    return np.random.default_rng(seed).standard_normal((n, d))


def drifting(seed=0, d=60):
    return lfilter([0.6], [1, -0.8], noise(seed, d=d), axis=0)


def moves_whole(labels, units):
    return all(
        (labels[:, units == unit][:, 0] == labels[:, units == unit].T).all() for unit in units
    )


def shuffled(X, y, svm=RIDGE, **design):
    return wm.permutation_test(svm, X, y, **{"cv": 4, "n_permutations": 30} | design)


FLATTEN = FunctionTransformer(lambda X: X.reshape(len(X), -1))


@pytest.mark.parametrize("groups", [None, RUNS])
@pytest.mark.parametrize(
    ("svm", "X"),
    [
        (RIDGE, drifting() * np.geomspace(1e-3, 1e3, 60)),
        (SVM, sp.csr_array(np.maximum(drifting(), 0))),
        (wm.LinearSVM(kernel="precomputed"), drifting() @ drifting().T),
        (make_pipeline(FLATTEN, RIDGE), drifting().reshape(96, 6, 10)),
    ],
    ids=["dense", "sparse", "kernel", "epochs"],
)
def test_scans_are_shuffled_by_stretches(svm, X, groups):
    found = shuffled(X, TASKS, svm, groups=groups)
    assert (found.shuffle, found.folds) == (
        "stretches",
        "stretches" if groups is None else "groups",
    )
    assert moves_whole(TASKS[found.permutations], BLOCKS)
    assert groups is None or (RUNS[found.permutations] == RUNS).all()


def test_a_groups_rows_need_not_be_adjacent():
    interleaved = np.argsort(ROWS % 24, kind="stable")
    found = shuffled(drifting()[interleaved], TASKS[interleaved], groups=RUNS[interleaved])
    assert found.shuffle == "stretches"
    assert moves_whole(TASKS[interleaved][found.permutations], BLOCKS[interleaved])


@pytest.mark.parametrize(
    ("X", "y", "design"),
    [
        (noise() + TASKS[:, None], TASKS, {}),
        (drifting(), np.random.default_rng(0).permutation(TASKS), {}),
        (drifting(), TASKS, {"shuffle": "within", "cv": StratifiedKFold(4)}),
        pytest.param(
            noise() + 3 * noise(1)[RUNS],
            TASKS,
            {"confounds": RUNS},
            # The rows are sorted by site, so each fold tests a site that it does not train on.
            marks=pytest.mark.filterwarnings("ignore:.*a category of a confound"),
        ),
    ],
    ids=["independent rows", "labels at random", "said outright", "sites that are removed"],
)
def test_otherwise_single_rows_are(X, y, design):
    found = shuffled(X, y, **design)
    assert found.shuffle == "within"
    assert found.folds in ("stratified", "given")
    assert not moves_whole(y[found.permutations], BLOCKS)


def test_stretches_can_be_asked_for():
    assert moves_whole(TASKS[shuffled(noise(), TASKS, shuffle="stretches").permutations], BLOCKS)


@pytest.mark.parametrize("strays", [[], [5, 20, 60, 80]])
def test_a_sorted_table_that_drifts_is_warned_of(strays):
    y = (ROWS >= 48) ^ np.isin(ROWS, strays)
    with pytest.warns(UserWarning, match="too few stretches") as caught:
        found = shuffled(drifting(), y)
    assert (found.shuffle, found.folds, caught[0].filename) == ("within", "stratified", __file__)


def test_too_few_relabellings_of_stretches_are_warned_of():
    with pytest.warns(UserWarning, match="only 16 relabellings"):
        assert shuffled(drifting(), ROWS // 12 % 2, groups=RUNS).exact


def test_drifting_noise_scores_at_chance():
    scores = [wm.cross_validate(SVM, drifting(seed), TASKS).score for seed in range(40)]
    assert np.mean(scores) == pytest.approx(0.5, abs=0.04)


@pytest.mark.parametrize("is_regression", [False, True])
def test_inner_folds_are_those_that_a_plain_fit_would_choose(is_regression):
    X, y = (noise(), np.sort(noise()[:, 0])) if is_regression else (drifting(), TASKS)
    search = wm.LinearSVRCV([0.001, 0.01, 1.0]) if is_regression else wm.LinearSVMCV(6)
    method = "predict" if is_regression else "decision_function"
    expected = cross_val_predict(search, X, y, cv=KFold(3), method=method)
    found = wm.cross_validate(search, X, y, cv=KFold(3))
    assert_allclose(found.decision_values, expected, atol=1e-7)


def test_a_searchlights_hook_finds_each_spheres_own_folds():
    hook = wm.CrossValidatedSVM()
    for X in noise(), drifting(), drifting(1), noise():
        assert hook.score(X, TASKS) == wm.cross_validate(SVM, X, TASKS).score


@pytest.mark.parametrize("design", [{"groups": ROWS // 4}, {"cv": 4}])
def test_a_class_keeps_its_size_if_it_has_the_larger_units(design):
    y = ROWS % 16 >= 12
    if "groups" in design:
        design = {"groups": 2 * (ROWS // 16) + y}
    assert (y[shuffled(drifting(), y, **design).permutations].sum(axis=1) == y.sum()).all()


def test_subjects_of_one_label_swap_it_and_mixed_ones_are_shuffled():
    subjects = ROWS // 4
    y = (subjects % 2) ^ np.isin(ROWS, [0, 5])
    found = shuffled(noise(), y, groups=subjects)
    labels = y[found.permutations]
    assert found.shuffle == "between"
    assert moves_whole(labels[:, 8:], subjects[8:])
    assert (labels[:, 8:] != y[8:]).any(axis=0).all()
    assert (subjects[found.permutations[:, :8]] == subjects[:8]).all()
    outright = shuffled(noise(), y, groups=subjects, shuffle="between")
    assert_array_equal(outright.permutations, found.permutations)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_table_sorted_by_its_target_is_dealt_in_turn(sign):
    y = sign * np.sort(noise()[:, 0].round(1))
    X = noise(1, d=5) + y[:, None]
    model = wm.LinearSVR()
    found = wm.cross_validate(model, X, y)
    expected = cross_val_predict(model, X, y, cv=PredefinedSplit(ROWS % 5))
    assert (found.folds, found.pooled) == ("dealt", True)
    assert_allclose(found.predictions, expected, atol=1e-7)
    assert found.score == pytest.approx(r2_score(y, expected))


def test_so_is_one_that_is_sorted_roughly_or_by_site():
    y = noise()[:, 0]
    X = noise(1) + y[:, None]
    for order in np.argsort(y + noise(2)[:, 0] / 2), np.lexsort((y, RUNS % 2)):
        assert wm.cross_validate(wm.LinearSVR(), X[order], y[order]).folds == "dealt"
    assert wm.cross_validate(wm.LinearSVR(), X, y).folds == "contiguous"


def test_subjects_whose_target_hardly_changes_swap_it():
    subjects = ROWS // 3
    y = 10 * noise()[subjects, 0] + ROWS % 3 / 2
    found = shuffled(noise(1, d=5) + y[:, None] / 5, y, wm.LinearSVR(), groups=subjects)
    assert (found.shuffle, found.pvalue) == ("between", 1 / 31)


def test_random_walks_are_warned_of():
    with pytest.warns(UserWarning, match="both wander"):
        shuffled(noise().cumsum(axis=0), noise(1)[:, 0].cumsum() + ROWS / 4, wm.LinearSVR())


def test_one_drifting_column_among_many_makes_a_series():
    X = np.hstack([noise(1, d=200), noise(2, d=1).cumsum(axis=0)])
    assert shuffled(X, TASKS).shuffle == "stretches"


@pytest.mark.filterwarnings("ignore:The target and the features both wander")
def test_a_series_with_a_trend_keeps_contiguous_folds_and_is_shuffled_by_segments():
    y = drifting(1, d=1)[:, 0] + ROWS / 20
    model = wm.LinearSVR()
    found = shuffled(drifting(), y, model, pooled=False)
    assert (found.folds, found.shuffle) == ("contiguous", "stretches")
    assert found.score == pytest.approx(cross_val_score(clone(model), drifting(), y, cv=4).mean())
    assert (np.diff(found.permutations) == 1).mean() > 0.85


AGE = noise()[:, 0]
OLDER = AGE + noise()[:, 1] > 0


@pytest.mark.parametrize(
    ("svm", "y"),
    [
        (RIDGE, OLDER),
        (RIDGE, np.digitize(AGE + noise()[:, 1], [-0.6, 0.6])),
        (SVM, np.column_stack([TASKS, OLDER])),
        (wm.LinearSVR(), AGE + noise()[:, 1]),
    ],
    ids=["two classes", "three", "multilabel", "regression"],
)
@pytest.mark.parametrize("groups", [None, RUNS])
def test_relabellings_keep_their_tie_to_a_confound(svm, y, groups):
    def ties(found):
        labels = y[found.permutations].reshape(30, 96, -1)[..., -1]
        return np.corrcoef(AGE, labels)[0, 1:]

    design = {"confounds": AGE, "groups": groups}
    found = shuffled(noise(3), y, svm, **design)
    true = np.corrcoef(AGE, y.reshape(96, -1)[:, -1])[0, 1]
    assert found.conditional
    assert ties(found).mean() == pytest.approx(true, abs=0.08)
    assert (np.sort(found.permutations) == ROWS).all()
    assert (found.permutations != ROWS).mean() > 0.8
    assert groups is None or (RUNS[found.permutations] == RUNS).all()
    free = shuffled(noise(3), y, svm, shuffle="within", **design)
    assert not free.conditional
    assert abs(ties(free).mean()) < 0.2


def test_given_a_confound_blocks_still_move_whole_and_maps_say_so():
    design = {"groups": RUNS, "blocks": BLOCKS, "confounds": AGE + TASKS / 4, "n_permutations": 30}
    found = wm.searchlight_test(RIDGE, noise(3), TASKS, neighborhoods=[[0, 1]], cv=4, **design)
    assert (found.shuffle, found.conditional, found.exact) == ("within", True, False)
    assert moves_whole(TASKS[found.permutations], BLOCKS)


def test_a_confound_that_the_groups_hold_fixed_changes_no_relabelling():
    y = ROWS % 2
    found = shuffled(noise(), y, groups=RUNS, confounds=RUNS % 2)
    assert not found.conditional
    assert_array_equal(found.permutations, shuffled(noise(), y, groups=RUNS).permutations)


def test_labels_that_a_confound_determines_have_no_small_pvalue():
    y = ROWS % 2
    with pytest.warns(UserWarning, match="confounds nearly determine the labels"):
        assert shuffled(noise() + y[:, None], y, confounds=y).pvalue > 0.05


def test_the_walk_draws_each_relabelling_by_its_likelihood():
    parameters = np.array([[1.0], [0.3], [-0.5], [0.0], [-1.0]])
    labels = np.array([[2.0], [1.0], [0.0], [0.0], [1.0]])
    rng = np.random.default_rng(0)
    sources = np.arange(5)[:, None].repeat(40_000, axis=1)
    sweeps = [conditional._pairs(np.zeros(5, int), rng) for _ in range(conditional.SWEEPS)]
    conditional._walk(sources, sweeps, parameters, labels, rng)
    counts = Counter(map(tuple, labels[sources.T, 0]))
    orders = sorted(set(itertools.permutations(labels[:, 0])))
    likelihoods = np.exp(np.array(orders) @ parameters[:, 0])
    found = [counts[order] / 40_000 for order in orders]
    assert_allclose(found, likelihoods / likelihoods.sum(), atol=0.01)
