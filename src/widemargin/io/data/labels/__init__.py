"""Labels, groups and weights, and the join of a file of labels to the data."""
