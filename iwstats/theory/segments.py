"""Laws on the line, as atoms and short uniform segments."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from iwstats.arrays import Floats, Indices

SAME = 1e-11  # values this close, relatively, differ by rounding alone
ROUNDING = 4e-15  # the same for values that took only a few operations


@dataclass(frozen=True, eq=False)
class Atoms:
    """Masses at sorted values."""

    values: Floats
    mass: Floats

    @classmethod
    def none(cls) -> "Atoms":
        return cls(np.zeros(0), np.zeros(0))

    @cached_property
    def total(self) -> float:
        return float(self.mass.sum())

    @cached_property
    def heaviest_first(self) -> tuple[Floats, Floats, Floats]:
        """The values, their shares of the mass, and the share in each and all after it."""
        order = np.argsort(-self.mass)
        shares = self.mass[order] / self.total
        return self.values[order], shares, shares[::-1].cumsum()[::-1]

    def under(self, edges: Floats) -> Floats:
        """The mass strictly under each edge."""
        return self._cumulative[np.searchsorted(self.values, edges)]

    def quantiles(self, levels: Floats) -> Floats:
        return self.values[np.searchsorted(self._cumulative[1:-1], levels)]

    def mirrored(self) -> "Atoms":
        return Atoms(-self.values[::-1], self.mass[::-1])

    def as_segments(self) -> "Segments":
        return Segments(self.values, self.values, self.mass)

    @cached_property
    def _cumulative(self) -> Floats:
        return np.append(0, self.mass.cumsum())


@dataclass(frozen=True, eq=False)
class Segments:
    """Masses, each spread evenly from `low` to `high`."""

    low: Floats
    high: Floats
    mass: Floats

    @cached_property
    def total(self) -> float:
        return float(self.mass.sum())

    @cached_property
    def middle(self) -> Floats:
        return (self.low + self.high) / 2

    def cdf(self, t: Floats) -> Floats:
        return np.asarray(np.interp(t, *self._table))

    @cached_property
    def _table(self) -> tuple[Floats, Floats]:
        knots = np.unique([self.low, self.high])
        first, last = np.searchsorted(knots, [self.low, self.high])
        owner, knot = spans(first + 1, last)
        shares = (knots[knot] - self.low[owner]) / (self.high - self.low)[owner]
        partial = np.bincount(knot, self.mass[owner] * shares, len(knots))
        return knots, partial + np.bincount(last, self.mass, len(knots)).cumsum()


@dataclass(frozen=True, eq=False)
class Law:
    """The law of one term."""

    atoms: Atoms
    smooth: Segments
    support: tuple[float, float]

    @cached_property
    def whole(self) -> Segments:
        parts = self.atoms.as_segments(), self.smooth
        return Segments(*np.hstack([(part.low, part.high, part.mass) for part in parts]))


def spans(start: Indices, stop: Indices) -> tuple[Indices, Indices]:
    """Every pair (i, k) with start[i] ≤ k < stop[i]."""
    counts = np.maximum(stop - start, 0)
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) + (start + counts - counts.cumsum())[owner]


def totals(group: Indices, values: Floats, size: int = 0) -> Floats:
    """The sum of the values in each group."""
    return np.asarray(np.bincount(group, values, size), dtype=np.float64)
