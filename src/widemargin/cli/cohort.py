"""What a model remembers of its training cohort, and how a new cohort is made to fit it."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..io.data.cells.names import lacks_features
from ..io.data.cells.numerals import missing_feature
from ..io.data.dataset import Dataset
from ..io.messages import InputError, listed, notice
from ..io.models.predictor import Predictor
from ..machine.arrays import Array
from ..model.steps import Fill, Keep, Log, lines_before
from . import columns
from .columns import training_means

SAMPLED_ROWS = 10_000  # which show a cohort's range and spread well enough
VALUES_AT_ONCE = 2**20
# New values are far from the training ones if this share of them lies outside their range. Of a
# like cohort 2 / (n + 1) does, so it takes some training rows to tell.
FAR_SHARE = 0.5
FEWEST_TRAINING_ROWS = 10
# They are also far if their usual spread is so many times larger or smaller.
FAR_SPREAD = 10
FEWEST_NEW_ROWS = 5


class Values(NamedTuple):
    """Of each feature that the model needs, after any logarithm. The fields are in model files."""

    means: Array
    deviations: Array
    lows: Array
    highs: Array
    n_samples: int

    @classmethod
    def of(cls, X: Array, features: Array) -> "Values":
        """X may be a file that is too large to copy."""
        means = X.mean(axis=0, dtype=np.float64)[features]
        has_missing = np.isnan(means)
        means[has_missing] = training_means(X[:, features[has_missing]])
        spreads = [_spread(band) for _, band in _sampled_bands(X, features)]
        deviations, lows, highs = np.hstack(spreads)
        return cls(means, deviations, lows, highs, len(X))


def _sampled_bands(X: Array, features: Array) -> Iterator[tuple[slice, Array]]:
    """Some of these features at a time, and their values in a sample of the rows."""
    sample = X[:: 1 + len(X) // SAMPLED_ROWS]
    width = 1 + VALUES_AT_ONCE // len(sample)
    for start in range(0, len(features), width):
        places = slice(start, start + width)
        yield places, sample[:, features[places]]


def _spread(X: Array) -> Array:
    """The columns' deviations, lows and highs."""
    with warnings.catch_warnings(action="ignore"):  # of a column without values
        return np.array([np.nanstd(X, axis=0), np.nanmin(X, axis=0), np.nanmax(X, axis=0)], float)


def remembered(
    X: Any, needed: Array, levels: columns.Levels, positive: str | None
) -> dict[str, Any]:
    """For a model's `_cohort`. Sparse data has no missing values or named features to need one."""
    cohort: dict[str, Any] = {"confounds": dict(levels), "positive": positive}
    if isinstance(X, np.ndarray):
        cohort["features"] = needed
        cohort["values"] = Values.of(X, needed)._asdict()
    return cohort


