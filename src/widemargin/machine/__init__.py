"""How the work reaches the processor: compilation, BLAS, threads and memory."""
