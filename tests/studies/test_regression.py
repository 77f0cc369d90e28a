"""Regression in the functions of many fits, against scikit-learn's loops over single fits."""

import numpy as np
import pytest
import scipy.sparse as sp
from marks import slow_after
from numpy.testing import assert_allclose, assert_array_equal
from plain.preparation import confound_coefficients, less_confounds
from samples import measurements
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.feature_selection import RFE, SelectKBest, SelectPercentile, f_regression
from sklearn.metrics import get_scorer, r2_score
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    LeaveOneOut,
    check_cv,
    cross_val_predict,
    cross_val_score,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

import widemargin as wm
from widemargin.problem.tube import TUBE_LOSSES
from widemargin.resampling.fitters.plain import PlainFitter
from widemargin.solvers.gram import many
from widemargin.steps.refitted import Refit

X, y = measurements(30, 50)
y = 40 * y
SVR = wm.LinearSVR(epsilon=4)


def correlation(model, X, y):
    return np.corrcoef(model.predict(X), y)[0, 1]


def draw(seed):
    """A model, its data, and the keywords of a cross-validation."""
    rng = np.random.default_rng(seed)

    def pick(*options):
        return options[rng.integers(len(options))]

    n, d = pick((24, 60), (30, 28), (45, 8))
    X, y = measurements(n, d, seed)
    unit = pick(1, 1e-4, 300)
    loss = pick(*TUBE_LOSSES)
    C = pick(0.01, 0.3, 10) * (1 if "squared" in loss else unit)
    settings = {"epsilon": pick(0, 0.2) * unit, "loss": loss, "standardize": pick(False, True)}
    settings["fit_intercept"] = pick(True, True, False)
    model = pick(*2 * [wm.LinearSVR(C, **settings)], wm.LinearSVRCV([C, C / 30], cv=3, **settings))
    steps = pick(
        [],
        [],
        [StandardScaler(), SelectKBest(f_regression, k=6)],
        [SelectPercentile(f_regression, percentile=60), PCA(3)],
        [MinMaxScaler()],
    )
    keywords = {
        "cv": pick(3, KFold(4, shuffle=True, random_state=0)),
        "scoring": pick(None, "neg_mean_squared_error", "neg_mean_absolute_error", correlation),
        "sample_weight": pick(None, rng.uniform(0.5, 2, n)),
        "confounds": pick(None, None, rng.standard_normal((n, 2))),
    }
    X = X * 10 ** rng.uniform(-1, 1, d)
    return make_pipeline(*steps, model), X, unit * (y + pick(0, 100)), keywords


def plain_scores(pipeline, X, y, cv, scoring, sample_weight, confounds):
    weights = np.ones(len(y)) if sample_weight is None else sample_weight
    scores = []
    predictions = np.empty(len(y))
    for train, test in check_cv(cv).split(X):
        clean = X
        if confounds is not None:
            fit = confound_coefficients(X[train], confounds[train], weights[train])
            clean = less_confounds(X, confounds, fit)
        last_name, _ = pipeline.steps[-1]
        given = {f"{last_name}__sample_weight": weights[train]}
        model = clone(pipeline).fit(clean[train], y[train], **given)
        scores.append(get_scorer(scoring or "r2")(model, clean[test], y[test]))
        predictions[test] = model.predict(clean[test])
    return np.array([r2_score(y, predictions)] if scoring is None else scores)


@pytest.mark.parametrize("seed", slow_after(12, range(60)))
def test_folds_and_relabellings_equal_a_plain_loop(seed):
    pipeline, X, y, keywords = draw(seed)
    found = wm.cross_validate(pipeline, X, y, **keywords)
    assert_allclose(found.scores, plain_scores(pipeline, X, y, **keywords), rtol=1e-6)
    test = wm.permutation_test(pipeline, X, y, n_permutations=3, **keywords)
    expected = [plain_scores(pipeline, X, t, **keywords).mean() for t in y[test.permutations]]
    assert_allclose(test.permutation_scores, expected, rtol=1e-6)


@pytest.mark.parametrize("steps", [[], [StandardScaler(), SelectKBest(f_regression, k=35)]])
def test_relabellings_need_no_plain_fit(steps, monkeypatch):
    monkeypatch.delattr(PlainFitter, "_fit_one")
    monkeypatch.delattr(Refit, "fit")
    assert wm.permutation_test(make_pipeline(*steps, SVR), X, y, n_permutations=20).gap <= 1e-9


