"""The `BoxDual` on the Gram matrix K = X X', for one fit and for thousands.

`single`, `many` and `blocks` drive the same steps: `state` poses the dual, `smo` guesses which rows
are free, and `pivoting` ends on the exact `face`. `tableau` is a shortcut for fits that are alike.
"""
