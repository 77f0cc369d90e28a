"""A storage that supplies only the core of `Design` gives certified fits."""

import numpy as np
import pytest
from minimal_storage import ListDesign
from numpy.testing import assert_allclose
from reference import assert_certified
from samples import LOSSES, gaussian

from widemargin import LinearSVM, cross_validate
from widemargin.design import Design


def test_the_core_is_three_methods_and_the_storage_has_no_other():
    supplied = {name for name in dir(Design) if name in vars(ListDesign) and name[0] != "_"}
    assert Design.__abstractmethods__ == {"block", "columns", "gathered"}
    assert supplied == Design.__abstractmethods__ | {"copy_limit"}


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("shape", [(40, 300), (60, 40), (12_000, 4)], ids=str)
def test_fits_are_certified(shape, loss):
    X, y = gaussian(*shape)
    model = LinearSVM(loss=loss).fit(ListDesign(X.tolist()), y)
    assert_certified(model, X, y)


@pytest.mark.parametrize(
    "settings",
    [
        {"standardize": True},
        {"solver": "coordinate"},
        {"multi_class": "crammer_singer"},
        {"loss": "logistic"},
    ],
    ids=str,
)
def test_settings_give_the_model_that_an_array_does(settings):
    X, y = gaussian(45, 70, classes=3)
    X = X + 1000
    weights = np.arange(45) % 3
    found = LinearSVM(**settings).fit(ListDesign(X.tolist()), y, weights)
    expected = LinearSVM(**settings).fit(X, y, weights)
    assert found.certificate_.status == "optimal"
    assert_allclose(found.decision_function(X), expected.decision_function(X), atol=1e-7)


def test_cross_validation_gives_the_scores_that_an_array_does():
    X, y = gaussian(30, 200)
    found = cross_validate(LinearSVM(), ListDesign(X.tolist()), y)
    expected = cross_validate(LinearSVM(), X, y)
    assert_allclose(found.decision_values, expected.decision_values, atol=1e-8)
