"""A primal-dual interior point method, for problems with few weights.

A class's lead in a row is its score, plus 1 if it is a rival. The problem is
    minimise |W|^2 / 2 + sum_i costs_i (level_i - own score_i),  where level_i >= each lead_ic.
Each pair of a row and a class is an entry. It has the slack level_i - lead_ic and a multiplier,
and a row's multipliers sum to its cost. A rival's multiplier is minus its beta.

A row lists only the classes that contend for it. A step forms and factors one matrix in the
weights or the rows, and a fit usually takes 10 to 40 steps. It is all compiled, so that a batch of
small fits runs without Python. Each file imports only from those below it:

solve        one fit, or a batch of them
face         the exact finish
steps        Mehrotra's predictor and corrector, and the step's length
equations    the Newton equations, in the weights
in_rows      their matrix's inverse, where the rows are fewer
lists        the data, a point, and its working set
"""
