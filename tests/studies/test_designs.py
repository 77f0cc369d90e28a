"""The relabellings respect the study's design, and the p-values count them rightly."""

import itertools
import math

import numpy as np
import pytest
from samples import gaussian
from sklearn.model_selection import KFold, LeaveOneGroupOut, cross_val_score

import widemargin as wm

SVM = wm.LinearSVM()
RUNS, BLOCKS = np.arange(72) // 24, np.arange(72) // 6
SCANS, TASKS = gaussian(72, 100)[0], BLOCKS % 2


def test_free_permutations_are_permutations_and_follow_the_seed():
    X, y = gaussian(30, 50)
    found, again, other = (
        wm.permutation_test(SVM, X, y, n_permutations=40, random_state=seed) for seed in (1, 1, 2)
    )
    assert (np.sort(found.permutations) == np.arange(30)).all()
    assert np.array_equal(found.permutations, again.permutations)
    assert not np.array_equal(found.permutations, other.permutations)
    assert found.pvalue == (1 + (found.permutation_scores >= found.score - 1e-12).sum()) / 41
    assert not found.exact


def test_labels_stay_inside_their_groups():
    y = np.arange(72) % 2
    found = wm.permutation_test(SVM, SCANS, y, cv=3, groups=RUNS.astype(str), n_permutations=20)
    assert (RUNS[found.permutations] == RUNS).all()


def test_blocks_move_whole_and_every_relabelling_is_tried_once():
    design = {"cv": LeaveOneGroupOut(), "groups": RUNS, "blocks": BLOCKS}
    found = wm.permutation_test(SVM, SCANS, TASKS, **design)
    labels = TASKS[found.permutations]
    assert found.exact
    assert len(np.unique(labels, axis=0)) == len(labels) == math.comb(4, 2) ** 3
    assert np.array_equal(labels[0], TASKS)
    assert (np.ptp(labels.reshape(-1, 6), axis=1) == 0).all()
    assert (RUNS[found.permutations] == RUNS).all()
    assert found.pvalue == np.mean(found.permutation_scores >= found.score - 1e-12)
    assert not wm.permutation_test(SVM, SCANS, TASKS, n_permutations=215, **design).exact


def test_an_exact_p_value_is_that_of_a_loop_over_all_labellings():
    X, y, cv = gaussian(6, 10)[0], np.array([0, 1, 2, 0, 1, 2]), KFold(6)
    X[:, 0] += 3 * y
    labellings = set(itertools.permutations(y))
    scores = np.array([cross_val_score(SVM, X, np.array(t), cv=cv).mean() for t in labellings])
    found = wm.permutation_test(SVM, X, y, cv=cv)
    assert np.sort(found.permutation_scores) == pytest.approx(np.sort(scores))
    assert found.pvalue == np.mean(scores >= found.score - 1e-12)


def test_unequal_subjects_swap_whole_labels():
    subjects = np.random.default_rng(0).permutation(np.repeat(np.arange(8), [2, 3, 5, 4] * 2))
    X, y = gaussian(28, 40)[0], subjects % 2
    found = wm.permutation_test(SVM, X, y, cv=4, groups=subjects, shuffle="between")
    labels = y[found.permutations]
    by_subject = np.array([labels[:, subjects == s].mean(axis=1) for s in range(8)])
    assert np.isin(by_subject, (0, 1)).all()
    assert (by_subject.sum(axis=0) == 4).all()
    assert len(np.unique(labels, axis=0)) == 70


def test_an_integer_cv_keeps_each_group_in_one_fold():
    subjects = np.arange(60) // 6
    X = gaussian(10, 300)[0][subjects]  # a subject's rows give its label away, and nothing else
    assert (
        wm.cross_validate(SVM, X, subjects % 2, cv=KFold(5, shuffle=True, random_state=0)).score
        == 1
    )
    assert wm.cross_validate(SVM, X, subjects % 2, groups=subjects).score < 0.9


