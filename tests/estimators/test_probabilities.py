import numpy as np
import pytest
from numpy.testing import assert_allclose
from samples import gaussian
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from widemargin import LinearSVM, LinearSVMCV

MODELS = [
    *(LinearSVM(loss="logistic", multi_class=kind) for kind in ("ovr", "ovo")),
    *(LinearSVMCV(4, probability=True, multi_class=k) for k in ("ovr", "ovo", "crammer_singer")),
]


def test_the_logistic_loss_gives_logistic_regressions():
    X, y = gaussian(80, 4)
    theirs = LogisticRegression(tol=1e-12, solver="newton-cholesky").fit(X, y)
    ours = LinearSVM(loss="logistic").fit(X, y)
    assert_allclose(ours.predict_log_proba(X), theirs.predict_log_proba(X), atol=1e-8)


@pytest.mark.parametrize("model", MODELS, ids=str)
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("noise", [0, 1, 100])
def test_they_rise_with_the_score_and_agree_with_predict(model, classes, noise):
    model.fit(*gaussian(80, 4, noise=noise, classes=classes))
    new = gaussian(500, 4, seed=1)[0] * np.geomspace(1e-3, 1e3, 500)[:, None]
    found, scores = model.predict_proba(new), model.decision_function(new)
    assert_allclose(found.sum(axis=1), 1)
    assert found.argmax(axis=1).tolist() == model.predict(new).tolist()
    falling = np.argsort(-scores, kind="stable")
    ranked = found[falling, 1] if classes == 2 else np.take_along_axis(found, falling, 1)
    assert (np.diff(ranked) <= 0).all()


def test_calibration_recovers_the_true_probabilities():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((4000, 3))
    truth = expit(X @ [2, -1, 0] + 0.5)
    model = LinearSVMCV(3, probability=True).fit(X, rng.random(4000) < truth)
    assert abs(model.predict_proba(X)[:, 1] - truth).mean() < 0.02


def test_training_rows_that_wide_data_separates_earn_no_confidence():
    X, y = gaussian(100, 1000)[0], np.arange(100) % 2
    model = LinearSVMCV([1.0], probability=True).fit(X, y)
    assert model.score(X, y) == 1
    assert model.predict_proba(gaussian(100, 1000, seed=1)[0]).max() < 0.8


def test_each_label_has_its_own():
    X = gaussian(80, 4)[0]
    model = LinearSVMCV(3, probability=True).fit(X, X[:, :3] > 0.3)
    assert np.array_equal(model.predict_proba(X) > 0.5, model.predict(X))


def test_a_plain_hinge_has_none():
    assert not hasattr(LinearSVM(), "predict_proba")
    assert not hasattr(LinearSVMCV(), "predict_log_proba")
