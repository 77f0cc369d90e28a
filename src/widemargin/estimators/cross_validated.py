"""Cross-validation behind an estimator's face, for nilearn's SearchLight."""

import sys
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from ..machine.arrays import Array
from ..resampling.cross_validation import validate
from ..resampling.folds import Folds, Splitter
from ..studies.setup.keywords import FoldKeywords
from ..studies.setup.study import studying
from .linear_svm import LinearSVM

FIRST_NILEARN_WITH_HOOK = (0, 14)


def _refuse_old_nilearn() -> None:
    """An older SearchLight runs its own folds, and would call `score` on each test fold alone."""
    version = getattr(sys.modules.get("nilearn"), "__version__", None)
    if version is None:
        return
    release = tuple(int(number) for number in version.split(".")[:2])
    if release < FIRST_NILEARN_WITH_HOOK:
        raise RuntimeError(
            f"CrossValidatedSVM needs nilearn 0.14 or later, and this is nilearn {version}, whose "
            "SearchLight would give a wrong map. Upgrade nilearn, or pass estimator=LinearSVM() "
            "and give cv and scoring to SearchLight."
        )


class CrossValidatedSVM(BaseEstimator):
    """An estimator whose `score` is the out-of-fold one, for nilearn's ``SearchLight``.

    SearchLight then skips its own loop over the folds, and with it its own `cv` and `scoring`:
    give them here. This is not a classifier. It keeps no model, and has no ``predict``.
    A SearchLight from before nilearn 0.14 cannot skip its loop. So while such a nilearn is
    imported, cloning this estimator, as that loop does, is a RuntimeError.

    Parameters
    ----------
    svm : estimator or Pipeline, default=None
        As in `cross_validate`. None is ``LinearSVM()``.
    cv, scoring
        As in `cross_validate`. The folds are drawn again only when y, the groups or `cv` change,
        so that spheres share them.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from widemargin import CrossValidatedSVM, LinearSVM, cross_validate
    >>> X, y = load_iris(return_X_y=True)
    >>> CrossValidatedSVM(cv=3).score(X, y) == cross_validate(LinearSVM(), X, y, cv=3).score
    True
    """

    nilearn_searchlight_uses_cv = False
    _drawn: tuple[Any, Folds] | None = None  # the last folds, after what they depend on

    def __init__(self, svm: Any = None, *, cv: Any = 5, scoring: Any = None) -> None:
        self.svm = svm
        self.cv = cv
        self.scoring = scoring

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        tags.input_tags.sparse = True
        return tags

    def __sklearn_clone__(self) -> Any:
        # `cross_val_score` catches the errors of `fit` and `score`, but not those of cloning.
        _refuse_old_nilearn()
        return super().__sklearn_clone__()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_drawn"}

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Does nothing: `score` makes the fits, on the data that it is given."""
        return self

    def score(self, X: Any, y: Any, groups: Any = None) -> float:
        """The mean score of the folds of X, each under the model fitted on the other rows.

        Parameters
        ----------
        X, y, groups
            As in `cross_validate`.

        Returns
        -------
        float
        """
        svm = LinearSVM() if self.svm is None else self.svm
        keywords = FoldKeywords(cv=self.cv, scoring=self.scoring, groups=groups, verbose=False)
        with studying(svm, X, y, keywords) as study:
            splitter = study.splitter()
            folds = splitter.rebalanced(self._folds(splitter, study.codes), study.codes)
            card = validate(study.validation(), folds.posed(study.codes, study.C))
            score = float(card.scores().mean())
            study.review(card.quality)
        return score

    def _folds(self, splitter: Splitter, codes: Array) -> Folds:
        """Drawing folds takes longer than fitting them, so the last are kept."""
        cv = self.cv
        may_read_X = splitter.kind == "stretches" or not splitter.ignores_X
        if may_read_X:
            return splitter.plain_folds(codes)
        settings = [id(cv), splitter.kind, *map(repr, getattr(cv, "__dict__", {}).values())]
        key = cv, settings, codes.tobytes(), np.asarray(splitter.groups).tolist()
        drawn = self._drawn  # read once, since threads may share this estimator
        if drawn is not None:
            last_key, last_folds = drawn
            if last_key == key:
                return last_folds
        folds = splitter.plain_folds(codes)
        self._drawn = key, folds
        return folds
