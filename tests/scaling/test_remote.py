"""Every estimator and function gives on a Dask array or a tensor what it gives on NumPy's."""

import subprocess
import sys
import tracemalloc

import array_api_strict as strict
import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import torch
from numpy.testing import assert_allclose, assert_array_equal
from reference import assert_certified, assert_witness, dense
from samples import LOSSES, SIDES, STREET, gaussian, word_counts
from storages import cuda

import widemargin as wm
from widemargin import LinearSVM
from widemargin.design import as_design, device, foreign_arrays
from widemargin.design.chunked import packing
from widemargin.design.remote import RemoteDesign


def chunked(X, down, across):
    chunks = -(-X.shape[0] // down), -(-X.shape[1] // across)
    lazy = da.from_array(dense(X), chunks=chunks)
    return lazy.map_blocks(sp.csr_array) if sp.issparse(X) else lazy


FORMS = {
    "bands": lambda X: chunked(X, 3, 1),
    "grid": lambda X: chunked(X, 2, 2),
    "torch": lambda X: torch.tensor(dense(X)),
    "cuda": lambda X: torch.tensor(dense(X), device=cuda()),
    "cupy": lambda X: pytest.importorskip("cupy", reason="needs CuPy and CUDA").asarray(dense(X)),
}


@pytest.fixture(autouse=True)
def _settings(monkeypatch):
    monkeypatch.setattr(device, "LARGE_SYSTEM", 20)
    with dask.config.set(scheduler="sync"):
        yield


@pytest.fixture(params=FORMS)
def form(request):
    return FORMS[request.param]


def same_model(X, y, form, weights=None, **settings):
    expected = LinearSVM(**settings).fit(X, y, weights)
    model = LinearSVM(**settings).fit(form(X), y, weights)
    assert model.certificate_.status == "optimal"
    assert type(model.coef_) is type(model.alpha_) is np.ndarray
    assert_allclose(model.decision_function(X), expected.decision_function(X), atol=1e-7)
    return model


SHAPES = {
    "wide": lambda: gaussian(60, 500),
    "square": lambda: gaussian(200, 150, factors=3),
    "tall": lambda: gaussian(12_000, 4),
    "text": lambda: word_counts(300, 2000),
}


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("shape", SHAPES)
def test_the_same_model(form, shape, loss):
    X, y = SHAPES[shape]()
    assert_certified(same_model(X, y, form, loss=loss), X, y)


@pytest.mark.parametrize(
    "settings",
    [
        {"standardize": True, "class_weight": "balanced"},
        {"multi_class": "ovo", "fit_intercept": False},
        {"multi_class": "crammer_singer"},
        {"loss": "logistic", "multi_class": "multinomial"},
        {"solver": "newton"},
        {"solver": "coordinate"},
        {"C": np.inf},
    ],
    ids=str,
)
def test_each_setting_with_offsets_and_weights(form, settings):
    X, y = gaussian(45, 70, classes=3)
    offset = 1000 * settings.get("fit_intercept", True)
    same_model(X + offset, y, form, np.arange(45) % 3, **settings)


@pytest.mark.parametrize("shape", [(60, 500), (3000, 5)])
def test_an_l1_penalty_on_data_that_cannot_be_copied(form, shape, monkeypatch):
    monkeypatch.setattr(RemoteDesign, "copy_limit", 1000)
    same_model(*gaussian(*shape), form, loss="logistic", l1_ratio=1, standardize=True)


def test_a_given_kernel(form):
    X, y = gaussian(50, 80)
    model = LinearSVM(kernel="precomputed").fit(form(X @ X.T), y)
    expected = LinearSVM().fit(X, y).decision_function(X)
    assert_allclose(model.decision_function(form(X @ X.T)), expected, atol=1e-7)


def test_a_sparse_column_without_gaps_is_centred():
    X, y = word_counts(200, 300)
    X = sp.hstack([X, 1e6 + y[:, None] % 2 * np.arange(200)[:, None] / 200], format="csr")
    same_model(X, y, FORMS["grid"])


def test_inseparable_classes_have_a_witness(form):
    X, y = gaussian(80, 3, noise=2)
    with pytest.raises(wm.NotSeparableError) as caught:
        LinearSVM(C=np.inf).fit(form(X), y)
    assert_witness(caught.value.witness, X, 2.0 * y - 1)


@pytest.mark.parametrize(
    ("shape", "settings"),
    [
        ((40_000, 4), {}),
        ((12_000, 4), {"loss": "squared_hinge"}),
        ((3000, 4), {"C": 1e-3}),
        ((60, 500), {}),
        ((90, 400), {"loss": "logistic"}),
        ((40, 300), {"multi_class": "crammer_singer"}),
        ((40, 300), {"loss": "logistic", "multi_class": "multinomial"}),
        ((3000, 4), {"loss": "logistic", "multi_class": "multinomial"}),
        ((60, 500), {"l1_ratio": 1}),
    ],
    ids=str,
)
def test_no_more_is_copied_than_the_limit(form, shape, settings, monkeypatch):
    X, y = gaussian(*shape, classes=3 if "multi_class" in settings else 2)
    kind, sizes = type(as_design(form(X))), []

    def array(design, copy=kind.array):
        sizes.append(design.stored)
        return copy(design)

    monkeypatch.setattr(RemoteDesign, "copy_limit", 8000)
    monkeypatch.setattr(kind, "array", array)
    same_model(X, y, form, **settings)
    assert 0 < max(sizes) <= 8000
    with pytest.raises(ValueError, match="too large to be copied"):
        LinearSVM(solver="coordinate").fit(form(X), y)


def test_a_tall_fit_asks_for_each_chunk_at_most_ten_times():
    (X, y), asked = gaussian(400_000, 10), []
    lazy = da.from_array(X, chunks=(20_000, -1), name=False)
    lazy = lazy.map_blocks(lambda chunk: asked.append(len(chunk)) or chunk, meta=X[:0, :0])
    assert_certified(LinearSVM().fit(lazy, y), X, y)
    assert sum(asked) <= 10 * len(X)


CALLS = {
    "choose": lambda X, y: wm.LinearSVMCV(Cs=3, probability=True).fit(X, y).predict_proba(X),
    "margins": lambda X, y: LinearSVM().fit(X, y).margins(X, y).slack,
    "score": lambda X, y: LinearSVM(C=1e-3).fit(X, y).score(X, y),
    "min_norm": lambda X, y: wm.MinNormClassifier().fit(X, y).coef_,
    "pattern": lambda X, y: wm.activation_pattern(LinearSVM().fit(X, y), X),
    "path": lambda X, y: wm.regularization_path(LinearSVM(), X, y, Cs=4).coefs,
    "cv": lambda X, y: wm.cross_validate(LinearSVM(standardize=True), X, y).decision_values,
    "own_score": lambda X, y: (
        wm.cross_validate(LinearSVM(), X, y, scoring=lambda m, X, y: X[0] @ m.coef_[0]).scores
    ),
    "loo": lambda X, y: wm.leave_one_out(LinearSVM(), X, y).decision_values,
    "permute": lambda X, y: (
        wm.permutation_test(LinearSVM(), X, y, n_permutations=20).permutation_scores
    ),
    "weights": lambda X, y: wm.weight_significance(LinearSVM(), X, y, n_permutations=20).pvalues,
    "analytic": lambda X, y: wm.weight_significance(LinearSVM(), X, y, method="analytic").pvalues,
    "eliminate": lambda X, y: wm.eliminate_features(LinearSVM(), X, y, n_features=50).ranking,
    "searchlight": lambda X, y: wm.searchlight(
        LinearSVM(), X, y, neighborhoods=[[k, k + 1, 2 * k + 300] for k in range(70)], cv=2
    ),
    "proliferation": lambda X, y: wm.proliferation(X, y).holds,
    "perceptron": lambda X, y: wm.theory.perceptron(X, y).mistakes,
}


@pytest.mark.parametrize("name", CALLS)
def test_the_same_results(form, name):
    X, y = gaussian(24, 900)
    labels = form(y[:, None])[:, 0]
    assert_allclose(np.asarray(CALLS[name](form(X), labels)), CALLS[name](X, y), atol=1e-8)


@pytest.mark.parametrize("shape", [(50, 8), (8, 50)])
def test_a_nan_is_named(form, shape):
    X, y = gaussian(*shape)
    model = LinearSVM().fit(X, y)
    X[6, 7] = X[7, 7] = np.nan
    with pytest.raises(ValueError, match=r"NaN at row 6, column 7 \(2 such values in all"):
        LinearSVM().fit(form(X), y)
    with pytest.raises(ValueError, match="NaN at row 6, column 7"):
        np.asarray(model.predict(form(X)))


def test_a_wrong_shape_or_type_is_refused(form):
    with pytest.raises(ValueError, match="two axes"):
        LinearSVM().fit(form(STREET)[:, 0], SIDES)
    with pytest.raises(ValueError, match="at least one"):
        LinearSVM().fit(form(STREET)[:0], SIDES[:0])
    with pytest.raises(ValueError, match=r"(?i)complex"):
        LinearSVM().fit(form(STREET) * 1j, SIDES)
    with pytest.raises(ValueError, match="5 labels"):
        LinearSVM().fit(form(STREET), SIDES[:5])
    with pytest.raises(ValueError, match="expecting 2 features"):
        LinearSVM().fit(STREET, SIDES).predict(form(STREET)[:, :1])


def test_a_chunk_of_the_wrong_shape_is_refused():
    X = da.from_delayed(dask.delayed(STREET), (6, 3), float)
    with pytest.raises(ValueError, match=r"shape \(6, 2\), where \(6, 3\)"):
        LinearSVM().fit(X, SIDES)


@pytest.mark.parametrize("multilabel", [False, True])
def test_predictions_are_lazy_and_outlive_the_model(multilabel):
    (X, y), asked = gaussian(30, 8, classes=3), []
    y = np.c_[y > 0, y == 1] if multilabel else np.array(["a", "bb", "c"])[y]
    model = LinearSVM(loss="logistic").fit(X, y)
    lazy = chunked(X, 3, 2).map_blocks(lambda chunk: asked.append(1) or chunk, meta=X[:0, :0])
    methods = model.predict, model.decision_function, model.predict_proba, model.predict_log_proba
    pairs = [(method(lazy), method(X)) for method in methods]
    assert not asked
    model.fit(-X, y)
    for found, expected in pairs:
        assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
    assert_array_equal(pairs[0][0].compute(), pairs[0][1])
    for found, expected in pairs[1:]:
        assert_allclose(found.compute(), expected)


def test_a_dask_dataframe():
    X, y = gaussian(60, 3)
    table = pd.DataFrame(X, columns=list("abc")).assign(kind=np.array(["x", "y"])[y])
    table = table.assign(c=(9 * table.c).round().astype("Int64"), weight=1 + np.arange(60) % 3)
    frame, names = dd.from_pandas(table.reset_index(), npartitions=4), list("abc")
    frame, table = frame[frame["index"] >= 20], table[20:]  # which empties a partition
    model = LinearSVM().fit(frame[names], frame.kind, frame.weight)
    expected = LinearSVM().fit(table[names], table.kind, table.weight)
    assert_allclose(model.coef_, expected.coef_)
    assert model.feature_names_in_.tolist() == names
    assert_array_equal(model.predict(frame[names]).compute(), expected.predict(table[names]))
    assert model.score(frame[names], frame.kind) == expected.score(table[names], table.kind)
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame[names[::-1]])
    with pytest.raises(ValueError, match=r"not numbers: \['kind'\]"):
        LinearSVM().fit(frame, frame.kind)
    with pytest.raises(ValueError, match="NaN at row 5, column 2"):
        LinearSVM().fit(frame[names].assign(c=frame.c.mask(frame["index"] == 25)), frame.kind)


