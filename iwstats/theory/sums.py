"""The law of a sum of independent terms. What a lattice would smear is worked out exactly."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import stats

from iwstats.arrays import Floats
from iwstats.definitions.problem import UndecidedError
from iwstats.theory.lattice import Lattices
from iwstats.theory.law import Indices, Law, Segments, spans

_MOST_ATOMS = 3_000_000
_NONE = Segments(*np.zeros((3, 0)))


class Sum:
    """Sums of atoms alone are enumerated, those with one smooth term are shifts of its own law,
    and the rest are smooth enough for a lattice."""

    def __init__(self, law: Law, n: int) -> None:
        self.law, self.n = law, n
        atomic, smooth = law.atoms.total, law.smooth.total
        self._is_sharp = atomic ** (n - 1) * (atomic + n * smooth) > 1e-8
        self._lattices = Lattices(law, n, whole=not self._is_sharp)
        self._clusters: dict[int, Sum] = {}

    @property
    def start(self) -> float:
        """Sums under this are too rare to count."""
        return self._lattices.start

    @cached_property
    def atoms(self) -> tuple[Floats, Floats]:
        """The sum's atoms in order, and their masses."""
        return _enumerate(self.law.atoms if self._is_sharp else _NONE, self.n)

    def smooth_cdf(self, sums: Floats) -> Floats:
        """The mass at or under each sum, atoms apart."""
        if self.law.smooth.total * self.n < 1e-9:
            return np.zeros(len(sums))
        if self._cluster_reach is not None:
            return self._by_count(sums, *self._cluster_reach)
        out = self._lattices.cdf(sums) if self.n > 1 else np.zeros(len(sums))
        if self._is_sharp:
            shifts, masses = self._shifts
            parts = np.array_split(sums, 1 + len(sums) * len(shifts) // _MOST_ATOMS)
            single = [self.law.smooth.cdf(part[:, None] - shifts) @ masses for part in parts]
            out += self.n * np.concatenate(single)
        return out

    @cached_property
    def _shifts(self) -> tuple[Floats, Floats]:
        return _enumerate(self.law.atoms, self.n - 1)

    @cached_property
    def _cluster_reach(self) -> tuple[Indices, Floats, Floats] | None:
        """Where a term is zero or nearly constant, the sum is a comb of narrow clusters, one for
        each count of other terms. Gives the counts, and the ends of their clusters."""
        smooth = self.law.smooth
        if self.law.atoms.low.tolist() != [0.0] or self.n == 1:
            return None
        low, high = map(int, _likely_counts(np.array(self.n), smooth.total))
        counts = np.arange(max(low, 1), high + 1)
        mean = np.average(smooth.middle, weights=smooth.mass)
        gaps = np.maximum(smooth.high - mean, mean - smooth.low)
        variance = np.average(gaps**2, weights=smooth.mass)
        bound = np.quantile(gaps, 1 - 1e-7 / high, weights=smooth.mass, method="inverted_cdf")
        # Bernstein's inequality, at a rate of exp(-15).
        reach = np.minimum(counts * bound, np.sqrt(30 * counts * variance) + 10 * bound)
        return (
            (counts, counts * mean - reach, counts * mean + reach) if reach[-1] < 3 * mean else None
        )

    def _by_count(self, sums: Floats, counts: Indices, lows: Floats, highs: Floats) -> Floats:
        smooth = self.law.smooth
        law = Law(_NONE, replace(smooth, mass=smooth.mass / smooth.total), self.law.support)
        chances = stats.binom.pmf(counts, self.n, min(smooth.total, 1))
        out = np.append(0, chances.cumsum())[np.searchsorted(highs, sums)]
        for i in np.flatnonzero(chances > 1e-9):
            if (inside := (lows[i] < sums) & (sums <= highs[i])).any():
                cluster = self._clusters.setdefault(int(i), Sum(law, int(counts[i])))
                out[inside] += chances[i] * cluster.smooth_cdf(sums[inside])
        return out


def _likely_counts(n: Indices, chance: float) -> tuple[Indices, Indices]:
    """The range of a binomial count, but for a mass under 1e-9."""
    reach = 6.5 * np.sqrt(n * chance * abs(1 - chance)) + 14
    low, high = np.clip([n * chance - reach, n * chance + reach], 0, n).astype(np.intp)
    return low, high


def _enumerate(atoms: Segments, n: int) -> tuple[Floats, Floats]:
    """The sums of n atoms, dealing out the count to one atom after another."""
    if n and not len(atoms.mass):
        return np.zeros(0), np.zeros(0)
    left, sums, masses = np.array([n]), np.zeros(1), np.array([atoms.total**n])
    remaining = atoms.mass[::-1].cumsum()[::-1]
    for value, chance in np.column_stack([atoms.low, atoms.mass / remaining])[:-1]:
        low, high = _likely_counts(left, chance)
        if (high - low).sum() > _MOST_ATOMS:
            raise UndecidedError(
                f"the distribution cannot be decided: a term has {len(atoms.mass)} atoms, and "
                "their sums are too many to list; use iwstats.simulate"
            )
        owner, count = spans(low, high + 1)
        masses = masses[owner] * stats.binom.pmf(count, left[owner], chance)
        kept = masses > 1e-7 / _MOST_ATOMS
        owner, count, masses = owner[kept], count[kept], masses[kept]
        left, sums = left[owner] - count, sums[owner] + count * value
    sums += left * math.fsum(atoms.low[-1:])
    order = np.argsort(sums)
    return sums[order], masses[order]
