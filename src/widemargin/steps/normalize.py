"""`Normalizer`, which learns nothing."""

from ..design import as_design
from ..model.steps import Normalize
from .step import Fold, Step, Transformed


class NormalizeRows(Step):
    reads_labels = False
    reads_rows = False

    def __init__(self, norm: str) -> None:
        self.fitted = Normalize(norm)

    def fit(self, fold: Fold) -> Transformed:
        normalized = self.fitted.apply(fold.design.array())
        return Transformed(as_design(normalized), lambda: [self.fitted])
