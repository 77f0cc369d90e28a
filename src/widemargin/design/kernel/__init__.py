"""A kernel K that the caller gave in place of features.

unfactored     the design of a large K, which is solved as it stands
factored       the design of any other: the rows of a factor L, with L L' = K
definiteness   the tests that K is a kernel
symmetry       the pass that compares K with its transpose
values         K itself, which both designs hold
"""
