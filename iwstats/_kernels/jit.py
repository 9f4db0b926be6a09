"""The decorators that compile every kernel.

A kernel is compiled when Python first calls it. The functions that it calls are compiled as parts
of it, and stay plain Python for any other caller. To compile quickly, kernels avoid what numba
builds as functions of its own: `min`, `max`, `int` and views of arrays.
"""

from typing import cast

import numba

from iwstats._kernels import cache, compiling, watching
from iwstats._kernels.compiling import Function
from iwstats.arrays import Floats

# Full fastmath would make isnan false.
_IN_ORDER = {"contract"}
_REORDERED = {"contract", "reassoc", "nsz"}


# Left unset, fastmath and error_model are inherited from the first caller. Without numba's
# runtime a function cannot allocate, and in return it counts no references to arrays, which would
# cost time both to compile and in a hot loop.
_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def _kernel(function: Function, fastmath: set[str], compiler: type = compiling.Lean) -> Function:
    compiled = numba.njit(
        function, nogil=True, fastmath=fastmath, pipeline_class=compiler, **_OPTIONS
    )
    watching.KERNELS.add(compiled)
    if cache.FOLDER:
        # This is what cache=True does, with numba's own class.
        compiled._cache = cache.KernelCache(function)
    return cast(Function, compiled)


def kernel(function: Function) -> Function:
    """Compile a serial kernel that releases the GIL and keeps the order of its sums."""
    return _kernel(function, fastmath=_IN_ORDER)


def reduction(function: Function) -> Function:
    """Compile a kernel whose sums may be reordered, which lets them vectorise."""
    return _kernel(function, fastmath=_REORDERED)


def linking_kernel(function: Function) -> Function:
    """As `kernel`, for one that calls other kernels. It is not optimised, and does little else.

    Optimising them again would reorder their sums, and either copy might then be the one that runs.
    """
    return _kernel(function, fastmath=_IN_ORDER, compiler=compiling.Linking)


def inline(function: Function) -> Function:
    """Compile a function into the kernels that call it, so that their loops vectorise."""
    return compiling.as_part(function, forceinline=True, fastmath=_IN_ORDER, **_OPTIONS)


def inline_reduction(function: Function) -> Function:
    """As `inline`, for a function whose sums may be reordered."""
    return compiling.as_part(function, forceinline=True, fastmath=_REORDERED, **_OPTIONS)


def subroutine(function: Function) -> Function:
    """As `inline`, for a function that is called in too many places to be copied into each."""
    return compiling.as_part(function, fastmath=_IN_ORDER, **_OPTIONS)


def frozen(x: Floats) -> Floats:
    """A read-only view. numba compiles again for writable input, so kernels are given none."""
    view = x.view()
    view.setflags(write=False)
    return view
