"""The folder in which compiled kernels are kept from one process to the next."""

import contextlib
import hashlib
import os
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba.core.caching import FunctionCache


def _folder() -> str | None:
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


FOLDER = _folder()


class KernelCache(FunctionCache):  # type: ignore[misc]
    """numba's cache, in our folder. A file that is damaged or cannot be written costs only time."""

    def __init__(self, function: Any) -> None:
        # numba reads its folder only now. Other packages keep theirs.
        theirs, numba.config.CACHE_DIR = numba.config.CACHE_DIR, FOLDER
        try:
            super().__init__(function)
        finally:
            numba.config.CACHE_DIR = theirs

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # unpickling a damaged file can raise anything
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(OSError):
            super().save_overload(signature, compiled)
