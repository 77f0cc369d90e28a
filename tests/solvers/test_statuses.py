import re

import numpy as np
import pytest
from numpy.testing import assert_allclose
from reference import true_gap
from samples import SIDES, STREET, gaussian, word_counts
from sklearn.exceptions import ConvergenceWarning

from widemargin import LinearSVM

SHAPES = {
    "wide": lambda: gaussian(80, 300, factors=5),
    "small": lambda: gaussian(300, 10),
    "tall": lambda: gaussian(40_000, 10),
    "text": lambda: word_counts(1200, 5000),
}


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge", "logistic"])
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    ("limit", "status"),
    [
        ({"max_iter": 1}, "iteration_limit"),
        ({"max_iter": 2}, "iteration_limit"),
        ({"max_time": 1e-9}, "time_limit"),
    ],
)
def test_a_limit_warns_and_returns_a_model_with_its_true_gap(limit, status, shape, loss):
    X, y = SHAPES[shape]()
    with pytest.warns(ConvergenceWarning, match=next(iter(limit))) as caught:
        model = LinearSVM(loss=loss, **limit).fit(X, y)
    certificate, optimum = model.certificate_, LinearSVM(loss=loss).fit(X, y).certificate_.primal
    assert certificate.status == status
    assert f"{certificate.gap:.2e}" in str(caught[0].message)
    assert certificate.gap == pytest.approx(true_gap(model, X, y), rel=1e-6)
    assert certificate.dual <= optimum <= certificate.primal
    assert certificate.gap <= 1  # no worse than knowing nothing
    assert model.n_iter_ <= limit.get("max_iter", 0)


def test_a_hard_margin_that_is_cut_short_claims_nothing():
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        model = LinearSVM(np.inf, max_iter=1).fit(*SHAPES["tall"]())
    assert model.certificate_.gap == np.inf
    assert np.isfinite(model.coef_).all()


def test_a_huge_offset_is_named_and_the_weights_are_still_right():
    X, y = gaussian(200, 3)
    X = (X + 1e12) - 1e12
    with pytest.warns(ConvergenceWarning, match="precision_limit.*offsets"):
        model = LinearSVM().fit(X + 1e12, y)
    assert_allclose(model.coef_, LinearSVM().fit(X, y).coef_, rtol=1e-9)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_an_objective_beyond_float64_is_named_and_the_weights_are_still_right(scale):
    with pytest.warns(ConvergenceWarning, match="precision_limit.*range"):
        model = LinearSVM(np.inf).fit(STREET * scale, SIDES)
    assert_allclose(model.coef_ * scale, [[0.5, 0]], atol=1e-9)
    assert_allclose(model.margin_, [2 * scale], rtol=1e-9)


@pytest.mark.parametrize("scale", [1e15, 1e100])
@pytest.mark.parametrize("seed", range(4))
def test_overlapping_classes_at_a_huge_scale_still_get_the_least_loss(scale, seed):
    X, y = gaussian(200, 3, seed)
    with pytest.warns(ConvergenceWarning, match="precision_limit.*standardize"):
        model = LinearSVM().fit(X * scale, y)
    assert_allclose(model.coef_ * scale, LinearSVM(1e6).fit(X, y).coef_, rtol=1e-7)


def test_an_impossible_tol_is_named():
    with pytest.warns(ConvergenceWarning, match="precision_limit.*Raise tol"):
        model = LinearSVM(tol=1e-30).fit(*gaussian(90, 30, classes=6))
    assert model.certificate_.gap < 1e-11


@pytest.mark.parametrize("loss", ["hinge", "logistic"])
@pytest.mark.parametrize("shape", ["tall", "text"])
def test_a_loose_tol_stops_sooner(shape, loss):
    X, y = SHAPES[shape]()
    loose, exact = (LinearSVM(0.1, loss=loss, tol=tol).fit(X, y) for tol in (1e-2, 1e-8))
    assert loose.certificate_.status == "optimal"
    assert true_gap(loose, X, y) <= 1e-2
    assert loose.n_iter_ < exact.n_iter_


@pytest.mark.parametrize("shape", SHAPES)
def test_verbose_shows_the_gap_on_the_way(shape, capsys):
    X, y = SHAPES[shape]()
    quiet = LinearSVM().fit(X, y)
    assert capsys.readouterr() == ("", "")
    assert (LinearSVM(verbose=True).fit(X, y).coef_ == quiet.coef_).all()
    gaps = [float(gap) for gap in re.findall(r"gap (\S+)", capsys.readouterr().err)]
    assert gaps[0] > 1e-8 >= gaps[-1]
