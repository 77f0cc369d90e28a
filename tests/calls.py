"""Each function of many fits, called on a mix, with its results in a dict that can be compared."""

import os
import warnings
import zlib
from contextlib import contextmanager

import numpy as np
import scipy.sparse as sp
from marks import slow
from mixes import draw
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.pipeline import make_pipeline

import widemargin as wm

# WIDEMARGIN_SEEDS=10 runs ten times as many mixes.
SEED_FACTOR = int(os.environ.get("WIDEMARGIN_SEEDS", "1"))
QUICK_MIXES = 3
# Two exact solutions differ by this share of the largest value at most.
AGREEMENT = 1e-6
# Scores and intercepts are of order 1, and one that should be 0 is within this of it.
ROUNDING = 1e-9

# What scikit-learn's metrics and splitters say of small folds, in the library as in a plain loop.
SMALL_FOLD_WARNINGS = [
    "y_pred contains classes not in y_true",
    "A single label was found in 'y_true' and 'y_pred'",
    "The least populated class in y has only",
]
# What the library says where a scorer that reads `coef_` keeps it from pooling.
UNPOOLED_WARNING = "A test fold holds only one class, but `scoring` needs each fold's own model"


def model_of(mix):
    if mix.tuning is None:
        return wm.LinearSVM(mix.C, **mix.settings)
    own = {"probability": mix.probability, "rebalance": mix.inner_rebalance}
    return wm.LinearSVMCV(mix.Cs, **own, **mix.tuning, **mix.settings)


def svm_of(mix):
    return make_pipeline(*mix.steps, model_of(mix)) if mix.steps else model_of(mix)


def stored(mix):
    return sp.csr_array(mix.X) if mix.sparse else mix.X


def call(function, mix, **keywords):
    if mix.confounds is not None:
        keywords["confounds"] = mix.confounds
    return function(svm_of(mix), stored(mix), mix.y, sample_weight=mix.sample_weight, **keywords)


def validation_of(mix):
    keywords = {"cv": mix.cv, "groups": mix.groups, "scoring": mix.scoring}
    keywords["rebalance"] = mix.rebalance
    if mix.pooled is not None:  # so that the default is tested too
        keywords["pooled"] = mix.pooled
    return keywords


def fields(result, *names):
    return {name: getattr(result, name) for name in names}


def cross_validate(mix):
    found = call(wm.cross_validate, mix, n_features=mix.n_features, **validation_of(mix))
    return fields(found, "decision_values", "predictions", "scores", "score")


def leave_one_out(mix):
    groups = None if mix.tuning is None else mix.groups  # they serve only the inner folds
    found = call(wm.leave_one_out, mix, groups=groups, scoring=mix.scoring, rebalance=mix.rebalance)
    return fields(found, "decision_values", "predictions", "score")


def permutation_test(mix):
    found = call(
        wm.permutation_test,
        mix,
        n_features=mix.n_features,
        permutations=mix.permutations,
        **validation_of(mix),
    )
    return fields(found, "score", "permutation_scores", "pvalue")


def weight_significance(mix):
    found = call(
        wm.weight_significance,
        mix,
        groups=mix.groups,
        permutations=mix.permutations,
        statistic=mix.statistic,
    )
    return {"coef": found.weights} | fields(found, "pvalues", "pvalues_fwer", "pvalues_fdr")


def eliminate_features(mix):
    found = call(
        wm.eliminate_features, mix, groups=mix.groups, n_features=mix.n_features, step=mix.step
    )
    return fields(found, "support", "ranking")


def searchlight(mix):
    found = call(wm.searchlight, mix, neighborhoods=mix.neighborhoods, **validation_of(mix))
    return {"scores": found}


def searchlight_test(mix):
    keywords = {"neighborhoods": mix.neighborhoods, "permutations": mix.permutations}
    found = call(wm.searchlight_test, mix, **keywords, **validation_of(mix))
    return fields(found, "scores", "pvalues", "pvalues_fwer", "null_maxima")


def regularization_path(mix):
    found = call(wm.regularization_path, mix, Cs=mix.Cs)
    return {"Cs": found.Cs, "coef": found.coefs, "intercept": found.intercepts}


def linear_svm_cv(mix):
    own = {"cv": mix.cv, "scoring": mix.scoring, "rebalance": mix.rebalance}
    model = wm.LinearSVMCV(mix.Cs, **own, **mix.settings)
    model.fit(stored(mix), mix.y, mix.sample_weight, mix.groups)
    return {
        "Cs": model.Cs_,
        "scores": model.cv_results_["mean_test_score"],
        "C": model.C_,
        "coef": model.coef_,
        "intercept": model.intercept_,
    }


def cross_validated_svm(mix):
    model = wm.CrossValidatedSVM(svm_of(mix), cv=mix.cv, scoring=mix.scoring)
    return {"score": model.score(stored(mix), mix.y, mix.groups)}


# Each function, and the choices that it has no argument for or cannot do without.
FIXED = {
    cross_validate: {},
    leave_one_out: {"pooled": True},
    permutation_test: {},
    weight_significance: {"probability": False},
    eliminate_features: {"eliminate": True, "probability": False},
    searchlight: {},
    searchlight_test: {},
    regularization_path: {"nested": False},
    linear_svm_cv: {"nested": False},
    cross_validated_svm: {"weights": None, "rebalance": None},
}


def cases(counts):
    """(function, seed) for so many mixes of each function. Its first few are quick."""
    return [
        (function, seed) if seed < QUICK_MIXES else slow(function, seed)
        for function, count in counts.items()
        for seed in range(count * SEED_FACTOR)
    ]


def name_of(parameter):
    return getattr(parameter, "__name__", None)


def mix_for(function, seed, **fixed):
    """A mix of the function's own, which is printed so that a failure shows it."""
    own_seed = [seed, zlib.crc32(function.__name__.encode())]
    mix = draw(own_seed, **FIXED[function] | fixed)
    print(mix)
    return mix


@contextmanager
def zero_weight_warnings():
    """Collects the warnings of w = 0. Any but those of small folds is an error."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("error")
        warnings.simplefilter("ignore", UndefinedMetricWarning)
        for message in SMALL_FOLD_WARNINGS:
            warnings.filterwarnings("ignore", message)
        warnings.filterwarnings("ignore", UNPOOLED_WARNING)
        warnings.filterwarnings("always", "(?s).*class_weight", UserWarning)
        yield caught


def run(function, mix):
    with zero_weight_warnings() as caught:
        found = function(mix)
    assert len(caught) <= 1, "one call warned of w = 0 more than once"
    return found


def assert_same(found, expected):
    assert found.keys() == expected.keys()
    for name in found:
        if expected[name] is None:
            assert found[name] is None, name
            continue
        values = np.asarray(expected[name])
        assert np.shape(found[name]) == values.shape, name
        if values.dtype.kind != "f":
            np.testing.assert_array_equal(found[name], values, err_msg=name)
            continue
        largest = np.abs(values[np.isfinite(values)]).max(initial=0)
        tolerance = AGREEMENT * largest + ROUNDING
        np.testing.assert_allclose(
            found[name], values, rtol=0, atol=tolerance, equal_nan=False, err_msg=name
        )
