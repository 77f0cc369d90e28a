"""Decoding at each time of an epoch, and its generalisation to the other times."""

from typing import Any, Unpack

import numpy as np
import scipy.sparse as sp

from ..design.foreign_arrays import to_host
from ..inputs import options
from ..inputs.matrix_checks import REAL_KINDS
from ..machine.arrays import Array
from ..steps.from_sklearn.unfitted import may_fill, parts_of
from .maps import MapLayout, MapRun
from .results import MapTest
from .setup.keywords import MapKeywords, with_shared_keywords
from .setup.relabellings import relabellings_of_map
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


def _layout(n_channels: int, n_times: int, generalises: bool) -> MapLayout:
    """Each time is a neighbour of the next, along the training times and along the test times."""
    sets = [time + n_times * np.arange(n_channels) for time in range(n_times)]
    adjacency = sp.eye_array(n_times, k=int(n_times > 1))
    if generalises:
        adjacency = sp.kronsum(adjacency, adjacency)
    return MapLayout(sets, "time", sp.csr_array(adjacency) != 0, generalises)


@with_shared_keywords
def decode_over_time(
    svm: Any, X: Any, y: Any, *, generalize: bool = False, **keywords: Unpack[MapKeywords]
) -> MapTest:
    """A cross-validated score at each time, with p-values from one set of relabellings.

    ``n_permutations=0`` gives the scores alone. Under `confounds`, each channel has its own
    regression at each time.

    Parameters
    ----------
    svm, y
        As in `cross_validate`.
    X : array-like of shape (n_trials, n_channels, n_times)
    generalize : bool, default=False
        Test the model of each time at every time: temporal generalisation (King and Dehaene,
        2014). A Pipeline's steps stay as they were fitted at the training time. A cell passes only
        if both its times do, on the diagonal.
    **keywords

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
    epochs = _epochs(to_host(X))
    if not may_fill(parts_of(svm).transformers):
        _require_finite(epochs)
    n_trials, n_channels, n_times = epochs.shape
    columns = epochs.reshape(n_trials, -1)
    layout = _layout(n_channels, n_times, bool(generalize))
    with studying(svm, columns, y, keywords) as study:
        result, quality = MapRun(study, layout, relabellings_of_map(study)).run()
        study.review(quality)
        return result
