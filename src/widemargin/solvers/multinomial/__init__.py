"""The multinomial problem, by Newton's method with conjugate gradients.

The unknowns are a (k, d + 1) array, with a row for each class: its weights, and last its intercept.
Adding one vector to every row moves no probability, so the rows sum to 0, and so does every step.

newton             one problem, on any design
many               many problems on the same few rows or columns, compiled
axes               the principal axes that those share
preconditioners    the Newton matrix's diagonal, its classes' blocks, or all of it
rounded            X in float32, for the products within a step
progress           how exactly to solve for a step, and when to stop
rows               the loss's derivatives
"""
