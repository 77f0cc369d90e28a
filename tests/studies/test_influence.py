"""`influence`, against deleting each row and fitting again."""

import tracemalloc
import warnings

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from marks import slow_after
from numpy.testing import assert_allclose
from samples import gaussian, measurements, study
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils import _safe_indexing

import widemargin as wm
from widemargin.inputs import kernels

X, y = gaussian(24, 3, noise=0.7)
THREE = gaussian(24, 3, noise=0.3, classes=3)[1]
TARGETS = measurements(24, 3)[1]
NEW = gaussian(5, 3, seed=1)[0]


def values(model, rows):
    return getattr(model, "decision_function", model.predict)(rows)


def refitted(model, X, y, new, **of_rows):
    def without(row):
        rows = np.delete(np.arange(len(y)), row)
        keywords = {name: own[rows] for name, own in of_rows.items() if own is not None}
        return values(clone(model).fit(_safe_indexing(X, rows), y[rows], **keywords), new)

    with warnings.catch_warnings(action="ignore"):
        whole = without([])
        return whole, np.array([whole - without(row) for row in range(len(y))])


def assert_as_refitted(model, X, y, new, **of_rows):
    found = wm.influence(model, X, y, new, **of_rows)
    whole, effects = refitted(model, X, y, new, **of_rows)
    tolerance = 1e-6 * max(1, abs(whole).max())
    assert_allclose(found.decision_values, whole, rtol=0, atol=tolerance)
    assert found.effects.shape == effects.shape
    assert_allclose(found.effects, effects, rtol=0, atol=tolerance)
    assert found.gap <= 1e-8
    return found


@pytest.mark.parametrize(
    ("model", "labels"),
    [
        (wm.LinearSVM(), np.array(["no", "yes"])[y]),
        (wm.LinearSVM(fit_intercept=False, loss="squared_hinge"), y),
        (wm.LinearSVM(loss="logistic"), y),
        (wm.LinearSVM(standardize=True, class_weight="balanced"), y),
        (wm.LinearSVM(l1_ratio=1), y),
        (wm.LinearSVM(l1_ratio=0.5, loss="squared_hinge"), THREE),
        (wm.LinearSVM(), THREE),
        (wm.LinearSVM(multi_class="ovr"), THREE),
        (wm.LinearSVM(multi_class="ovo"), THREE),
        (wm.LinearSVM(loss="logistic"), THREE),
        (wm.LinearSVM(), np.column_stack([y, THREE == 1]).astype(int)),
        (wm.MinNormClassifier(), THREE),
        (wm.LinearSVR(), TARGETS),
        (wm.LinearSVR(epsilon=0.3, loss="squared_epsilon_insensitive"), 100 * TARGETS),
        (wm.LinearSVR(l1_ratio=1), TARGETS),
        (wm.LinearSVMCV([0.01, 1.0], cv=2, probability=True), y),
        (wm.LinearSVRCV([0.01, 1.0], cv=2), TARGETS),
    ],
    ids=lambda value: "" if isinstance(value, np.ndarray) else repr(value),
)
def test_each_kind_of_model_equals_refitting(model, labels):
    assert_as_refitted(model, X, labels, NEW)


@pytest.mark.parametrize("seed", slow_after(3, range(30)))
@pytest.mark.filterwarnings("ignore:.*nearly constant")
def test_settings_in_combination_equal_refitting(seed):
    rows, labels, weights, settings = study(seed)
    if settings["multi_class"] == "ovo":  # whose votes tie on training rows
        settings["multi_class"] = "ovr"
    assert_as_refitted(wm.LinearSVM(**settings), rows, labels, rows[:4], sample_weight=weights)


def test_other_rows_than_support_vectors_have_exactly_none():
    model = wm.LinearSVM(10, multi_class="ovr")
    weights = np.arange(24) % 6
    found = wm.influence(model, X, THREE, NEW, sample_weight=weights)
    is_support = model.fit(X, THREE, weights).alpha_.T > 0
    assert 0 < is_support.mean() < 0.7
    assert not found.effects.any(axis=1)[~is_support].any()
    scaled = wm.influence(wm.LinearSVM(standardize=True), X, y, NEW, sample_weight=weights)
    assert not scaled.effects[weights == 0].any()


