"""Data sets of losses and weights, a block at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from iwstats.kernels import boosting
from iwstats.kernels.generator import LANES, Words
from iwstats.kernels.jit import Floats
from iwstats.problem import Problem
from iwstats.sampling.proposal import Proposal
from iwstats.sampling.sources import GaussianSource, Source, source_of
from iwstats.sampling.streams import Streams
from iwstats.sampling.table import TableProposal
from iwstats.sampling.tilts import TiltProposal

MAX_N = 10**8
BLOCK = 2**15  # points in one dimension, so that a block stays in the second-level cache


class Batch(NamedTuple):
    """Data sets, one a row. If they are tail-boosted, each has a log likelihood ratio."""

    loss: Floats
    weights: Floats
    log_ratios: Floats | None

    def rows(self, start: int, stop: int) -> "Batch":
        log_ratios = None if self.log_ratios is None else self.log_ratios[start:stop]
        return Batch(self.loss[start:stop], self.weights[start:stop], log_ratios)


@dataclass(frozen=True)
class Sampler:
    source: Source
    n: int
    proposal: Proposal | None = None

    @classmethod
    def boosted(
        cls, problem: Problem, n: int, orders: Sequence[int], *, strength: float = 1.0
    ) -> "Sampler":
        """Boost the moments of these orders, which must exist, and a ladder of large weights.

        About `strength` points of a data set are boosted, and L is at most exp(strength).
        """
        source, share = source_of(problem), strength / (n + strength)
        if isinstance(source, GaussianSource) and source.dimension > 1:
            return cls(source, n, TiltProposal(source, orders, share))
        return cls(source, n, TableProposal(source, orders, share))

    @property
    def block_points(self) -> int:
        return max(4, BLOCK // LANES // (self.source.dimension // 2 + 1)) * LANES

    @property
    def block_rows(self) -> int:
        return max(1, self.block_points // self.n)

    def pieces(self, key: Words, block: int, rows: int) -> Iterator[Batch]:
        """A block of `rows` data sets: whole, or a single long one in consecutive pieces."""
        size = self.block_points
        starts = range(0, self.n, size)
        for piece, start in enumerate(starts):
            streams = Streams(key, block * len(starts) + piece)
            yield self._draw(streams, rows, min(size, self.n - start))

    def _draw(self, streams: Streams, rows: int, length: int) -> Batch:
        source, count, log_ratios = self.source, rows * length, None
        points = source.draw(streams, count)
        if self.proposal is None:
            both = source.weigh(points)
        else:
            both, each = self.proposal.boost(streams, points)
            log_ratios = boosting.row_sums(each[:count].reshape(rows, length))
        both = both[:, :count].reshape(2, rows, length)
        return Batch(both[1], both[0], log_ratios)

    def join(self, pieces: Iterator[Batch]) -> Batch:
        """One long data set from its pieces."""
        loss, weights = np.empty((1, self.n)), np.empty((1, self.n))
        log_ratio, stop = np.zeros(1), 0
        for piece in pieces:
            start, stop = stop, stop + piece.loss.shape[1]
            loss[:, start:stop], weights[:, start:stop] = piece.loss, piece.weights
            if piece.log_ratios is not None:
                log_ratio += piece.log_ratios
        return Batch(loss, weights, log_ratio if self.proposal else None)
