"""The one pipeline: draw data sets, estimate, and reduce to something mergeable.

Blocks are seeded by their index and merged in order, in chunks that depend on the job alone.
So the result has the same bits however the chunks are shared out.
"""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import closing
from dataclasses import dataclass
from functools import reduce
from itertools import compress, starmap
from typing import Generic, Protocol, TypeVar

import numpy as np

from iwstats._engine.calling import Estimator
from iwstats._engine.sampler import BLOCK, Sampler
from iwstats._engine.scheduling import Chunk, Workers
from iwstats._kernels.generator import Words
from iwstats.arrays import Floats
from iwstats.definitions.sample import Sample

Tally = TypeVar("Tally")
Part = tuple[Sequence[Floats], Sample]  # each estimator's estimates, and their data sets
IsUnwanted = Callable[[], bool]

_MOST_BLOCKS = 128  # in a chunk, which then takes a few milliseconds
_GROWTH = 8  # a chunk holds about one in this many of the data sets before it
_GATHERED_ROWS = 2**17  # numbers that stay in the cache; a boosted data set makes four
_LEAST_SLOW_ROWS, _MOST_SLOW_ROWS = 16, 4096  # data sets in a chunk of a slow estimator
_THREADED_POINTS = 2**20  # under this, starting threads costs more than it saves
_BATCH_NUMBERS = 2**20  # as many as all the arrays of a large batch hold


class Reducer(Protocol[Tally]):
    """The last stage."""

    def reduce(self, estimates: Sequence[Floats], sample: Sample) -> Tally:
        """A tally of one batch, given each estimator's estimates."""

    def merge(self, earlier: Tally, later: Tally) -> Tally: ...


@dataclass(frozen=True)
class Pipeline(Generic[Tally]):
    """One run: any number of estimators on the same data sets.

    With `gathers`, the reducer promises to read nothing of a sample but its log ratios. It is
    then given many blocks at once, and the points need never be kept. `passes` is how often
    the reducer goes over each sample, which decides whether threads pay.
    """

    sampler: Sampler
    estimators: tuple[Estimator, ...]
    reducer: Reducer[Tally]
    key: Words
    repetitions: int
    gathers: bool = False
    passes: int = 1

    def __post_init__(self) -> None:
        needs = self.sampler.needs.union(*(estimator.needs for estimator in self.estimators))
        object.__setattr__(self, "sampler", self.sampler.supplying(needs, self.sampler.n_target))

    def run(self, workers: Workers) -> Generator[tuple[int, Tally], None, None]:
        """For each chunk in turn, the number of data sets so far and the chunk's own tally."""
        numbers = self.repetitions * self.sampler.n * self.sampler.urn.work * self.passes
        threaded = numbers >= _THREADED_POINTS and not self._is_slow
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

    @property
    def _is_slow(self) -> bool:
        return any(estimator.is_slow for estimator in self.estimators)

    @property
    def _sums_codes(self) -> list[int]:
        """The estimators' codes if each of them is a ratio of sums, and else none."""
        codes = [each.sums_code for each in self.estimators if each.sums_code is not None]
        return codes if len(codes) == len(self.estimators) else []

    def _chunks(self) -> Iterator[Chunk]:
        """Ranges of data sets. They start small, for short runs and early verdicts."""
        step = self.sampler.block_rows
        blocks_a_step = -(-self.sampler.n // self.sampler.block_points)
        most = step * max(1, _MOST_BLOCKS // blocks_a_step)
        if self._is_slow:
            step, most = min(step, _LEAST_SLOW_ROWS), min(most, _MOST_SLOW_ROWS)
        start = 0
        while start < self.repetitions:
            size = min(most, step * (1 + start // (_GROWTH * step)), self.repetitions - start)
            yield start, start + size
            start += size

    def _compute(self, chunk: Chunk, unwanted: IsUnwanted) -> tuple[int, Tally]:
        start, stop = chunk
        if not self.gathers or self._is_slow:
            parts = self._staged(start, stop, unwanted)
        elif self.sampler.is_long and self._sums_codes:
            parts = (self._pooled(data_set, unwanted) for data_set in range(start, stop))
        else:
            parts = self._gathered(start, stop, unwanted)
        return stop, reduce(self.reducer.merge, starmap(self.reducer.reduce, parts))

    def _staged(self, start: int, stop: int, unwanted: IsUnwanted) -> Iterator[Part]:
        # glibc hands freed memory back until it has once freed an array this large. Each batch
        # would then be paged in anew, which takes up to a third of a run.
        np.empty(_BATCH_NUMBERS)
        samples = self.sampler.samples(self.key, start, stop)
        if any(each.is_batched and not each.has_kernel for each in self.estimators):
            # A user's function is promised one block at most, and may size a buffer by that.
            samples = (part for sample in samples for part in sample.split(BLOCK))
        for sample in _while_wanted(samples, unwanted):
            yield [estimator(sample) for estimator in self.estimators], sample

    def _gathered(self, start: int, stop: int, unwanted: IsUnwanted) -> Iterator[Part]:
        sampler, codes = self.sampler, self._sums_codes
        most = _GATHERED_ROWS // (4 if sampler.is_boosted else 1)
        step = sampler.block_rows * max(1, most // sampler.block_rows)
        for first in range(start, stop, step):
            last = min(first + step, stop)
            found = sampler.fused_estimates(self.key, first, last, codes) if codes else None
            if found is None:
                found = np.hstack(list(starmap(stacked, self._staged(first, last, unwanted))))
            yield self._without_points(found)

    def _pooled(self, data_set: int, unwanted: IsUnwanted) -> Part:
        """A long data set in constant memory: a ratio of sums is a mean of those of its pieces."""
        found = np.zeros((len(self.estimators) + self.sampler.is_boosted, 1))
        masses = np.zeros(len(self.estimators))
        for piece in _while_wanted(self.sampler.pieces(self.key, data_set), unwanted):
            for i, estimator in enumerate(self.estimators):
                if mass := estimator.record.denominator(piece.weights):
                    masses[i] += mass
                    found[i] += (estimator(piece) - found[i]) * (mass / masses[i])
            if piece.log_ratios is not None:
                found[-1] += piece.log_ratios
        for estimator in compress(self.estimators, masses == 0):
            estimator(piece)  # raises, since all of the weights are 0
        return self._without_points(found)

    def _without_points(self, found: Floats) -> Part:
        nothing = np.empty((found.shape[1], 0))
        log_ratios = found[-1] if self.sampler.is_boosted else None
        return list(found[: len(self.estimators)]), Sample(nothing, nothing, log_ratios)


def stacked(estimates: Sequence[Floats], sample: Sample) -> Floats:
    """A row of estimates for each estimator, and then any log ratios."""
    log_ratios = [] if sample.log_ratios is None else [sample.log_ratios]
    return np.array([*estimates, *log_ratios]).reshape(-1, len(sample))


def _while_wanted(samples: Iterable[Sample], unwanted: IsUnwanted) -> Iterator[Sample]:
    for sample in samples:
        if unwanted():
            raise CancelledError
        yield sample
