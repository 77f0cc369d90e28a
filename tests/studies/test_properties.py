"""Every function of many fits equals a plain loop, over random mixes of settings."""

import warnings

import calls
import numpy as np
import pytest
from calls import SEED_FACTOR, assert_same, cases, mix_for, name_of, run, zero_weight_warnings
from plain import functions as plain
from plain.models import OneClassError

MIXES = {
    calls.cross_validate: 18,
    calls.leave_one_out: 4,
    calls.permutation_test: 6,
    calls.weight_significance: 14,
    calls.eliminate_features: 14,
    calls.searchlight: 6,
    calls.searchlight_test: 3,
    calls.regularization_path: 14,
    calls.linear_svm_cv: 18,
    calls.cross_validated_svm: 4,
}

# The same after confounds and a Pipeline's steps.
PREPARED_MIXES = {
    calls.cross_validate: 30,
    calls.leave_one_out: 4,
    calls.permutation_test: 10,
    calls.weight_significance: 14,
    calls.eliminate_features: 8,
    calls.searchlight_test: 3,
    calls.regularization_path: 10,
}

OFTEN_ZERO = {
    "shape": "rare positives",
    "loss": "hinge",
    "fit_intercept": True,
    "class_weight": None,
    "weights": None,
    "nested": False,
}
TWO_CLASSES = {"shape": "tall", "targets": "two classes", "pooled": None, "eliminate": False}
THREE_CLASSES = {"shape": "square", "targets": "three classes", "eliminate": False}

# Settings that meet too seldom at random for a short run to be sure of them.
CORNERS = {
    "elimination in standardised units": (
        calls.eliminate_features,
        {"shape": "wide", "standardize": True},
    ),
    "elimination inside the folds": (
        calls.cross_validate,
        {
            "shape": "wide",
            "standardize": True,
            "eliminate": True,
            "pooled": None,
            "probability": False,
        },
    ),
    "folds of one row": (
        calls.cross_validate,
        TWO_CLASSES | {"folds": "leave-one-out", "nested": False, "scoring": "balanced_accuracy"},
    ),
    "folds of one class": (
        calls.permutation_test,
        TWO_CLASSES | {"folds": "one-class groups", "nested": False, "scoring": "roc_auc"},
    ),
    "C from folds of one class": (
        calls.linear_svm_cv,
        TWO_CLASSES | {"folds": "one-class groups", "scoring": "matthews_corrcoef"},
    ),
    "C from weighted scores": (
        calls.linear_svm_cv,
        TWO_CLASSES | {"folds": "stratified", "weights": "whole", "scoring": "accuracy"},
    ),
    "C from folds with no weight": (
        calls.linear_svm_cv,
        TWO_CLASSES | {"folds": "leave-one-out", "weights": "real", "zero weights": True},
    ),
    "ranks of constant models": (
        calls.cross_validate,
        OFTEN_ZERO | {"folds": "stratified", "scoring": "roc_auc", "pooled": None},
    ),
    "calibration inside the folds": (
        calls.cross_validate,
        TWO_CLASSES | {"folds": "stratified", "nested": True, "probability": True, "loss": "hinge"},
    ),
    "Brier score of one row, where 1 is the earlier class": (
        calls.cross_validate,
        TWO_CLASSES
        | {
            "names": (2, 1),
            "folds": "leave-one-out",
            "nested": False,
            "loss": "logistic",
            "scoring": "neg_brier_score",
        },
    ),
    "deviations that change with the labels": (
        calls.weight_significance,
        THREE_CLASSES
        | {"names": (0, 1, 2), "class_weight": {1: 0.0}, "standardize": True, "nested": False},
    ),
    "log loss with a class missing": (
        calls.cross_validate,
        THREE_CLASSES
        | {
            "folds": "a class in one group",
            "nested": False,
            "loss": "logistic",
            "scoring": "neg_log_loss",
            "pooled": None,
        },
    ),
}


def check(function, mix):
    try:
        with zero_weight_warnings():
            # A single fit sees the small values that a Normalizer gives, and a study does not.
            warnings.filterwarnings("ignore", "The columns of X vary by at most")
            expected = getattr(plain, function.__name__)(mix)
    except OneClassError:
        with pytest.raises(ValueError, match="class"):
            run(function, mix)
    else:
        assert_same(run(function, mix), expected)


@pytest.mark.parametrize(("function", "seed"), cases(MIXES), ids=name_of)
def test_equals_a_plain_loop(function, seed):
    check(function, mix_for(function, seed))


@pytest.mark.parametrize(("function", "seed"), cases(PREPARED_MIXES), ids=name_of)
@pytest.mark.slow
def test_equals_a_plain_loop_after_confounds_and_steps(function, seed):
    fixed = {"prepared": True}
    if function is calls.eliminate_features:  # which cannot rank mixtures of columns
        fixed |= {"may mix columns": False}
    check(function, mix_for(function, seed, **fixed))


@pytest.mark.parametrize("seed", range(SEED_FACTOR))
@pytest.mark.parametrize("loss", ["hinge", "logistic"])
@pytest.mark.parametrize("function", MIXES, ids=name_of)
@pytest.mark.slow
def test_equals_a_plain_loop_where_the_default_coding_is_joint(function, loss, seed):
    fixed = {"shape": "tall", "targets": "three classes", "loss": loss, "multi_class": "auto"}
    check(function, mix_for(function, seed, **fixed))


@pytest.mark.parametrize("seed", range(SEED_FACTOR))
@pytest.mark.parametrize("corner", CORNERS)
def test_equals_a_plain_loop_where_settings_meet(corner, seed):
    function, fixed = CORNERS[corner]
    check(function, mix_for(function, seed, **fixed))


@pytest.mark.parametrize("seed", range(2 * SEED_FACTOR))
@pytest.mark.parametrize(
    "function",
    [calls.regularization_path, calls.linear_svm_cv, calls.weight_significance],
    ids=name_of,
)
def test_an_optimum_of_zero_is_exact_and_warned_of_once(function, seed):
    mix = mix_for(function, seed, **OFTEN_ZERO)
    # Where the classes have one mean, w = 0 is optimal at every C.
    labels, counts = np.unique(mix.y, return_counts=True)
    rare = mix.y == labels[counts.argmin()]
    mix.X[rare] += mix.X[~rare].mean(axis=0) - mix.X[rare].mean(axis=0)
    with zero_weight_warnings() as caught:
        found = function(mix)
    assert not found["coef"].any()
    assert len(caught) == 1
