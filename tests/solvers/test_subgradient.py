import numpy as np
import pytest
import scipy.sparse as sp
from reference import assert_certified, true_gap
from samples import LOSSES, gaussian
from sklearn.exceptions import ConvergenceWarning

from widemargin import LinearSVM, cross_validate

X, y = gaussian(300, 6)


@pytest.mark.parametrize("stored", [X, sp.csr_array(X * (X > 0))])
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("loss", LOSSES)
def test_it_reports_its_true_gap_which_shrinks_with_the_epochs(loss, fit_intercept, stored):
    gaps = []
    for epochs in (10, 1000):
        model = LinearSVM(0.1, loss=loss, fit_intercept=fit_intercept, solver="subgradient")
        with pytest.warns(ConvergenceWarning, match="subgradients close the gap slowly"):
            model.set_params(max_iter=epochs, tol=1e-12).fit(stored, y)
        assert (model.certificate_.status, model.n_iter_) == ("iteration_limit", epochs)
        assert model.certificate_.gap == pytest.approx(true_gap(model, stored, y), abs=1e-12)
        gaps.append(model.certificate_.gap)
    assert gaps[1] < min(1e-3, gaps[0] / 10)


def test_it_stops_once_a_loose_tol_is_proved():
    model = LinearSVM(0.1, solver="subgradient", tol=1e-2).fit(X, y)
    assert (model.certificate_.status, model.certificate_.route) == ("optimal", "subgradients")
    assert true_gap(model, X, y) <= 1e-2
    assert model.n_iter_ < 1000
    assert_certified(model.set_params(solver="auto", tol=1e-8, warm_start=True).fit(X, y), X, y)


def test_no_shortcut_stands_in_for_it():
    assert cross_validate(LinearSVM(0.1, solver="subgradient", tol=1e-2), X, y).gap > 1e-5


def test_it_refuses_the_hard_margin():
    with pytest.raises(ValueError, match="Use a finite C"):
        LinearSVM(np.inf, solver="subgradient").fit(X, y)
