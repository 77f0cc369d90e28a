"""Pickles of the first release look for `Calibration` here."""

from ..problem.probabilities import Calibration as Calibration
