"""Confounds and scikit-learn's own steps, fitted before a model."""

import numpy as np
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.preprocessing import RobustScaler, StandardScaler

from plain.models import Wrapper


def confound_coefficients(X, confounds, weights):
    """Of each column on a constant and the confounds, over the rows where it has a value."""
    Z = np.column_stack([np.ones(len(X)), confounds])
    coefficients = []
    for column in X.T:
        roots = np.sqrt(weights * ~np.isnan(column))
        coefficients.append(np.linalg.lstsq(Z * roots[:, None], np.nan_to_num(column) * roots)[0])
    return np.column_stack(coefficients)


def less_confounds(X, confounds, coefficients):
    return X - coefficients[0] - confounds @ coefficients[1:]


class Prepared(Wrapper):
    """The last `n_confounds` columns of what it is given are the confounds."""

    def __init__(self, steps, n_confounds, model):
        self.steps = steps
        self.n_confounds = n_confounds
        self.model = model

    def _split(self, table):
        return np.hsplit(table, [table.shape[1] - self.n_confounds])

    def _residuals(self, table):
        X, confounds = self._split(table)
        return less_confounds(X, confounds, self.coefficients_) if self.n_confounds else X

    def _counted(self, y, sample_weight):
        """A row of a class without weight is as good as absent."""
        model = self.model
        while not hasattr(model, "class_weight"):
            model = model.tuned if hasattr(model, "tuned") else model.model
        if not isinstance(model.class_weight, dict) or y.ndim == 2:
            return sample_weight
        return sample_weight * [model.class_weight.get(label, 1) > 0 for label in y]

    def fit(self, table, y, sample_weight, groups=None):
        if self.n_confounds:
            weights = self._counted(y, sample_weight)
            self.coefficients_ = confound_coefficients(*self._split(table), weights)
        X = self._residuals(table)
        self.steps_ = [clone(step) for step in self.steps]
        for step in self.steps_:
            X = step.fit_transform(X, y)
        model = clone(self.model).fit(X, y, sample_weight, groups)
        self.adopt(model)
        if not any(hasattr(own, "rfe_") for own in (model, getattr(model, "model_", None))):
            self._trace_the_weights_back()
        return self

    def columns(self, table):
        X = self._residuals(table)
        for step in self.steps_:
            X = step.transform(X)
        return X

    def in_first_columns(self, values):
        """One for each of the model's columns, placed among those of X, with 0 for the others."""
        for step in reversed(self.steps_):
            if hasattr(step, "get_support"):
                values = step.inverse_transform(values)
        return values

    def _trace_the_weights_back(self):
        coef, standardized, intercept = self.coef_, self.standardized_coef_, self.intercept_
        for step in reversed(self.steps_):
            if hasattr(step, "get_support"):
                coef = step.inverse_transform(coef)
                standardized = step.inverse_transform(standardized)
            elif isinstance(step, RobustScaler):  # which the mixes never let centre
                coef = coef / step.scale_
            elif isinstance(step, StandardScaler):
                coef = coef / step.scale_
                intercept = intercept - step.with_mean * coef @ step.mean_
            elif isinstance(step, PCA):
                deviations = np.sqrt(step.explained_variance_) if step.whiten else 1
                coef = standardized = (coef / deviations) @ step.components_
                intercept = intercept - coef @ step.mean_
        self.coef_, self.standardized_coef_, self.intercept_ = coef, standardized, intercept
