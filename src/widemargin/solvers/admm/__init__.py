"""The route for large dense data with about as many free rows as columns.

There the free rows' equations are ill-conditioned, so sweeps and conjugate gradients crawl, and
Newton's method needs a hundred factorisations to find those rows. The alternating direction method
of multipliers (ADMM) finds them with about five, in float32.

solve         the stages: a few sweeps, ADMM, and Newton's rounds to finish
shapes        the data on which that pays
steps         each row's step, which decides how fast ADMM converges
iterations    ADMM itself, with its one matrix
"""
