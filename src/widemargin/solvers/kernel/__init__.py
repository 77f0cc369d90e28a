"""The problems on a large given kernel, solved on K where it lies and without its factor.

box        the `BoxDual`, by SMO and pivots, which read only the rows of K that move
handover   when the first of those should give way to the second
logistic   the logistic and the multinomial loss, by conjugate gradients
"""
