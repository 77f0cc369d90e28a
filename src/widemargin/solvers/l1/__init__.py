"""Every loss under a penalty with an L1 part. Each file imports only from those below it:

solve              rounds first, and an interior point if the support proves large
interior           that method, with its `normal_equations`
rounds             the outer loop: more columns, and a sharper loss as `schedule` says
newton             proximal Newton steps on the working set
steps              chooses among three ways to a step:
on_hessian         by pivots on the Hessian, which is exact;
on_rows            by Newton's method on the step's dual, if the weights far outnumber the rows;
by_sweeps          and by coordinate descent, for many sparse columns
lasso              the problem whose solution is the step
working_set        the columns that may have a weight
rows               the loss, smoothed if it has kinks
line_search        how far to go along a step
start              the weights of an earlier fit, from its multipliers and scores
"""
