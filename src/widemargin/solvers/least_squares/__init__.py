"""Least squares on the labels, for one fit and for the folds of many."""
