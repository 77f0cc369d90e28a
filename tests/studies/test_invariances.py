"""Changes to the data that must not change any result of many fits, over random mixes."""

from dataclasses import replace

import calls
import numpy as np
import pytest
from calls import assert_same, cases, mix_for, name_of, run, zero_weight_warnings
from plain.folds import folds_of
from plain.scores import OF_THE_MODEL, positive_class
from sklearn.model_selection import LeaveOneGroupOut

EVERY_FUNCTION = dict.fromkeys(calls.FIXED, 2)
# The others either score each row once, whatever its weight, or would move copies' labels apart.
TAKE_COPIES = {calls.regularization_path: 6, calls.linear_svm_cv: 8, calls.eliminate_features: 6}


def without_scores_of_the_model(mix):
    """Accuracy, in place of a scorer that reads `coef_`, which has the units of X."""
    if mix.scoring in OF_THE_MODEL:
        mix = replace(mix, scoring=None)
    if mix.tuning is not None and mix.tuning["scoring"] in OF_THE_MODEL:
        mix = replace(mix, tuning=mix.tuning | {"scoring": None})
    return mix


@pytest.mark.parametrize(("function", "seed"), cases(EVERY_FUNCTION), ids=name_of)
@pytest.mark.slow
def test_units_do_not_matter_under_standardize(function, seed):
    mix = without_scores_of_the_model(mix_for(function, seed, standardize=True))
    units = 10 ** np.random.default_rng(seed).uniform(-6, 6, mix.X.shape[1])
    found = run(function, replace(mix, X=mix.X * units))
    if "coef" in found:
        found["coef"] = found["coef"] * units
    assert_same(found, run(function, mix))


def with_copies(mix):
    """The mix with each row as often as its weight says, and the row that each copy is of."""
    originals = np.repeat(np.arange(len(mix.y)), mix.sample_weight.astype(int))
    copied = replace(
        mix,
        X=mix.X[originals],
        y=mix.y[originals],
        groups=mix.groups[originals],
        sample_weight=None,
    )
    return copied, originals


def with_folds_by_group(mix):
    """Inner folds that keep a row's copies together, and that do not depend on their number."""
    if mix.groups is None:
        mix = replace(mix, groups=np.arange(len(mix.y)) % 3)
    if mix.tuning is not None:
        mix = replace(mix, tuning=mix.tuning | {"cv": LeaveOneGroupOut()})
    return mix


def folds_of_copies(folds, originals):
    copied = []
    for train, test in folds:
        test_copies = np.flatnonzero(np.isin(originals, test))
        if len(test_copies) > 0:
            copied.append((np.flatnonzero(np.isin(originals, train)), test_copies))
    return copied


def weighted_and_copied(function, seed, **fixed):
    fixed |= {"rebalance": False, "inner rebalance": False}  # which would drop a row, or one copy
    mix = mix_for(function, seed, weights="whole", **fixed)
    with zero_weight_warnings():
        folds = folds_of(mix.cv, mix.X, mix.y, mix.groups)
    weighted = replace(with_folds_by_group(mix), cv=folds)
    copied, originals = with_copies(weighted)
    return weighted, replace(copied, cv=folds_of_copies(folds, originals)), originals


@pytest.mark.parametrize(("function", "seed"), cases(TAKE_COPIES), ids=name_of)
def test_a_whole_weight_is_so_many_copies(function, seed):
    weighted, copied, _ = weighted_and_copied(function, seed)
    assert_same(run(function, weighted), run(function, copied))


@pytest.mark.parametrize(("function", "seed"), cases({calls.cross_validate: 5}), ids=name_of)
def test_copies_get_the_decision_value_of_their_row(function, seed):
    weighted, copied, originals = weighted_and_copied(function, seed, folds="mixed groups")
    expected = run(function, weighted)["decision_values"][originals]
    assert_same({"values": run(function, copied)["decision_values"]}, {"values": expected})


def new_names_of(classes):
    """Names that sort the other way round. Of two classes, the positive one stays positive."""
    if len(classes) == 3:
        names = ["z", "y", "x"] if classes.dtype.kind == "i" else [30, 20, 10]
    elif positive_class(classes) == classes[1]:
        names = [2, 1]
    else:
        names = ["yes", "no"]
    return dict(zip(classes.tolist(), names, strict=True))


def renamed(mix, new_name):
    class_weight = mix.settings["class_weight"]
    if isinstance(class_weight, dict):
        class_weight = {new_name[label]: weight for label, weight in class_weight.items()}
    return replace(
        mix,
        y=np.array([new_name[label] for label in mix.y.tolist()]),
        settings=mix.settings | {"class_weight": class_weight},
    )


def with_classes_reversed(values, problems_axis, negate):
    """Each class's or pair's values in reverse order. A pair's sign turns with its order."""
    values = np.flip(values, problems_axis)
    return -values if negate else values


def as_renamed(results, mix, new_name):
    """What the results become when the classes sort the other way round."""
    results = dict(results)
    for name, axis in [("coef", -2), ("intercept", -1)]:
        if name in results:
            of_pairs = results[name].shape[axis] == 1 or mix.settings["multi_class"] == "ovo"
            results[name] = with_classes_reversed(results[name], axis, negate=of_pairs)
    for name in results.keys() & {"pvalues", "pvalues_fwer", "pvalues_fdr"}:
        if "coef" in results:  # those of a map are not by class
            results[name] = results[name][::-1]
    if results.get("predictions") is not None:
        results["predictions"] = [new_name[label] for label in results["predictions"].tolist()]
        values = results["decision_values"]
        results["decision_values"] = -values if values.ndim == 1 else values[:, ::-1]
    return results


@pytest.mark.parametrize(("function", "seed"), cases(EVERY_FUNCTION), ids=name_of)
@pytest.mark.slow
def test_the_names_of_the_classes_do_not_matter(function, seed):
    if seed % 2 == 0:
        mix = mix_for(function, seed, targets="two classes")
    else:  # on wide data, so that no two classes have constant models, which would tie
        mix = mix_for(function, seed, targets="three classes", shape="wide")
    new_name = new_names_of(np.unique(mix.y))
    expected = as_renamed(run(function, mix), mix, new_name)
    assert_same(run(function, renamed(mix, new_name)), expected)
