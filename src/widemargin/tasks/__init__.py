"""Fits in bulk: what is asked for, and the interface of whatever fits them.

Throughout, T counts the tasks, k the problems of one task, n the rows and d the columns.
"""
