"""The urn of every problem that is a table of cells: a population's rows, or a line's pieces."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from iwstats._engine import proposal
from iwstats._engine.drawer import Points, Urn
from iwstats._engine.streams import Streams
from iwstats._kernels import cells, fused, generator
from iwstats._kernels.alias import alias_table
from iwstats._kernels.generator import LANES, empty_rows
from iwstats._kernels.jit import frozen
from iwstats.arrays import Floats, Indices


class CellUrn(Urn):
    """Picks a cell for each point. Boosting changes only the cells' probabilities.

    Parameters
    ----------
    values
        As in `cells.CellTable`.
    log_masses
        The logarithm of each cell's probability under the source.
    wide, share
        For tail-boosted sampling, the wide distribution and its share of the points.
    """

    # A block takes little longer to draw than the Python around it takes to run.
    most_streams = 4

    def __init__(
        self, values: Floats, log_masses: Floats, wide: Floats | None = None, share: float = 0.0
    ) -> None:
        probabilities, log_ratios = np.exp(log_masses), np.empty(0)
        if wide is not None:
            self.is_boosted = True
            mixture = (1 - share) * probabilities + share * proposal.normalized(wide)
            probabilities = proposal.normalized(mixture)
            with np.errstate(divide="ignore"):
                log_ratios = np.where(mixture > 0, log_masses - np.log(probabilities), -np.inf)
        # A cell that starts on a cache line takes one load.
        aligned = generator.aligned(values.size).reshape(values.shape)
        aligned[:] = values
        self.table = cells.CellTable(alias_table(probabilities), aligned, log_ratios)

    @abstractmethod
    def inputs(self, cell: Indices, t: Floats) -> tuple[Floats | None, Floats | None]:
        """x and y for points at the places t of these cells."""

    def points(self, streams: Streams, count: int, with_inputs: bool) -> Points:
        # Each stream may write a few points too many, which the next one overwrites.
        weights, loss, log_ratios = out = empty_rows(3, count + LANES)
        for state, low, high in streams.parts(count):
            cells.fill(self.table, state, out, low, high)
        points = Points(loss, weights, log_ratios if self.is_boosted else None)
        if not with_inputs:
            return points
        cell, t = np.empty(count + LANES, np.int64), np.empty(count + LANES)
        for state, low, high in streams.parts(count):
            cells.locate(self.table.alias, state, cell, t, low, high)
        x, y = self.inputs(cell[:count], t[:count])
        return points._replace(x=x, y=y)

    def fused_estimates(
        self, streams: Streams, rows: int, n: int, codes: Sequence[int]
    ) -> Floats | None:
        key, numbers = streams.key, streams.numbers(rows * n)
        points = empty_rows(3, streams.size)
        weights, loss, _ = frozen(points)
        block = fused.Block(generator.empty_state(), points, weights, loss)
        out = np.empty((len(codes) + self.is_boosted, len(numbers), streams.size // n))
        missing = fused.estimate_blocks(self.table, key, numbers, block, n, np.array(codes), out)
        # What plain floats could not compute needs the estimator's own careful path.
        return None if missing else out.reshape(len(out), -1)[:, :rows]
