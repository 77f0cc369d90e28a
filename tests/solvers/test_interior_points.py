"""Crammer and Singer's problem on few columns, against Clarabel, Newton's rounds and plain fits."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from reference import clarabel_crammer_singer
from samples import clusters, gaussian
from sklearn.base import clone
from sklearn.datasets import load_diabetes, load_iris, load_wine
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import KFold
from stress.judge import judge
from stress.problems import Case, case

from widemargin import LinearSVM, cross_validate
from widemargin.resampling.fitters.plain import PlainFitter
from widemargin.solvers.crammer_singer import factored
from widemargin.solvers.crammer_singer.interior import solve as interior

JOINT = {"multi_class": "crammer_singer"}


def overlapping(n, d, k, distance=1.5):
    rng = np.random.default_rng(0)
    y = rng.permutation(n) % k
    return rng.standard_normal((n, d)) + distance * rng.standard_normal((k, d))[y], y


def noise():
    return overlapping(150, 2, 5, distance=0)


def indicators():
    rng = np.random.default_rng(0)
    X = 1.0 * (rng.random((200, 20)) < 0.15)
    return sp.csr_array(X), (X @ rng.standard_normal((20, 4)) + rng.random((200, 4))).argmax(axis=1)


def repeated():
    X, y = overlapping(60, 3, 4)
    return np.tile(np.c_[X, X[:, 0], np.zeros(60)], (2, 1)), np.tile(y, 2)


DATA = {
    "more classes than a list holds": lambda: overlapping(240, 3, 12),
    "classes that tie": lambda: overlapping(240, 1, 12),
    "unscaled": lambda: load_wine(return_X_y=True),
    "no signal": noise,
    "sparse": indicators,
    "repeated rows and columns": repeated,
    "fewer rows than weights": lambda: overlapping(64, 30, 8, distance=0.2),
}


def assert_same_classes_tie(scores, other_scores):
    """Exactly, and in every row."""
    ties = [(each[:, None] == each[:, :, None]).all(axis=0) for each in (scores, other_scores)]
    assert_array_equal(*ties)


def objective(model, X, y, costs):
    scores = X @ model.coef_.T + model.intercept_
    leads = scores + (y[:, None] != np.arange(scores.shape[1]))
    losses = leads.max(axis=1) - scores[np.arange(len(y)), y]
    return (model.coef_**2).sum() / 2 + costs @ losses


@pytest.mark.filterwarnings("ignore:.*w = 0")
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("C", [0.01, 1, 100])
@pytest.mark.parametrize("name", DATA)
def test_interior_points_alone_reach_clarabels_optimum(name, C, fit_intercept):
    X, y = DATA[name]()
    weights = np.random.default_rng(1).uniform(0.2, 3, len(y))
    model = LinearSVM(C, fit_intercept=fit_intercept, **JOINT).fit(X, y, weights)
    assert model.certificate_.route == "interior point"
    assert model.certificate_.gap <= 1e-10
    W, _, least = clarabel_crammer_singer(X, y, C * weights, fit_intercept)
    assert objective(model, X, y, C * weights) == pytest.approx(least, rel=1e-7)
    assert_allclose(model.coef_, W, atol=1e-4)


@pytest.mark.parametrize("C", [1e-3, 1])
@pytest.mark.parametrize("name", ["more classes than a list holds", "classes that tie", "sparse"])
def test_the_model_is_that_of_newtons_rounds(name, C):
    X, y = DATA[name]()
    model = LinearSVM(C, **JOINT).fit(X, y)
    by_newton = LinearSVM(C, solver="newton", **JOINT).fit(X, y)
    assert_allclose(model.coef_, by_newton.coef_, atol=1e-9)
    assert_allclose(model.intercept_, by_newton.intercept_, atol=1e-9)
    assert_same_classes_tie(model.decision_function(X), by_newton.decision_function(X))


def test_newtons_rounds_finish_what_the_steps_leave(monkeypatch):
    X, y = overlapping(240, 3, 12)
    exact = LinearSVM(**JOINT).fit(X, y)
    monkeypatch.setattr(interior, "MOST_STEPS", exact.n_iter_ - 2 - len(exact.classes_))
    model = LinearSVM(**JOINT).fit(X, y)
    assert model.certificate_.route == "interior point, Newton"
    assert_allclose(model.coef_, exact.coef_, atol=1e-9)


def test_steps_that_break_down_still_leave_a_start(monkeypatch):
    X, y = overlapping(240, 3, 12)
    exact = LinearSVM(**JOINT).fit(X, y)
    advance = interior._advance
    steps = []

    def never_finishing(data, work, progress):
        found = interior.Progress(*advance(data, work, progress._replace(finishing_gap=0.0)))
        steps.append(found)
        if progress.gap < interior.FINISHING_GAP:
            work.point.W[:] = np.nan
            return found._replace(gap=np.nan)
        return found._replace(finishing_gap=progress.finishing_gap)

    monkeypatch.setattr(interior, "_advance", never_finishing)
    model = LinearSVM(**JOINT).fit(X, y)
    assert model.certificate_.route == "interior point, Newton"
    assert_allclose(model.coef_, exact.coef_, atol=1e-9)
    assert model.n_iter_ - len(steps) < LinearSVM(solver="newton", **JOINT).fit(X, y).n_iter_ / 2


def test_sweeps_that_make_no_headway_hand_over():
    X, y = overlapping(600, 30, 20, distance=0.1)
    model = LinearSVM(**JOINT).fit(X, y)
    assert model.certificate_.route == "coordinate descent, interior point"
    assert judge(Case(X, y, None, JOINT | {"class_weight": None}, "")).outcome == "optimal"


def test_a_fit_that_is_cut_short_has_a_true_gap():
    X, y = overlapping(240, 3, 12)
    least = LinearSVM(**JOINT).fit(X, y).certificate_.primal
    with pytest.warns(ConvergenceWarning):
        model = LinearSVM(max_iter=6, **JOINT).fit(X, y)
    assert model.certificate_.status == "iteration_limit"
    assert 0 < model.certificate_.dual < least < model.certificate_.primal


def test_a_loose_tol_ends_the_steps_early():
    X, y = overlapping(240, 3, 12)
    exact, loose = (LinearSVM(tol=tol, **JOINT).fit(X, y) for tol in (1e-8, 1e-2))
    assert loose.certificate_.status == "optimal"
    assert loose.n_iter_ < exact.n_iter_


def test_constant_columns_under_uneven_weights_take_few_steps():
    X, y, weights, settings, _ = case(4945, 1)
    with pytest.warns(UserWarning, match="w = 0"):
        model = LinearSVM(**settings).fit(X, y, weights)
    assert model.certificate_.route == "interior point"
    assert model.n_iter_ < 20


# Many classes of a few rows each


def assert_is_clarabels(model, X, y):
    W, _, least = clarabel_crammer_singer(X, y, np.ones(len(y)), True)
    assert model.certificate_.status == "optimal"
    assert objective(model, X, y, np.ones(len(y))) == pytest.approx(least, rel=1e-7)
    assert_allclose(model.coef_, W, atol=1e-4)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*classes")
def test_interior_points_finish_a_regressions_targets_taken_as_classes():
    X, targets = load_diabetes(return_X_y=True)
    _, y = np.unique(targets, return_inverse=True)
    model = LinearSVM().fit(X, y)
    assert model.certificate_.route.endswith("interior point")
    assert objective(model, X, y, np.ones(len(y))) == pytest.approx(model.certificate_.dual)
    assert model.certificate_.gap <= 1e-10


def test_newtons_matrix_is_the_same_from_one_product(monkeypatch):
    X, y = overlapping(160, 2, 20)
    by_pairs = LinearSVM(solver="newton").fit(X, y)
    monkeypatch.setattr(factored, "PAIRS_PER_ROW", 0)
    model = LinearSVM(solver="newton").fit(X, y)
    assert_is_clarabels(model, X, y)
    assert model.n_iter_ == pytest.approx(by_pairs.n_iter_, rel=0.3)


def test_longer_sweeps_let_the_pivots_finish_what_is_too_large_to_factor(monkeypatch):
    X, y = clusters(600, 10, 200)
    by_interior_points = LinearSVM().fit(X, y)
    assert by_interior_points.certificate_.route.endswith("interior point")
    monkeypatch.setattr(interior, "MOST_UNKNOWNS", 0)
    model = LinearSVM().fit(X, y)
    assert model.certificate_.route == "coordinate descent, block pivots"
    assert_allclose(model.coef_, by_interior_points.coef_, atol=1e-8)


def test_sweeps_show_that_a_hard_margin_exists_and_never_that_none_does():
    X, y = clusters(400, 60, 10)
    model = LinearSVM(np.inf, **JOINT).fit(X, y)
    assert "Newton" not in model.certificate_.route
    assert objective(model, X, y, np.ones(len(y))) == pytest.approx((model.coef_**2).sum() / 2)
    first, second, other = *np.flatnonzero(y == 0)[:2], np.argmax(y == 1)
    X[other] = (X[first] + X[second]) / 2
    with pytest.raises(ValueError, match="separa"):
        LinearSVM(np.inf, **JOINT).fit(X, y)


# Batches


def shuffled_iris():
    X, y = load_iris(return_X_y=True)
    return X, np.random.default_rng(0).permutation(y)


@pytest.fixture
def plain_fits(monkeypatch):
    """The numbers of tasks that a batch hands on."""
    sizes = []
    fit = PlainFitter.fit

    def counted(self, tasks, *arguments):
        sizes.append(tasks.size)
        return fit(self, tasks, *arguments)

    monkeypatch.setattr(PlainFitter, "fit", counted)
    return sizes


def assert_folds_are_plain_fits(model, X, y):
    folds = list(KFold(4, shuffle=True, random_state=0).split(y))
    found = cross_validate(model, X, y, cv=folds)
    assert found.gap <= 1e-8
    for train, test in folds:
        plain = clone(model).fit(X[train], y[train])
        scores = plain.decision_function(X[test])
        assert_allclose(found.decision_values[test], scores, atol=1e-8)
        assert_same_classes_tie(found.decision_values[test], scores)


@pytest.mark.filterwarnings("ignore:.*w = 0")
@pytest.mark.parametrize(
    "settings", [{}, {"C": 1e-3, "class_weight": "balanced"}, {"C": 30, "fit_intercept": False}]
)
@pytest.mark.parametrize("make", [*DATA.values(), shuffled_iris])
def test_a_batch_gives_the_plain_fits_without_their_help(make, settings, plain_fits):
    assert_folds_are_plain_fits(LinearSVM(**JOINT, **settings), *make())
    assert plain_fits == []


@pytest.mark.parametrize("part", ["W", "beta"])
def test_a_spoiled_answer_in_a_batch_is_caught(part, plain_fits, monkeypatch):
    solve_many = interior.solve_many

    def spoiled(*arguments):
        answers = solve_many(*arguments)
        getattr(answers, part)[0, 0] *= 1.001
        return answers

    monkeypatch.setattr(interior, "solve_many", spoiled)
    assert_folds_are_plain_fits(LinearSVM(**JOINT), *gaussian(120, 4, classes=3))
    assert sum(plain_fits) > 0
