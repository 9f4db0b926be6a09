"""The law of a sum of independent terms. What a lattice would smear is worked out exactly."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import stats

from iwstats.arrays import Floats, Indices
from iwstats.theory.lattice import Lattices
from iwstats.theory.listing import MOST_SUMS, likely_counts, list_sums
from iwstats.theory.segments import Atoms, Law

_NEGLIGIBLE = 1e-9
_FLOOR = 1e-7 / MOST_SUMS  # the sums of atoms that are lighter hold 1e-7 in all, at most


class Sum(ABC):
    """The sum of n terms, as some listed atoms and a smooth rest."""

    @property
    @abstractmethod
    def start(self) -> float:
        """Sums under this are too rare to count."""

    @property
    @abstractmethod
    def atoms(self) -> Atoms: ...

    @abstractmethod
    def smooth_cdf(self, sums: Floats) -> Floats:
        """The mass at or under each sum, atoms apart, or NaN where it cannot be decided."""

    def cdf(self, sums: Floats, edges: Floats) -> Floats:
        """The same with the atoms that lie under the edges, which stand clear of ties."""
        return self.atoms.under(edges) + self.smooth_cdf(sums)


@dataclass(frozen=True, eq=False)
class _Comb:
    """Narrow clusters of sums, one for each count of terms that are not zero."""

    counts: Indices
    lows: Floats
    highs: Floats


class MixedSum(Sum):
    """Sums of atoms alone are listed, those with one smooth term are shifts of its own law,
    and the rest are smooth enough for a lattice."""

    def __init__(self, law: Law, n: int) -> None:
        self._law, self._n = law, n
        atomic, smooth = law.atoms.total, law.smooth.total
        self._is_sharp = atomic ** (n - 1) * (atomic + n * smooth) > 10 * _NEGLIGIBLE
        self._lattices = Lattices(law, n, whole=not self._is_sharp)
        self._clusters: dict[int, Sum] = {}

    @property
    def start(self) -> float:
        return self._lattices.start

    @cached_property
    def atoms(self) -> Atoms:
        if not self._is_sharp:
            return Atoms.none()
        return list_sums(self._law.atoms, self._n, _FLOOR, whole=True)

    def smooth_cdf(self, sums: Floats) -> Floats:
        if self._law.smooth.total * self._n < _NEGLIGIBLE:
            return np.zeros(len(sums))
        if self._comb is not None:
            return self._by_count(sums, self._comb)
        out = self._lattices.cdf(sums) if self._n > 1 else np.zeros(len(sums))
        if self._is_sharp:
            shifts = self._shifts
            blocks = np.array_split(sums, 1 + len(sums) * len(shifts.mass) // MOST_SUMS)
            single = [
                self._law.smooth.cdf(b[:, None] - shifts.values) @ shifts.mass for b in blocks
            ]
            out += self._n * np.concatenate(single)
        return out

    @cached_property
    def _shifts(self) -> Atoms:
        return list_sums(self._law.atoms, self._n - 1, _FLOOR, whole=True)

    @cached_property
    def _comb(self) -> _Comb | None:
        """Where a term is zero or nearly constant, no one lattice resolves the clusters."""
        smooth = self._law.smooth
        if self._law.atoms.values.tolist() != [0.0] or self._n == 1:
            return None
        low, high = map(int, likely_counts(np.array(self._n), min(smooth.total, 1)))
        counts = np.arange(max(low, 1), high + 1)
        mean = np.average(smooth.middle, weights=smooth.mass)
        gaps = np.maximum(smooth.high - mean, mean - smooth.low)
        variance = np.average(gaps**2, weights=smooth.mass)
        bound = np.quantile(gaps, 1 - 1e-7 / high, weights=smooth.mass, method="inverted_cdf")
        # Bernstein's inequality, at a rate of exp(-15).
        reach = np.minimum(counts * bound, np.sqrt(30 * counts * variance) + 10 * bound)
        if reach[-1] >= 3 * mean:  # the clusters overlap widely
            return None
        return _Comb(counts, counts * mean - reach, counts * mean + reach)

    def _by_count(self, sums: Floats, comb: _Comb) -> Floats:
        smooth = self._law.smooth
        law = Law(Atoms.none(), replace(smooth, mass=smooth.mass / smooth.total), self._law.support)
        chances = stats.binom.pmf(comb.counts, self._n, min(smooth.total, 1))
        out = np.append(0, chances.cumsum())[np.searchsorted(comb.highs, sums)]
        for i in np.flatnonzero(chances > _NEGLIGIBLE):
            if (inside := (comb.lows[i] < sums) & (sums <= comb.highs[i])).any():
                cluster = self._clusters.setdefault(int(i), MixedSum(law, int(comb.counts[i])))
                out[inside] += chances[i] * cluster.smooth_cdf(sums[inside])
        return out
