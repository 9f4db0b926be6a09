"""Limits on the gap between an estimator's CDF F and a reference G, from tail-boosted data sets.

Estimates within a small margin of each other count as one value. So the gap at a point is how far
F lies outside the band of the values that G takes within half a margin of that point.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from iwstats.arrays import Floats, Indices
from iwstats.definitions.sample import Sample
from iwstats.testing.intervals import bernstein

CDF_ERROR = 1e-4  # allowed to a CDF that was itself computed numerically
_BOUNDS_A_CELL = 5  # two on each side of the band at its edge, and one on its mass
_NARROW = 3  # margins: a cell up to this wide holds one value, as an atom's cell of two does


class Margin(NamedTuple):
    """Two estimates are one value within this share of their size, or else within `least`."""

    share: float
    least: float

    def at(self, points: Floats) -> Floats:
        return np.maximum(self.share * np.abs(points), self.least)

    def around(self, points: Floats, margins: float) -> Floats:
        """Two rows: the points so many margins lower, and as many higher."""
        step = margins * self.at(points)
        return np.array([points - step, points + step])


@dataclass(frozen=True)
class GapSums:
    """Reduces data sets to sums in the cells between the `edges`, from which `gaps` follow.

    With the likelihood ratio L, let D(t) = L · ([first estimate ≤ t] - [second estimate ≤ t]). The
    sums are of the steps of D and of D², for each side of the band, and of L. Given the `band` of a
    CDF at the edges, there is no second estimate. A NaN, from an excused estimator, counts as
    infinite.
    """

    edges: Floats
    margin: Margin
    largest_ratio: float
    band: Floats | None = None

    def __call__(self, estimates: Sequence[Floats], sample: Sample) -> Floats:
        assert sample.log_ratios is not None
        ratios = np.exp(sample.log_ratios)
        squares = ratios * ratios

        def by_cell(places: Indices, values: Floats) -> Floats:
            return np.bincount(places, values, len(self.edges) + 1).astype(float, copy=False)

        first = np.searchsorted(self.edges, estimates[0])
        masses = by_cell(first, ratios)
        if self.band is not None:
            return np.array([[masses, by_cell(first, squares), masses]] * 2)
        sides = []
        # Raising the second estimate lowers its CDF, so that side comes first.
        for second in np.searchsorted(self.edges, self.margin.around(estimates[1], 0.5)[::-1]):
            lower, upper = np.minimum(first, second), np.maximum(first, second)
            square_steps = by_cell(lower, squares) - by_cell(upper, squares)
            sides.append([masses - by_cell(second, ratios), square_steps, masses])
        return np.array(sides)


class Gaps:
    """What the sums of `count` data sets show. `means` has the signed gap at each edge."""

    def __init__(self, sums: GapSums, count: int, tally: Floats) -> None:
        self._sums, self._count = sums, count
        steps, square_steps, (self._masses, _) = tally.swapaxes(0, 1) / count
        means, squares = steps.cumsum(axis=1)[:, :-1], square_steps.cumsum(axis=1)[:, :-1]
        self._spreads = np.sqrt(np.maximum(squares - means**2, 0)).max(axis=0)
        over_low, over_high = means if sums.band is None else means - sums.band
        self.means = np.minimum(over_low, 0) + np.maximum(over_high, 0)

    def errors(self, error_rate: float) -> Floats:
        """How far each gap can be from its true value."""
        ratio, each = self._sums.largest_ratio, self._each(error_rate)
        if self._sums.band is None:  # D can then be as low as -L
            return np.asarray(bernstein(self._count, self._spreads, 2 * ratio, each))
        return np.asarray(bernstein(self._count, self._spreads, ratio, each) + CDF_ERROR)

    def highest(self, error_rate: float) -> float:
        """An upper limit on the gap anywhere."""
        at_edges = np.pad(np.abs(self.means) + self.errors(error_rate), 1)
        at_ends = np.maximum(at_edges[:-1], at_edges[1:])
        # Inside a wide cell, the gap exceeds that at its ends by at most the cell's mass.
        edges, ratio = self._sums.edges, self._sums.largest_ratio
        is_inner_wide = np.diff(edges) > _NARROW * self._sums.margin.at(edges[1:])
        is_wide = np.concatenate([[True], is_inner_wide, [True]])
        spreads = np.sqrt(ratio * self._masses)
        masses = self._masses + bernstein(self._count, spreads, ratio, self._each(error_rate))
        return min(float((at_ends + is_wide * masses).max()), 1.0)

    def _each(self, error_rate: float) -> float:
        return error_rate / (_BOUNDS_A_CELL * len(self._masses))
