"""Equations on the Gram matrix of many sparse rows, solved without forming it."""
