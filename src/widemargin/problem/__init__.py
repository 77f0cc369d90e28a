"""What is to be solved, and what counts as having solved it.

X is n x d, w and b are the model, and f = X w + b its scores. beta holds one signed multiplier for
each row, so that w = X' beta at the optimum. For labels y of +1 and -1, beta = y alpha.
"""
