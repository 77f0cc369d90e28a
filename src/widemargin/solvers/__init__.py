"""The methods that solve a problem, one folder each. `family.fit` is the way in.

A solver returns a candidate, and never a status: that is for the proof to give.
"""
