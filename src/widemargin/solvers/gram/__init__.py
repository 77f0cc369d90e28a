"""The `BoxDual` on the Gram matrix K = X X', for one fit and for thousands.

Every fit takes the same steps: `state` poses the dual, `smo` guesses which rows are free, and
`pivoting` ends on the exact `face`. `many` runs them in a compiled loop, for folds, relabellings
and pairs of classes. `single` runs them under a fit's budget, and refines the answer against X.
`tableau` and `admm` are shortcuts for many problems that are alike.
"""
