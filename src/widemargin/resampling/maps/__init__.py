"""Permutation tests of many places at once: the neighbourhoods of a searchlight, or times.

A map is made a unit at a time. A unit is one set of columns to train on, and it has a score for
each of its places: one, or one for each test time. Each unit meets every relabelling and is then
summed up (`summary`), so no array is as large as places times relabellings. What must be kept goes
to a file (`journal`) of checked `records`, from which a killed run resumes and the `clusters` are
read.
"""