@pytest.mark.parametrize("loss", ["epsilon_insensitive", "squared_epsilon_insensitive"])
def test_rows_inside_a_regressions_tube_have_exactly_none(loss):
    model = wm.LinearSVR(10, epsilon=0.3 * TARGETS.std(), loss=loss)
    found = wm.influence(model, X, TARGETS, NEW)
    assert len(model.fit(X, TARGETS).support_) < len(X)
    assert found.effects.any(axis=1).nonzero()[0].tolist() == model.support_.tolist()
    assert_as_refitted(model, X, TARGETS, NEW)


@pytest.mark.parametrize("seed", range(3))
def test_a_row_that_is_no_support_vector_can_decide_a_tie_under_l1(seed):
    words = 1.0 * (np.random.default_rng(seed).random((29, 40)) < 0.15)
    assert_as_refitted(wm.LinearSVM(5.0, l1_ratio=1), words[:24], y, words[24:])


def test_a_row_that_is_no_support_vector_can_bound_the_intercept():
    # w = 0.2, and the rows 2 and 5 hold b within -0.4 and 0.2.
    rows, labels = np.array([[-20.0], [-9], [-6], [-1], [1], [7], [8], [30]]), np.arange(8) > 3
    model = wm.LinearSVM(0.1)
    assert model.fit(rows, labels).support_.tolist() == [3, 4]
    found = assert_as_refitted(model, rows, labels, [[0.0]])
    assert found.effects[[0, 1, 2, 5, 6, 7], 0] == pytest.approx([0, 0, -0.3, 0.1, 0, 0])
    assert not found.effects[[0, 1, 6, 7]].any()


@pytest.mark.parametrize("seed", slow_after(2, range(12)))
def test_intercepts_that_are_not_unique_equal_refitting(seed):
    rng = np.random.default_rng(seed)
    labels = np.arange(18) % 3
    rows = rng.standard_normal((18, 2)) + 4 * np.eye(3)[labels, :2]
    C = 10 ** rng.uniform(-2, -1)
    for multi_class in "ovr", "ovo", "crammer_singer":
        assert_as_refitted(wm.LinearSVM(C, multi_class=multi_class), rows, labels, NEW[:, :2])
    assert_as_refitted(wm.LinearSVR(C, epsilon=1.5), rows, rows.sum(axis=1), NEW[:, :2])


@pytest.mark.parametrize(
    ("model", "labels"),
    [
        (wm.LinearSVM(), y),
        (wm.LinearSVM(multi_class="ovo"), THREE),
        (wm.LinearSVM(loss="logistic"), THREE),
        (wm.LinearSVMCV([0.1, 1], cv=2, probability=True), y),
        (wm.LinearSVR(), 50 + 10 * TARGETS),
    ],
)
@pytest.mark.parametrize("most_factored_rows", [0, 1000])
def test_a_given_kernel_is_as_its_features(model, labels, most_factored_rows, monkeypatch):
    monkeypatch.setattr(kernels, "MOST_FACTORED_ROWS", most_factored_rows)
    expected = wm.influence(model, X + 3, labels, NEW)
    on_kernel = clone(model).set_params(kernel="precomputed")
    found = wm.influence(on_kernel, (X + 3) @ (X + 3).T, labels, NEW @ (X + 3).T)
    assert_allclose(found.effects, expected.effects, atol=1e-6)
    assert_allclose(found.decision_values, expected.decision_values, atol=1e-6)


def test_pipelines_learn_their_steps_again():
    assert_as_refitted(make_pipeline(StandardScaler(), SelectKBest(k=2), wm.LinearSVM()), X, y, NEW)
    with_missing = np.where(np.eye(5, 3), np.nan, NEW)
    assert_as_refitted(make_pipeline(SimpleImputer(), wm.LinearSVR()), X, TARGETS, with_missing)