def test_rows_that_move_between_passes_are_refused():
    (X, y), rng = gaussian(60, 3), np.random.default_rng(0)
    frame = dd.from_pandas(pd.DataFrame(X), npartitions=2)
    frame = frame.map_partitions(lambda part: part.iloc[rng.permutation(len(part))])
    with pytest.raises(ValueError, match="persist"):
        LinearSVM().fit(frame, y)
    assert_certified(LinearSVM().fit(frame := frame.persist(), y), frame.compute().to_numpy(), y)


def test_a_series_or_a_delayed_value_is_refused():
    for X in dd.from_pandas(pd.Series(STREET[:, 0])), dask.delayed(STREET):
        with pytest.raises(ValueError, match="without two axes"):
            LinearSVM().fit(X, SIDES)


def test_sparse_chunks_that_are_declared_dense_stay_sparse():
    X = word_counts(20, 500)[0]
    design = as_design(da.from_delayed(dask.delayed(X), X.shape, float))
    assert design.stored == pytest.approx(X.nnz, abs=1)
    assert sp.issparse(design.array())


def test_wide_data_in_bands_is_never_all_in_memory(monkeypatch):
    monkeypatch.setattr(RemoteDesign, "copy_limit", 2**16)
    X = da.random.default_rng(0).standard_normal((100, 20_000), chunks=(5, -1))
    expected, design = X.compute() @ X.compute().T, as_design(X)
    design.gram()  # loads the compiled code
    tracemalloc.start()
    found, peak = design.gram(), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_allclose(found, expected, atol=1e-9)
    assert peak < X.nbytes / 2


