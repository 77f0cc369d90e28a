"""Minimise l1 |w|_1 + l2 |w|^2 / 2 + sum_i costs_i loss_i, by proximal Newton steps.

A fit takes some tens of steps on a working set of columns, and about ten passes over X. Each file
imports only from those below it:

solve              rounds first, and an interior point if the support proves large
ties               the shortest w among equal optima
through_origin     a fit without an intercept on rows far from the origin, as one with an intercept
huge_costs         lower costs for the interior point method, and the way back from them
interior           the interior point method
barrier            the dual on some rows and columns, as that method sees it
rounds             the outer loop: more columns, and a sharper loss as `schedule` says
newton             proximal Newton steps on the working set
steps              chooses among three ways to a step:
on_hessian         by pivots on the Hessian, which is exact;
on_rows            by Newton's method on the step's dual, if the weights far outnumber the rows;
by_sweeps          and by coordinate descent, for many sparse columns,
on_support         with a sparse factor where that is slow
equations          Newton's equations for `interior` and `ties`, in their cheapest form
sparse_factor      Cholesky's method on sparse columns, in the order of `minimum_degree`
lasso              the problem whose solution is the step
lines              a sparse matrix of the solver's own
margins            where each row stands beside its margin
working_set        the columns that may have a weight
start              the weights of an earlier fit, from its multipliers and scores
"""
