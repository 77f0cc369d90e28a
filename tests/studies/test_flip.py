"""The shuffle that renames each group's classes."""

import itertools

import numpy as np
import pytest
from sklearn.model_selection import GroupKFold, LeaveOneOut, cross_val_score

import widemargin as wm

RIDGE = wm.MinNormClassifier(C=0.1)


def subjects(count, sizes, signal=0.0):
    rng = np.random.default_rng(0)
    labels = np.arange(len(sizes)).repeat(sizes)
    y = np.concatenate([rng.permutation(labels) for _ in range(count)])
    X = rng.standard_normal((len(y), 5)) + signal * np.eye(5)[y]
    return X, y, np.arange(count).repeat(len(labels))


def flip(X, y, groups, model=RIDGE, **keywords):
    return wm.permutation_test(model, X, y, groups=groups, shuffle="flip", **keywords)


def test_every_flip_is_tried_and_scored_as_by_refitting():
    X, y, groups = subjects(6, (2, 2), signal=4)
    folds = {"cv": GroupKFold(3), "groups": groups}
    found = flip(X, np.array(["no", "yes"])[y], groups, wm.LinearSVM(), cv=GroupKFold(3))
    every_flip = {tuple(y ^ np.array(own)[groups]) for own in itertools.product((0, 1), repeat=6)}
    assert set(map(tuple, y[found.permutations])) == every_flip
    assert (found.exact, found.shuffle, found.rebalanced) == (True, "flip", False)
    assert found.pvalue == 2 / 64
    for k in 0, 9, 40:
        plain = cross_val_score(wm.LinearSVM(), X, y[found.permutations[k]], **folds).mean()
        assert found.permutation_scores[k] == pytest.approx(plain)


def test_each_group_renames_its_own_classes():
    X, y, groups = subjects(8, (2, 2, 2))
    y[(groups == 0) & (y == 2)] = 1
    y[groups == 1] = 0
    relabelled = y[flip(X, y, groups, n_permutations=200).permutations]
    for group, n_namings in (0, 2), (1, 1), (2, 6):
        own = y[groups == group]
        namings = np.unique(relabelled[:, groups == group], axis=0)
        assert len(namings) == n_namings
        for naming in namings:
            assert set(naming) == set(own)
            assert len(set(zip(own, naming, strict=True))) == len(set(own))


@pytest.mark.parametrize("cv", [4, GroupKFold(4), LeaveOneOut()])
def test_a_larger_class_is_no_signal(cv):
    X, y, groups = subjects(8, (8, 2))
    assert wm.cross_validate(RIDGE, X, y, groups=groups).score > 0.75
    found = flip(X, y, groups, cv=cv, n_permutations=39)
    assert found.rebalanced
    assert found.score == pytest.approx(0.5, abs=0.2)
    assert found.pvalue > 0.1
    assert flip(X + 4 * np.eye(5)[y], y, groups, cv=cv, n_permutations=99).pvalue <= 0.05


def test_maps_and_features_find_only_a_common_pattern():
    X, y, groups = subjects(10, (6, 3))
    X[:, 0] += 3 * y
    X[:, 1] += 3 * y * (groups < 2)  # which two subjects have to themselves
    design = {"groups": groups, "shuffle": "flip", "n_permutations": 199}
    features = wm.weight_significance(RIDGE, X, y, **design)
    assert np.flatnonzero(features.pvalues_fwer <= 0.05).tolist() == [0]
    places = wm.searchlight_test(RIDGE, X, y, neighborhoods=np.arange(5)[:, None], **design)
    assert np.flatnonzero(places.pvalues_fwer <= 0.05).tolist() == [0]
    assert (places.shuffle, places.rebalanced) == ("flip", True)
    assert places.scores[0] == flip(X[:, :1], y, groups, n_permutations=1).score
    with pytest.raises(ValueError, match="Set the statistic to 'association'"):
        wm.weight_significance(RIDGE, X, y, statistic="weight", **design)


def test_designs_that_cannot_be_flipped_are_named():
    X, y, groups = subjects(6, (2, 2))
    with pytest.raises(ValueError, match="Give the groups"):
        flip(X, y, None)
    with pytest.raises(ValueError, match="Set shuffle to 'between'"):
        flip(X, groups % 2, groups)
    with pytest.raises(ValueError, match="For a regression"):
        flip(X, X[:, 0], groups, wm.LinearSVR())
    with pytest.warns(UserWarning, match="only 32 flips"):
        flip(X[:20], y[:20], groups[:20])
