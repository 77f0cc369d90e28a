"""What a model remembers of its training cohort, and how a new cohort is made to fit it."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from ..io.data.cells.names import lacks_features
from ..io.data.cells.numerals import missing_feature
from ..io.data.dataset import Dataset
from ..io.messages import InputError, listed, notice
from ..machine.arrays import Array
from ..model.model import Model
from ..model.steps import Fill, Keep, Log, sources
from ..model.training_range import TrainingRange, shift_from
from .confound_columns import Levels, confound_matrix, confound_names
from .value_checks import checked_log2, warn_of_empty_samples


def remembered(X: Any, needed: Array, levels: Levels, positive: str | None) -> dict[str, Any]:
    """The `cohort` of a model's `Inputs`. Sparse data has no missing values, and so no means."""
    cohort: dict[str, Any] = {"confounds": dict(levels), "positive": positive}
    if isinstance(X, np.ndarray):
        cohort["features"] = needed
        cohort["values"] = TrainingRange.of(X, needed)._asdict()
    return cohort


class Needs:
    """What a saved model needs of a file."""

    def __init__(self, model: Model) -> None:
        cohort = model.inputs.cohort or {}
        self.model = model
        self.levels: Levels = cohort.get("confounds", {})
        self.positive: str | None = cohort.get("positive")
        self.width = model.inputs.width - len(confound_names(self.levels))  # of the features
        self.values = TrainingRange(**cohort["values"]) if "values" in cohort else None
        self.features: Array = cohort.get("features", self._features_of_steps())
        # Stands in for any other feature. Steps pass NaN on to the selection that drops it, and may
        # refuse a number. But a weight of 0 needs one.
        self.unneeded = 0.0 if "features" in cohort else np.nan
        self.log = next((step for step in model.steps if isinstance(step, Log)), None)
        self.fills = any(isinstance(step, Fill) for step in model.steps)

    def _features_of_steps(self) -> Array:
        """For a model that was saved from Python. A step that mixes columns needs them all."""
        steps = self.model.steps
        selects = any(isinstance(step, Keep) for step in steps)
        if not selects or any(step.mixes_columns for step in steps):
            return np.arange(self.width)
        return sources(steps, np.arange(self.model.n_columns))

    @property
    def names(self) -> list[str] | None:
        names = self.model.inputs.names
        return None if names is None else [names[j] for j in self.features.tolist()]

    def _warn_if_far(self, X: Array) -> None:
        """X has the needed features, after any logarithm."""
        if self.values is None:
            return
        shift = shift_from(self.values, X)
        if not shift.is_far:
            return
        share, ratio = shift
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

    def raw_columns(self, data: Dataset, may_fill: bool) -> tuple[Any, dict[str, int]]:
        """What the model's first step takes, and the counts of what was filled in."""
        if not isinstance(data.X, np.ndarray):
            return self._with_confounds(data.X, data), {}
        X, is_present = self._needed_features(data, may_fill)
        if X is not data.X:  # so that an error can name a value of X
            names = [data.feature(j) for j in self.features.tolist()]
            data = replace(data, table=data.table._replace(X=X, features=names))
        n_missing = _count_missing(X)
        if n_missing and not (may_fill or self.fills):
            raise missing_feature("", data.place(*np.argwhere(np.isnan(X))[0]))
        if n_missing:
            warn_of_empty_samples(data)
        logged = X
        if self.log is not None and self.log is self.model.steps[0]:
            logged = checked_log2(data, "The model was fitted so, and needs raw values.")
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
        confounds = confound_matrix(data.confounds, self.levels)
        if isinstance(X, np.ndarray):
            return np.hstack([X, confounds])
        import scipy.sparse as sp  # which most predictions do without

        return sp.hstack([X, sp.csr_array(confounds)], format="csr")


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
