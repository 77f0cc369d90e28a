"""The work of each command. Its `run` returns the facts to print."""
