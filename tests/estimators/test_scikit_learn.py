"""The estimators inside scikit-learn's own checks and tools."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from numpy.testing import assert_allclose
from samples import gaussian
from sklearn.calibration import CalibratedClassifierCV
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from widemargin import LinearSVM, LinearSVMCV, LinearSVR, LinearSVRCV, MinNormClassifier

X, y = gaussian(60, 8)
WEIGHTS, GROUPS = np.linspace(0.2, 3, 60), np.arange(60) % 6
ESTIMATORS = [
    LinearSVM(),
    LinearSVM(loss="logistic"),
    LinearSVM(l1_ratio=0.5),
    LinearSVMCV(3, cv=3),
    LinearSVMCV(3, cv=3, probability=True),
    LinearSVM(multi_class="ovo"),
    LinearSVM(multi_class="ovr"),  # on the checks' few columns, the default is "crammer_singer"
    MinNormClassifier(),
    MinNormClassifier(C=1.0),
]
REGRESSORS = [LinearSVR(), LinearSVR(loss="squared_epsilon_insensitive"), LinearSVRCV(3, cv=3)]
ON_KERNELS = [LinearSVM(kernel="precomputed"), LinearSVR(kernel="precomputed")]


def expected_failures(estimator):
    if estimator in ON_KERNELS:
        names = "positive_only_tag_during_fit", "estimators_dtypes"
        names += "classifiers_one_label_sample_weights", "estimators_nan_inf"
        return {f"check_{name}": "it passes a matrix that is no kernel" for name in names}
    names = [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")]
    reason = "the folds change when rows are repeated"
    return dict.fromkeys(names, reason) if hasattr(estimator, "Cs") else {}


@parametrize_with_checks(
    ESTIMATORS + REGRESSORS + ON_KERNELS, expected_failed_checks=expected_failures
)
@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=str)
def test_pickling(estimator):
    model = sklearn.clone(estimator).fit(*gaussian(60, 8, classes=3))
    copy = pickle.loads(pickle.dumps(model))
    assert np.array_equal(copy.decision_function(X), model.decision_function(X))


def test_a_scaler_in_a_pipeline_is_standardize():
    grid = [0.001, 0.03, 1]
    outside = GridSearchCV(make_pipeline(StandardScaler(), LinearSVM()), {"linearsvm__C": grid})
    inside = LinearSVMCV(grid, standardize=True).fit(X * 50 + 9, y)
    assert outside.fit(X * 50 + 9, y).best_params_ == {"linearsvm__C": inside.C_}
    assert_allclose(outside.decision_function(X), inside.decision_function(X), atol=1e-9)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_selectors_find_the_informative_column_by_name(frame):
    table = frame(dict(zip("abcdefgh", X.T, strict=True)))
    for selector in (
        RFE(LinearSVM(), n_features_to_select=1),
        SelectFromModel(LinearSVM(), max_features=1),
    ):
        assert selector.fit(table, X[:, 2] > 0).get_feature_names_out().tolist() == ["c"]
    model = LinearSVM().fit(table, y)
    assert model.feature_names_in_.tolist() == list("abcdefgh")
    with pytest.raises(ValueError, match="same order"):
        model.predict(table[list("hgfedcba")])


def test_calibration_from_outside():
    model = CalibratedClassifierCV(LinearSVM(), ensemble=False).fit(X, y)
    order = LinearSVM().fit(X, y).decision_function(X).argsort()
    assert (np.diff(model.predict_proba(X)[order, 1]) >= 0).all()


def test_weights_and_groups_are_routed():
    svm, cv = LinearSVMCV(4, cv=GroupKFold(2)), GroupKFold(3)
    with sklearn.config_context(enable_metadata_routing=True):
        routed = sklearn.clone(svm).set_fit_request(sample_weight=True, groups=True)
        found = cross_validate(
            make_pipeline(routed.set_score_request(sample_weight=True)),
            X,
            y,
            cv=cv,
            params={"sample_weight": WEIGHTS, "groups": GROUPS},
            return_estimator=True,
        )
    for pipeline, (rows, _) in zip(found["estimator"], cv.split(X, y, GROUPS), strict=True):
        alone = svm.fit(X[rows], y[rows], WEIGHTS[rows], GROUPS[rows])
        assert_allclose(pipeline[0].coef_, alone.coef_)


@pytest.mark.parametrize(
    "model",
    [
        LinearSVM(0.5, l1_ratio=1),
        LinearSVMCV([0.5], l1_ratio=1),
        LinearSVR(0.5, l1_ratio=1),
        LinearSVRCV([0.5], l1_ratio=1),
    ],
)
def test_select_from_model_keeps_every_feature_with_an_l1_weight(model):
    X = np.random.default_rng(0).standard_normal((80, 20))
    chosen = SelectFromModel(model).fit(X, X[:, :3] @ [3, 2, 1] > 0)
    sizes = abs(chosen.estimator_.coef_.ravel())
    assert ((sizes > 0) & (sizes < sizes.mean())).any()
    assert chosen.get_support().tolist() == (sizes > 0).tolist()
