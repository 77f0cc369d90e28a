"""One run of a map: each set of columns under the true labels and under every relabelling."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import false_discovery_control

from ..design import Design, as_design
from ..inputs import options
from ..machine.arrays import Array
from ..model.fits import Quality
from ..resampling import cross_validation
from ..resampling.cross_validation import Means, Transfer, Validation
from ..resampling.fitters.assemble import fitter_for
from ..resampling.linear_null import linear_null
from ..resampling.maps import journal as journals
from ..resampling.maps.clusters import find_clusters
from ..resampling.maps.journal import Journal
from ..resampling.maps.sharing import run_units
from ..resampling.maps.summary import Summary, pvalues_among, summarise
from ..resampling.relabelled import Relabelled
from ..resampling.shuffles.draw import Shuffles
from .fingerprint import fingerprint
from .results import MapTest
from .setup.study import Study
from .setup.unseen_confounds import warn_of_unseen_confounds

SETTINGS_OF_A_MAP = "n_features", "scoring", "pooled", "rebalance"  # beside its folds and data
CHECKED_UNITS = 3  # of a checkpoint
SAME_SCORE = 1e-6  # another machine may round otherwise


class MapLayout(NamedTuple):
    sets: Sequence[Array]  # the columns of each unit, in ascending order
    noun: str  # what a unit is called
    adjacency: Any  # of the places, or None
    generalises: bool = False  # whether each unit's fits are tested on the columns of every unit

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.sets),) * (2 if self.generalises else 1)

    @property
    def prerequisites(self) -> Array | None:
        """(2, places): where each cell's training time and its test time lie on the diagonal.

        A model of noise scores far from chance, by luck, at any time that has a signal. No
        relabelling shows that, since it takes the signal away. So a cell passes only if these do.
        """
        if not self.generalises:
            return None
        return (len(self.sets) + 1) * np.indices(self.shape).reshape(2, -1)


class MapRun:
    def __init__(self, study: Study, layout: MapLayout, drawn: Shuffles | None = None) -> None:
        self.study = study
        self.layout = layout
        self.drawn = drawn
        self.pooled = study.keywords["pooled"]
        given_threshold = study.keywords["cluster_threshold"]
        threshold = options.positive("cluster_threshold", given_threshold, below=1)
        has_clusters = drawn is not None and layout.adjacency is not None
        self.cluster_threshold = threshold if has_clusters else None

        splitter = study.splitter(drawn)
        self.folds = splitter.split(study.codes)
        warn_of_unseen_confounds(study, self.folds)
        maps = np.empty((0, len(study.codes)), np.intp) if drawn is None else drawn.null
        self.relabelled = Relabelled(study.codes, maps, splitter, self.folds)
        self.relabelled_folds = self.relabelled.keep_folds()
        self.linear = linear_null(study.formulation, study.scorer, self.pooled, self.relabelled)
        self.tested_designs: list[Design] = []
        if layout.generalises:
            self.tested_designs = [study.design.columns(own).fetched() for own in layout.sets]

    def _validation(self, columns: Array, design: Design) -> Validation:
        study = self.study
        scorer = study.scorer_on(columns, columns)
        plan = study.plan(calibrated=True, columns=columns)
        transfers = [
            Transfer(tested, study.scorer_on(columns, tested_columns))
            for tested, tested_columns in zip(self.tested_designs, self.layout.sets, strict=False)
        ]
        return Validation(fitter_for(design, plan), study.C, scorer, self.pooled, transfers)

    def _true_scores(self, how: Validation, suffix: str) -> Means:
        posed = self.folds.posed(self.study.codes, how.C, suffix)
        if how.transfers:
            return cross_validation.score_labellings(how, posed)
        card = cross_validation.validate(how, posed)
        return Means(card.scores().mean(keepdims=True), card.quality)

    def _unit(self, number: int, design: Design) -> Summary:
        how = self._validation(self.layout.sets[number], design)
        suffix = f" of {self.layout.noun} {number}"
        true = self._true_scores(how, suffix)
        true_scores = true.scores.ravel()
        null = Means(np.empty(0), Quality())
        if len(self.relabelled) > 0:
            null = cross_validation.validate_relabellings(
                how, self.relabelled, self.linear, suffix=suffix
            )
        null_scores = null.scores.reshape(-1, len(true_scores))
        quality = Quality.worst([true.quality, null.quality])
        return summarise(number, true_scores, null_scores, quality, self.cluster_threshold)

    def _union(self, numbers: Array) -> Array:
        return np.unique(np.concatenate([self.layout.sets[number] for number in numbers]))

    def _view(self, numbers: Array) -> Design:
        return self.study.design.columns(self._union(numbers))

    def _units(self, numbers: Array, sent: Any) -> Summary:
        """`sent` is their `_view`, or on a worker its array; or None if X is in this process."""
        design = self.study.design if sent is None else as_design(sent).fetched()
        union = None if sent is None else self._union(numbers)
        summaries = []
        for number in numbers.tolist():
            columns = self.layout.sets[number]
            places = columns if union is None else union.searchsorted(columns)
            summaries.append(self._unit(number, design.columns(places)))
        return Summary.merged(summaries)

    def _fingerprint(self) -> str:
        study = self.study
        preparation = study.preparation
        X = study.design if preparation.opaque is None else preparation.opaque
        data = X, study.data.classes, study.codes, study.groups, preparation.confounds
        weights = study.data.weighting.sample_weight
        folds = self.folds, self.relabelled_folds
        model = study.fold_models.estimator, *map(study.keywords.get, SETTINGS_OF_A_MAP)
        layout = self.layout.sets, self.layout.generalises, self.cluster_threshold
        return fingerprint(data, weights, self.relabelled.maps, folds, model, layout)

    def _check_resumed(self, journal: Journal, path: Path) -> None:
        """Score a few finished units again. That shows a change in code, which no hash can see."""
        finished = journal.finished()
        scores = np.split(journal.scores(), len(finished)) if finished else []
        for number, kept in list(zip(finished, scores, strict=True))[:CHECKED_UNITS]:
            columns = self.layout.sets[number]
            how = self._validation(columns, self.study.design.columns(columns).fetched())
            again = self._true_scores(how, suffix="").scores.ravel()
            if not np.allclose(again, kept, rtol=SAME_SCORE, atol=SAME_SCORE):
                raise journals.other_run_error(str(path))

    def _fits_per_unit(self) -> int:
        relabelled = self.relabelled
        n_fitted = len(relabelled) if self.linear is None else int(relabelled.has_own_folds.sum())
        return (1 + n_fitted) * len(self.folds.trains)

    def run(self) -> tuple[MapTest, Quality]:
        study = self.study
        checkpoint = study.keywords["checkpoint"]
        path = None if checkpoint is None else Path(checkpoint)
        own_fingerprint = "" if path is None else self._fingerprint()
        with journals.opened(path, own_fingerprint, len(self.relabelled)) as journal:
            if path is not None:
                self._check_resumed(journal, path)
            run_units(
                job=self._units,
                numbers=np.setdiff1d(np.arange(len(self.layout.sets)), journal.finished()),
                record=journal.record,
                design=study.design,
                view=None if study.data.X.is_here else self._view,
                fits_per_unit=self._fits_per_unit(),
                title=f"{self.layout.noun.capitalize()}s",
                verbose=study.verbose,
            )
            return self._result(journal), journal.quality

    def _result(self, journal: Journal) -> MapTest:
        shape = self.layout.shape
        scores = journal.scores()
        gap = journal.quality.gap
        splitter = self.relabelled.splitter
        of_folds: dict[str, Any] = {
            "folds": splitter.kind,
            "rebalanced": self.folds.is_rebalanced or splitter.kept_rows is not None,
        }
        if self.drawn is None:
            return MapTest(scores.reshape(shape), None, None, None, None, None, gap, **of_folds)
        maxima = journal.maxima
        pvalues = (1 + journal.times_reached()) / (1 + len(maxima))
        familywise = pvalues_among(scores, maxima)
        prerequisites = self.layout.prerequisites
        if prerequisites is not None:
            pvalues = np.maximum(pvalues, pvalues[prerequisites].max(axis=0))
            familywise = np.maximum(familywise, familywise[prerequisites].max(axis=0))
        clusters = None
        if self.cluster_threshold is not None:
            clusters = find_clusters(journal, self.layout.adjacency, prerequisites)
        return MapTest(
            scores=scores.reshape(shape),
            pvalues=pvalues.reshape(shape),
            pvalues_fwer=familywise.reshape(shape),
            pvalues_fdr=false_discovery_control(pvalues).reshape(shape),
            null_maxima=np.append(scores.max(), maxima) if self.drawn.exhaustive else maxima,
            permutations=self.drawn.maps,
            gap=gap,
            exact=self.drawn.exhaustive,
            clusters=None if clusters is None else clusters.numbers.reshape(shape),
            cluster_masses=None if clusters is None else clusters.masses,
            pvalues_cluster=None if clusters is None else clusters.pvalues.reshape(shape),
            shuffle=self.drawn.kind,
            conditional=self.drawn.conditional,
            **of_folds,
        )
