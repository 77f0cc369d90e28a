"""The scikit-learn face. It checks and translates, and leaves the mathematics to the solvers."""

from .released_pickles import register_former_names

register_former_names()
