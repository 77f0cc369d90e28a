"""Each graph runs in ONNX Runtime, and is compared with the model's own predictions."""

import json
import sys

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from samples import gaussian
from sklearn import preprocessing
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer, TfidfVectorizer
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC
from typer.testing import CliRunner

import widemargin as wm
from widemargin.cli.app import app
from widemargin.io.models.onnx import steps
from widemargin.model.steps import KINDS

X, y = gaussian(120, 8, classes=4, noise=2)
NEW = np.vstack([gaussian(300, 8, seed=1)[0], 1000 * X[:20], np.zeros((1, 8))])
TARGETS = {"two": y == 0, "four": y, "labels": (X[:, :3] > 0.5).astype(int)}
SINGLE = 1e-4  # the error of a step that skl2onnx computes in float32


def served(graph, feed):
    onnx.checker.check_model(graph, full_check=True)
    session = onnxruntime.InferenceSession(graph.SerializeToString())
    outputs = session.run(None, feed if isinstance(feed, dict) else {"X": feed})
    return dict(zip([output.name for output in session.get_outputs()], outputs, strict=True))


def assert_same(model, X, feed=None, graph=None, error=1e-11):
    graph = wm.to_onnx(model, X[:1]) if graph is None else graph
    found = served(graph, X if feed is None else feed)
    if not hasattr(model, "decision_function"):
        expected = {"prediction": model.predict(X)}
    elif hasattr(model, "predict_proba"):
        expected = {"label": model.predict(X), "probabilities": model.predict_proba(X)}
    else:
        expected = {"label": model.predict(X), "scores": model.decision_function(X)}
    assert list(found) == list(expected)
    for name, values in expected.items():
        if name == "label":
            assert found[name].tolist() == values.tolist()
        else:
            assert_allclose(found[name], values.astype(float), error, error, strict=True)


@pytest.mark.parametrize(
    ("targets", "settings"),
    [
        *[(targets, {"loss": loss}) for targets in TARGETS for loss in ("hinge", "logistic")],
        *[("four", {"multi_class": coding}) for coding in ("ovr", "ovo", "crammer_singer")],
        *[("four", {"multi_class": c, "loss": "logistic"}) for c in ("ovr", "ovo", "multinomial")],
    ],
    ids=str,
)
@pytest.mark.parametrize(
    "model",
    [
        wm.LinearSVM(),
        wm.LinearSVMCV([0.1, 1], cv=3, probability=True),
        wm.LinearSVMCV([0.1, 1], cv=3, probability=True, class_weight="balanced"),
    ],
    ids=["plain", "calibrated", "weighted"],
)
def test_every_coding(model, targets, settings):
    assert_same(clone(model).set_params(**settings).fit(X, TARGETS[targets]), NEW)


@pytest.mark.parametrize(
    ("model", "target"),
    [
        (wm.LinearSVR(), X[:, 0] + y),
        (wm.LinearSVRCV(2, standardize=True), X[:, 0] + y),
        (wm.LinearSVR(0.1, l1_ratio=1), X[:, 0]),
        (wm.MinNormClassifier(), y),
        (wm.LinearSVM(1e-6, l1_ratio=1), y == 0),  # which has no weight at all
    ],
)
def test_other_models_and_their_compact_copies(model, target):
    model = clone(model).fit(X, target)
    assert_same(model, NEW)
    assert_same(model.compact(), NEW)


@pytest.mark.parametrize("coding", ["ovr", "ovo"])
def test_a_given_kernel(coding):
    assert_same(wm.LinearSVM(kernel="precomputed", multi_class=coding).fit(X @ X.T, y), NEW @ X.T)


@pytest.mark.parametrize(
    "labels",
    [
        np.array(["größe", "b", "", "d d"]),
        np.array(["a", "b", "c", "d"], object),
        np.array([3, 9, 2**40, -1], object),
        np.array([3, 9, 200, 1], np.uint8),
        np.array([1, 2, 3, 4], np.float32),
    ],
    ids=str,
)
def test_labels_of_each_type(labels):
    model = wm.LinearSVM().fit(X, labels[y])
    graph = wm.to_onnx(model, X)
    assert_same(model, NEW, graph=graph)
    assert json.loads(graph.metadata_props[0].value) == sorted(labels.tolist())


@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.int64, np.int32, np.uint8, bool])
def test_any_type_of_input_is_computed_in_doubles(dtype):
    values = (20 * X.clip(0, 10)).astype(dtype)
    assert_same(wm.LinearSVM().fit(values, y), values)


def test_an_offset_that_float32_would_cancel():
    values = (X + 1e5).astype(np.float32)
    assert_same(wm.LinearSVM().fit(values, y), values, error=1e-8)


def scaler_rounds_its_mean():
    scaler = preprocessing.StandardScaler().fit([[0.1], [0.1]])
    return scaler.transform(np.float32([[0.1]])).item() == 0


