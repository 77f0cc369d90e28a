"""What every function of many fits starts from: checked data, and an estimator's settings."""

import math
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import _safe_indexing

from ...design import Design
from ...fitting.messages import quality_warnings
from ...inputs import kernels, labels, options
from ...inputs.confounds import Confounds, checked_confounds, subjects_of
from ...inputs.data import CheckedData
from ...inputs.small_values import may_matter, small_value_warnings
from ...machine import memory
from ...machine.arrays import Array
from ...machine.lazy import lazy
from ...machine.threads import thread_budget
from ...model.fits import Fits, Quality
from ...resampling.cross_validation import Validation
from ...resampling.fitters.assemble import Plan, fitter_for, prepared, search_in
from ...resampling.fitters.nested import Choice, Search
from ...resampling.folds import Splitter
from ...resampling.rebalancing import Rebalancing
from ...resampling.row_order import RowOrder
from ...resampling.shuffles.draw import Shuffles
from ...scoring.from_sklearn import Refits, ScoringContext, scorer_for
from ...scoring.scorer import Scorer
from ...steps.elimination import Eliminate
from ...steps.from_sklearn.unfitted import parts_of
from ...steps.stage import Stage
from ...steps.standardize import Standardize
from ...steps.step import Step
from ...tasks.batches import progress
from ...tasks.formulation import Formulation
from ...tasks.tasks import Tasks, on_all_rows
from .conformal_errors import conformal_of
from .fold_models import FoldModels
from .keywords import DEFAULTS, FitKeywords, MapKeywords
from .preparation import Preparation
from .raw_input import RawInput, take_in

ELIMINATION_STEP = 0.1  # the share of the columns that `n_features` drops at a time
ALL_COLUMNS = slice(None)

# About how many vectors a batch of fits holds at once.
ROW_VECTORS_PER_PROBLEM = 20
COLUMN_VECTORS_PER_PROBLEM = 3
SHARED_COLUMN_VECTORS = 8


class Learnt(NamedTuple):
    """What a study finds around the estimator, on one task."""

    stage: Stage  # the data after the Pipeline's steps
    choice: Choice | None  # of C
    survivors: Array | None  # the mask of the stage's columns that elimination keeps


def fold_steps(svm: Any, elimination: Eliminate | None) -> list[Step]:
    """The steps inside a training fold, in the order in which they are fitted."""
    in_order = [Standardize() if svm.standardize else None, elimination]
    return [step for step in in_order if step is not None]


