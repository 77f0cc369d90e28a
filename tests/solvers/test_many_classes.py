"""The routes for many classes, against weak duality in NumPy and fits of one problem at a time."""

import itertools
import pickle
import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
from marks import slow_after
from numpy.testing import assert_allclose, assert_array_equal
from reference import assert_certified, assert_witness, clarabel_svm
from samples import clusters, gaussian, word_counts
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize
from sklearn.svm import SVC
from stress.judge import judge
from stress.problems import Case

from widemargin import LinearSVM, NotSeparableError, load_model, save_model
from widemargin.solvers import one_vs_one
from widemargin.solvers.crammer_singer import block_pivots, entries
from widemargin.solvers.gram import pairs as gram_pairs
from widemargin.solvers.screening import rare_classes

SETTINGS = [
    {},
    {"loss": "squared_hinge", "fit_intercept": False},
    {"C": np.inf},
    {"C": 0.01, "standardize": True, "class_weight": "balanced"},
    {"C": 1000.0, "loss": "squared_hinge", "standardize": True},
]


def routes(model):
    return {certificate.route for certificate in model.certificates_}


def assert_truly_optimal(X, y, weights, **settings):
    settings = {"class_weight": None, "multi_class": "ovr"} | settings
    assert judge(Case(X, y, weights, settings, "")).outcome == "optimal"


# Rows that repeat


@pytest.mark.parametrize("storage", [np.array, sp.csr_array])
def test_copies_of_a_row_share_their_multipliers_in_newtons_rounds(storage, monkeypatch):
    monkeypatch.setattr(block_pivots, "finish", lambda *_: None)
    rng = np.random.default_rng(0)
    distinct = rng.standard_normal((20, 220)) * 10 ** rng.uniform(-3, 2, 220) + 5
    X, y = np.tile(distinct, (3, 1)), np.tile(np.arange(20) % 3, 3)
    y[:5] = (y[:5] + 1) % 3  # these are no copies, and make the others reach their bounds
    weights = rng.uniform(0.5, 2, 60)
    model = LinearSVM(multi_class="crammer_singer").fit(storage(X), y, weights)
    assert model.certificate_.route == "coordinate descent, Newton"
    per_weight = model.alpha_ / weights
    assert_allclose(per_weight[:, 20:40], per_weight[:, 40:], atol=1e-12)
    assert_truly_optimal(storage(X), y, weights, multi_class="crammer_singer")


# Rare classes


@pytest.mark.parametrize("settings", slow_after(3, SETTINGS), ids=str)
def test_rare_classes_are_solved_on_working_sets(settings):
    X, y = clusters(2400, 80, 20)
    X = X.astype(np.float32)
    weights = np.random.default_rng(0).integers(0, 8, len(y)) / 4
    model = LinearSVM(**settings, multi_class="ovr").fit(X, y, weights)
    assert all(
        route.startswith("working sets") and "Newton" not in route for route in routes(model)
    )
    assert_truly_optimal(X, y, weights, **settings)


def test_rare_labels_share_the_route_and_a_warm_start_gives_the_same():
    X, y = clusters(2400, 80, 40)
    Y = np.column_stack([y < 2, (y == 1) | (y == 7), y != 9])
    model = LinearSVM(0.5, warm_start=True).fit(X, Y).set_params(C=2.0).fit(X, Y)
    assert all(route.startswith("working sets") for route in routes(model))
    for w, labels in zip(model.coef_, Y.T, strict=True):
        assert_allclose(w, LinearSVM(2.0, solver="newton").fit(X, labels).coef_[0], atol=1e-8)


def test_a_label_that_no_row_has_may_join_rare_ones():
    X, y = clusters(2400, 80, 40)
    Y = np.column_stack([y == 1, y == 2, y == 99])
    with pytest.warns(UserWarning, match="never vary"):
        model = LinearSVM(fit_intercept=False).fit(X, Y)
    assert model.certificate_.status == "optimal"
    assert not model.predict(X)[:, 2].any()


def test_a_working_set_that_grows_too_large_is_handed_on(monkeypatch):
    monkeypatch.setattr(rare_classes, "MOST_ROWS", 300)
    X, _ = gaussian(3000, 40)
    y = np.arange(3000) < 100  # inside the other class, so that nearly every row counts
    model = LinearSVM(loss="squared_hinge").fit(X, y)
    assert model.certificate_.route.startswith("working sets")
    assert "Newton" in model.certificate_.route
    assert_certified(model, X, y)


def test_a_rare_class_without_a_hard_margin_gets_a_witness():
    X, _ = gaussian(3000, 40)
    y = np.arange(3000) < 100
    with pytest.raises(NotSeparableError) as refusal:
        LinearSVM(np.inf).fit(X, y)
    assert_witness(refusal.value.witness, X, 2.0 * y - 1)


# One-vs-one


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("settings", SETTINGS, ids=str)
def test_small_pairs_are_solved_together(settings, form, monkeypatch):
    monkeypatch.delattr(one_vs_one, "certified")  # so that no pair can fall back
    X, y = clusters(150, 40, 6)
    weights = np.random.default_rng(0).integers(0, 8, len(y)) / 4
    assert_truly_optimal(form(X + 3), y, weights, multi_class="ovo", **settings)


