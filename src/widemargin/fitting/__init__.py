"""One certified fit, from an estimator's settings and checked data, and what it says."""
