"""From a kernel in Python to machine code. Only the last three parts import without Numba.

Each part imports only from those below it:

    ahead                compiles every known signature, for a wheel or for the cache
    dispatch             finds the code for a call's arguments: in the wheel, in the cache, or anew
    frontend             Numba turns a kernel into LLVM's IR
    backend              LLVM turns that into an object file, for some processor
    loader               makes a Python function of an object file
    shipped, cache       where the object files are kept
    compiler_interrupts  lets Ctrl-C stop all that
    signatures           a kernel and its arguments' types, as text
    processors           this one, and the classes that a wheel is built for
    edition              what an object file is good for: this source, Numba and Python
    routines             the names by which it calls BLAS
    definitions          what the decorators of `machine.compiled` have marked

`dispatch`, `frontend` and `loader` use private parts of Numba, so its versions are bounded.
"""
