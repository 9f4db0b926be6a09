"""Computing chunks on threads or on a user's executor, and yielding the results in order."""

import os
import threading
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice, tee
from typing import Any, TypeVar

import cloudpickle

from iwstats import validation

Result = TypeVar("Result")
Chunk = tuple[int, int]
# A job polls its second argument, which says whether its result is no longer wanted.
Job = Callable[[Chunk, Callable[[], bool]], Result]

MAX_WORKERS = 1024
_LEAST_PENDING = 32  # tasks, so that the default keeps a small cluster busy
_MOST_CHUNKS_A_TASK = 32


class _Turns:
    """Lets one thread at a time run users' code, which may share buffers or be parallel itself."""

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

    @property
    def is_mine(self) -> bool:
        return self._holder == threading.get_ident()


_TURNS = _Turns()
users_turn = _TURNS.take


def never() -> bool:
    return False


@dataclass(frozen=True)
class Workers:
    """The arguments `workers` and `executor`, validated."""

    count: int = 2
    executor: Executor | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "count", validation.count("workers", self.count, most=MAX_WORKERS))
        if self.executor is not None and not hasattr(self.executor, "submit"):
            raise ValueError(
                f"executor must be a concurrent.futures.Executor, not {self.executor!r}"
            )

    def map(
        self, job: Job[Result], chunks: Iterable[Chunk], *, threaded: bool
    ) -> Generator[Result, None, None]:
        """The job's result for each chunk. Closing the generator drops the work that is left."""
        # An estimator may start a run of its own, whose threads would wait for its turn to end.
        if _TURNS.is_mine:
            return (job(chunk, never) for chunk in chunks)
        if self.executor is not None:
            return _on_executor(job, iter(chunks), self.executor, self.count)
        if threaded and self.count > 1:
            return _on_threads(job, chunks, self.count)
        return (job(chunk, never) for chunk in chunks)


def _in_order(futures: Iterator["Future[Result]"], window: int) -> Generator[Result, None, None]:
    """Results, with at most `window` futures taken from the lazy iterator ahead of them."""
    pending: deque[Future[Result]] = deque()
    try:
        for future in futures:
            pending.append(future)
            if len(pending) == window:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


def _on_threads(
    job: Job[Result], chunks: Iterable[Chunk], count: int
) -> Generator[Result, None, None]:
    # A pool of its own for each run is what makes a run safe after a fork.
    pool, unwanted, wait = ThreadPoolExecutor(count, "iwstats"), threading.Event(), True
    try:
        yield from _in_order((pool.submit(job, c, unwanted.is_set) for c in chunks), 3 * count)
    except KeyboardInterrupt:
        wait = False
        raise
    finally:
        unwanted.set()
        pool.shutdown(wait=wait, cancel_futures=True)


def _tasks(chunks: Iterator[Chunk]) -> Iterator[list[Chunk]]:
    """Groups that grow as a run goes on, because a remote task has a fixed cost."""
    sent = 0
    while task := list(islice(chunks, min(1 + sent // 64, _MOST_CHUNKS_A_TASK))):
        sent += len(task)
        yield task


def _run_task(job: Any, task: list[Chunk]) -> list[Any]:
    job = cloudpickle.loads(job) if isinstance(job, bytes) else job
    return [job(chunk, never) for chunk in task]


def _on_executor(
    job: Job[Result], chunks: Iterator[Chunk], executor: Executor, count: int
) -> Generator[Result, None, None]:
    try:
        # cloudpickle sends lambdas and notebook functions, which a process pool alone cannot.
        sent = job if isinstance(executor, ThreadPoolExecutor) else cloudpickle.dumps(job)
    except Exception as error:
        raise ValueError(f"estimator cannot be pickled for the executor: {error}") from error
    to_send, unfinished = tee(_tasks(chunks))
    futures = (executor.submit(_run_task, sent, task) for task in to_send)
    try:
        for results in _in_order(futures, max(_LEAST_PENDING, 2 * count)):
            next(unfinished)
            yield from results
    except BrokenExecutor:
        # A process pool cannot replace a dead worker, but any chunk can be computed anywhere.
        warnings.warn("the executor broke, so the run is finishing locally", stacklevel=2)
        del to_send, futures
        yield from (job(chunk, never) for chunk in chain.from_iterable(unfinished))
