"""The records of a law on the line: its atoms, its smooth part, and the sums of its draws."""

from abc import ABC, abstractmethod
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


NO_ATOMS = Atoms(np.zeros(0), np.zeros(0))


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

    def normalized(self) -> "Segments":
        return Segments(self.low, self.high, self.mass / self.total)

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


@dataclass(eq=False)
class Sum:
    """The sum of n terms, when all its values are listed. Subclasses add a smooth rest.

    Sums under `start` are too rare to count.
    """

    start: float
    atoms: Atoms

    def smooth_cdf(self, sums: Floats) -> Floats:
        """The mass at or under each sum, atoms apart, or NaN where it cannot be decided."""
        return np.zeros(len(sums))

    def cdf(self, sums: Floats, edges: Floats) -> Floats:
        """The same with the atoms that lie under the edges, which stand clear of ties."""
        return self.atoms.under(edges) + self.smooth_cdf(sums)


@dataclass(frozen=True, eq=False)
class Law(ABC):
    """The law of one term: the values at which it has mass, and its least and greatest value."""

    atoms: Atoms
    support: tuple[float, float]

    @abstractmethod
    def sum_of(self, n: int) -> Sum:
        """The law of the sum of n independent terms."""


def spans(start: Indices, stop: Indices) -> tuple[Indices, Indices]:
    """Every pair (i, k) with start[i] ≤ k < stop[i]."""
    counts = np.maximum(stop - start, 0)
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) + (start + counts - counts.cumsum())[owner]


def totals(group: Indices, values: Floats, size: int = 0) -> Floats:
    """The sum of the values in each group."""
    return np.asarray(np.bincount(group, values, size), dtype=np.float64)
