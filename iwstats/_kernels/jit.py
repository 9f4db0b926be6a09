"""The decorators that compile every kernel."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np

from iwstats._kernels import cache

# Kernels pass np.int64(2) for 2, since numba compiles a callee again for each literal.
Integer = int | np.int64
Function = TypeVar("Function", bound=Callable[..., Any])

# Full fastmath would make isnan false.
_IN_ORDER = {"contract"}
_REORDERED = {"contract", "reassoc", "nsz"}


def _compile(function: Function, fastmath: set[str], **options: bool) -> Any:
    # Left unset, fastmath and error_model are inherited from the first caller.
    return numba.njit(
        function,
        nogil=True,
        fastmath=fastmath,
        error_model="numpy",
        no_cfunc_wrapper=True,
        **options,
    )


def _cached(function: Function, fastmath: set[str]) -> Function:
    compiled = _compile(function, fastmath)
    if cache.FOLDER:
        # This is what cache=True does, with numba's own class.
        compiled._cache = cache.KernelCache(function)
    return cast(Function, compiled)


def kernel(function: Function) -> Function:
    """Compile a serial kernel that releases the GIL and keeps the order of its sums."""
    return _cached(function, _IN_ORDER)


def reduction(function: Function) -> Function:
    """Compile a kernel whose sums may be reordered, which lets them vectorise."""
    return _cached(function, _REORDERED)


def inline(function: Function) -> Function:
    """Compile a function into the kernels that call it, so that their loops vectorise."""
    return cast(Function, _compile(function, _IN_ORDER, forceinline=True))


def inline_reduction(function: Function) -> Function:
    """As `inline`, for a function whose sums may be reordered."""
    return cast(Function, _compile(function, _REORDERED, forceinline=True))
