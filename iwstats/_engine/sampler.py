"""Data sets of losses and weights, a block at a time."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from iwstats._engine.cell_proposal import TableProposal
from iwstats._engine.proposal import Proposal
from iwstats._engine.rejection import RejectionSource
from iwstats._engine.sources import GaussianSource, Source, source_of
from iwstats._engine.streams import Streams
from iwstats._engine.tilts import TiltProposal
from iwstats._kernels import boosting
from iwstats._kernels.generator import LANES, Words
from iwstats.definitions.problem import ShiftProblem
from iwstats.definitions.sample import Sample
from iwstats.problems.linear import Problem

N_TARGET = 100
MAX_N = 10**8
BLOCK = 2**15  # points in one dimension, so that a block stays in the second-level cache


@dataclass(frozen=True)
class Sampler:
    """Draws data sets of n points. Its samples hold the extras that `needs` names."""

    source: Source
    n: int
    proposal: Proposal | None = None
    needs: frozenset[str] = frozenset()
    n_target: int = N_TARGET

    @classmethod
    def direct(cls, problem: ShiftProblem, n: int) -> "Sampler":
        """Independent points from the source."""
        return cls(problem.drawer, n)

    @classmethod
    def rejection(cls, problem: Problem, n: int) -> "Sampler":
        """The paper's design: n/2 points of each class."""
        return cls(RejectionSource(problem, n), n)

    def supplying(self, needs: Iterable[str], n_target: int = N_TARGET) -> "Sampler":
        """The same data sets, with these of "x", "y" and "x_target" as well."""
        return replace(self, needs=frozenset(needs), n_target=n_target)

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
    def is_boosted(self) -> bool:
        return self.proposal is not None

    @property
    def block_points(self) -> int:
        return max(4, BLOCK // LANES // (self.source.dimension // 2 + 1)) * LANES

    @property
    def block_rows(self) -> int:
        return max(1, self.block_points // self.n)

    def pieces(self, key: Words, block: int, rows: int) -> Iterator[Sample]:
        """A block of `rows` data sets: whole, or a single long one in consecutive pieces."""
        size = self.block_points
        starts = range(0, self.n, size)
        for piece, start in enumerate(starts):
            streams = Streams(key, block * len(starts) + piece)
            yield self._draw(streams, rows, min(size, self.n - start))

    def _draw(self, streams: Streams, rows: int, length: int) -> Sample:
        source, count, log_ratios = self.source, rows * length, None
        points = source.draw(streams, count)
        if self.proposal is None:
            both = source.weigh(points)
        else:
            both, each = self.proposal.boost(streams, points)
            log_ratios = boosting.row_sums(each[:count].reshape(rows, length))
        both = both[:, :count].reshape(2, rows, length)
        return Sample(both[1], both[0], log_ratios)

    def join(self, pieces: Iterator[Sample]) -> Sample:
        """One long data set from its pieces."""
        loss, weights = np.empty((1, self.n)), np.empty((1, self.n))
        log_ratio, stop = np.zeros(1), 0
        for piece in pieces:
            start, stop = stop, stop + piece.loss.shape[1]
            loss[:, start:stop], weights[:, start:stop] = piece.loss, piece.weights
            if piece.log_ratios is not None:
                log_ratio += piece.log_ratios
        return Sample(loss, weights, log_ratio if self.proposal else None)
