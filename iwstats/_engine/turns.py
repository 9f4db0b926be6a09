"""Users' code runs in one thread at a time. Drawing, and our own kernels, go on beside it."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager


class _Turns:
    """One lock for all functions, since two of them may share a buffer or numba's thread pool."""

    def __init__(self) -> None:
        self._reset()
        if hasattr(os, "register_at_fork"):
            # A child would otherwise wait for a thread that it did not inherit.
            os.register_at_fork(after_in_child=self._reset)

    def _reset(self) -> None:
        self._lock = threading.RLock()
        self._holder: int | None = None

    @contextmanager
    def take(self) -> Iterator[None]:
        with self._lock:
            outer, self._holder = self._holder, threading.get_ident()
            try:
                yield
            finally:
                self._holder = outer

    def is_mine(self) -> bool:
        return self._holder == threading.get_ident()


_TURNS = _Turns()
users_turn = _TURNS.take
is_users_turn = _TURNS.is_mine
