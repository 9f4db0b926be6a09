"""The decorators that compile every kernel, and the cache that they share."""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
import platformdirs

# Kernels pass np.int64(2) for 2, since numba compiles a callee again for each literal.
Integer = int | np.int64
Function = TypeVar("Function", bound=Callable[..., Any])


def _cache_folder() -> str | None:
    """A folder for this exact kernel source, or None where nothing can be written."""
    # numba's own key misses a change to a callee in another file, and the bounds check.
    digest = hashlib.sha256(repr(numba.config.BOUNDSCHECK).encode())
    for path in sorted(Path(__file__).parent.glob("*.py")):
        digest.update(path.read_bytes())
    root = numba.config.CACHE_DIR or platformdirs.user_cache_dir("iwstats")
    folder = os.path.join(root, digest.hexdigest()[:16])
    try:
        os.makedirs(folder, exist_ok=True)
    except OSError:
        return None
    return folder if os.access(folder, os.W_OK) else None


_CACHE_FOLDER = _cache_folder()


def _compile(function: Function, fastmath: set[str], **options: bool) -> Function:
    # numba reads its cache folder while it decorates; other packages keep theirs.
    theirs, numba.config.CACHE_DIR = numba.config.CACHE_DIR, _CACHE_FOLDER or ""
    try:
        # Left unset, fastmath and error_model are inherited from the first caller.
        decorate = numba.njit(
            nogil=True, fastmath=fastmath, error_model="numpy", no_cfunc_wrapper=True, **options
        )
        return cast(Function, decorate(function))
    finally:
        numba.config.CACHE_DIR = theirs


def kernel(function: Function) -> Function:
    """Compile a serial kernel that releases the GIL and keeps the order of its sums."""
    return _compile(function, {"contract"}, cache=_CACHE_FOLDER is not None)


def reduction(function: Function) -> Function:
    """Compile a kernel whose sums may be reordered, which lets them vectorise."""
    return _compile(function, {"contract", "reassoc", "nsz"}, cache=_CACHE_FOLDER is not None)


def inline(function: Function) -> Function:
    """Compile a function into the kernels that call it, so that their loops vectorise."""
    return _compile(function, {"contract"}, forceinline=True)


def inline_reduction(function: Function) -> Function:
    """As `inline`, for a function whose sums may be reordered."""
    return _compile(function, {"contract", "reassoc", "nsz"}, forceinline=True)
