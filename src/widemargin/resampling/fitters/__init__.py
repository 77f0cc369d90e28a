"""The stack of fitters that solves tasks."""
