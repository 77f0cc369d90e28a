"""Keeps skl2onnx's text vectorizers to what scikit-learn's compute."""

from collections.abc import Iterator
from typing import Any

from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer, TfidfVectorizer

# scikit-learn's words, in the runtime's syntax. skl2onnx's own are ASCII, and may be one letter.
WORDS = r"[\p{L}\p{N}_]{2,}"
LOCALE = "C.UTF-8"  # for lower case. The default, en_US.UTF-8, is missing from most images


def _with_parts(step: Any) -> Iterator[Any]:
    """The step, and all that a ColumnTransformer or a FeatureUnion holds."""
    yield step
    if hasattr(step, "get_params"):
        yield from step.get_params(deep=True).values()


def _differing_settings(step: Any) -> list[str]:
    """Those under which skl2onnx gives other values, and says nothing."""
    differs = {}
    if isinstance(step, TfidfVectorizer | TfidfTransformer):
        differs["sublinear_tf"] = step.sublinear_tf
    if isinstance(step, CountVectorizer):
        differs["analyzer"] = step.analyzer != "word"
        differs["token_pattern"] = step.token_pattern != CountVectorizer().token_pattern
        differs["stop_words"] = step.stop_words is not None and step.ngram_range[1] > 1
        differs["input"] = step.input != "content"
    return [name for name in differs if differs[name]]


def options_for(transformers: list[Any]) -> dict[type, dict[str, str]]:
    """skl2onnx's options for any vectorizers among these."""
    parts = [part for transformer in transformers for part in _with_parts(transformer)]
    for part in parts:
        for name in _differing_settings(part):
            raise TypeError(
                f"An ONNX graph would not give the values of {type(part).__name__} with "
                f"{name}={getattr(part, name)!r}. Fit without that setting, or apply that step "
                "before the graph and export the rest."
            )
    vectorizers = {type(part) for part in parts if isinstance(part, CountVectorizer)}
    return {kind: {"tokenexp": WORDS, "locale": LOCALE} for kind in vectorizers}
