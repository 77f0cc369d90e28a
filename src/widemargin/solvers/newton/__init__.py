"""Minimise |w|^2 / 2 + a loss with kinks, by Newton's method on its augmented Lagrangian.

Each file imports only from those below it:

separability       whether a hard margin exists
rounds             the outer loop, which sharpens the loss as `schedule` says
box                the Lagrangian of the hinges and the tubes, with their smoothed loss `box_rows`
lagrangian         one round of Newton steps
rotation           a last resort for ill-conditioned data
system             chooses how to solve the Newton equations:
iterated           by conjugate gradients,
factored           or by a factorisation, with the `heavy` columns kept apart
line_search        how far to go along a step
"""