def test_the_pairs_attributes_are_those_of_two_class_fits():
    X, y = clusters(90, 5, 6)
    weights = 1.0 * (np.arange(90) % 7 > 0)
    model = LinearSVM(3.0, multi_class="ovo").fit(X, y, weights)
    beta = np.zeros((15, 90))
    for pair, classes in enumerate(itertools.combinations(range(6), 2)):
        rows = np.isin(y, classes) & (weights > 0)
        signs = np.where(y[rows] == classes[1], 1.0, -1.0)
        w, _, _ = clarabel_svm(X[rows], signs, np.full(len(signs), 3.0))
        assert_allclose(model.coef_[pair], w, atol=1e-5)
        beta[pair, rows] = signs * LinearSVM(3.0).fit(X[rows], signs).alpha_[0]
    assert_allclose(model.alpha_, abs(beta), atol=1e-8)
    assert_array_equal(model.support_, np.flatnonzero(beta.any(axis=0)))
    assert_allclose(model.dual_coef_, beta[:, model.support_], atol=1e-8)


def test_a_spoiled_pair_is_caught_and_fitted_again(monkeypatch):
    def spoiled(*arguments, solve=gram_pairs.solve):
        answers = solve(*arguments)
        answers.intercepts[4] += 1e-4
        return answers

    X, y = clusters(150, 40, 6)
    expected = LinearSVM(multi_class="ovo").fit(X, y)
    route = one_vs_one.PAIRS_ON_GRAM_BLOCKS._replace(run=spoiled)
    monkeypatch.setattr(one_vs_one, "PAIRS_ON_GRAM_BLOCKS", route)
    assert_allclose(LinearSVM(multi_class="ovo").fit(X, y).intercept_, expected.intercept_)


def test_pairs_that_are_solved_together_heed_max_time():
    with pytest.warns(ConvergenceWarning, match="15 of 15 problems.*max_time"):
        LinearSVM(multi_class="ovo", max_time=1e-9).fit(*clusters(150, 40, 6))


def test_an_inseparable_pair_among_many_is_named():
    X, y = clusters(150, 40, 6)
    X[np.flatnonzero(y == 4)[0]] = X[np.flatnonzero(y == 2)[0]]
    with pytest.raises(NotSeparableError, match="class 2 from 4") as refusal:
        LinearSVM(np.inf, multi_class="ovo").fit(X, y)
    assert_witness(refusal.value.witness, X, np.where(y == 4, 1.0, -1.0))


def test_a_refit_forgets_the_matrices_that_were_built():
    X, y = clusters(150, 40, 6)
    model = LinearSVM(multi_class="ovo", warm_start=True)
    assert not hasattr(model, "alpha_")
    assert model.fit(X, y).alpha_.max() > 0.1
    assert model.set_params(C=0.1).fit(X, y).alpha_.max() == 0.1
    assert model.fit(X[:100], y[:100]).alpha_.shape == (15, 100)
    assert model.set_params(multi_class="ovr").fit(X, y).dual_coef_.shape[0] == 6


@pytest.mark.slow
def test_two_hundred_classes_need_little_memory(tmp_path):
    X, y = clusters(2000, 16, 200)
    matrix_bytes = 8 * 19_900 * 2000
    model = LinearSVM(multi_class="ovo").fit(X[:200], y[:200] % 10)  # loads the compiled code
    tracemalloc.start()
    predicted = model.fit(X, y).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < matrix_bytes * 0.75
    assert (predicted == SVC(kernel="linear", break_ties=True).fit(X, y).predict(X)).mean() > 0.98
    assert model.alpha_.shape == (19_900, 2000)
    assert len(pickle.dumps(model)) < matrix_bytes / 20
    save_model(model, tmp_path / "m")
    assert (tmp_path / "m").stat().st_size < matrix_bytes / 20
    assert_array_equal(load_model(tmp_path / "m").alpha_, model.alpha_)


def test_votes_counted_in_bands_are_the_same(monkeypatch):
    X, y = clusters(150, 40, 6)
    model = LinearSVM(multi_class="ovo").fit(X, y)
    expected = model.decision_function(X)
    monkeypatch.setattr("widemargin.model.model.SCORES_AT_ONCE", 100)
    assert_allclose(model.decision_function(X), expected)
    assert_allclose(model.decision_function(sp.csr_array(X)), expected)
    X[140, 3] = np.nan
    with pytest.raises(ValueError, match="140"):
        model.predict(X)


# Crammer and Singer's problem


def documents():
    X, y = word_counts(500, 3000, classes=4)
    return normalize(X), y


@pytest.mark.parametrize("factored", [False, True])
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("make", [lambda: clusters(600, 80, 10), documents])
def test_the_joint_problem_is_finished_by_block_pivots(make, fit_intercept, factored, monkeypatch):
    monkeypatch.setattr(entries.EntryEquations, "limit", lambda *_: 0 if factored else 2000)
    X, y = make()
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
    settings = {"multi_class": "crammer_singer", "fit_intercept": fit_intercept}
    model = LinearSVM(**settings).fit(X, y, weights)
    assert model.certificate_.route == "coordinate descent, block pivots"
    assert_truly_optimal(X, y, weights, **settings)
    warm = LinearSVM(0.5, warm_start=True, **settings).fit(X, y).set_params(C=1).fit(X, y, weights)
    assert_allclose(warm.coef_, model.coef_, atol=1e-8)
