"""Any argument that is an array may lie on a device, from which NumPy cannot read it."""

import array_api_strict as strict
import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from samples import gaussian
from sklearn.decomposition import KernelPCA
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline

import widemargin as wm
from widemargin import LinearSVM, plots, theory
from widemargin.design import as_design, device

X, y = gaussian(24, 6)
ROWS = np.arange(24)
TARGETS = X[:, 0] + y
MAPS = np.array([np.random.default_rng(seed).permutation(24) for seed in range(5)])
FOLDS = list(KFold(3).split(X))


def on_device(values):
    return strict.asarray(np.asarray(values), device=strict.Device("device1"))


def folds(put):
    return [(put(train), put(test)) for train, test in FOLDS]


def null_scores(**arguments):
    return wm.permutation_test(LinearSVM(), X, y, **arguments).permutation_scores


def scores(**arguments):
    return wm.cross_validate(LinearSVM(), X, y, **arguments).decision_values


def over_time(put):
    return wm.decode_over_time(LinearSVM(), put(X.reshape(24, 2, 3)), put(y), n_permutations=5)


def drawn(plot, *arguments, **options):
    """The points of all the lines and markers."""
    ax = Figure().subplots()
    plot(*arguments, **options, ax=ax)
    points = [line.get_xydata() for line in ax.lines]
    points += [collection.get_offsets() for collection in ax.collections]
    return np.concatenate(points)


def clusters(put):
    near = np.eye(6) + np.eye(6, k=1)
    layout = {"neighborhoods": put(near), "adjacency": put(near)}
    return wm.searchlight_test(LinearSVM(), X, y, **layout, n_permutations=19).pvalues_cluster


CALLS = {
    "epochs": lambda put: over_time(put).scores,
    "permutations": lambda put: null_scores(permutations=put(MAPS)),
    "each permutation": lambda put: null_scores(permutations=[put(row) for row in MAPS]),
    "blocks": lambda put: null_scores(blocks=put(ROWS // 6 * 2 + y), n_permutations=5),
    "folds": lambda put: scores(cv=folds(put)),
    "folds that choose C": lambda put: wm.LinearSVMCV(3, cv=folds(put)).fit(X, y).coef_,
    "folds of a wrapper": lambda put: (
        wm.CrossValidatedSVM(LinearSVM(), cv=folds(put)).fit(X, y).score(X, y)
    ),
    "groups": lambda put: scores(groups=put(ROWS // 4)),
    "new rows": lambda put: wm.influence(LinearSVM(), X, y, put(X[:3])).effects,
    "weights": lambda put: scores(sample_weight=put(1 + ROWS % 3)),
    "confounds": lambda put: scores(confounds=put(np.sin(ROWS))),
    "coordinates": lambda put: wm.spheres(put(X), 3).toarray(),
    "each neighborhood": lambda put: wm.searchlight(
        LinearSVM(), X, y, neighborhoods=[put([0, 1]), put(np.arange(6) > 2)]
    ),
    "adjacency": clusters,
    "Cs": lambda put: wm.LinearSVMCV(put([0.1, 1.0])).fit(X, y).coef_,
    "Cs of a regression": lambda put: wm.LinearSVRCV(put([0.1, 1.0])).fit(X, put(TARGETS)).coef_,
    "Cs of a path": lambda put: wm.regularization_path(LinearSVM(), X, y, Cs=put([0.1, 1.0])).coefs,
    "score": lambda put: LinearSVM(0.01).fit(X, y).score(put(X), put(y), put(1.0 + ROWS)),
    "score of a regression": lambda put: (
        wm.LinearSVR().fit(X, TARGETS).score(put(X), put(TARGETS), put(1.0 + ROWS))
    ),
    "pipeline": lambda put: (
        wm.cross_validate(make_pipeline(KernelPCA(3), LinearSVM()), put(X), put(y)).scores
    ),
    "spectrum": lambda put: list(theory.effective_dimensions(put([3.0, 2.0, 1.0]))),
    "sizes": lambda put: theory.cover_probability(put([10, 20]), put([5, 8])),
    "sweep": lambda put: theory.svp_sweep(put([4]), put([8, 30]), trials=5).probability,
    "descent": lambda put: theory.gradient_descent(put(X), put(y), steps=5).coef,
    "times": lambda put: drawn(plots.time_course, over_time(put), times=put([0.1, 0.2, 0.4])),
    "margins": lambda put: drawn(plots.margins, LinearSVM().fit(X, y), put(X), put(y)),
    "boundary": lambda put: drawn(
        plots.boundary, LinearSVM().fit(X[:, :2], y), put(X[:, :2]), put(y)
    ),
}


def test_numpy_cannot_read_the_device():
    with pytest.raises((RuntimeError, ValueError, TypeError, BufferError)):
        np.asarray(on_device(y))


@pytest.mark.parametrize("name", CALLS)
def test_the_result_is_that_of_numpys_arrays(name):
    assert_allclose(CALLS[name](on_device), CALLS[name](np.asarray), atol=1e-8)


def symmetric(eigenvalues):
    """With rows and columns of very different sizes."""
    size = len(eigenvalues)
    rotation, _ = np.linalg.qr(np.random.default_rng(0).standard_normal((size, size)))
    scales = np.logspace(-6, 6, size)
    return (rotation * eigenvalues) @ rotation.T * np.outer(scales, scales)


@pytest.fixture
def design(monkeypatch):
    monkeypatch.setattr(device, "LARGE_SYSTEM", 20)
    return as_design(on_device(X))


@pytest.mark.parametrize("size", [20, 300])
@pytest.mark.parametrize("least", [1.0, 1e-10])
def test_a_sound_factor_from_the_device_is_taken(design, size, least, monkeypatch):
    monkeypatch.delattr("widemargin.design.base.Design.factorise")  # the host's
    A = symmetric(np.geomspace(least, 10, size))
    R = np.triu(A)
    assert design.factorise(R, size)
    scales = np.sqrt(np.outer(A.diagonal(), A.diagonal()))
    assert_allclose(R.T @ R / scales, A / scales, atol=1e-13)


def stops_without_a_word(A):
    """As CuPy may: from the first pivot that fails, the columns are left as they came."""
    A = np.from_dlpack(A)
    L = np.tril(A)
    for k in range(len(A)):
        remainder = A[k:, k] - L[k:, :k] @ L[k, :k]
        if remainder[0] <= 0:
            break
        L[k:, k] = remainder / np.sqrt(remainder[0])
    assert (L.diagonal() > 0).all()
    return on_device(L)


@pytest.mark.parametrize("least", [-0.5, -1e-9])
def test_a_failure_that_the_diagonal_does_not_show_is_found(design, least, monkeypatch):
    monkeypatch.setattr(strict.linalg, "cholesky", stops_without_a_word)
    assert not design.factorise(np.triu(symmetric(np.r_[least, np.ones(29)])), 30)


def test_a_wrong_factor_is_made_again_on_the_host(design, monkeypatch):
    monkeypatch.setattr(strict.linalg, "cholesky", lambda A: on_device(np.eye(30)))
    A = np.eye(30) + 1
    R = np.triu(A)
    assert design.factorise(R, 30)
    assert_allclose(np.triu(R), np.linalg.cholesky(A).T)