@pytest.mark.skipif(not scaler_rounds_its_mean(), reason="scikit-learn 1.6 centres in float64")
@pytest.mark.parametrize("settings", [{}, {"with_mean": False}, {"with_std": False}])
def test_a_scaler_rounds_float32_as_scikit_learn_does(settings):
    values = (X + 1e3).astype(np.float32)
    model = make_pipeline(preprocessing.StandardScaler(**settings), wm.LinearSVM(multi_class="ovr"))
    assert_same(model.fit(values, y), values, error=1e-9)


def test_a_graph_holds_only_the_columns_with_a_weight():
    wide = sp.hstack([sp.csr_array(X), sp.csr_array((len(X), 20_000))], format="csr")
    model = wm.LinearSVM().fit(wide, y)
    assert wm.to_onnx(model, wide).ByteSize() < 5000
    assert_same(model, wide, feed=wide.toarray())


def test_a_frame_is_one_matrix_whose_names_are_in_the_metadata():
    frame = pd.DataFrame(X).add_prefix("g").assign(flag=y > 1)
    model = wm.LinearSVR().fit(frame, y)
    graph = wm.to_onnx(model, frame)
    assert_same(model, frame, feed=frame.to_numpy(float), graph=graph)
    assert json.loads(graph.metadata_props[0].value) == list(frame)
    with pytest.raises(ValueError, match="another order"):
        wm.to_onnx(model, frame[frame.columns[::-1]])


def test_every_fitted_step_has_nodes():
    assert set(steps.NODES) == set(KINDS.values())


@pytest.mark.parametrize(
    "transformers",
    [
        [preprocessing.StandardScaler(), SelectKBest(k=1)],
        [preprocessing.RobustScaler(), PCA(3, whiten=True), "passthrough"],
        [PCA(1), preprocessing.StandardScaler()],
        [make_pipeline(preprocessing.MinMaxScaler(), preprocessing.MaxAbsScaler())],
        *[[preprocessing.Normalizer(norm)] for norm in ("l1", "l2", "max")],
    ],
    ids=str,
)
def test_steps_that_a_model_file_holds(transformers, tmp_path):
    model = make_pipeline(*transformers, wm.LinearSVM(loss="logistic")).fit(X, y)
    assert_same(model, NEW)
    wm.save_model(model, tmp_path / "a.model")
    assert_same(wm.load_model(tmp_path / "a.model"), NEW)


@pytest.mark.parametrize("size", [1e-18, 1e-12, 1, 1e6])
def test_missing_values_and_logarithms(size):
    values = np.where(X > 1.5, np.nan, abs(X) * size)
    log = preprocessing.FunctionTransformer(np.log1p)
    model = make_pipeline(SimpleImputer(), log, preprocessing.StandardScaler(), wm.LinearSVM())
    assert_same(model.fit(values, y), values)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "transformers",
    [
        [preprocessing.PolynomialFeatures(2, include_bias=False)],
        [SimpleImputer(), SelectKBest(k=5), TruncatedSVD(3), preprocessing.StandardScaler()],
        [preprocessing.MinMaxScaler(clip=True)],
        [make_union(PCA(2), SelectKBest(k=2), preprocessing.Binarizer())],
        [make_column_transformer((preprocessing.StandardScaler(), [0, 2]), ("passthrough", [5]))],
    ],
    ids=range(5),
)
def test_steps_that_skl2onnx_converts(transformers, dtype):
    model = clone(make_pipeline(*transformers, wm.LinearSVM(0.1))).fit(X.astype(dtype), y)
    assert_same(model, NEW[:300].astype(dtype), error=SINGLE)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_named_columns_of_several_types(dtype):
    frame = pd.DataFrame(
        {"age": np.where(X[:, 0] > 1, np.nan, X[:, 0]), "dose": X[:, 1]}, dtype=dtype
    )
    frame = frame.assign(visits=y + (X[:, 2] > 0), site=np.array(["n", "s"])[y % 2], note=DOCUMENTS)
    columns = make_column_transformer(
        (make_pipeline(SimpleImputer(), preprocessing.StandardScaler()), ["age", "dose", "visits"]),
        (preprocessing.Normalizer("max"), ["dose", "visits"]),
        (preprocessing.FunctionTransformer(np.log1p), ["visits"]),
        (preprocessing.OneHotEncoder(), ["site"]),
        (TfidfVectorizer(), "note"),
    )
    model = make_pipeline(columns, wm.LinearSVM(loss="logistic")).fit(frame, y)
    assert_same(model, frame, feed={name: frame[[name]].to_numpy() for name in frame}, error=SINGLE)


ENGLISH = ["a", "I", "the", "of", "Card", "card's", "LOST", "top-up", "42", "x_1", "why?!"]
WORDS = [*ENGLISH, "Größe", "ÉTÉ", "été", "naïve", "счёт", "Счёт", "東京", "£5"]
DOCUMENTS = np.array(
    [" ".join(np.random.default_rng(row).choice(WORDS, row % 12)) for row in range(len(y))], object
)


