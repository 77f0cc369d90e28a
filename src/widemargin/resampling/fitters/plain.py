"""Ordinary fits on the data itself, warm-started: what every shortcut falls back to."""

from dataclasses import dataclass

import numpy as np

from ...design import Design
from ...machine.arrays import Array, scattered
from ...model.fits import Fits
from ...problem.pairs import Pairs
from ...problem.proof.on_gram import unproved
from ...problem.solution import Candidate, InseparableError, NotSeparableError
from ...solvers import family as solver
from ...solvers.each_problem import for_each
from ...solvers.l1 import start as l1_start
from ...tasks.fitter import Fitter, masked
from ...tasks.formulation import Formulation
from ...tasks.tasks import Tasks


def _refusal(name: str, witness: Array) -> NotSeparableError:
    return NotSeparableError(
        f"No hyperplane separates the classes in the training rows of {name}, so there is no hard "
        "margin (C=inf). Use a finite C, such as 1.",
        witness,
    )


@dataclass(eq=False)
class PlainFitter(Fitter):
    design: Design
    formulation: Formulation

    def without(self, columns: Array) -> Fitter:
        return PlainFitter(masked(self.design, columns), self.formulation)

    def fit(self, tasks: Tasks, with_coef: bool = False, start: Fits | None = None) -> Fits:
        fits = self.blank(tasks, with_coef)
        costs, present = self.formulation.costs(tasks)
        may_share = self.formulation.folds_may_share_starts

        def fit_one(t: int) -> None:
            nearby = None
            if start is not None:
                nearby = start.take([t])
            elif may_share and t > 0 and np.array_equal(tasks.codes[t], tasks.codes[t - 1]):
                nearby = fits.take([t - 1])  # another fold of the same labels
            self._fit_one(tasks, t, costs[t], present[t], nearby, fits)

        # A sparse fit is too small to keep the threads busy, so they take one each.
        if start is not None and self.formulation.penalty.is_sparse:
            for_each(self.design, fit_one, range(tasks.size))
            return fits
        for t in range(tasks.size):
            fit_one(t)
        return fits

    def _start(self, nearby: Fits, C: float, problems: Array, rows: Array) -> Candidate:
        beta = nearby.beta[0, problems]
        scores = nearby.scores[0, problems]
        penalty = self.formulation.penalty
        if not self.design.has_features:
            W = np.zeros((len(beta), 1))  # its solvers start from beta alone
        elif not penalty.is_sparse:
            W = self.design.tdot(beta)
        elif nearby.has_coef:
            W = nearby.coef[0, problems]
        else:
            W = l1_start.weights(self.design, penalty, beta, scores)
        b = scores[:, 0] - self._first_products(W, beta)
        # Under a piecewise linear loss most multipliers sit at their bound, and grow with it.
        grows = self.formulation.loss.piecewise_linear and np.isfinite(C) and not penalty.is_sparse
        growth = C / nearby.C[0] if grows else 1.0
        return Candidate(W, b, growth * beta.take(rows, axis=1))

    def _first_products(self, W: Array, beta: Array) -> Array:
        """The first row's scores, less b."""
        first = np.array([0])
        if self.design.has_features:
            return self.design.rows(first).dot(W)[:, 0]
        return beta @ self.design.kernel().strip(first)[0]

    def _products(self, W: Array, beta: Array) -> Array:
        """The scores of all the rows, less b, as the fitted model would give them."""
        design = self.design
        if design.stands_for_kernel:
            return design.kernel().times(beta)
        return design.sparse_dot(W) if self.formulation.penalty.is_sparse else design.dot(W)

    def _fit_one(
        self, tasks: Tasks, t: int, costs: Array, present: Array, nearby: Fits | None, fits: Fits
    ) -> None:
        """Fill in task t's entries of `fits`."""
        formulation = self.formulation
        n = costs.shape[1]
        C = float(tasks.C[t])
        rows = np.flatnonzero(costs[0])
        costs = costs.take(rows, axis=1)
        problems = formulation.coding.posed(present)
        coding, _ = formulation.coding.among(present)
        coding = coding.on_columns(self.design.n_columns_left)
        codes = tasks.codes[t, rows]
        targets: Array | Pairs
        if coding.is_one_vs_one:
            targets = Pairs(np.searchsorted(np.flatnonzero(present), codes), coding.n_classes)
        else:
            targets = formulation.coding.targets(codes)[problems]
        family = solver.Family(
            coding=coding,
            design=self.design if len(rows) == n else self.design.rows(rows),
            targets=targets,
            costs=costs[0] if len(costs) == 1 else costs,
            loss=formulation.loss.at(C),
            fit_intercept=formulation.fit_intercept,
            penalty=formulation.penalty,
        )
        start = None if nearby is None else self._start(nearby, C, problems, rows)
        try:
            found = solver.fit(family, formulation.settings, start)
        except InseparableError as error:
            raise _refusal(tasks.name(t), scattered(error.witness, rows, n)) from None

        beta = found.beta.toarray() if isinstance(targets, Pairs) else found.beta
        fits.beta[t, problems[:, None], rows] = beta
        fits.scores[t] = -np.inf
        products = self._products(found.W, fits.beta[t, problems])
        fits.scores[t, problems] = products + found.b[:, None]
        fits.gaps[t] = max(solution.certificate.gap for solution in found.solutions)
        fits.constant[t] = len(found.constant_problems(family)) > 0
        fits.crammer_singer[t] = coding.is_crammer_singer
        if fits.has_coef:
            fits.coef[t, problems] = found.W
            fits.intercept[t] = -np.inf
            fits.intercept[t, problems] = found.b


def refit_unproved(
    shortcut: Fitter, tasks: Tasks, fits: Fits, with_coef: bool, start: Fits | None
) -> None:
    """Put a plain fit in the place of each that the shortcut has not proved."""
    left = unproved(fits.gaps, shortcut.formulation.settings.tol)
    if len(left):
        their_start = None if start is None else start.take(left)
        plain = PlainFitter(shortcut.design, shortcut.formulation)
        fits.put(left, plain.fit(tasks.take(left), with_coef, their_start))
