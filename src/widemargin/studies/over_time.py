"""Decoding at each time of an epoch, and its generalisation to the other times."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from ..design.foreign_arrays import to_host
from ..inputs import options
from ..inputs.matrix_checks import REAL_KINDS
from ..machine.arrays import Array
from ..steps.from_sklearn.unfitted import may_fill, parts_of
from .maps import CLUSTER_THRESHOLD, Layout, MapRun
from .results import MapTest
from .setup.relabellings import asks_for_none, relabellings
from .setup.study import require_features, studying


def _epochs(X: Any) -> Array:
    if np.ma.is_masked(X):
        raise ValueError("X has masked entries. Fill them in, or drop their trials or channels.")
    epochs = np.asarray(X)
    if epochs.ndim != 3 or epochs.size == 0 or epochs.dtype.kind not in REAL_KINDS:
        raise ValueError(
            f"X has shape {epochs.shape} and type {epochs.dtype}. It needs real numbers, on three "
            "axes: trials, channels and times. From MNE, pass epochs.get_data()."
        )
    return epochs


def _require_finite(epochs: Array) -> None:
    if np.isfinite(epochs).all():
        return
    trial, channel, time = np.argwhere(~np.isfinite(epochs))[0]
    what = "NaN" if np.isnan(epochs[trial, channel, time]) else "infinity"
    raise ValueError(
        f"X contains {what} at trial {trial}, channel {channel}, time {time}. Every value must be "
        "finite: drop those trials or channels, or begin a Pipeline with a SimpleImputer."
    )


def _layout(n_channels: int, n_times: int, generalises: bool) -> Layout:
    """Each time is a neighbour of the next, along the training times and along the test times."""
    sets = [time + n_times * np.arange(n_channels) for time in range(n_times)]
    adjacency = sp.eye_array(n_times, k=int(n_times > 1))
    if generalises:
        adjacency = sp.kronsum(adjacency, adjacency)
    return Layout(sets, "time", sp.csr_array(adjacency) != 0, generalises)


def decode_over_time(
    svm: Any,
    X: Any,
    y: Any,
    *,
    generalize: bool = False,
    cluster_threshold: float = CLUSTER_THRESHOLD,
    checkpoint: Any = None,
    cv: Any = 5,
    groups: Any = None,
    scoring: Any = None,
    sample_weight: Any = None,
    n_features: int | None = None,
    pooled: bool | None = None,
    rebalance: bool | None = None,
    n_permutations: int = 1000,
    shuffle: str = "auto",
    blocks: Any = None,
    permutations: Any = None,
    random_state: Any = 0,
    confounds: Any = None,
    n_jobs: int | None = None,
    verbose: bool | None = None,
) -> MapTest:
    """A cross-validated score at each time, with p-values from one set of relabellings.

    Parameters
    ----------
    svm, y, cv, groups, scoring, sample_weight, n_features, pooled, rebalance, shuffle, \\
blocks, permutations, random_state, n_jobs, verbose
        As in `permutation_test`.
    X : array-like of shape (n_trials, n_channels, n_times)
    generalize : bool, default=False
        Test the model of each time at every time: temporal generalisation (King and Dehaene,
        2014). A Pipeline's steps stay as they were fitted at the training time. A cell passes only
        if both its times do, on the diagonal.
    cluster_threshold, checkpoint, n_permutations
        As in `searchlight_test`.
    confounds : array-like of shape (n_trials, n_confounds), default=None
        As in `cross_validate`. Each channel has its own regression at each time.

    Returns
    -------
    MapTest

    Examples
    --------
    >>> import numpy as np
    >>> from widemargin import LinearSVM, decode_over_time
    >>> X, y = np.random.default_rng(0).standard_normal((40, 8, 12)), np.arange(40) % 2
    >>> X[y == 1, :, 4:7] += 1
    >>> found = decode_over_time(LinearSVM(), X, y, n_permutations=199)
    >>> np.flatnonzero(found.pvalues_fwer <= 0.05)
    array([4, 5, 6])
    """
    options.check_flag("generalize", generalize)
    require_features(svm, "decode_over_time")
    options.positive("cluster_threshold", cluster_threshold, below=1)
    epochs = _epochs(to_host(X))
    if not may_fill(parts_of(svm).transformers):
        _require_finite(epochs)
    n_trials, n_channels, n_times = epochs.shape
    columns = epochs.reshape(n_trials, -1)
    layout = _layout(n_channels, n_times, bool(generalize))
    with studying(
        svm, columns, y, sample_weight, groups, n_jobs, verbose, confounds, rebalance
    ) as study:
        drawn = None
        if not asks_for_none(n_permutations, permutations):
            drawn = relabellings(study, n_permutations, shuffle, blocks, permutations, random_state)
        run = MapRun(study, layout, cv, scoring, pooled, n_features, drawn, cluster_threshold)
        result, quality = run.run(checkpoint)
        study.review(quality)
        return result