def test_other_arguments_may_be_remote(form):
    (X, y), adjacency = gaussian(30, 4), np.eye(4, dtype=int)
    found = wm.searchlight(LinearSVM(), X, y, neighborhoods=(form(adjacency) > 0) * 1)
    assert_array_equal(found, wm.searchlight(LinearSVM(), X, y, neighborhoods=adjacency))
    model = LinearSVM().fit(X, y)
    checked = wm.theory.check_solution(
        X, y, form(model.coef_), model.intercept_, form(model.alpha_)
    )
    assert checked.gap < 1e-8


@pytest.mark.parametrize("shape", ["wide", "tall"])
def test_nothing_beyond_the_array_api_is_used(shape):
    X, y = SHAPES[shape]()
    same_model(X, y, lambda X: strict.asarray(X, device=strict.Device("device1")), standardize=True)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.int8])
def test_a_short_type_is_certified_in_float64(dtype):
    X, y = gaussian(50, 400)
    X = torch.tensor(9 * X).to(dtype)
    assert_certified(LinearSVM().fit(X, torch.tensor(y).to(dtype)), X.double().numpy(), y)


def test_a_sparse_tensor_is_refused():
    with pytest.raises(ValueError, match="sparse tensor"):
        LinearSVM().fit(torch.tensor(STREET).to_sparse(), SIDES)


