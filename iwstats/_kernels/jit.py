"""The decorators that compile every kernel.

A kernel is compiled when Python first calls it. The functions that it calls are compiled as parts
of it, and stay plain Python for any other caller. To compile quickly, kernels avoid what numba
builds as functions of its own: `min`, `max`, `int` and views of arrays.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.extending import overload

from iwstats._kernels import cache, watching
from iwstats.arrays import Floats

Function = TypeVar("Function", bound=Callable[..., Any])

# `compiling` reaches into numba, so it serves only the releases that it was tested on. Later ones
# get numba's own compiler, which takes longer.
_LAST_TESTED_NUMBA = (0, 68)
_TAKES_SHORTCUTS = numba.version_info.short <= _LAST_TESTED_NUMBA
if _TAKES_SHORTCUTS:
    from iwstats._kernels import compiling

# Full fastmath would make isnan false.
_IN_ORDER = {"contract"}
_REORDERED = {"contract", "reassoc", "nsz"}


# Left unset, fastmath and error_model are inherited from the first caller. Without numba's
# runtime a function cannot allocate, and in return it counts no references to arrays, which would
# cost time both to compile and in a hot loop.
_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def _kernel(function: Function, fastmath: set[str], *, is_linking: bool = False) -> Function:
    options: dict[str, Any]
    if _TAKES_SHORTCUTS:
        options = {"pipeline_class": compiling.Linking if is_linking else compiling.Lean}
    else:
        # Inlined, a linking kernel's copy of this one cannot be taken for the original.
        options = {"forceinline": True}
    compiled = numba.njit(function, nogil=True, fastmath=fastmath, **options, **_OPTIONS)
    watching.KERNELS.add(compiled)
    if cache.FOLDER:
        # This is what cache=True does, with numba's own class.
        compiled._cache = cache.KernelCache(function)
    return cast(Function, compiled)


def _part(function: Function, **options: Any) -> Function:
    if _TAKES_SHORTCUTS:
        compiling.register_part(function, **options, **_OPTIONS)
    else:
        # A part is optimised before it is inlined here, so it must be told of constant lengths.
        register = overload(function, options | _OPTIONS, strict=False, prefer_literal=True)
        register(lambda *arguments: function)
    return function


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
    return _kernel(function, fastmath=_IN_ORDER, is_linking=True)


def inline(function: Function) -> Function:
    """Compile a function into the kernels that call it, so that their loops vectorise."""
    return _part(function, forceinline=True, fastmath=_IN_ORDER)


def inline_reduction(function: Function) -> Function:
    """As `inline`, for a function whose sums may be reordered."""
    return _part(function, forceinline=True, fastmath=_REORDERED)


def subroutine(function: Function) -> Function:
    """As `inline`, for a function that is called in too many places to be copied into each."""
    return _part(function, fastmath=_IN_ORDER)


def frozen(x: Floats) -> Floats:
    """A read-only view. numba compiles again for writable input, so kernels are given none."""
    view = x.view()
    view.setflags(write=False)
    return view
