"""The tables of routes: every way in which a problem can be solved, and when each is taken.

    first           One problem takes the first route that applies and pays.
    fallbacks       These follow in turn, while the proof is not satisfied.
    many_fits       One-vs-one's pairs, folds and relabellings may first be solved together.
    least_squares   `MinNormClassifier` takes the first route that succeeds.

A route depends on shapes, never on the clock. Its comment gives its cost, and what it saves: how
many times as long the named data takes by the next route, on one core.
"""
