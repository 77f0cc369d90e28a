import numpy as np
import pytest
from samples import gaussian
from sklearn.model_selection import GroupKFold, cross_val_score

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
