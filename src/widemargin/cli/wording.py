"""Puts a command's facts into words, or into JSON."""

import json
import math
from typing import Any

Facts = dict[str, Any]  # plain values, and lists of records, which become tables
MOST_ITEMS = 12  # of a list, which then fits on a line or two
TITLES = {
    "n_samples": "samples",
    "n_features": "features",
    "n_support": "support vectors",
    "n_weights": "features with a weight",
    "n_labelled": "with a label",
    "n_permutations": "permutations",
    "roc_auc": "ROC AUC",
    "roc_auc_interval": "ROC AUC interval",
    "standardized_weight": "standardised weight",
    "conditional": "given the confounds",
    "multi_class": "multi-class coding",
    "coverage": "coverage asked for",
    "half_width": "half the interval's width",
    "gap": "duality gap",
    "times_deviation": "weight x deviation",
}


def _plain(value: Any) -> Any:
    """The value in the types that JSON has, which lacks NaN and infinity."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value


def worded(value: Any) -> str:
    """A value as a table's cell shows it."""
    if isinstance(value, tuple):  # an interval
        return " to ".join(map(worded, value))
    if isinstance(value, dict):
        return _worded_list([f"{key}: {worded(item)}" for key, item in value.items()])
    value = _plain(value)
    if value is None:
        return "-"
    if isinstance(value, list):
        return _worded_list(value)
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.6g}"
    return str(value)


def _worded_list(items: list[Any]) -> str:
    text = ", ".join(map(worded, items[:MOST_ITEMS]))
    if len(items) > MOST_ITEMS:
        text += f" and {len(items) - MOST_ITEMS:,} more"
    return text or "none"


def title(key: str) -> str:
    return TITLES.get(key, key.replace("_", " ").replace("pvalue", "p-value"))


def printable(text: str) -> str:
    """Text from a file must not be able to steer the terminal, so controls are escaped."""
    return "".join(c if c.isprintable() else repr(c).strip("'") for c in text)


def json_text(facts: Facts) -> str:
    return json.dumps(_plain(facts), allow_nan=False)
