"""The `BoxDual` on the Gram matrix K = X X', for one fit and for thousands.

Every fit takes the same steps: `state` poses the dual, `smo` guesses which rows are free, and
`pivoting` ends on the exact `face`. The `driver` runs them in a compiled loop, on the matrices that
`many`, `selected` and `pairs` give it. `single` runs them under a fit's budget instead, and refines
the answer against X. `tableau` and `admm` are shortcuts for many problems that are alike.
"""