class Study:
    """Rows without weight stay in: they are still scored, and still shape the folds."""

    def __init__(
        self, svm: Any, data: CheckedData, keywords: FitKeywords, raw: RawInput | None = None
    ) -> None:
        """`svm` has checked settings. Any keyword that is not given has its default."""
        self.svm = svm
        self.data = data
        self.keywords: MapKeywords = DEFAULTS | keywords
        self.coding = data.coding
        self.codes = data.codes.astype(np.min_scalar_type(len(data.classes)))
        weights = data.weighting.sample_weight
        self.has_weight = np.ones(len(self.codes), bool) if weights is None else weights > 0
        self.groups = labels.ids("groups", self.keywords["groups"], len(self.codes))
        verbose = self.keywords["verbose"]
        self.verbose = bool(svm.verbose if verbose is None else verbose)
        self._require_memory()
        if isinstance(data.X, kernels.KernelMatrix) and self.keywords["confounds"] is not None:
            data.X.factor()
        self.design = data.X.design()
        raw = raw or RawInput(svm, X=None)
        settings = options.solver_settings(svm)
        self.preparation = Preparation(raw, data, self._confounds(), settings.seed)
        self.formulation = Formulation(
            loss=options.loss_of(svm),
            fit_intercept=bool(svm.fit_intercept),
            weighting=data.weighting,
            settings=settings,
            penalty=options.penalty_of(svm),
        )
        self.row_order = RowOrder(
            self.codes, self.coding, self.groups, self.preparation.confounds, self._numeric_design
        )
        self.C = float(getattr(svm, "C", math.nan))
        self.searches_for_C = hasattr(svm, "Cs")
        self.elimination = self._elimination(self.keywords["n_features"])
        self.fold_models = FoldModels(raw.estimator, data, self.groups, self.preparation)
        self.quality = Quality()  # the worst of the fits so far

    @property
    def has_probabilities(self) -> bool:
        return self.formulation.loss.gives_log_odds or bool(getattr(self.svm, "probability", False))

    def _confounds(self) -> Confounds | None:
        given = self.keywords["confounds"]
        if given is None:
            return None
        classes = self.data.codes if self.coding.has_one_class_a_row else None
        subjects = subjects_of(self.groups, classes)
        return checked_confounds(given, len(self.codes), subjects)

    def _require_memory(self) -> None:
        n, d = self.data.X.shape
        per_problem = ROW_VECTORS_PER_PROBLEM * n + COLUMN_VECTORS_PER_PROBLEM * d
        needed = self.coding.problems * per_problem + SHARED_COLUMN_VECTORS * d
        memory.require(needed, "Each batch of fits", "Use fewer classes, rows or columns")

    def _numeric_design(self) -> Design:
        """X, or what the Pipeline's steps make of an X that only they can read."""
        if self.preparation.opaque is None:
            return self.design
        return prepared(self.design, self.plan_at_fixed_C(), self.full_task()).design

    # Plans

    def plan_at_fixed_C(self, columns: Any = ALL_COLUMNS) -> Plan:
        """It neither eliminates nor searches. `columns` are those of X that it is for."""
        steps = fold_steps(self.svm, elimination=None)
        return Plan(self.formulation, self.C, steps, pipeline=self.preparation.steps(columns))

    def plan(
        self, calibrated: bool = False, columns: Any = ALL_COLUMNS, quiet: bool = True
    ) -> Plan:
        """With `calibrated`, a model that asks for probabilities gets them in every fit.

        `quiet` is as in `Splitter`, for the folds of a search.
        """
        return self.plan_at_fixed_C(columns)._replace(
            steps=fold_steps(self.svm, self.elimination),
            search=self._search(calibrated, columns, quiet) if self.searches_for_C else None,
        )

    def _elimination(self, n_features: Any) -> Eliminate | None:
        """A Pipeline may give any number of columns. With too few, all of them survive."""
        if n_features is not None:
            kernels.refuse(self.svm, "n_features")
        d = math.inf if self.preparation.transformers else self.design.shape[1]
        if n_features is None or options.count("n_features", n_features, most=d) == d:
            return None
        return Eliminate(int(n_features), ELIMINATION_STEP)

    def _search(self, calibrated: bool, columns: Any, quiet: bool) -> Search:
        svm = self.svm
        preparation = self.preparation
        context = self._scoring_context(columns)._replace(
            row_weights=self.data.weighting.sample_weight, follows_steps=not preparation.is_empty
        )
        if kernels.is_precomputed(svm) and preparation.is_empty:
            rows = partial(self.fold_models.rows, columns=columns)
            context = context._replace(refits=Refits(self._fold_model_at_own_C, rows))
        scorer = scorer_for(svm.scoring, context)
        rebalancing = self._rebalancing(scorer, None, getattr(svm, "rebalance", None))
        return Search(
            Cs=options.values_of_C(svm.Cs, svm),
            splitter=self._splitter(svm.cv, quiet, rebalancing),
            scorer=scorer,
            calibrated=calibrated and bool(getattr(svm, "probability", False)),
            may_settle=self.elimination is None,
            surrounds_pipeline=preparation.is_recipe,
            confounds=preparation.confounds if preparation.is_recipe else None,
        )

    # One task's model

    def _design_of(self, columns: Any) -> Design:
        return self.design if columns is ALL_COLUMNS else self.design.columns(columns)

    def choice(self, task: Tasks, columns: Any = ALL_COLUMNS, is_fold: bool = False) -> Choice:
        """Of C, on one task's training rows."""
        plan = self.plan(calibrated=True, columns=columns, quiet=is_fold)
        assert plan.search is not None
        is_conformal = self.has_probabilities or self.coding.is_regression
        plan = plan._replace(search=plan.search._replace(keeps_values=is_conformal))
        fitter = search_in(self._design_of(columns), plan, task)
        Cs = fitter.search.Cs
        count = Cs if isinstance(Cs, int) else len(Cs)
        with progress("Values of C", count, self.verbose and not is_fold) as advance:
            choice = fitter.choose(task, is_fold, advance)
        return choice._replace(conformal=conformal_of(self.formulation, task, self.groups, choice))

    def learn(self, task: Tasks, columns: Any = ALL_COLUMNS, is_fold: bool = False) -> Learnt:
        """As the folds do."""
        choice = self.choice(task, columns, is_fold) if self.searches_for_C else None
        stage = prepared(self._design_of(columns), self.plan_at_fixed_C(columns), task)
        if self.elimination is None:
            return Learnt(stage, choice, survivors=None)
        if choice is not None:
            task = task.at(choice.C)
        ranked = self.elimination.rank(stage.svm(), task, self.verbose and not is_fold)
        if not is_fold:
            self.review(ranked.fit.quality)
        return Learnt(stage, choice, survivors=ranked.ranking == 1)

    def fold_model(self, task: Tasks, columns: Any = ALL_COLUMNS) -> Any:
        """A copy of the caller's estimator, fitted on one task."""
        if self.elimination is None:
            return self.fold_models.fitted(task, columns)
        _, choice, survivors = self.learn(task, columns, is_fold=True)
        return self.fold_models.fitted(task, columns, choice, survivors)

    def _fold_model_at_own_C(self, task: Tasks) -> Any:
        estimator = self.svm._at_one_C(float(task.C[0]))
        return self.fold_models._replace(estimator=estimator).fitted(task, ALL_COLUMNS)

    # Scores and folds

    def _scoring_context(self, columns: Any) -> ScoringContext:
        return ScoringContext(
            classes=self.data.classes,
            coding=self.coding,
            has_probabilities=self.formulation.loss.gives_log_odds,
            features=partial(self._entries, columns),
            estimator=self._estimator_of,
        )

    def _entries(self, columns: Any, rows: Array) -> Any:
        source = self.preparation.source(columns)
        if source is None:
            return self.data.X.entries(rows, columns)
        return _safe_indexing(source, rows)

    def _estimator_of(self, fits: Fits, t: int) -> Any:
        """One that predicts as fit t does, and holds no record of its fit."""
        model = fits.model(t, self.coding, self.data.classes, self.formulation.loss.gives_log_odds)
        return self.svm._at_one_C(float(fits.C[t]))._holding(model)

    @lazy
    def scorer(self) -> Scorer:
        """For the scores that are reported."""
        return self.scorer_on(ALL_COLUMNS, ALL_COLUMNS)

    def scorer_on(self, columns: Any, tested_columns: Any) -> Scorer:
        """The same for fits on these columns of X. A function as `scoring` gets the tested ones."""
        context = self._scoring_context(tested_columns)
        context = context._replace(
            has_probabilities=self.has_probabilities, may_centre=self.keywords["rebalance"] is None
        )
        if not self.preparation.is_empty or kernels.is_precomputed(self.svm):
            refits = Refits(
                model=partial(self.fold_model, columns=columns),
                features=partial(self.fold_models.rows, columns=tested_columns),
            )
            context = context._replace(refits=refits)
        return scorer_for(self.keywords["scoring"], context)

    def validation(self) -> Validation:
        """How the folds are fitted, on all the columns, and scored."""
        fitter = fitter_for(self.design, self.plan(calibrated=True))
        return Validation(fitter, self.C, self.scorer, self.keywords["pooled"])

    def _rebalancing(self, scorer: Scorer, pooled: Any, rebalance: Any) -> Rebalancing | None:
        """None if no folds can call for it."""
        options.check_flag_or_none("pooled", pooled)
        options.check_flag_or_none("rebalance", rebalance)
        if rebalance and self.coding.is_regression:
            raise ValueError("rebalance evens out classes, and this is a regression. Turn it off.")
        may_pool = pooled is None or bool(pooled)
        is_biased_by_pooling = may_pool and not (scorer.mean_over_rows or self.coding.is_regression)
        if not (is_biased_by_pooling if rebalance is None else rebalance):
            return None
        return Rebalancing(scorer, self.has_weight, forced=bool(rebalance), is_pooled=bool(pooled))

    def rebalancing(self, pooled: Any) -> Rebalancing | None:
        """That of the folds whose scores are reported."""
        return self._rebalancing(self.scorer, pooled, self.keywords["rebalance"])

    def _splitter(self, cv: Any, quiet: bool, rebalancing: Rebalancing | None) -> Splitter:
        opaque = self.preparation.opaque
        X = self.data.X.for_splitter() if opaque is None else opaque
        return Splitter(cv, self.row_order, X, self.data.classes, quiet, rebalancing)

    def splitter(self, drawn: Shuffles | None = None) -> Splitter:
        """Of the folds whose scores are reported, or are compared with these relabellings'."""
        rebalancing = self.rebalancing(self.keywords["pooled"])
        splitter = self._splitter(self.keywords["cv"], drawn is not None, rebalancing)
        if drawn is not None:
            splitter.kept_rows = drawn.kept_rows
        return splitter

    # Results

    def full_task(self) -> Tasks:
        """The fit on all rows."""
        return on_all_rows(self.codes[None], self.C)

    def classes_with_weight(self) -> Array:
        return self.formulation.costs(self.full_task()).present[0]

    def plain_problems(self) -> Array:
        """Those of the tasks' problems that a plain fit has: none for a class without weight."""
        _, problems = self.coding.among(self.classes_with_weight())
        return problems

    def reported_coding(self, crammer_singer: Array) -> str | None:
        """The `multi_class` of a result, from that field of its `Fits`."""
        if self.coding.is_regression:
            return None
        coding, _ = self.coding.among(self.classes_with_weight())
        kinds = {coding.as_fitted(own).kind for own in np.unique(crammer_singer)}
        return kinds.pop() if len(kinds) == 1 else "mixed"

    def reported_scale(self, scale: Array) -> Array | None:
        """None if nothing scales the columns."""
        return scale if self.svm.standardize or (scale != 1).any() else None

    def small_value_warnings(self) -> list[Warning]:
        if not (may_matter(self.svm, self.C, self.coding) and self.preparation.keeps_units):
            return []
        total_weight = self.formulation.sample_weights(self.full_task()).sum()
        return small_value_warnings(self.design, self.C, total_weight)

    def review(self, *qualities: Quality) -> float:
        """The worst gap so far. Each kind of fault draws one warning, when it first shows."""
        before = self.quality
        self.quality = Quality.worst([before, *qualities])
        news = Quality(
            gap=self.quality.gap if before.gap <= self.svm.tol else 0.0,
            constant=self.quality.constant and not before.constant,
        )
        for warning in quality_warnings(self.svm, news):
            warnings.warn(warning, stacklevel=4)
        return self.quality.gap


