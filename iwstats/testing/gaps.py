"""Limits on the gap between an estimator's CDF and a reference, from tail-boosted data sets."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from iwstats.arrays import Flags, Floats, Indices
from iwstats.definitions.sample import Sample
from iwstats.testing.trial import bernstein

_BOUNDS_A_CELL = 3  # two on the gap at its edge, and one on its mass


@dataclass(frozen=True)
class Cells:
    """A partition of the line.

    Attributes
    ----------
    edges
        The points between the cells.
    margins
        At each edge, the distance within which two estimates are one value.
    is_wide
        For each cell, whether it holds more than one value.
    """

    edges: Floats
    margins: Floats
    is_wide: Flags

    @classmethod
    def around(
        cls, estimates: Floats, log_ratios: Floats, count: int, same: float, tiny: float
    ) -> "Cells":
        """Edges a margin either side of `count` quantiles. A margin is the share `same` of its
        quantile, and at least `tiny`.

        An atom then has a narrow cell to itself, whichever way it was rounded.
        """

        def margins(points: Floats) -> Floats:
            return np.maximum(same * np.abs(points), tiny)

        def is_wide(edges: Floats) -> Flags:
            inner = np.diff(edges) > 3 * margins(edges[1:])  # an atom's cell has two margins
            return np.concatenate([[True], inner, [True]])

        ratios = np.exp(log_ratios - log_ratios.max())
        levels = np.linspace(0, 1, count)
        points = np.quantile(estimates, levels, weights=ratios, method="inverted_cdf")
        edges = np.unique([points - margins(points), points + margins(points)])
        # An edge with narrow cells on both sides may split an atom.
        wide = is_wide(edges)
        edges = edges[wide[:-1] | wide[1:]]
        return cls(edges, margins(edges), is_wide(edges))

    def only(self, kept: Flags) -> "Cells":
        """The cells between the edges that are kept. One that is merged from several is wide."""
        firsts = np.flatnonzero(np.append(True, kept))
        is_merged = np.diff(firsts, append=len(self.is_wide)) > 1
        return Cells(self.edges[kept], self.margins[kept], self.is_wide[firsts] | is_merged)


@dataclass(frozen=True)
class GapSums:
    """Reduces data sets to three sums in each cell, from which `gaps` follow.

    With the likelihood ratio L, let D(t) = L · ([first estimate ≤ t] - [second estimate ≤ t]). The
    sums are of the steps of D and of D², and of L for the first estimate. Given a `cdf` at the
    edges, there is no second estimate. A NaN, from an excused estimator, counts as infinite.
    """

    cells: Cells
    largest_ratio: float
    cdf: Floats | None = None
    cdf_error: Floats | float = 0.0

    def reduce(self, estimates: Sequence[Floats], sample: Sample) -> Floats:
        assert sample.log_ratios is not None
        ratios = np.exp(sample.log_ratios)
        first, *others = (np.searchsorted(self.cells.edges, values) for values in estimates)
        # Without a second estimate, D steps back down only in the last cell, which has no edge.
        second = others[0] if others else np.full_like(first, len(self.cells.edges))

        def by_cell(places: Indices, values: Floats) -> Floats:
            return np.bincount(places, values, len(self.cells.is_wide)).astype(float, copy=False)

        masses, squares = by_cell(first, ratios), ratios * ratios
        lower, upper = np.minimum(first, second), np.maximum(first, second)
        square_steps = by_cell(lower, squares) - by_cell(upper, squares)
        return np.array([masses - by_cell(second, ratios), square_steps, masses])

    def merge(self, earlier: Floats, later: Floats) -> Floats:
        return earlier + later

    def gaps(self, count: int, tally: Floats) -> "Gaps":
        steps, square_steps, masses = tally / count
        means, squares = steps.cumsum()[:-1], square_steps.cumsum()[:-1]
        spreads = np.sqrt(np.maximum(squares - means**2, 0))
        return Gaps(self, count, means if self.cdf is None else means - self.cdf, spreads, masses)


@dataclass(frozen=True)
class Gaps:
    """The gap at each edge, the spread of its terms, and the mass of each cell."""

    sums: GapSums
    count: int
    means: Floats
    spreads: Floats
    masses: Floats

    def surest(self, error_rate: float) -> tuple[int, float]:
        """The edge whose gap has the highest lower limit, and that limit."""
        limits = np.abs(self.means) - self._errors(error_rate)
        return int(limits.argmax()), max(float(limits.max()), 0.0)

    def highest(self, error_rate: float) -> float:
        """An upper limit on the gap anywhere."""
        at_edges = np.pad(np.abs(self.means) + self._errors(error_rate), 1)
        at_ends = np.maximum(at_edges[:-1], at_edges[1:])
        # Inside a cell, the gap exceeds that at its ends by at most the cell's mass.
        largest = self.sums.largest_ratio
        spreads = np.sqrt(largest * self.masses)
        masses = self.masses + bernstein(self.count, spreads, largest, self._each(error_rate))
        return min(float((at_ends + self.sums.cells.is_wide * masses).max()), 1.0)

    def _errors(self, error_rate: float) -> Floats:
        # D can be as low as -L only where there is a second estimate.
        span = self.sums.largest_ratio * (2 if self.sums.cdf is None else 1)
        errors = bernstein(self.count, self.spreads, span, self._each(error_rate))
        return np.asarray(errors + self.sums.cdf_error)

    def _each(self, error_rate: float) -> float:
        return error_rate / (_BOUNDS_A_CELL * len(self.masses))