@pytest.mark.parametrize("loss", TUBE_LOSSES)
def test_relabellings_of_wide_data_come_from_a_tableau(loss, monkeypatch):
    X, y = measurements(30, 300)
    model = wm.LinearSVR(0.01, loss=loss)
    left_over = []
    by_active_set = many._by_active_set

    def counted(gram, duals, B, *others):
        left_over.append(len(B))
        by_active_set(gram, duals, B, *others)

    monkeypatch.setattr(many, "_by_active_set", counted)
    found = wm.permutation_test(model, X, y, n_permutations=10)
    assert sum(left_over) < 10 * 5 / 2
    expected = [r2_score(t, cross_val_predict(model, X, t)) for t in y[found.permutations]]
    assert_allclose(found.permutation_scores, expected)


@pytest.mark.parametrize("epsilon", [0, 4])
@pytest.mark.parametrize("d", [5, 50])
def test_folds_of_one_row_are_pooled(d, epsilon):
    model = wm.LinearSVR(epsilon=epsilon)
    expected = cross_val_predict(model, X[:, :d], y, cv=LeaveOneOut())
    left_out = wm.leave_one_out(model, sp.csr_array(X[:, :d]), y)
    folds = wm.cross_validate(model, X[:, :d], y, cv=LeaveOneOut())
    for found in left_out, folds:
        assert_allclose(found.predictions, expected)
        assert found.score == pytest.approx(r2_score(y, expected))
    assert folds.pooled
    assert folds.confusion is None
    assert folds.interval[0] < folds.score < folds.interval[1]


def test_the_default_folds_are_not_stratified():
    whole = y.round(-1)
    groups = np.arange(30) % 6
    found = wm.cross_validate(SVR, X, whole, cv=3, groups=groups, pooled=False, return_models=True)
    assert_allclose(found.scores, cross_val_score(SVR, X, whole, cv=GroupKFold(3), groups=groups))
    by_fold = wm.cross_validate(SVR, X, whole, pooled=False)
    assert_allclose(by_fold.scores, cross_val_score(SVR, X, whole))
    assert isinstance(found.models[0], wm.LinearSVR)


def test_weights_paths_and_elimination():
    path = wm.regularization_path(SVR, X, y, Cs=[3.0, 0.01])
    for C, coef, intercept in zip(path.Cs, path.coefs, path.intercepts, strict=True):
        expected = clone(SVR).set_params(C=C).fit(X, y)
        assert_allclose(X @ coef[0] + intercept, expected.predict(X))
    ranking = wm.eliminate_features(SVR, X, y, n_features=5).ranking
    assert_array_equal(ranking, RFE(SVR, n_features_to_select=5, step=0.1).fit(X, y).ranking_)
    maps = [np.random.default_rng(seed).permutation(30) for seed in range(5)]
    true, *null = (abs(clone(SVR).fit(X, t).coef_) for t in [y, *y[maps]])
    found = wm.weight_significance(SVR, X, y, statistic="weight", permutations=maps)
    assert_allclose(found.pvalues[0], (1 + (np.array(null) >= true).sum(axis=0)) / 6)
    assert wm.activation_pattern(clone(SVR).fit(X, y), X).shape == (50,)


def test_maps():
    epochs = X[:, :12].reshape(30, 4, 3)
    found = wm.decode_over_time(
        SVR, epochs, y, generalize=True, cv=2, pooled=False, n_permutations=2
    )

    def matrix(y):
        scores = np.zeros((3, 3))
        for train, test in KFold(2).split(X):
            for time in range(3):
                model = clone(SVR).fit(epochs[train, :, time], y[train])
                scores[time] += [model.score(epochs[test, :, t], y[test]) / 2 for t in range(3)]
        return scores

    assert_allclose(found.scores, matrix(y))
    assert_allclose(found.null_maxima, [matrix(t).max() for t in y[found.permutations]])


def test_a_tube_that_holds_a_folds_rows_is_warned_of_once():
    with pytest.warns(UserWarning, match="In at least one fit.*Lower epsilon") as caught:
        found = wm.cross_validate(wm.LinearSVR(epsilon=1e4), X, y)
    assert len(caught) == 1
    assert found.predictions[0] == pytest.approx((y[6:].min() + y[6:].max()) / 2)
