"""One against one, Crammer and Singer's problem, and multilabel targets."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from reference import clarabel_crammer_singer
from samples import gaussian
from sklearn.datasets import load_iris
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.svm import SVC, LinearSVC

import widemargin as wm
from widemargin import LinearSVM, NotSeparableError

SHAPES = [(90, 5), (36, 50)]
KINDS = ["ovr", "ovo", "crammer_singer"]


def weights_for(y):
    return np.random.default_rng(0).uniform(0.3, 3, len(y))


@pytest.mark.parametrize("shape", SHAPES)
def test_one_against_one_is_svc(shape):
    X, y = gaussian(*shape, classes=4)
    settings = {"C": 0.3, "class_weight": {1: 2.0}}
    ours = LinearSVM(multi_class="ovo", **settings).fit(X, y, weights_for(y))
    theirs = SVC(kernel="linear", tol=1e-10, break_ties=True, **settings).fit(X, y, weights_for(y))
    # LIBSVM keeps its kernel in float32.
    assert_allclose(ours.coef_, -theirs.coef_, atol=1e-5)
    new = gaussian(200, shape[1], seed=1)[0]
    assert_allclose(ours.decision_function(new), theirs.decision_function(new), atol=1e-4)
    assert ours.predict(new).tolist() == theirs.predict(new).tolist()
    assert [c.status for c in ours.certificates_] == ["optimal"] * 6


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("C", [0.02, 10])
def test_crammer_singer_is_clarabels(shape, fit_intercept, storage, C):
    X, y = gaussian(*shape, classes=4)
    model = LinearSVM(C, multi_class="crammer_singer", fit_intercept=fit_intercept)
    model.fit(storage(X), y, weights_for(y))
    W, _, objective = clarabel_crammer_singer(X, y, C * weights_for(y), fit_intercept)
    assert_allclose(model.coef_, W, atol=1e-6)
    assert model.certificate_.primal == pytest.approx(objective, rel=1e-9)
    assert abs(model.intercept_.sum()) < 1e-12
    signs = np.where(y == np.arange(4)[:, None], 1, -1)
    assert_allclose(model.alpha_ * signs @ X, model.coef_, atol=1e-9)


def test_crammer_singer_is_linear_svcs_without_an_intercept():
    X, y = gaussian(90, 5, classes=3)
    settings = {"multi_class": "crammer_singer", "fit_intercept": False}
    theirs = LinearSVC(tol=1e-10, random_state=0, **settings).fit(X, y)
    assert_allclose(LinearSVM(**settings).fit(X, y).coef_, theirs.coef_, atol=1e-6)


def test_a_joint_hard_margin_exists_where_one_against_the_rest_has_none():
    X, y = [[-2.0], [0.0], [2.0]], [0, 1, 2]
    model = LinearSVM(np.inf, multi_class="crammer_singer").fit(X, y)
    assert_allclose(model.coef_.ravel(), [-1, 0, 1], atol=1e-12)
    assert_allclose(model.intercept_, [-1 / 3, 2 / 3, -1 / 3])
    with pytest.raises(NotSeparableError, match="class 1 from"):
        LinearSVM(np.inf, multi_class="ovr").fit(X, y)
    with pytest.raises(NotSeparableError, match="class 1 from 2"):
        LinearSVM(np.inf, multi_class="ovo").fit(*load_iris(return_X_y=True))


@pytest.mark.parametrize("kind", KINDS)
def test_two_classes_are_the_binary_problem(kind):
    X, y = gaussian(40, 5)
    assert_allclose(LinearSVM(multi_class=kind).fit(X, y).coef_, LinearSVM().fit(X, y).coef_)


@pytest.mark.parametrize("kind", KINDS)
def test_a_class_without_weight_is_never_predicted(kind):
    X, y = gaussian(80, 5, classes=4)
    model = LinearSVM(multi_class=kind, class_weight={2: 0}).fit(X, y)
    without = LinearSVM(multi_class=kind).fit(X[y != 2], y[y != 2])
    assert model.classes_.tolist() == [0, 1, 3]
    assert_allclose(model.decision_function(X), without.decision_function(X), atol=1e-9)


def multilabel(n, d):
    X = gaussian(n, d)[0]
    return X, 1 * (X[:, :3] + X[:, 1:4] > [0, 1, -0.5])


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("class_weight", [None, "balanced", {1: 3}])
def test_each_label_is_its_own_binary_problem(shape, storage, class_weight):
    X, Y = multilabel(*shape)
    svm = LinearSVM(0.1, class_weight=class_weight)
    alone = np.transpose([svm.fit(X, y, weights_for(y)).decision_function(X) for y in Y.T])
    svm.fit(X, storage(Y), weights_for(Y))
    assert_allclose(svm.decision_function(X), alone, atol=1e-9)
    assert np.array_equal(svm.predict(X), alone > 0)


def test_a_label_that_never_varies_is_predicted_as_it_is():
    X, Y = multilabel(30, 5)
    Y[:, 1] = 1
    with pytest.warns(UserWarning, match=r"Columns \[1\] of y never vary"):
        assert LinearSVM().fit(X, Y).predict(X)[:, 1].all()


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_many_fits_take_multilabel_targets(shape, class_weight):
    (X, Y), cv, svm = multilabel(*shape), KFold(4), LinearSVM(0.1, class_weight=class_weight)
    plain = cross_val_predict(svm, X, Y, cv=cv, method="decision_function")
    assert_allclose(wm.cross_validate(svm, X, Y, cv=cv).decision_values, plain, atol=1e-8)
    plain = cross_val_predict(svm, X, Y, cv=KFold(len(Y)))
    assert np.array_equal(wm.leave_one_out(svm, X, Y).predictions, plain)
    test = wm.permutation_test(svm, X, Y, cv=cv, scoring="f1_micro", n_permutations=3)
    scores = [
        wm.cross_validate(svm, X, T, cv=cv, scoring="f1_micro").score for T in Y[test.permutations]
    ]
    assert_allclose(test.permutation_scores, scores)
    path = wm.regularization_path(svm, X, Y, Cs=[0.1])
    assert_allclose(path.coefs[0], svm.fit(X, Y).coef_, atol=1e-9)


def test_multilabel_targets_need_one_against_the_rest():
    with pytest.raises(ValueError, match="Set multi_class to 'ovr'"):
        LinearSVM(multi_class="ovo").fit(*multilabel(30, 5))
