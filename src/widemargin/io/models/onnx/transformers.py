"""Which of scikit-learn's transformers we write ourselves, and which are left to skl2onnx.

Ours are all that a model file can hold. skl2onnx computes some of those only in float32, and some
not at all. It must be kept from the settings under which it gives other values and says nothing.
"""

from collections.abc import Iterator
from copy import copy
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.compose import ColumnTransformer
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer, TfidfVectorizer
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import StandardScaler

from ....estimators.fitted_steps import FittedSteps
from ....model.steps import FittedStep
from ....steps.from_sklearn.fitted import Foreign, fitted_steps_of

# scikit-learn's words, in the runtime's syntax. skl2onnx's own are ASCII, and may be one letter.
WORDS = r"[\p{L}\p{N}_]{2,}"
LOCALE = "C.UTF-8"  # for lower case. The default, en_US.UTF-8, is missing from most images
FINAL_SIGMA = "ς"  # Python lowers a capital sigma to it at the end of a word. The runtime does not
# Where each keeps its fitted parts, as tuples of a name, a transformer, and perhaps its columns.
PARTS = {Pipeline: "steps", ColumnTransformer: "transformers_", FeatureUnion: "transformer_list"}


class OwnSteps(BaseEstimator):
    """Takes a transformer's place, so that skl2onnx leaves it to us."""

    def __init__(self, steps: list[FittedStep], width: int) -> None:
        self.steps = steps
        self.width = width


def own_steps(transformer: Any) -> list[FittedStep]:
    """Empty for a transformer that is left to skl2onnx."""
    if isinstance(transformer, FittedSteps):
        return list(transformer.steps)
    if not hasattr(transformer, "n_features_in_"):  # it takes text, or was given no columns
        return []
    steps = fitted_steps_of([transformer])
    return [] if isinstance(steps[0], Foreign) else steps


def with_own_steps(transformer: Any) -> Any:
    """A copy in which `OwnSteps` stand for all that they can, at any depth."""
    if type(transformer) not in PARTS:
        steps = own_steps(transformer)
        return OwnSteps(steps, transformer.n_features_in_) if steps else transformer
    attribute = PARTS[type(transformer)]
    parts = getattr(transformer, attribute)
    changed = copy(transformer)
    setattr(
        changed, attribute, [(name, with_own_steps(part), *rest) for name, part, *rest in parts]
    )
    return changed


def left_to_skl2onnx(transformers: list[Any]) -> Iterator[Any]:
    """Those at any depth, among transformers that have their `OwnSteps`."""
    for transformer in transformers:
        if type(transformer) in PARTS:
            parts = getattr(transformer, PARTS[type(transformer)])
            yield from left_to_skl2onnx([part for _, part, *_ in parts])
        elif not isinstance(transformer, OwnSteps | str | None):
            yield transformer


def _differing_settings(step: Any) -> list[str]:
    differs = {"add_indicator": getattr(step, "add_indicator", False)}
    if isinstance(step, TfidfVectorizer | TfidfTransformer):
        differs["sublinear_tf"] = step.sublinear_tf
    if isinstance(step, CountVectorizer):
        differs["analyzer"] = step.analyzer != "word"
        differs["token_pattern"] = step.token_pattern != CountVectorizer().token_pattern
        differs["stop_words"] = step.stop_words is not None and step.ngram_range[1] > 1
        longest = max(len(term.split()) for term in step.vocabulary_)
        differs["ngram_range"] = longest < step.ngram_range[1]  # the runtime would not load it
        has_final_sigma = any(FINAL_SIGMA in term for term in step.vocabulary_)
        differs["lowercase"] = step.lowercase and has_final_sigma
        differs["input"] = step.input != "content"
    return [name for name in differs if differs[name]]


def check_settings(step: Any) -> None:
    for name in _differing_settings(step):
        raise TypeError(
            f"An ONNX graph would not give the values of {type(step).__name__} with "
            f"{name}={getattr(step, name)!r}. Fit without that setting, or apply that step before "
            "the graph and export the rest."
        )


def options_for(steps: list[Any]) -> dict[type, dict[str, str]]:
    """skl2onnx's options, under which it finds scikit-learn's words, and divides as that does."""
    vectorizers = {type(step) for step in steps if isinstance(step, CountVectorizer)}
    options = {kind: {"tokenexp": WORDS, "locale": LOCALE} for kind in vectorizers}
    return options | {StandardScaler: {"div": "div"}}
