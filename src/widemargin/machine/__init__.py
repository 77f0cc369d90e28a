"""How the work reaches the processor.

Compilation     `compiled`, with its `cache` and the `safe_points` at which Ctrl-C may stop it
Linear algebra  `blas`, which is called through `fortran`; `lanes`, for short rows
Threads         `threads`, `blas_limits`, and `interrupts` for compiled code; `in_step` and `lazy`
Settings        `sklearn_config`, which other threads and workers take from the caller
Progress        `watching`; and `meanwhile`, for work to do while waiting
Memory          `arrays`; `memory`, which reads the limits of `cgroups`
Disk            `files`
"""
