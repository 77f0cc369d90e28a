import numpy as np
import pytest
from samples import gaussian
from sklearn.model_selection import GroupKFold, KFold, cross_val_predict, cross_val_score

import widemargin as wm
from widemargin.resampling.fitters.gram import GramFitter


def test_ties_go_to_the_smallest_C():
    X, y = gaussian(30, 400)
    model = wm.LinearSVMCV([100, 1, np.inf, 10]).fit(X, y)  # all are the hard margin
    assert model.C_ == 1
    assert model.cv_results_["rank_test_score"].tolist() == [1, 1, 1, 1]


def test_the_path_stops_working_at_the_hard_margin(monkeypatch):
    X, y = gaussian(30, 400)
    fitted, fit = [], GramFitter.fit
    monkeypatch.setattr(
        GramFitter,
        "fit",
        lambda self, tasks, *rest: fitted.append(*tasks.C) or fit(self, tasks, *rest),
    )
    found = wm.regularization_path(wm.LinearSVM(), X, y, Cs=[1e9, 1e-4, 1, np.inf, 100])
    assert fitted == [1e-4, 1]
    hard = wm.LinearSVM(np.inf).fit(X, y)
    assert found.coefs[0] == pytest.approx(hard.coef_, abs=1e-12)
    assert found.n_support[0] == len(hard.support_)


@pytest.mark.parametrize("shape", [(40, 600), (300, 5)])
@pytest.mark.parametrize("scale", [1e-13, 1e6])
def test_the_default_range_follows_the_scale_of_the_data(shape, scale):
    X, y = gaussian(*shape)
    plain, scaled = (wm.regularization_path(wm.LinearSVM(), A, y) for A in (X, (X + 9) * scale))
    assert scaled.Cs * scale**2 == pytest.approx(plain.Cs, rel=1e-9)
    assert scaled.coefs * scale == pytest.approx(plain.coefs, abs=1e-7)
    assert np.ptp(X @ plain.coefs[0, 0]) < 2  # it begins with the whole sample inside the street
    assert plain.coefs[-1] == pytest.approx(plain.coefs[-2], rel=0.01)


def unbalanced(n, d):
    X, _ = gaussian(n, d)
    return X, X[:, :5].sum(axis=1) + np.random.default_rng(1).standard_normal(n) > 1


@pytest.mark.parametrize("shape", [(60, 400), (300, 5)])
@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
def test_a_search_leaves_out_only_what_repeats_its_ends(shape, loss):
    X, y = unbalanced(*shape)
    svm = wm.LinearSVM(loss=loss)
    Cs, whole = wm.LinearSVMCV(loss=loss).fit(X, y).Cs_, wm.regularization_path(svm, X, y).Cs
    assert Cs[-1] / Cs[0] < whole[-1] / whole[0] / 10

    def scores(C):
        return svm.set_params(C=C).fit(X, y).decision_function(X)

    final = scores(whole[-1])
    assert np.sqrt(np.mean((scores(Cs[-1]) - final) ** 2)) <= 0.01 * final.std()
    if Cs[-1] > 8.1 * Cs[0]:  # no range is narrower than a factor of 8
        assert np.sqrt(np.mean((scores(Cs[-1] / 1.5) - final) ** 2)) > 0.01 * final.std()
    assert np.ptp(scores(Cs[0])) < 2
    assert np.corrcoef(scores(Cs[0]), scores(whole[0]))[0, 1] > 0.99


@pytest.mark.parametrize(
    "model",
    [
        wm.LinearSVMCV(),
        wm.LinearSVMCV(loss="logistic", standardize=True),
        wm.LinearSVMCV(loss="squared_hinge", l1_ratio=0.5),
        wm.LinearSVRCV(),
    ],
    ids=str,
)
def test_the_range_of_a_search_takes_weights_for_copies(model):
    X, y = unbalanced(50, 80)
    y = X[:, 0] + y if isinstance(model, wm.LinearSVRCV) else y
    weights = np.arange(50) % 4
    copies = np.repeat(np.arange(50), weights)
    weighted = model.fit(X, y, sample_weight=weights).Cs_
    assert weighted == pytest.approx(model.fit(X[copies], y[copies]).Cs_, rel=1e-9)


def test_the_range_of_a_nested_search_does_not_see_the_test_rows():
    X, y = unbalanced(60, 100)
    found = wm.cross_validate(wm.LinearSVMCV(), X, y, cv=KFold(3))
    alone = cross_val_predict(wm.LinearSVMCV(), X, y, cv=KFold(3), method="decision_function")
    assert found.decision_values == pytest.approx(alone, abs=1e-7)


def test_groups_reach_the_folds():
    X, y = gaussian(60, 20)
    groups, cv = np.arange(60) % 7, GroupKFold(3)
    model = wm.LinearSVMCV([0.1], cv=cv).fit(X, y, groups=groups)
    plain = cross_val_score(wm.LinearSVM(0.1), X, y, cv=cv, groups=groups)
    assert model.cv_results_["mean_test_score"] == pytest.approx([plain.mean()])


@pytest.mark.parametrize("Cs", [0, [], [1, -1], 2.5, "many", [np.nan], [[1, 2]]])
def test_bad_values_of_C_are_refused(Cs):
    with pytest.raises(ValueError, match=r"Cs=.* is not valid"):
        wm.LinearSVMCV(Cs).fit(*gaussian(20, 3))
