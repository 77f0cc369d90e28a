"""How the work reaches the processor.

Compilation     `compiled` marks the kernels, and `native/` makes, keeps and loads their code
Linear algebra  `blas`, which is called through `fortran`; `simd_sums`, for short rows
Threads         `threads`, `blas_limits`, `shared_passes` and `lazy`; `interrupts` for compiled code
Settings        `sklearn_config`, which other threads and workers take from the caller
Progress        `progress`
Memory          `arrays`; `memory`, which reads the limits of `cgroups`
Disk            `files`
"""
