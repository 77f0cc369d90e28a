"""Scaling, class weights, the choice of C and elimination, each as a step around single fits.

Every model takes dense X in `fit(X, y, sample_weight, groups)`, and has `coef_` in the units of X
and `standardized_coef_` in the units that the problem was posed in.
"""

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.feature_selection import RFE
from sklearn.preprocessing import StandardScaler
from sklearn.utils.class_weight import compute_class_weight

from plain.folds import folds_of, rebalanced, refit, scores_of
from widemargin import LinearSVM, LinearSVMCV

# Scores this close, or weights this close beside the largest, are equal but for rounding.
TIE = 1e-9
# The documented range of an integer `Cs` ends at this over the sum of the columns' variances.
LARGEST_C_TIMES_VARIANCE = 1000


class OneClassError(Exception):
    """A training set has weight on fewer than two classes, so that no model can be fitted."""


def class_weights_of_rows(class_weight, y, sample_weight):
    """The weight of each row's class. Only classes that have sample weight are balanced."""
    if class_weight is None:
        return np.ones(len(y))
    if class_weight == "balanced":
        live = sample_weight > 0
        classes = np.unique(y[live])
        balanced = compute_class_weight(
            "balanced", classes=classes, y=y[live], sample_weight=sample_weight[live]
        )
        class_weight = dict(zip(classes, balanced, strict=True))
    return np.array([class_weight.get(label, 1.0) for label in y])


class Single(ClassifierMixin, BaseEstimator):
    """One fit, on rows that are weighted and columns that are scaled beforehand."""

    def __init__(self, C, loss, multi_class, fit_intercept, standardize, class_weight):
        self.C = C
        self.loss = loss
        self.multi_class = multi_class
        self.fit_intercept = fit_intercept
        self.standardize = standardize
        self.class_weight = class_weight

    def at(self, C):
        return clone(self).set_params(C=C)

    def scale_of(self, X, y, sample_weight):
        """What each column is divided by, and the sample weights of the rows that count."""
        if y.ndim == 1:
            counts = class_weights_of_rows(self.class_weight, y, sample_weight) > 0
            sample_weight = np.where(counts, sample_weight, 0)
        scaler = StandardScaler(with_mean=False).fit(X, sample_weight=sample_weight)
        scale = scaler.scale_ if self.standardize else np.ones(X.shape[1])
        return scale, sample_weight

    def spread_of_Cs(self, Cs, X, y, sample_weight):
        if not isinstance(Cs, int):
            return np.array(Cs)
        scale, weights = self.scale_of(X, y, sample_weight)
        variance = StandardScaler().fit(X / scale, sample_weight=weights).var_.sum()
        smallest = 1 / (weights.sum() * variance)
        return np.geomspace(smallest, LARGEST_C_TIMES_VARIANCE / variance, Cs)

    def fit(self, X, y, sample_weight, groups=None):
        self.scale_, _ = self.scale_of(X, y, sample_weight)
        self.multilabel_ = y.ndim == 2
        targets = y.T if self.multilabel_ else [y]
        self.fits_ = [self._fit(X / self.scale_, target, sample_weight) for target in targets]
        self.classes_ = self.fits_[0].classes_
        self.standardized_coef_ = np.vstack([fit.coef_ for fit in self.fits_])
        self.coef_ = self.standardized_coef_ / self.scale_
        self.intercept_ = np.concatenate([fit.intercept_ for fit in self.fits_])
        return self

    def _fit(self, X, y, sample_weight):
        weights = sample_weight * class_weights_of_rows(self.class_weight, y, sample_weight)
        live = weights > 0
        if len(np.unique(y[live])) < 2:
            raise OneClassError
        svm = LinearSVM(
            self.C, loss=self.loss, multi_class=self.multi_class, fit_intercept=self.fit_intercept
        )
        return svm.fit(X[live], y[live], weights[live])

    def _ask(self, method, X):
        answers = [getattr(fit, method)(X / self.scale_) for fit in self.fits_]
        return np.column_stack(answers) if self.multilabel_ else answers[0]

    def decision_function(self, X):
        return self._ask("decision_function", X)

    def predict(self, X):
        return self._ask("predict", X)

    def predict_proba(self, X):
        return self._ask("predict_proba", X)


