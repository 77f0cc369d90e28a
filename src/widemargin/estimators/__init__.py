"""The scikit-learn face. It checks and translates, and leaves the mathematics to the solvers."""

from . import former_modules

former_modules.install()
