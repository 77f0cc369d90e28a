"""The methods that solve a problem, one folder each.

`family.fit` is the way in, and `routes` says which method runs when. A solver returns a candidate,
and never a status: that is for `finish` to give, from the proof.
"""
