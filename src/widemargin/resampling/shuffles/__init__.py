"""Relabellings that respect a study's design, as index maps: labels y become y[map].

A `scheme` cuts the rows into units (rows, blocks, stretches or whole groups), and the units into
strata. Labels are exchanged between the units of a stratum: all alike in `uniform`, and by their
likelihood given the confounds in `conditional`. A relabelling is first found as `sources`: for each
unit, the unit whose label it takes. `draw` puts these together. Under a `flip`, a unit is one class
of one group.
"""