def require_a_model(estimator: Any, argument: str) -> None:
    model = parts_of(estimator).model
    if not hasattr(model, "_for_studies"):
        raise TypeError(
            f"{argument} must be a LinearSVM, LinearSVMCV, LinearSVR, LinearSVRCV or "
            "MinNormClassifier, or a Pipeline that ends in one. Its model is a "
            f"{type(model).__name__}."
        )


def require_features(estimator: Any, caller: str) -> None:
    """For a study whose results are about the columns of X."""
    kernels.refuse(parts_of(estimator).model, caller)


@contextmanager
def studying(
    estimator: Any,
    X: Any,
    y: Any,
    keywords: FitKeywords,
    uses_own_C: bool = True,
    warns: bool = True,
    read_columns: Callable[[int], Array] | None = None,
) -> Iterator[Study]:
    """A study under its thread budget.

    A second study of the same data need not repeat what the first `warns` of. `read_columns` takes
    the width of X, and gives the mask of the columns that will be fitted. The others may hold NaN.
    """
    transformers, model = parts_of(estimator)
    require_a_model(model, "svm")
    sample_weight = keywords.get("sample_weight")
    svm = model._for_studies(has_weights=sample_weight is not None)
    if transformers:
        kernels.refuse(svm, "A Pipeline's step")
    n_jobs = keywords.get("n_jobs")
    options.check_jobs(n_jobs)
    raw, X = take_in(estimator, X, has_confounds=keywords.get("confounds") is not None)
    with thread_budget(svm.n_jobs if n_jobs is None else n_jobs), np.errstate(all="ignore"):
        record = BaseEstimator()  # of X's columns, so that svm is unchanged
        data = svm._checked_data(record, X, y, sample_weight)
        if read_columns is not None and not data.X.is_finite():
            data = data._replace(X=data.X.with_only(read_columns(data.X.shape[1])))
        study = Study(svm, data, keywords, raw)
        due = labels.quantity_warnings(data.coding, data.classes, data.codes) if warns else []
        if uses_own_C and warns:
            due += study.small_value_warnings()
        for warning in due:
            warnings.warn(warning, stacklevel=5)
        yield study
