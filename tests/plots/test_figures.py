import io

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from samples import SIDES, STREET, gaussian
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold

import widemargin as wm
from widemargin import plots, theory

X, y = gaussian(30, 40)
SVM = wm.LinearSVM()
EPOCHS = np.random.default_rng(0).standard_normal((30, 4, 8))
EPOCHS[y == 1, :, 3:6] += 3
ARGUMENTS = {
    "calibration_curve": lambda: (wm.cross_validate(wm.LinearSVM(loss="logistic"), X, y),),
    "confusion": lambda: (wm.cross_validate(SVM, X, y),),
    "generalization": lambda: (
        wm.decode_over_time(SVM, EPOCHS, y, generalize=True, n_permutations=199),
    ),
    "roc_curve": lambda: (wm.cross_validate(SVM, X, y),),
    "time_course": lambda: (wm.decode_over_time(SVM, EPOCHS, y, n_permutations=199),),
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
    has_colour_bar = len(new.figure.axes) == 2
    assert all([new.get_xlabel(), new.get_ylabel(), new.get_legend() or has_colour_bar])


def test_a_time_course_marks_its_window_in_the_callers_times(ax):
    plots.time_course(*ARGUMENTS["time_course"](), times=np.arange(8) / 10, level=0.01, ax=ax)
    assert np.allclose(drawn(ax, "family-wise").get_offsets()[:, 0], [0.3, 0.4, 0.5])
    window = drawn(ax, "cluster")
    assert np.allclose([window.get_x(), window.get_width()], [0.25, 0.3])


def test_a_generalisation_matrix_outlines_its_square(ax):
    plots.generalization(*ARGUMENTS["generalization"](), level=0.01, ax=ax)
    segments = np.array(drawn(ax, "family-wise").get_segments())
    assert (len(segments), segments.min(), segments.max()) == (12, 2.5, 5.5)


@pytest.mark.parametrize("name", ["time_course", "generalization"])
def test_scores_without_pvalues_are_drawn_unmarked(name, ax):
    found = wm.decode_over_time(SVM, EPOCHS, y, generalize=True, n_permutations=0)
    getattr(plots, name)(found, ax=ax)
    assert not any(str(part.get_label()).startswith("family") for part in ax.get_children())


def test_a_roc_curve_has_the_pooled_area_of_each_class(ax):
    X, y = gaussian(60, 5, classes=3)
    names = np.array(["$a", "_b", "c"])[y]
    found = wm.cross_validate(SVM, X, names)
    plots.roc_curve(found, ax=ax)
    false_rates, true_rates = drawn(ax, "c: AUC").get_data()
    area = roc_auc_score(y == 2, found.decision_values[:, 2])
    assert np.trapezoid(true_rates, false_rates) == pytest.approx(area)
    ax.figure.savefig(io.BytesIO())


def test_a_confusion_matrix_has_the_true_classes_down_its_side(ax):
    found = wm.cross_validate(SVM, X, y)
    plots.confusion(found, ax=ax)
    cells = {text.get_position(): int(text.get_text()) for text in ax.texts}
    assert cells[1, 0] == np.count_nonzero((y == 0) & (found.predictions == 1))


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


@pytest.mark.parametrize("kind", ["two", "three", "labels"])
def test_the_calibration_curve_bins_the_folds_own_probabilities(kind):
    X, y = gaussian(120, 3, noise=1, classes=2 if kind == "two" else 3)
    if kind == "labels":
        y = np.column_stack([y > 0, y > 1]).astype(int)
    model = wm.LinearSVMCV([1.0], probability=True)
    probabilities = np.empty((120, 3 if kind == "three" else 2))
    for train, test in KFold(3).split(X):
        probabilities[test] = model.fit(X[train], y[train]).predict_proba(X[test])
    forecasts, came_true = {
        "two": (probabilities[:, 1], y),
        "three": (probabilities.max(axis=1), probabilities.argmax(axis=1) == y.T),
        "labels": (probabilities, y),
    }[kind]
    n_bins = int(120 * np.mean(abs(forecasts - 0.5) < 0.4)) // 15
    bins = (n_bins * forecasts).astype(int)
    expected = [(forecasts[bins == k].mean(), came_true[bins == k].mean()) for k in np.unique(bins)]
    ax = plots.calibration_curve(wm.cross_validate(model, X, y, cv=KFold(3)))
    np.testing.assert_allclose(ax.containers[0].lines[0].get_xydata(), expected, atol=1e-6)
    with pytest.raises(ValueError, match="needs probabilities"):
        plots.calibration_curve(wm.cross_validate(wm.LinearSVM(), X, y))
