"""The route for large dense data with about as many free rows as columns.

There the free rows' equations are ill-conditioned, so sweeps and conjugate gradients crawl, and
Newton's method needs a hundred factorisations to find those rows. The alternating direction method
of multipliers (ADMM) finds them with three or four, in float32.

solve         when the route pays, and its stages: sweeps, ADMM, and Newton's rounds to finish
steps         each row's step, which decides how fast ADMM converges
iterations    ADMM itself, with its one matrix
"""