@pytest.mark.slow
def test_pipelines_take_tables_and_text():
    table = pd.DataFrame({"size": X[:, 0], "site": np.array(["a", "b"])[np.arange(24) % 2]})
    columns = make_column_transformer((OneHotEncoder(), ["site"]), remainder="passthrough")
    assert_as_refitted(make_pipeline(columns, wm.LinearSVM()), table, THREE, table[:3])
    texts = ["good fine", "good day", "fine day", "bad day", "bad awful", "awful"]
    model = make_pipeline(TfidfVectorizer(), wm.LinearSVM())
    assert_as_refitted(model, texts, np.arange(6) > 2, ["good but awful"])


def test_groups_shape_only_a_search():
    groups = np.arange(24) // 3
    assert_as_refitted(wm.LinearSVMCV([0.01, 1], cv=GroupKFold(2)), X, y, NEW, groups=groups)
    with pytest.raises(ValueError, match="deletes single rows"):
        wm.influence(wm.LinearSVM(), X, y, NEW, groups=groups)


@pytest.mark.parametrize("steps", [[], [StandardScaler()]])
def test_the_only_row_of_a_class_has_an_infinite_effect_on_it(steps):
    labels = np.where(np.arange(24) == 5, 2, y)
    model = make_pipeline(*steps, wm.LinearSVM(multi_class="ovr"))
    found = wm.influence(model, X, labels, NEW)
    without = values(clone(model).fit(np.delete(X, 5, axis=0), np.delete(y, 5)), NEW)
    expected = found.decision_values - np.column_stack([-without, without, np.full(5, -np.inf)])
    assert_allclose(found.effects[5], expected, atol=1e-7)
    assert np.isfinite(np.delete(found.effects, 5, axis=0)).all()


def test_the_only_row_of_one_of_two_classes_is_refused():
    with pytest.raises(ValueError, match="Only one row has the class 'ill'"):
        wm.influence(wm.LinearSVM(), X, ["ill"] + 23 * ["well"], NEW)


def test_a_class_without_weight_has_no_column():
    weights = 1.0 * (THREE != 1)
    found = assert_as_refitted(wm.LinearSVM(), X, THREE, NEW, sample_weight=weights)
    assert found.effects.shape == (24, 5)


def test_any_storage_and_number_of_threads_give_the_same():
    expected = wm.influence(wm.LinearSVM(), X, y, NEW, n_jobs=1).effects
    for convert in sp.csr_array, pd.DataFrame, np.ndarray.tolist:
        found = wm.influence(wm.LinearSVM(), convert(X), y, convert(NEW), n_jobs=2)
        assert_allclose(found.effects, expected, atol=1e-9)


@pytest.mark.slow
def test_memory_does_not_grow_as_the_rows_times_the_columns():
    rows, labels = gaussian(300, 50)
    wide = sp.hstack([sp.csr_array(rows), sp.csr_array((300, 200_000))], format="csr")
    wm.influence(wm.LinearSVM(), wide[:20], labels[:20], wide[:2])
    tracemalloc.start()
    wm.influence(wm.LinearSVM(1e-3), wide, labels, wide[:2], n_jobs=1)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 8 * 300 * 200_000 / 4


def test_unsuitable_new_rows_are_named():
    table = pd.DataFrame(X, columns=list("abc"))
    faults = [
        (wm.LinearSVM(), X, NEW[:, :2], "X_new has 2 columns, and X has 3"),
        (wm.LinearSVM(), X, NEW[0], "X_new cannot be predicted.*2D array"),
        (wm.LinearSVM(), X, NEW * np.nan, "X_new cannot be predicted.*NaN"),
        (wm.LinearSVM(), table, table[list("acb")], "column 'c' where X has 'b'"),
        (wm.LinearSVM(kernel="precomputed"), X @ X.T, NEW, "3 columns, and there are 24 training"),
        (make_pipeline(StandardScaler(), wm.LinearSVM()), X, NEW[:, :2], "X_new .* 2 features"),
    ]
    for model, rows, new, message in faults:
        with pytest.raises(ValueError, match=message):
            wm.influence(model, rows, y, new)
