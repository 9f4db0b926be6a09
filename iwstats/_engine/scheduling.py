"""Computing chunks on threads or on a user's executor, and yielding the results in order."""

import threading
import uuid
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice, tee
from typing import Any, TypeVar

import cloudpickle

from iwstats import validation
from iwstats._engine import shipping
from iwstats._engine.turns import is_users_turn

Result = TypeVar("Result")
Chunk = tuple[int, int]
# A job polls its second argument, which says whether its result is no longer wanted.
Job = Callable[[Chunk, Callable[[], bool]], Result]

MAX_WORKERS = 1024
_CHUNKS_A_THREAD = 3  # pending, so that no thread waits while the results are merged
_LEAST_WINDOW = 32  # pending tasks of a long run, so that the default keeps a small cluster busy
# A remote task has a fixed cost, so it gains a chunk for every so many sent, up to a limit.
_TASK_GROWTH, _MOST_CHUNKS_A_TASK = 64, 32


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
        if is_users_turn():
            return _here(job, chunks)
        if self.executor is not None:
            return _on_executor(job, iter(chunks), self.executor, self.count)
        if threaded and self.count > 1:
            return _on_threads(job, chunks, self.count)
        return _here(job, chunks)


def _here(job: Job[Result], chunks: Iterable[Chunk]) -> Generator[Result, None, None]:
    return (job(chunk, never) for chunk in chunks)


def _in_order(
    futures: Iterator["Future[Result]"], pending: deque["Future[Result]"], least: int, most: int
) -> Iterator[Result]:
    """Results, with futures taken from the lazy iterator into `pending` ahead of them.

    Their number grows from `least` to `most`, so that a run that stops early wastes little.
    """
    for taken, future in enumerate(futures):
        pending.append(future)
        if len(pending) >= min(least + taken // 2, most):
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


def _on_threads(
    job: Job[Result], chunks: Iterable[Chunk], count: int
) -> Generator[Result, None, None]:
    # A pool of its own for each run is what makes a run safe after a fork.
    pool, unwanted, wait = ThreadPoolExecutor(count, "iwstats"), threading.Event(), True
    futures = (pool.submit(job, chunk, unwanted.is_set) for chunk in chunks)
    window = _CHUNKS_A_THREAD * count
    try:
        yield from _in_order(futures, deque(), window, window)
    except KeyboardInterrupt:
        wait = False
        raise
    finally:
        unwanted.set()
        pool.shutdown(wait=wait, cancel_futures=True)


def _on_executor(
    job: Job[Result], chunks: Iterator[Chunk], executor: Executor, count: int
) -> Generator[Result, None, None]:
    shares_memory = isinstance(executor, ThreadPoolExecutor)
    try:
        run = partial(_run, job) if shares_memory else partial(_run_packed, shipping.pack(job))
    except Exception as error:
        _refuse_unless_picklable(job)
        warnings.warn(
            f"the estimator's module cannot be sent to the executor ({error}), and its workers' "
            "own copy may be out of date, so the run is done locally",
            stacklevel=2,
        )
        yield from _here(job, chunks)
        return

    to_send, unfinished = tee(_tasks(chunks))
    try:
        with closing(_submitted(executor, run, to_send, count)) as answers:
            for answer in answers:
                next(unfinished)
                yield from answer if shares_memory else cloudpickle.loads(answer)
    except BrokenExecutor:
        # A process pool cannot replace a dead worker, but any chunk can be computed anywhere.
        warnings.warn("the executor broke, so the run is finishing locally", stacklevel=2)
        del to_send
        yield from _here(job, chain.from_iterable(unfinished))


def _refuse_unless_picklable(job: Job[Result]) -> None:
    try:
        cloudpickle.dumps(job)
    except Exception as error:
        raise ValueError(f"estimator cannot be pickled for the executor: {error}") from error


def _submitted(
    executor: Executor, run: Callable[..., Any], tasks: Iterator[list[Chunk]], count: int
) -> Generator[Any, None, None]:
    pending: deque[Future[Any]] = deque()
    # Dask takes equal calls for one task, which two runs would then cancel for each other.
    futures = (executor.submit(run, task, uuid.uuid4().hex) for task in tasks)
    try:
        yield from _in_order(futures, pending, 2 * count, max(_LEAST_WINDOW, 2 * count))
    except KeyboardInterrupt:
        while pending:
            pending.pop().cancel()
        raise
    finally:
        # Dask logs an error for each task that is cancelled, so the last ones are left to finish.
        for future in pending:
            with suppress(Exception):
                future.result()


def _tasks(chunks: Iterator[Chunk]) -> Iterator[list[Chunk]]:
    sent = 0
    while task := list(islice(chunks, min(1 + sent // _TASK_GROWTH, _MOST_CHUNKS_A_TASK))):
        sent += len(task)
        yield task


def _run(job: Job[Result], task: list[Chunk], token: str) -> list[Result]:
    return list(_here(job, task))


def _run_packed(packed: bytes, task: list[Chunk], token: str) -> bytes:
    # The results may be of classes that came by value, which pickle alone cannot send back.
    return bytes(cloudpickle.dumps(_run(shipping.unpack(packed), task, token)))