class Wrapper(ClassifierMixin, BaseEstimator):
    """A step that ends in one fitted model, which then answers for it."""

    def adopt(self, model):
        self.model_ = model
        self.multi_class = model.multi_class
        self.classes_ = model.classes_
        self.coef_ = model.coef_
        self.standardized_coef_ = model.standardized_coef_
        self.intercept_ = model.intercept_
        return self

    def columns(self, X):
        return X

    def decision_function(self, X):
        return self.model_.decision_function(self.columns(X))

    def predict(self, X):
        return self.model_.predict(self.columns(X))

    def predict_proba(self, X):
        return self.model_.predict_proba(self.columns(X))


class Tuned(Wrapper):
    """Chooses C by cross-validation, with the test rows weighted. Ties go to the smallest."""

    def __init__(self, model, Cs, cv, scoring, rebalance=None):
        self.model = model
        self.rebalance = rebalance
        self.Cs = Cs
        self.cv = cv
        self.scoring = scoring

    def fit(self, X, y, sample_weight, groups=None):
        folds = []
        weights = {"fit_weights": sample_weight, "score_weights": sample_weight}
        drawn = folds_of(self.cv, X, y, groups)
        for train, test in rebalanced(drawn, y, self.scoring, rebalance=self.rebalance, **weights):
            weighted_rows = test[sample_weight[test] > 0]
            if len(weighted_rows) > 0:
                folds.append((train, weighted_rows))
        self.Cs_ = self.model.spread_of_Cs(self.Cs, X, y, sample_weight)
        self.means_ = np.array([self._score(C, X, y, sample_weight, folds) for C in self.Cs_])
        self.C_ = self.Cs_[self.means_ >= self.means_.max() - TIE].min()
        return self.adopt(self._at(self.C_).fit(X, y, sample_weight))

    def _at(self, C):
        return self.model.at(C)

    def _score(self, C, X, y, weights, folds):
        answers = refit(
            self._at(C), X, y, folds, self.scoring, fit_weights=weights, score_weights=weights
        )
        return scores_of(answers, folds, self.scoring).mean()


class Calibrated(Wrapper):
    """A `Tuned` model, with the probabilities of the library's own fit, and their boundary."""

    def __init__(self, tuned):
        self.tuned = tuned

    def fit(self, X, y, sample_weight, groups=None):
        settings = self.tuned.model.get_params()
        del settings["C"]
        if isinstance(settings["class_weight"], dict):  # it may name only classes that y holds
            given = settings["class_weight"]
            settings["class_weight"] = {label: given[label] for label in given if label in y}
        self.calibrated_ = LinearSVMCV(
            self.tuned.Cs,
            cv=self.tuned.cv,
            scoring=self.tuned.scoring,
            rebalance=self.tuned.rebalance,
            probability=True,
            **settings,
        )
        self.adopt(clone(self.tuned).fit(X, y, sample_weight, groups))
        self.calibrated_.fit(X, y, sample_weight, groups)
        return self

    def predict_proba(self, X):
        return self.calibrated_.predict_proba(X)

    def decision_function(self, X):
        return self.calibrated_.decision_function(X)

    def predict(self, X):
        return self.calibrated_.predict(X)


class Eliminated(Wrapper):
    """scikit-learn's RFE, ranking by the standardised weights."""

    def __init__(self, model, n_features, step=0.1):
        self.model = model
        self.n_features = n_features
        self.step = step

    def at(self, C):
        return clone(self).set_params(model__C=C)

    def spread_of_Cs(self, Cs, X, y, sample_weight):
        """That of the columns which survive at the middle of the range for all of them."""
        if not isinstance(Cs, int):
            return np.array(Cs)
        _, middle, _ = self.model.spread_of_Cs(3, X, y, sample_weight)
        survivors = self.at(middle).fit(X, y, sample_weight).columns(X)
        return self.model.spread_of_Cs(Cs, survivors, y, sample_weight)

    def fit(self, X, y, sample_weight, groups=None):
        self.rfe_ = RFE(
            self.model,
            n_features_to_select=min(self.n_features, X.shape[1]),
            step=self.step,
            importance_getter="standardized_coef_",
        )
        self.rfe_.fit(X, y, sample_weight=sample_weight, groups=groups)
        return self.adopt(self.rfe_.estimator_)

    def columns(self, X):
        return X[:, self.rfe_.support_]
