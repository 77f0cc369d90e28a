"""The checked data and settings that every function of many fits starts from."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from ..design import as_design
from ..design.kinds import to_host
from ..inputs import matrices, options, targets, training as inputs
from ..machine import memory
from ..machine.arrays import Array
from ..machine.threads import thread_budget
from ..problem.coding import Coding
from ..problem.losses import LOSSES
from ..resampling import shuffles
from ..resampling.fitters.assemble import Plan, fitter_for
from ..resampling.fitters.elimination import EliminatingFitter
from ..resampling.fitters.nested import Search
from ..resampling.folds import Splitter, whole
from ..resampling.studies import Scoring
from ..resampling.tasks import Fitter, Quality, Recipe, Tasks
from . import scale
from .certified import CertifiedSVM
from .linear import LinearClassifier
from .scorers import Scored, scorer_for
from .telling import constant_model

STEP = 0.1  # the share of the columns that `n_features` drops at a time


class Study:
    """Rows without weight stay in: they are still scored, and still shape the folds."""

    def __init__(self, svm: Any, X: Any, y: Any, sample_weight: Any, groups: Any) -> None:
        self.svm = svm
        self.verbose = False
        self.quality = Quality()
        self.X = matrices.matrix(LinearClassifier(), X, reset=True)
        self.design, (n, d) = as_design(self.X), self.X.shape
        y, sample_weight = targets.label_array(y, n, multilabel=True), to_host(sample_weight)
        self.classes, codes = targets.encode(y)
        self.codes = codes.astype(np.min_scalar_type(len(self.classes)))
        self.groups = inputs.ids("groups", groups, n)
        self.coding = Coding.of(self.classes, svm.multi_class)
        needed = self.coding.problems * (20 * n + 3 * d) + 8 * d
        memory.require(needed, "Each batch of fits", "Use fewer classes, rows or columns")
        matrices.require_finite(self.X, self.design)
        # For its errors, which are the clearest.
        inputs.training(self.X, y, sample_weight, svm.class_weight, svm.multi_class)
        own = None if sample_weight is None else inputs.sample_weights(sample_weight, n)
        given, fixed = svm.class_weight, None
        if self.coding.multilabel:
            fixed = inputs.given_label_weights(given)
        elif isinstance(given, Mapping):
            fixed = inputs.class_weights(given, self.classes, np.ones(len(self.classes)))
        loss = LOSSES[svm.loss]
        balanced = isinstance(given, str)
        intercept = bool(svm.fit_intercept)
        self.recipe = Recipe(
            loss, intercept, self.coding, own, fixed, balanced, options.settings(svm)
        )
        self.C = float(getattr(svm, "C", np.nan))

    def plan(self, columns: Any = slice(None), calibrated: bool = False) -> Plan:
        """With `calibrated`, a model that asks for probabilities gets them in every fit."""
        svm, search = self.svm, None
        if hasattr(svm, "Cs"):
            has_probabilities = svm.loss == "logistic"
            weights = self.recipe.sample_weight
            scored = Scored(svm, self.classes, self.X, columns, has_probabilities, weights)
            search = Search(
                options.costs(svm.Cs, svm),
                self.splitter(svm.cv, quiet=True),
                scorer_for(svm.scoring, scored),
                calibrated and bool(svm.probability),
            )
        return Plan(self.recipe, self.C, bool(svm.standardize), search)

    def fitter(self, n_features: Any = None, calibrated: bool = False) -> Fitter:
        d = self.design.shape[1]
        kept = d if n_features is None else options.count("n_features", n_features, d)
        fitter = fitter_for(self.design, self.plan(calibrated=calibrated))
        if kept == d:
            return fitter
        return EliminatingFitter(fitter, kept, options.elimination_step(STEP, d))

    def scoring(self, scoring: Any, pooled: Any = None, columns: Any = slice(None)) -> Scoring:
        """For the scores that are reported. A function as `scoring` gets these columns of X."""
        if pooled is not None:
            options.check_flag("pooled", pooled)
        has_probabilities = self.svm.loss == "logistic" or getattr(self.svm, "probability", False)
        scored = Scored(self.svm, self.classes, self.X, columns, has_probabilities, None)
        return Scoring(scorer_for(scoring, scored), pooled)

    def splitter(self, cv: Any, quiet: bool = False) -> Splitter:
        X = np.empty((len(self.codes), 0)) if self.design.remote else self.X
        return Splitter(cv, self.groups, X, self.classes, quiet)

    def task(self) -> Tasks:
        """The fit on all rows."""
        return whole(self.codes[None], self.C)

    def problems(self) -> Array:
        """Those of the tasks' problems that a plain fit has: none for a class without weight."""
        return self.coding.among(self.recipe.costs(self.task())[1][0])[1]

    def out_of_fold(self, values: Array) -> tuple[Array, Array]:
        """The decision values and predictions for scores of shape (k, n)."""
        coding, chosen = self.coding, self.coding.chosen(values)
        decisions = values[0] if len(values) == 1 else coding.decisions(values).T
        return decisions, chosen.T.astype(int) if coding.multilabel else self.classes[chosen]

    def shuffles(
        self, count: Any, shuffle: Any, blocks: Any, permutations: Any, random_state: Any
    ) -> shuffles.Shuffles:
        options.one_of("shuffle", shuffle, ("within", "between"))
        if permutations is not None:
            if blocks is not None or shuffle != "within":
                raise ValueError(
                    "permutations takes the place of shuffle and blocks. Pass one kind."
                )
            return shuffles.Shuffles(self._given_maps(permutations), exhaustive=False)
        blocks = inputs.ids("blocks", blocks, len(self.codes))
        count = options.count("n_permutations", count)
        seed = options.seed_from(random_state)
        drawn = shuffles.draw(self.codes, self.groups, blocks, shuffle, count, seed)
        if (
            blocks is None
            and self.groups is not None
            and shuffles.runs_in_stretches(self.codes, self.groups)
        ):
            warnings.warn(
                "The labels run in long stretches within the groups, and no `blocks` were given. "
                "If neighbouring rows are correlated, as scans are, shuffling single rows gives "
                "p-values that are too small. Pass blocks= with an id for each stretch, or "
                "blocks=range(len(y)) if the rows are independent.",
                stacklevel=3,
            )
        return drawn

    def _given_maps(self, permutations: Any) -> Array:
        n, listed = len(self.codes), list(permutations) if np.iterable(permutations) else []
        maps = np.array(listed if all(np.shape(row) == (n,) for row in listed) else [])
        if maps.ndim != 2 or maps.dtype.kind not in "iu" or maps.min() < 0 or maps.max() >= n:
            raise ValueError(
                f"permutations must hold one or more rows of {n} integers from 0 to {n - 1}: "
                "the labels of row k are y[permutations[k]]."
            )
        if (self.codes[maps] == self.codes).all():
            raise ValueError(
                "None of the permutations changes a label. Give maps that move labels between "
                "classes, or use shuffle='between' if each group has one label."
            )
        return maps

    def review(self, *qualities: Quality) -> float:
        """The worst gap so far. Each kind of fault draws one warning, when it first shows."""
        before = self.quality
        self.quality = Quality.worst([before, *qualities])
        gap, tol = self.quality.gap, self.svm.tol
        if gap > tol and before.gap <= tol:
            warnings.warn(
                f"At least one fit ended with a duality gap of {gap:.2e}, above "
                f"tol={tol:g}. Raise max_iter or max_time if they are set; otherwise use "
                "standardize=True or a smaller C.",
                ConvergenceWarning,
                stacklevel=3,
            )
        if self.quality.constant and not before.constant:
            warnings.warn(constant_model("In at least one fit the optimum"), stacklevel=3)
        return gap