class Needs:
    """What a saved model needs of a file."""

    def __init__(self, model: Predictor) -> None:
        cohort = model.cohort or {}
        self.model = model
        self.levels: columns.Levels = cohort.get("confounds", {})
        self.positive: str | None = cohort.get("positive")
        self.width = model.width - len(columns.confound_names(self.levels))  # of the features
        self.values = Values(**cohort["values"]) if "values" in cohort else None
        self.features: Array = cohort.get("features", self._features_of_steps())
        # Stands in for any other feature. Steps pass NaN on to the selection that drops it, and may
        # refuse a number. But a weight of 0 needs one.
        self.unneeded = 0.0 if "features" in cohort else np.nan
        self.log = next((step for step in model.steps if isinstance(step, Log)), None)
        self.fills = any(isinstance(step, Fill) for step in model.steps)

    def _features_of_steps(self) -> Array:
        """For a model that was saved from Python. A step that mixes columns needs them all."""
        steps = self.model.steps
        keeps = [step for step in steps if isinstance(step, Keep)]
        if not keeps or any(step.mixes_columns for step in steps):
            return np.arange(self.width)
        lines = lines_before(keeps, np.ones((1, self.model.W.shape[1])), np.zeros(1))
        assert lines is not None
        return np.flatnonzero(lines[0])

    @property
    def names(self) -> list[str] | None:
        names = self.model.names
        return None if names is None else [names[j] for j in self.features.tolist()]

    def _warn_if_far(self, X: Array) -> None:
        """X has the needed features, after any logarithm."""
        training = self.values
        if training is None or training.n_samples < FEWEST_TRAINING_ROWS:
            return
        n_outside = n_values = 0
        deviations = np.empty(X.shape[1])
        for places, band in _sampled_bands(X, np.arange(X.shape[1])):
            is_outside = (band < training.lows[places]) | (band > training.highs[places])
            n_outside += int(is_outside.sum())
            n_values += int((~np.isnan(band)).sum())
            deviations[places] = _spread(band)[0]
        share = n_outside / max(1, n_values)
        both_vary = (deviations > 0) & (training.deviations > 0)
        ratio = 1.0
        if len(X) >= FEWEST_NEW_ROWS and both_vary.any():
            ratio = float(np.median(deviations[both_vary] / training.deviations[both_vary]))
        if share <= FAR_SHARE and 1 / FAR_SPREAD < ratio < FAR_SPREAD:
            return
        expected = (
            " The model takes the logarithm itself, so it needs raw values." if self.log else ""
        )
        warnings.warn(
            f"The new values lie far from the training ones: {share:.0%} are outside their range, "
            f"and their usual spread is {ratio:.2g} times as large. One cohort may be logged and "
            f"the other not, or they may have other units, and then the predictions mean little."
            f"{expected}",
            stacklevel=2,
        )

    def _raw_means(self) -> Array:
        if self.values is not None:
            return self.values.means if self.log is None else self.log.undone(self.values.means)
        if self.fills:  # then its own step knows them
            return np.full(len(self.features), np.nan)
        raise InputError(
            "The model does not hold its training means, so --missing mean has nothing to fill in. "
            "Fit it again with widemargin fit."
        )

    def _needed_features(self, data: Dataset, may_fill: bool) -> tuple[Array, Array]:
        """The values of those that the file has, and the mask of those."""
        lacking = data.table.lacking
        names = self.names
        if not (data.table.features and names):
            is_everything = len(self.features) == self.width
            X = data.X if is_everything else data.X[:, self.features]
            return X, np.ones(len(self.features), bool)
        if lacking and not may_fill:
            raise InputError(
                f"{lacks_features(lacking, len(names))} Add them; or pass --missing mean, which "
                "gives every sample their training means."
            )
        return data.X, ~np.isin(np.array(names, object), np.array(lacking, object))

    def _file_of_needed(self, data: Dataset, X: Array) -> Dataset:
        """So that an error can name a value of X."""
        if X is data.X:
            return data
        names = [data.feature(j) for j in self.features.tolist()]
        return replace(data, table=data.table._replace(X=X, features=names))

    def raw_columns(self, data: Dataset, may_fill: bool) -> tuple[Any, dict[str, int]]:
        """What the model's first step takes, and the counts of what was filled in."""
        if not isinstance(data.X, np.ndarray):
            return self._with_confounds(data.X, data), {}
        X, is_present = self._needed_features(data, may_fill)
        data = self._file_of_needed(data, X)
        n_missing = _count_missing(X)
        if n_missing and not (may_fill or self.fills):
            raise missing_feature("", data.place(*np.argwhere(np.isnan(X))[0]))
        if n_missing:
            columns.warn_of_empty_samples(data)
        logged = X
        if self.log is not None and self.log is self.model.steps[0]:
            logged = columns.log2_of(data, "The model was fitted so, and needs raw values.")
        self._warn_if_far(_among(logged, is_present, np.nan))

        filled = {}
        if n_missing or not is_present.all():
            filled = {"filled_features": len(data.table.lacking), "filled_values": n_missing}
            notice(_about_filling(data.table.lacking, len(is_present), n_missing))
            X = Fill(self._raw_means()).apply(_among(X, is_present, np.nan))
        is_needed = np.zeros(self.width, bool)
        is_needed[self.features] = True
        return self._with_confounds(_among(X, is_needed, self.unneeded), data), filled

    def _with_confounds(self, X: Any, data: Dataset) -> Any:
        if not self.levels:
            return X
        dense = X if isinstance(X, np.ndarray) else X.toarray()
        return np.hstack([dense, columns.confound_matrix(data.confounds, self.levels)])


def _count_missing(X: Array) -> int:
    """The sum shows whether there are any, and needs no mask as large as X."""
    return int(np.isnan(X).sum()) if np.isnan(X.sum(dtype=np.float64)) else 0


def _among(X: Array, places: Array, elsewhere: float) -> Array:
    """X's columns at the places of this mask."""
    if places.all():
        return X
    wider = np.full((len(X), len(places)), elsewhere)
    wider[:, places] = X
    return wider


def _about_filling(lacking: Any, n_features: int, n_values: int) -> str:
    parts = []
    if lacking:
        parts.append(f"{len(lacking):,} of the model's {n_features:,} features ({listed(lacking)})")
    if n_values:
        parts.append(f"{n_values:,} missing {'value' if n_values == 1 else 'values'}")
    return f"Filled with the training means: {', and '.join(parts)}."
