import io

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from samples import SIDES, STREET, gaussian

import widemargin as wm
from widemargin import plots, theory

X, y = gaussian(30, 40)
SVM = wm.LinearSVM()
ARGUMENTS = {
    "boundary": lambda: (wm.LinearSVM().fit(X[:, :2], y), X[:, :2], y),
    "descent": lambda: (theory.gradient_descent(X, y, steps=20),),
    "loo_margins": lambda: (wm.proliferation(X, y),),
    "losses": tuple,
    "margins": lambda: (wm.LinearSVM().fit(X, y), X, y),
    "null_distribution": lambda: (wm.permutation_test(SVM, X, y, n_permutations=20),),
    "phase_diagram": lambda: (theory.svp_sweep([5, 10], [20, 50], trials=5),),
    "regularization_path": lambda: (wm.regularization_path(SVM, X, y, Cs=[0.01, 1, np.inf]),),
    "validation_curve": lambda: (wm.LinearSVMCV(4).fit(X, y),),
    "weights": lambda: (wm.weight_significance(SVM, X, y, n_permutations=20),),
}


def drawn(ax, label):
    return next(part for part in ax.get_children() if part.get_label().startswith(label))


@pytest.fixture
def ax():
    return Figure().add_subplot()


@pytest.mark.parametrize("name", plots.__all__)
def test_each_figure_draws_on_given_or_new_labelled_axes(name, ax, monkeypatch):
    monkeypatch.setattr(pyplot, "show", pytest.fail)
    pyplot.switch_backend("agg")
    figure, arguments = getattr(plots, name), ARGUMENTS[name]()
    assert figure(*arguments, ax=ax) is ax
    assert not pyplot.get_fignums()
    new = figure(*arguments)
    new.figure.savefig(io.BytesIO())
    pyplot.close(new.figure)
    assert all([new.get_xlabel(), new.get_ylabel(), new.get_legend()])


def test_slacks_end_on_the_edge_of_the_street(ax):
    model = wm.LinearSVM(np.inf).fit(STREET, SIDES)
    plots.boundary(model, np.r_[STREET, [[4, 2]]], np.r_[SIDES, 0], ax=ax)
    assert np.allclose(drawn(ax, "slack").get_segments(), [[[4, 2], [1, 2]]])
    rings = drawn(ax, "support vectors").get_offsets()
    assert rings.tolist() == [[1, -1], [1, 3], [5, 0], [4, 2]]


def test_the_phase_diagram_carries_the_threshold(ax):
    n, d = drawn(plots.phase_diagram(*ARGUMENTS["phase_diagram"](), ax=ax), "d = 2").get_data()
    assert np.allclose(d, 2 * n * np.log(n))


@pytest.mark.parametrize("name", ["margins", "null_distribution"])
def test_a_histogram_loses_no_row(name, ax):
    getattr(plots, name)(*ARGUMENTS[name](), ax=ax)
    assert sum(bar.get_height() for bar in ax.patches) == (30 if name == "margins" else 20)


def test_the_users_text_stays_text(ax):
    frame = pd.DataFrame(STREET, columns=["cost in $_{", "$x^$"])
    labels = np.array(["_control", "$a^$"])[SIDES]
    plots.boundary(wm.LinearSVM().fit(frame, labels), frame, labels, ax=ax)
    ax.figure.savefig(io.BytesIO())
    assert any("_control" in text.get_text() for text in ax.get_legend().get_texts())


def test_the_wrong_thing_to_draw_is_named(ax):
    with pytest.raises(ValueError, match="the model has 40 and 2"):
        plots.boundary(*ARGUMENTS["margins"](), ax=ax)
    with pytest.raises(TypeError, match="needs the result of permutation_test"):
        plots.null_distribution(SVM, ax=ax)
    with pytest.raises(ValueError, match="rows are dependent"):
        plots.loo_margins(wm.proliferation(X[:, :2], y), ax=ax)
