"""The keywords that the functions of many fits share, and where their warnings point."""

import inspect

import pytest
from samples import gaussian
from sklearn.exceptions import ConvergenceWarning

import widemargin as wm

X, y = gaussian(30, 4, noise=1)
CALLS = {
    "compare": {},
    "cross_validate": {},
    "decode_over_time": {"n_permutations": 0},
    "eliminate_features": {"n_features": 2},
    "influence": {"X_new": X[:2]},
    "leave_one_out": {},
    "permutation_test": {"n_permutations": 2},
    "regularization_path": {"Cs": 2},
    "searchlight": {"neighborhoods": [[0, 1]]},
    "searchlight_test": {"neighborhoods": [[0, 1]], "n_permutations": 2},
    "weight_significance": {"n_permutations": 2},
}


def call(name, svm, **keywords):
    data = X[..., None] if name == "decode_over_time" else X
    models = [svm, wm.LinearSVM()] if name == "compare" else [svm]
    return getattr(wm, name)(*models, data, y, **CALLS[name], **keywords)


@pytest.mark.parametrize("name", CALLS)
def test_each_argument_is_spelt_out_and_documented(name):
    function = getattr(wm, name)
    section = function.__doc__.split("----------\n")[1].split("\nReturns")[0]
    headings = [line.split(" : ")[0] for line in section.splitlines() if line[:1].strip()]
    assert set(", ".join(headings).split(", ")) == set(inspect.signature(function).parameters)


@pytest.mark.parametrize("name", CALLS)
def test_a_keyword_of_another_function_is_refused(name):
    keyword = (
        "step" if "checkpoint" in inspect.signature(getattr(wm, name)).parameters else "checkpoint"
    )
    with pytest.raises(TypeError, match=rf"{name}\(\) got an unexpected keyword .*{keyword}"):
        call(name, wm.LinearSVM(), **{keyword: 1})


@pytest.mark.parametrize("name", CALLS)
def test_warnings_point_at_the_caller(name):
    with pytest.warns(ConvergenceWarning) as caught:
        call(name, wm.LinearSVM(max_iter=1, solver="coordinate"))
    assert {warning.filename for warning in caught} == {__file__}
