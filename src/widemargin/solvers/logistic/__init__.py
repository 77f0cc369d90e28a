"""Minimise |w|^2 / 2 + sum_i costs_i log(1 + exp(-y_i f_i)), which is smooth as it stands.

`newton` always finishes. The others are quicker on their own shapes, and hand over to it when slow.

on_gram            wide data, by one of the next two on a factor of its Gram matrix
lbfgs              large dense data, with its `memory`
newton             Newton's method
sweeps             large sparse data, by coordinate descent on the dual
many               many small problems on one Gram matrix
rows               the loss's derivatives, which is all that `lbfgs` and `newton` know of it
"""
