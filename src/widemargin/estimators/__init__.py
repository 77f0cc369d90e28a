"""The scikit-learn face. It checks and translates, and leaves the mathematics to the solvers."""
