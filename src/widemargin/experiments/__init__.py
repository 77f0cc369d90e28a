"""The experiments behind `widemargin experiment`, one a module, named as the command names them.

Each module's `run(figure, seed, quick, verbose)` draws on the figure and returns its numbers.
"""
