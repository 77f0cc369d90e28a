import numpy as np
import pytest
from numpy.testing import assert_allclose
from samples import gaussian
from scipy.special import expit
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_predict

from widemargin import LinearSVM, LinearSVMCV, cross_validate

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


def rare_classes(n, classes, seed):
    y = np.maximum(np.arange(n) % 10 - 10 + classes, 0)
    return np.random.default_rng(seed).standard_normal((n, 3)) + 0.7 * np.eye(3)[y], y


@pytest.mark.parametrize("class_weight", ["balanced", {0: 0.2}])
@pytest.mark.parametrize(
    ("classes", "multi_class"), [(2, "ovr"), (3, "ovr"), (3, "ovo"), (3, "crammer_singer")]
)
def test_under_class_weights_they_describe_the_rows_as_they_are(class_weight, classes, multi_class):
    model = LinearSVMCV([1.0], probability=True, class_weight=class_weight, multi_class=multi_class)
    model.fit(*rare_classes(1000, classes, seed=0))
    X, y = rare_classes(10_000, classes, seed=1)
    found, truth = model.predict_proba(X), np.eye(classes)[y]
    base_rate = truth.mean(axis=0)
    assert ((found - truth) ** 2).mean() < ((base_rate - truth) ** 2).mean()
    assert_allclose(found.sum(axis=1), 1)
    weights = 1 / base_rate if class_weight == "balanced" else np.r_[0.2, np.ones(classes - 1)]
    assert (found * weights).argmax(axis=1).tolist() == model.predict(X).tolist()


def test_under_class_weights_each_label_keeps_its_base_rate():
    X, y = rare_classes(2000, 3, seed=0)
    labels = np.c_[y == 1, y > 0]
    model = LinearSVMCV([1.0], probability=True, class_weight="balanced").fit(X, labels)
    found = model.predict_proba(X)
    assert_allclose(found.mean(axis=0), labels.mean(axis=0), atol=0.01)
    assert np.array_equal(found > labels.mean(axis=0), model.predict(X))


@pytest.mark.parametrize("seed", range(8, 14))
def test_a_constant_model_gives_the_weighted_base_rate(seed):
    X = np.tile([[0.0], [1.0]], (50, 1))
    y, weights = np.arange(100) < 10, np.random.default_rng(seed).integers(1, 5, 50).repeat(2)
    model = LinearSVMCV([0.3], probability=True).fit(X, y, weights)
    assert not model.coef_.any()
    # Platt's softened targets add about one row to each class.
    assert_allclose(model.predict_proba(X)[:, 1], np.average(y, weights=weights), atol=1 / 200)


def shifted_rows(n, seed):
    """A rare class at a small C, where even odds lie far from the SVM's boundary."""
    rng = np.random.default_rng(seed)
    y = rng.random(n) < 0.15
    return rng.standard_normal((n, 20)) + 0.6 * y[:, None], y


def test_probabilities_are_platts_also_between_the_two_boundaries():
    (X, y), (new, _) = shifted_rows(600, 0), shifted_rows(2000, 1)
    model = LinearSVMCV([0.003], probability=True).fit(X, y)
    plain = LinearSVM(0.003).fit(X, y)
    theirs = CalibratedClassifierCV(plain, ensemble=False).fit(X, y)
    assert (plain.predict(new) != theirs.predict(new)).sum() > 30
    assert_allclose(model.predict_proba(new), theirs.predict_proba(new), atol=1e-4)
    assert (model.predict(new) == (model.predict_proba(new)[:, 1] > 0.5)).all()
    assert (model.predict(new) == (model.decision_function(new) > 0)).all()
    assert_allclose(model.intercept_, plain.intercept_)
    assert_allclose(model.margins(X, y).margins, plain.margins(X, y).margins)


@pytest.mark.parametrize("multi_class", ["ovr", "ovo", "crammer_singer"])
@pytest.mark.parametrize("has_a_third_class", [False, True])
def test_the_folds_boundaries_move_too(has_a_third_class, multi_class):
    X, y = shifted_rows(150, 0)
    y = np.where(has_a_third_class & (np.arange(150) < 6), 2, y)  # which one fold trains without
    model = LinearSVMCV([0.003], cv=3, probability=True, multi_class=multi_class)
    expected = cross_val_predict(model, X, y, cv=KFold(3))
    assert cross_validate(model, X, y, cv=KFold(3)).predictions.tolist() == expected.tolist()


@pytest.mark.parametrize("seed", range(4))
def test_on_noise_the_scores_stay_moderate(seed):
    X, y = np.random.default_rng(seed).standard_normal((60, 200)), np.arange(60) % 3 == 0
    model = LinearSVMCV([1.0], probability=True).fit(X, y)
    assert abs(model.decision_function(X)).max() < 10