@contextmanager
def studying(
    svm: Any,
    X: Any,
    y: Any,
    sample_weight: Any,
    groups: Any,
    n_jobs: Any,
    verbose: Any,
    own_C: bool = True,
    last_fit: bool = False,
) -> Iterator[Study]:
    """A study under its thread budget. `n_jobs` and `verbose` default to the svm's own.

    With `last_fit`, a plain fit on all rows will follow, and will warn about the labels itself.
    """
    if not isinstance(svm, CertifiedSVM):
        raise TypeError(
            f"svm must be a LinearSVM or a LinearSVMCV, and is a {type(svm).__name__}. For scaling "
            "use LinearSVM(standardize=True), which scales inside each training fold."
        )
    options.check_svm(svm)
    options.check_flag("probability", getattr(svm, "probability", False))
    if hasattr(svm, "C"):
        options.check_cost(svm.C, svm)
    options.check_jobs(n_jobs)
    with thread_budget(svm.n_jobs if n_jobs is None else n_jobs), np.errstate(all="ignore"):
        study = Study(svm, X, y, sample_weight, groups)
        study.verbose = bool(svm.verbose if verbose is None else verbose)
        if not last_fit:
            for warning in targets.quantity_warnings(study.classes, study.codes):
                warnings.warn(warning, stacklevel=4)
        if own_C and np.isfinite(study.C) and not svm.standardize:
            total = study.recipe.own_weights(study.task()).sum()
            if text := scale.advice(study.design, study.C, total):
                warnings.warn(text, stacklevel=4)
        yield study
