"""A second process that draws the figures while the first goes on computing.

Matplotlib holds the interpreter's lock, so a thread would not help. The process never samples, so
no kernel is compiled twice.
"""

import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import contextmanager


@contextmanager
def illustrator() -> Iterator[Executor]:
    """An executor with one process, which ends with the block and leaves Ctrl-C to its parent."""
    # A fork would copy the locks that other threads hold.
    pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _follow_parent)
    try:
        with _interrupts_held():
            pool.submit(os.getpid)  # the first task starts the process
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """A process that starts in this block cannot be interrupted, even while Python loads."""
    if not hasattr(signal, "pthread_sigmask"):  # Windows
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _follow_parent() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    """A pool's process would wait for ever for a parent that was killed."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
