import warnings

import numpy as np
import pandas as pd
import pytest
from samples import gaussian
from sklearn.model_selection import cross_val_score

import widemargin as wm

X, Y = gaussian(40, 3)


@pytest.mark.parametrize("labels", [Y, Y == 1, 1.0 * Y, 10**17 + Y], ids=lambda y: str(y[0]))
def test_numbers_held_as_objects_are_numbers(labels):
    boxed, svm = pd.Series(labels, dtype=object), wm.LinearSVM()
    right = np.mean(svm.fit(X, labels).predict(X) == labels)
    assert svm.score(X, boxed) == svm.fit(X, boxed).score(X, boxed) == right
    assert svm.classes_.tolist() == sorted(set(labels))
    found = wm.cross_validate(svm, X, boxed, scoring="f1_macro")
    assert found.scores == pytest.approx(cross_val_score(svm, X, Y, scoring="f1_macro"))


def masked(values):
    return np.ma.masked_array(values, np.arange(len(values)) == 3)


@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("y", lambda svm: svm.fit(X, masked(Y))),
        ("y", lambda svm: svm.fit(X, Y).score(X, masked(Y))),
        ("y", lambda svm: svm.fit(X, Y).margins(X, masked(Y))),
        ("y", lambda svm: wm.MinNormClassifier().fit(X, masked(Y))),
        ("y", lambda svm: wm.cross_validate(svm, X, masked(Y))),
        ("sample_weight", lambda svm: svm.fit(X, Y, masked(Y + 1))),
        ("sample_weight", lambda svm: svm.fit(X, Y).score(X, Y, masked(Y + 1))),
        ("sample_weight", lambda svm: wm.leave_one_out(svm, X, Y, sample_weight=masked(Y + 1))),
        ("groups", lambda svm: wm.cross_validate(svm, X, Y, groups=masked(np.arange(40)))),
        ("blocks", lambda svm: wm.permutation_test(svm, X, Y, blocks=masked(np.arange(40)))),
    ],
)
def test_a_masked_entry_is_refused(name, call):
    with pytest.raises(ValueError, match=f"{name} is masked at row 3"):
        call(wm.LinearSVM())


def test_a_mask_that_hides_nothing_is_accepted():
    model = wm.LinearSVM().fit(X, np.ma.masked_array(Y), np.ma.masked_array(np.ones(40), False))
    assert model.coef_ == pytest.approx(wm.LinearSVM().fit(X, Y).coef_)


WIDE = gaussian(120, 150)[0]
AGES = np.random.default_rng(0).integers(20, 60, 120)
HALVES = [(np.arange(60), np.arange(60, 120))]


@pytest.mark.parametrize("quantity", [AGES, 1.0 * AGES, np.arange(120) // 2 + np.arange(120) % 2])
@pytest.mark.parametrize(
    "call",
    [
        wm.LinearSVM().fit,
        wm.MinNormClassifier().fit,
        wm.LinearSVMCV([1.0], cv=HALVES).fit,
        lambda X, y: wm.cross_validate(wm.LinearSVM(), X, y, cv=HALVES),
    ],
)
def test_a_quantity_draws_one_warning(quantity, call):
    with pytest.warns(UserWarning, match="If y is a quantity.*regression") as caught:
        call(WIDE, quantity)
    assert len(caught) == 1


def test_that_warning_does_not_wait_for_the_fit():
    hard_margin = wm.LinearSVM(np.inf, multi_class="ovr")
    with pytest.warns(UserWarning, match="quantity"), pytest.raises(wm.NotSeparableError):
        hard_margin.fit(WIDE[:, :1], AGES)


@pytest.mark.parametrize(
    "classes",
    [AGES.astype(str), AGES // 5, AGES % 25, 100 + np.arange(120) % 30],
    ids=["text", "few", "numbered", "of one size"],
)
def test_classes_draw_none(classes):
    with warnings.catch_warnings(action="error"):
        assert wm.LinearSVM().fit(WIDE, classes).score(WIDE, classes) == 1


@pytest.mark.parametrize("first", [0, 1])
def test_one_row_for_each_of_many_numbered_classes_draws_no_warning(first):
    classes = first + np.arange(77)
    assert wm.LinearSVM().fit(WIDE[:77], classes).predict(WIDE[:77]).tolist() == classes.tolist()
