"""Minimise |W|^2 / 2 + sum_i costs_i max_c (f_ic - f_iy + [c is not y]), over all classes at once.

Each file imports only from those below it:

solve              interior points; sweeps and pivots; or `newton`'s rounds, which always finish
copies             merges the rows that repeat
interior           the method for few weights
block_pivots       the exact finish after the sweeps
sweeps             coordinate descent on the dual
lagrangian         what the rounds need, with the smoothed loss in `rows`
system             chooses how to solve the Newton equations:
iterated           by conjugate gradients on the free multipliers, which are the `entries`,
factored           or by a factorisation
curved_rows        the rows that take part in those equations
simplex            one row's multipliers
"""