@pytest.mark.parametrize(
    "vectorizer",
    [
        TfidfVectorizer(),
        TfidfVectorizer(ngram_range=(1, 2), min_df=2),
        TfidfVectorizer(stop_words="english", norm="l1"),
        TfidfVectorizer(binary=True, lowercase=False),
        CountVectorizer(ngram_range=(2, 3)),
        CountVectorizer(binary=True),
    ],
    ids=str,
)
def test_text(vectorizer):
    model = make_pipeline(vectorizer, wm.LinearSVM(0.1, loss="logistic")).fit(DOCUMENTS, y)
    graph = wm.to_onnx(model, ["a list will do"])
    for documents in DOCUMENTS, DOCUMENTS[:1], DOCUMENTS[5:6]:  # the first is empty
        assert_same(model, documents, graph=graph, error=SINGLE)


@pytest.mark.parametrize(
    ("step", "data", "name"),
    [
        (preprocessing.FunctionTransformer(np.tanh), X, "FunctionTransformer"),
        (preprocessing.SplineTransformer(), X, "SplineTransformer"),
        (SimpleImputer(add_indicator=True), X, "add_indicator=True"),
        (preprocessing.PolynomialFeatures(), X, "PolynomialFeatures.*float32"),  # an invalid graph
        (HashingVectorizer(n_features=64), DOCUMENTS, "HashingVectorizer"),
        (TfidfVectorizer(sublinear_tf=True), DOCUMENTS, "sublinear_tf=True"),
        (TfidfVectorizer(analyzer="char"), DOCUMENTS, "analyzer='char'"),
        (CountVectorizer(stop_words=["the"], ngram_range=(1, 2)), DOCUMENTS, "stop_words"),
        (TfidfVectorizer(ngram_range=(1, 3), max_features=5), DOCUMENTS, "ngram_range"),
        (TfidfVectorizer(), DOCUMENTS + " ΟΔΟΣ", "lowercase=True"),
        (
            make_column_transformer((TfidfVectorizer(token_pattern=r"\w+"), "text")),
            pd.DataFrame({"text": DOCUMENTS}),
            "token_pattern",
        ),
    ],
    ids=range(11),
)
def test_a_step_is_refused_by_name(step, data, name):
    model = make_pipeline(step, wm.LinearSVM(loss="logistic")).fit(data, y)
    with pytest.raises(TypeError, match=name):
        wm.to_onnx(model, data[:1])


def test_other_refusals():
    with pytest.raises(TypeError, match="got a LinearSVC"):
        wm.to_onnx(LinearSVC().fit(X, y), X)
    with pytest.raises(NotFittedError):
        wm.to_onnx(wm.LinearSVM(), X)
    with pytest.raises(ValueError, match="rows of 8 features"):
        wm.to_onnx(wm.LinearSVM().fit(X, y), X[0])
    with pytest.raises(TypeError, match="complex128"):
        wm.to_onnx(wm.LinearSVM().fit(X, y), X + 0j)
    with pytest.raises(TypeError, match=r"a label such as .*2020-01-01"):
        wm.to_onnx(wm.LinearSVM().fit(X, np.datetime64("2020-01-01") + y), X)


def command(line):
    return CliRunner().invoke(app, line.split(), catch_exceptions=False)


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = pd.DataFrame(np.where(X > 2, np.nan, np.exp(X))).add_prefix("g")
    table = table.assign(age=NEW[:120, 0] - 5, site=np.resize(["n", "s", "w"], 120), kind=y)
    table.to_csv("a.csv", index=False)
    return table


@pytest.mark.parametrize(
    "options", ["--n-features 4 --probability", "--select anova --n-features 3 --compact", ""]
)
def test_the_command_exports_a_whole_recipe(table, options):
    recipe = "--log2 --missing mean --standardize --confounds age --confounds site"
    assert command(f"fit a.csv --target kind {recipe} {options} --model m").exit_code == 0
    assert command("export m --format onnx --output a.onnx").exit_code == 0
    graph = onnx.load("a.onnx")
    names = json.loads(graph.metadata_props[0].value)
    raw = pd.get_dummies(table, columns=["site"], prefix_sep="=")[names]
    assert_same(wm.load_model("m"), raw, feed=raw.to_numpy(float), graph=graph)


def test_the_command_says_what_is_missing(table, monkeypatch):
    wm.save_model(wm.LinearSVM().fit(X, y), "m")
    assert "Add --format onnx" in command("export m --output a.onnx").stderr
    monkeypatch.delitem(sys.modules, "widemargin.io.models.onnx.converters", raising=False)
    monkeypatch.setitem(sys.modules, "skl2onnx", None)
    assert "widemargin[onnx]" in command("export m --format onnx --output a.onnx").stderr