def test_a_tensor_without_the_extra(monkeypatch):
    monkeypatch.setattr(foreign_arrays, "find_spec", lambda _: None)
    assert_allclose(LinearSVM().fit(torch.tensor(STREET), SIDES).coef_, [[0.5, 0]], atol=1e-12)
    with pytest.raises(ImportError, match=r"widemargin\[gpu\]"):
        LinearSVM().fit(torch.tensor(STREET, device="meta"), SIDES)


def test_the_core_loads_neither_dask_nor_pytorch():
    program = """
import sys, widemargin as wm
[getattr(wm, name) for name in wm.__all__]
wm.LinearSVM().fit([[0], [1]], [0, 1]).predict([[2]])
print(sorted({"dask", "distributed", "torch", "array_api_compat"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\n"


@pytest.mark.parametrize("seed", range(20))
def test_vectors_survive_packing(seed):
    rng = np.random.default_rng(seed)
    values = rng.choice(rng.standard_normal(1 + seed % 7), (rng.integers(3), rng.integers(3000)))
    values[rng.random(values.shape) < rng.choice([0, 0.01, 0.9])] *= rng.choice([np.inf, 0.3])
    assert_array_equal(packing.unpack(packing.pack(values)), values, strict=True)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("multilabel", [False, True])
@pytest.mark.filterwarnings("ignore:.*is w = 0")
def test_the_classes_share_their_passes_over_the_chunks(loss, multilabel):
    X, y = gaussian(6000, 6, classes=8)
    Y = 0.3 * X[::-1] + 0.5 < X if multilabel else y[:, None] == np.arange(8)
    reads = []
    lazy = chunked(X, 3, 1).map_blocks(lambda chunk: reads.append(1) or chunk, meta=X[:0])
    model = LinearSVM(loss=loss, class_weight="balanced" if multilabel else None, multi_class="ovr")
    W = model.fit(lazy, Y if multilabel else y).coef_
    shared_reads = len(reads)
    for w, labels in zip(W, Y.T, strict=True):
        assert_allclose(w, model.fit(lazy, labels).coef_[0], atol=1e-8)
    assert shared_reads < 0.45 * (len(reads) - shared_reads)
