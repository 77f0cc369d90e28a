"""How the work reaches the processor: compilation, BLAS and threads."""