@pytest.mark.parametrize(
    ("design", "message"),
    [
        ({"groups": BLOCKS, "shuffle": "within"}, "changes nothing.*shuffle to 'between'"),
        ({"groups": RUNS, "shuffle": "between"}, "Group 0 holds two labels.*'within'"),
        ({"shuffle": "between"}, "Give the groups"),
        ({"shuffle": "across"}, "shuffle='across'"),
        ({"groups": RUNS[1:]}, r"groups has shape \(71,\)"),
        ({"groups": [None, *"a" * 71]}, "groups has missing ids"),
        ({"groups": np.where(RUNS, RUNS, np.nan)}, "groups has missing ids"),
        ({"blocks": BLOCKS[1:]}, r"blocks has shape \(71,\)"),
        ({"blocks": RUNS}, "Block 0 holds two labels"),
        ({"groups": RUNS, "blocks": TASKS}, "Block 0 lies in two groups"),
        ({"blocks": BLOCKS, "shuffle": "stretches"}, "finds its own blocks"),
        ({"rebalance": "yes"}, "rebalance='yes' is not valid"),
        ({"n_permutations": 0}, "n_permutations=0"),
        ({"random_state": -1}, "random_state=-1"),
        ({"permutations": [range(71)]}, "rows of 72 integers"),
        ({"permutations": [range(1, 73)]}, "from 0 to 71"),
        ({"permutations": [range(72)]}, "None of the permutations changes a label"),
        ({"permutations": [range(72)], "blocks": BLOCKS}, "takes the place of"),
        ({"n_features": 101}, "n_features=101.*at most 100"),
        ({"scoring": ["accuracy"]}, "scoring="),
        ({"cv": [(np.arange(6), np.arange(6, 72))]}, "fold 0 hold only one class"),
        ({"cv": [(np.arange(60), [72])]}, "Fold 0 of cv"),
        ({"cv": iter([])}, "no folds"),
        ({"cv": KFold(12), "scoring": "roc_auc", "pooled": False}, "undefined on fold 0"),
    ],
)
def test_a_faulty_design_is_named(design, message):
    with pytest.raises(ValueError, match=message):
        wm.permutation_test(SVM, SCANS, TASKS, **design)


def test_an_inseparable_fold_is_named():
    X, y = gaussian(60, 2, noise=2)
    with pytest.raises(wm.NotSeparableError, match=r"fold 0.*finite C"):
        wm.cross_validate(wm.LinearSVM(np.inf), X, y)


ROWS = np.arange(12)
SUBJECTS = np.repeat(np.arange(6), [1, 2, 3, 2, 1, 3])
# The labels, the design, and the maps that version 0.1.0 drew for random_state=0.
SEEDED = {
    "free": (
        ROWS % 2,
        {},
        [
            [9, 2, 7, 4, 5, 11, 0, 3, 6, 10, 8, 1],
            [10, 9, 5, 4, 2, 7, 6, 1, 3, 11, 8, 0],
            [4, 5, 7, 6, 2, 3, 10, 9, 11, 8, 1, 0],
        ],
    ),
    "within": (
        ROWS % 2,
        {"groups": ROWS // 4},
        [
            [2, 0, 1, 3, 4, 6, 7, 5, 10, 9, 11, 8],
            [3, 2, 1, 0, 4, 6, 5, 7, 8, 10, 9, 11],
            [1, 3, 0, 2, 6, 7, 5, 4, 11, 8, 9, 10],
        ],
    ),
    "between": (
        SUBJECTS % 2,
        {"groups": SUBJECTS, "shuffle": "between"},
        [
            [6, 3, 4, 9, 10, 11, 8, 8, 0, 1, 2, 1],
            [8, 9, 10, 1, 2, 1, 3, 4, 0, 6, 7, 6],
            [6, 3, 4, 0, 0, 0, 9, 10, 8, 1, 2, 1],
        ],
    ),
    "blocks": (
        ROWS // 2 % 2,
        {"groups": ROWS // 6, "blocks": ROWS // 2},
        [
            [4, 5, 0, 1, 2, 3, 8, 9, 10, 11, 6, 7],
            [4, 5, 2, 3, 0, 1, 6, 7, 10, 11, 8, 9],
            [4, 5, 0, 1, 2, 3, 6, 7, 10, 11, 8, 9],
        ],
    ),
}


@pytest.mark.parametrize("name", SEEDED)
def test_what_a_seed_gives_never_changes(name):
    y, design, maps = SEEDED[name]
    found = wm.permutation_test(
        SVM, SCANS[:12], y, cv=KFold(4), n_permutations=3, random_state=0, **design
    )
    assert found.permutations.tolist() == maps
