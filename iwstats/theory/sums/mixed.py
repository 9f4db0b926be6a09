"""Sums of terms that have a smooth part and a few atoms, as those of a `Problem` have."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from iwstats.arrays import Floats
from iwstats.theory.sums.lattice import Lattices
from iwstats.theory.sums.laws import NO_ATOMS, Atoms, Law, Segments, Sum
from iwstats.theory.sums.listing import MOST_SUMS, likely_counts, list_sums

_NEGLIGIBLE = 1e-9  # a mass that may be left out of a CDF
_FLOOR = 1e-7 / MOST_SUMS  # the sums of atoms that are lighter hold 1e-7 in all, at most


@dataclass(frozen=True, eq=False)
class MixedLaw(Law):
    """Atoms beside a smooth part."""

    smooth: Segments

    def sum_of(self, n: int) -> Sum:
        if self.smooth.total * n < _NEGLIGIBLE:
            return Sum(n * self.support[0], list_sums(self.atoms, n, _FLOOR, whole=True))
        is_zero_or_smooth = self.atoms.values.tolist() == [0.0] and n > 1
        return (_Comb if is_zero_or_smooth else _Mixed)(self.smooth, self.atoms, n)


class _Mixed(Sum):
    """Sums of atoms alone are listed, those with one smooth term are shifts of its own law,
    and the rest are smooth enough for a lattice."""

    def __init__(self, smooth: Segments, atoms: Atoms, n: int) -> None:
        self._smooth, self._n = smooth, n
        self._lattices = Lattices(n, smooth, atoms)
        self._shifts = list_sums(atoms, n - 1, _FLOOR, whole=True)
        super().__init__(self._lattices.start, list_sums(atoms, n, _FLOOR, whole=True))

    def smooth_cdf(self, sums: Floats) -> Floats:
        out = self._lattices.cdf(sums) if self._n > 1 else np.zeros(len(sums))
        if len(shifts := self._shifts.values):
            blocks = np.array_split(sums, 1 + len(sums) * len(shifts) // MOST_SUMS)
            shifted = [self._smooth.cdf(b[:, None] - shifts) @ self._shifts.mass for b in blocks]
            out += self._n * np.concatenate(shifted)
        return out


class _Comb(_Mixed):
    """Where a term is zero or nearly constant, the sums form a narrow cluster for each count of
    terms that are not zero. No one lattice resolves them all, so each gets its own."""

    def __init__(self, smooth: Segments, zero: Atoms, n: int) -> None:
        super().__init__(smooth, zero, n)
        chance = min(smooth.total, 1)
        least, most = map(int, likely_counts(np.array(n), chance))
        self._counts = np.arange(max(least, 1), most + 1)
        self._chances = stats.binom.pmf(self._counts, n, chance)
        self._clusters: dict[int, Sum] = {}

        mean = np.average(smooth.middle, weights=smooth.mass)
        gaps = np.maximum(smooth.high - mean, mean - smooth.low)
        variance = np.average(gaps**2, weights=smooth.mass)
        bound = np.quantile(gaps, 1 - 1e-7 / most, weights=smooth.mass, method="inverted_cdf")
        # Bernstein's inequality, at a rate of exp(-15).
        reach = np.minimum(self._counts * bound, np.sqrt(30 * self._counts * variance) + 10 * bound)
        self._lows, self._highs = self._counts * mean - reach, self._counts * mean + reach
        self._overlap_widely = reach[-1] >= 3 * mean

    def smooth_cdf(self, sums: Floats) -> Floats:
        if self._overlap_widely:
            return super().smooth_cdf(sums)
        out = np.append(0, self._chances.cumsum())[np.searchsorted(self._highs, sums)]
        for i in np.flatnonzero(self._chances > _NEGLIGIBLE).tolist():
            if (inside := (self._lows[i] < sums) & (sums <= self._highs[i])).any():
                if i not in self._clusters:
                    self._clusters[i] = _Mixed(
                        self._smooth.normalized(), NO_ATOMS, int(self._counts[i])
                    )
                out[inside] += self._chances[i] * self._clusters[i].smooth_cdf(sums[inside])
        return out
