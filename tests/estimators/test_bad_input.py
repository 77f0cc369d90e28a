import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from samples import SIDES, STREET

from widemargin import LinearSVM, MinNormClassifier

either = pytest.mark.parametrize("estimator", [LinearSVM, MinNormClassifier])


def spoiled(value):
    X = STREET.copy()
    X[4, 1] = value
    return X


@either
@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array, np.ndarray.tolist])
@pytest.mark.parametrize(("value", "name"), [(np.nan, "NaN"), (-np.inf, "infinity")])
def test_a_value_that_is_not_finite_is_located(estimator, storage, value, name):
    X, model = storage(spoiled(value)), estimator().fit(STREET, SIDES)
    for call in (lambda: model.fit(X, SIDES), lambda: model.predict(X)):
        with pytest.raises(ValueError, match=f"{name} at row 4, column 1"):
            call()


def test_it_is_found_under_standardize_and_in_a_row_without_weight():
    with pytest.raises(ValueError, match="NaN at row 4"):
        LinearSVM(standardize=True).fit(spoiled(np.nan), SIDES)
    with pytest.raises(ValueError, match="NaN at row 4"):
        LinearSVM().fit(spoiled(np.nan), SIDES, [1, 1, 1, 1, 0, 1])


@either
@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (STREET, SIDES[:5], "6 rows and y has 5"),
        (STREET[:0], SIDES[:0], "0 sample"),
        (STREET[:, :0], SIDES, "0 feature"),
        (STREET[:, 0], SIDES, "2D array"),
        (STREET * 1j, SIDES, "Complex"),
        (np.ma.masked_less(STREET, 0), SIDES, "masked"),
        ([[1.0], [None]], [0, 1], "NaN at row 1"),
        (STREET, ["a"] * 6, "only one class, 'a'"),
        (STREET, None, "y is None"),
        (STREET, [0, 0, np.nan, 1, 1, 1], "NaN or infinity at row 2"),
        (STREET, ["a", "a", np.nan, "b", "b", "b"], "missing labels"),
        (STREET, pd.Series(["a", "a", None, "b", "b", "b"], dtype="string"), "missing labels"),
        (STREET, np.linspace(0, 1, 6), "continuous"),
        (STREET, np.c_[SIDES, 2 * SIDES], "holds 2 at row 3, column 1"),
    ],
)
def test_bad_data(estimator, X, y, message):
    with pytest.raises(ValueError, match=message):
        estimator().fit(X, y)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([0] * 6, "All weights are zero"),
        ([1, 1, -2, 1, 1, 1], "-2.0 at row 2"),
        ([1, np.nan, 1, 1, 1, 1], "nan at row 1"),
        ([1, 1], "6 rows"),
        ([0, 0, 0, 1, 1, 1], "positive weight hold only one class"),
        (["heavy"] * 6, "one number for each row"),
    ],
)
def test_bad_weights(weights, message):
    with pytest.raises(ValueError, match=message):
        LinearSVM().fit(STREET, SIDES, weights)


@pytest.mark.parametrize(
    "settings",
    [
        *({"C": C} for C in (0, -1, np.nan, "1", None)),
        *({"class_weight": w} for w in ("even", {0: -1}, {0: np.inf}, {5: 2}, [1, 2])),
        *({name: "other"} for name in ("loss", "solver", "multi_class", "fit_intercept")),
        *({name: "other"} for name in ("standardize", "warm_start", "random_state", "verbose")),
        *({name: 0} for name in ("tol", "max_iter", "max_time", "n_jobs")),
        {"max_iter": 2.5},
        {"C": np.inf, "loss": "logistic"},
        {"solver": "coordinate", "loss": "logistic"},
    ],
    ids=str,
)
def test_a_bad_option_is_named(settings):
    with pytest.raises(ValueError, match=f"^(The )?{next(iter(settings))}"):
        LinearSVM(**settings).fit(STREET, SIDES)


@either
def test_predicting_needs_a_fit_and_the_same_columns(estimator):
    with pytest.raises(ValueError, match="not fitted"):
        estimator().predict(STREET)
    with pytest.raises(ValueError, match=r"has 1 features.*expecting 2"):
        estimator().fit(STREET, SIDES).predict(STREET[:, :1])
    frame = pd.DataFrame(STREET, columns=["a", "b"])
    with pytest.raises(ValueError, match="same order"):
        estimator().fit(frame, SIDES).predict(frame[["b", "a"]])


@either
def test_a_failed_fit_leaves_the_model_as_it_was(estimator):
    model = estimator().fit(STREET, SIDES)
    with pytest.raises(ValueError, match="NaN"):
        model.fit(np.full((4, 5), np.nan), ["a", "b", "a", "b"])
    assert (model.predict(STREET) == SIDES).all()
