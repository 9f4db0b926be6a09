"""The one pipeline: draw, weigh, estimate, and reduce to something mergeable.

Blocks are seeded by their index and merged in order, in chunks that depend on the job alone.
So the result has the same bits however the chunks are shared out.
"""

from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import closing
from dataclasses import dataclass, replace
from functools import reduce
from itertools import starmap
from typing import Generic, Protocol, TypeVar

import numpy as np

from iwstats import estimators
from iwstats._engine import shortcut
from iwstats._engine.calling import Estimator, EstimatorError
from iwstats._engine.sampler import Sampler
from iwstats._engine.scheduling import Chunk, Workers
from iwstats._kernels.generator import Words
from iwstats.arrays import Floats
from iwstats.definitions.sample import Sample

Tally = TypeVar("Tally")
Part = tuple[list[Floats], Sample]  # each estimator's estimates, and their data sets

_MOST_BLOCKS = 32  # in a chunk
_GATHERED_ROWS = 2**16  # numbers that stay in the cache; a boosted data set makes four
_SLOW_ROWS = (16, 4096)  # the least and most data sets in a chunk of a slow estimator
_THREADED_POINTS = 2**18  # under this, starting threads costs more than it saves

# On a long data set these are a mean of their values on its pieces, weighted thus.
_POOLING: dict[Callable[..., object], Callable[[Floats], float]] = {
    estimators.weighted: np.size,
    estimators.unweighted: np.size,
    estimators.self_normalized: np.sum,
}


class Reducer(Protocol[Tally]):
    """The last stage."""

    def reduce(self, estimates: Sequence[Floats], sample: Sample) -> Tally:
        """A tally of one batch, given each estimator's estimates."""

    def merge(self, earlier: Tally, later: Tally) -> Tally: ...


@dataclass(frozen=True)
class Pipeline(Generic[Tally]):
    sampler: Sampler
    estimators: tuple[Estimator, ...]
    reducer: Reducer[Tally]
    key: Words
    repetitions: int
    # A reducer that reads no losses or weights can take many blocks at once.
    gathers: bool = False

    @property
    def _is_slow(self) -> bool:
        return any(estimator.is_slow for estimator in self.estimators)

    def run(self, workers: Workers) -> Generator[tuple[int, Tally], None, None]:
        """For each chunk in turn, the number of data sets so far and the chunk's own tally."""
        points = self.repetitions * self.sampler.n * self.sampler.source.dimension
        threaded = points >= _THREADED_POINTS and not self._is_slow
        return workers.map(self._compute, self._chunks(), threaded=threaded)

    def totals(self, workers: Workers) -> Generator[tuple[int, Tally], None, None]:
        """As `run`, with the tally of all data sets so far."""
        total = None
        with closing(self.run(workers)) as chunks:
            for done, tally in chunks:
                total = tally if total is None else self.reducer.merge(total, tally)
                yield done, total

    def total(self, workers: Workers) -> Tally:
        """The tally of all data sets."""
        return reduce(self.reducer.merge, (tally for _, tally in self.run(workers)))

    def _chunks(self) -> Iterator[Chunk]:
        """Ranges of data sets. They start small, for short runs and early verdicts."""
        rows, start = self.sampler.block_rows, 0
        most = rows * max(1, _MOST_BLOCKS // -(-self.sampler.n // self.sampler.block_points))
        step = rows
        if self._is_slow:
            step, most = min(rows, _SLOW_ROWS[0]), min(most, _SLOW_ROWS[1])
        while start < self.repetitions:
            size = min(most, step * (1 + start // (8 * step)), self.repetitions - start)
            yield start, start + size
            start += size

    def _compute(self, chunk: Chunk, unwanted: Callable[[], bool]) -> tuple[int, Tally]:
        gathers = self.gathers and not self._is_slow and self.sampler.n <= self.sampler.block_points
        parts = (self._gathered if gathers else self._blocks)(*chunk, unwanted)
        return chunk[1], reduce(self.reducer.merge, starmap(self.reducer.reduce, parts))

    def _gathered(self, start: int, stop: int, unwanted: Callable[[], bool]) -> Iterator[Part]:
        (estimator,), rows = self.estimators, self.sampler.block_rows
        most = _GATHERED_ROWS // (4 if self.sampler.proposal else 1)
        step, nothing = rows * max(1, most // rows), np.empty((0, 0))
        for first in range(start, stop, step):
            last = min(first + step, stop)
            found = shortcut.estimates(self.sampler, estimator, self.key, first, last)
            if found is None:
                parts = [(e, b.log_ratios) for (e,), b in self._blocks(first, last, unwanted)]
                logs = [each for _, each in parts if each is not None]
                found = np.hstack([e for e, _ in parts]), np.hstack(logs) if logs else None
            yield [found[0]], Sample(nothing, nothing, found[1])

    def _blocks(self, start: int, stop: int, unwanted: Callable[[], bool]) -> Iterator[Part]:
        sampler, rows = self.sampler, self.sampler.block_rows
        is_long = sampler.n > sampler.block_points
        for block in range(start // rows, -(-stop // rows)):
            first = block * rows
            pieces = sampler.pieces(self.key, block, min(rows, self.repetitions - first))
            pieces = _while_wanted(pieces, unwanted)
            if is_long and (pooled := self._pooled(pieces)):
                yield pooled
                continue
            batch = sampler.join(pieces) if is_long else next(pieces)
            if start > first or stop < first + rows:
                batch = batch[max(start - first, 0) : stop - first]
            estimates = [estimator(batch) for estimator in self.estimators]
            yield estimates, batch

    def _pooled(self, pieces: Iterator[Sample]) -> Part | None:
        """The estimate of a long data set in constant memory, if the estimator allows that."""
        estimator, *others = self.estimators
        if others or not estimator.is_ours or estimator.function not in _POOLING:
            return None
        estimate, mass, log_ratios = np.zeros(1), 0.0, np.zeros(1)
        for piece in pieces:
            if part := _POOLING[estimator.function](piece.weights):
                mass += part
                estimate += (estimator(piece) - estimate) * (part / mass)
            if piece.log_ratios is not None:
                log_ratios += piece.log_ratios
        if not mass:
            raise EstimatorError("returned nan", piece.loss[0], piece.weights[0])
        return [estimate], replace(piece, log_ratios=log_ratios if self.sampler.proposal else None)


def _while_wanted(pieces: Iterator[Sample], unwanted: Callable[[], bool]) -> Iterator[Sample]:
    for piece in pieces:
        if unwanted():
            raise CancelledError
        yield piece
