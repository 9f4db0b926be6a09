"""What happens while one of our kernels compiles: the user is told, and the collector pauses."""

import contextlib
import functools
import gc
import multiprocessing
import os
import sys
from typing import Any

from numba.core import event

from iwstats._kernels import cache

KERNELS: set[Any] = set()  # numba reports on the user's own functions too


class _Watcher(event.Listener):  # type: ignore[misc]
    def on_start(self, compiling: Any) -> None:
        if compiling.data["dispatcher"] in KERNELS:
            _announce()
            # Compiling makes so many objects that the collector would take a sixth of its time.
            compiling.data["paused"] = gc.isenabled()
            gc.disable()

    def on_end(self, compiling: Any) -> None:
        if compiling.data.get("paused"):
            gc.enable()


@functools.cache
def _announce() -> None:
    """Once in a process. The workers of a pool stay quiet, since there may be many."""
    is_quiet = os.environ.get("IWSTATS_QUIET") == "1" or multiprocessing.parent_process()
    # Given no standard error, print would write to standard output.
    if is_quiet or sys.stderr is None:
        return
    later = "Later runs will reuse them." if cache.FOLDER else "Set NUMBA_CACHE_DIR to keep them."
    with contextlib.suppress(OSError):
        print(f"iwstats is compiling its kernels. {later}", file=sys.stderr, flush=True)


event.register("numba:compile", _Watcher())
