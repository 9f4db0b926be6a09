"""Data sets, a block at a time. Each block has a random stream of its own."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from iwstats import validation
from iwstats._engine.drawer import Drawer, Urn
from iwstats._engine.streams import Streams
from iwstats._kernels.cells import row_sums
from iwstats._kernels.generator import Words
from iwstats._kernels.space import STRIP
from iwstats.arrays import Floats
from iwstats.definitions.problem import ShiftProblem
from iwstats.definitions.sample import Sample

MAX_N = 10**8
N_TARGET = 100
BLOCK = 2**15  # points in one dimension, so that a block stays in the second-level cache
_MOST_WORK = 2**17  # random coordinates in a block, so that a block of any dimension is brief
_TARGET_NUMBERS = 2**17  # in one batch of x_target, unless a single data set has more


@dataclass(frozen=True)
class Sampler:
    """Draws data sets of n points. Its samples hold the extras that `needs` names."""

    drawer: Drawer
    urn: Urn
    n: int
    needs: frozenset[str] = frozenset()
    n_target: int = N_TARGET
    target: Urn | None = None

    @classmethod
    def direct(cls, problem: ShiftProblem, n: int) -> "Sampler":
        """Independent points from the source."""
        return cls(problem.drawer, problem.drawer.direct(), n)

    @classmethod
    def rejection(cls, problem: ShiftProblem, n: int) -> "Sampler":
        """The paper's design: n/2 points of each class."""
        urn = problem.drawer.balanced()
        if n % 2:
            raise ValueError(f"sampler 'rejection' needs an even n to balance the classes, not {n}")
        return cls(problem.drawer, urn, n)

    @classmethod
    def boosted(
        cls, problem: ShiftProblem, n: int, orders: Sequence[int], *, strength: float = 1.0
    ) -> "Sampler":
        """Boost the moments of these orders, which must exist, and a ladder of large weights.

        About `strength` points of a data set are boosted, and L is at most exp(strength).
        """
        return cls(problem.drawer, problem.drawer.boosted(orders, strength / (n + strength)), n)

    def supplying(self, needs: Iterable[str], n_target: int = N_TARGET) -> "Sampler":
        """The same data sets, with these of "x", "y" and "x_target" as well."""
        needs, target = frozenset(needs), self.target
        if lacking := sorted(needs - self.drawer.offers):
            column = "y" if lacking == ["y"] else "x"
            raise ValueError(
                f"the estimator asks for {' and '.join(lacking)}, but the population has no "
                f"{column}: give it one"
            )
        if "x" in needs:
            validation.count("n × dimension", self.n * self.drawer.dimension, most=MAX_N)
        if "x_target" in needs:
            validation.count("n_target × dimension", n_target * self.drawer.dimension, most=MAX_N)
            target = target or self.drawer.target()
        return replace(self, needs=needs, n_target=n_target, target=target)

    @property
    def is_boosted(self) -> bool:
        return self.urn.is_boosted

    @property
    def block_points(self) -> int:
        return min(BLOCK, -(-_MOST_WORK // (self.urn.work * STRIP)) * STRIP)

    @property
    def block_rows(self) -> int:
        """The data sets in a block."""
        return max(1, self.block_points // self.n)

    @property
    def is_long(self) -> bool:
        """Whether a data set takes more than one block's points."""
        return self.n > self.block_points

    def samples(self, key: Words, start: int, stop: int) -> Iterator[Sample]:
        """The data sets from `start` up to `stop`, in batches."""
        rows = self.block_rows
        step = rows * (1 if self.is_long else self.urn.most_streams)
        for first in range(start - start % rows, stop, step):
            last = min(first + step, stop)
            if self.is_long:
                sample = self._joined(self.pieces(key, first))
            else:
                sample = self._draw(self._streams(key, first, last), last - first, self.n)
            if first < start:
                sample = sample[start - first :]
            yield from self._with_targets(key, sample, last) if self.target else [sample]

    def pieces(self, key: Words, data_set: int) -> Iterator[Sample]:
        """The consecutive pieces of one long data set."""
        size = self.block_points
        blocks, longest = -(-self.n // size), size * self.urn.most_streams
        for start in range(0, self.n, longest):
            streams = Streams.of_source(key, data_set * blocks + start // size, size)
            yield self._draw(streams, 1, min(longest, self.n - start))

    def fused_estimates(
        self, key: Words, start: int, stop: int, codes: Sequence[int]
    ) -> Floats | None:
        """For short data sets, as `Urn.fused_estimates`. `start` is the start of a block."""
        streams = self._streams(key, start, stop)
        return self.urn.fused_estimates(streams, stop - start, self.n, codes)

    def _streams(self, key: Words, start: int, stop: int) -> Streams:
        """The streams of these short data sets."""
        size = min(self.block_rows, stop - start) * self.n
        return Streams.of_source(key, start // self.block_rows, size)

    def _draw(self, streams: Streams, rows: int, length: int) -> Sample:
        points = self.urn.points(streams, rows * length, with_inputs=bool(self.needs & {"x", "y"}))
        arrays = {}
        for name in ("loss", "weights", *self.needs - {"x_target"}):
            values = getattr(points, name)[: rows * length]
            arrays[name] = values.reshape(rows, length, *values.shape[1:])
        if points.log_ratios is not None:
            arrays["log_ratios"] = np.empty(rows)
            row_sums(points.log_ratios, length, arrays["log_ratios"])
        return Sample(**arrays)

    def _joined(self, pieces: Iterator[Sample]) -> Sample:
        whole: dict[str, Floats] = {}
        log_ratios, start = np.zeros(1), 0
        for piece in pieces:
            arrays = piece.arrays()
            log_ratios += arrays.pop("log_ratios", 0)
            stop = start + piece.loss.shape[1]
            for name, values in arrays.items():
                if not start:
                    whole[name] = np.empty((1, self.n, *values.shape[2:]), values.dtype)
                whole[name][:, start:stop] = values
            start = stop
        return Sample(**whole, log_ratios=log_ratios if self.is_boosted else None)

    def _with_targets(self, key: Words, sample: Sample, stop: int) -> Iterator[Sample]:
        """The sample, which ends before the data set `stop`, in parts that have their x_target.

        Data sets share a stream of the target in fixed groups, whichever batch they come in.
        """
        assert self.target
        size = max(1, _TARGET_NUMBERS // (self.n_target * self.drawer.dimension))
        first = stop - len(sample)
        for group in range(first // size, -(-stop // size)):
            low, high = max(first, group * size), min(stop, (group + 1) * size)
            count = (high - group * size) * self.n_target
            streams = Streams.of_target(key, group, count)
            x = self.target.points(streams, count, with_inputs=True).x
            assert x is not None
            x_target = x[:count].reshape(-1, self.n_target, x.shape[1])[low - high :]
            yield replace(sample[low - first : high - first], x_target=x_target)
