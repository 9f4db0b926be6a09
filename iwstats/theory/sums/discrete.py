"""Sums of terms that take finitely many values, as a population's do.

Where the values lie on a grid, or the sums are few, all the sums are listed. Otherwise the heavy
ones are, and the light ones are taken together as a smooth law.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from iwstats.arrays import Floats
from iwstats.theory.sums.grid import Grid
from iwstats.theory.sums.laws import ROUNDING, Atoms, Law, Segments, Sum, totals
from iwstats.theory.sums.listing import list_sums
from iwstats.theory.sums.unlisted import NEGLIGIBLE, Unlisted

_HEAVY = 1e-5  # a lighter sum can be smeared within the stated accuracy
_FAINT = 1e-13  # the floor of lists that should leave out next to nothing
# Low terms are cut off where a sum holds one with each of these chances.
_CUT_CHANCES = (1e-4, 1e-3, 3e-3, 1e-2, 1e-1)
_FEW_SUMS, _FEW_VALUES = 100_000, 200  # under these, listing every sum is quick
_TRIED_FOR_TIES = 100  # the heaviest values, whose sums in pairs are compared
_MANY_TERMS = 3000  # off any one grid, sums of this many have no heavy atom
# Neighbouring values share a segment, up to this mass and this relative width.
_SEGMENT_MASS, _SEGMENT_WIDTH = 3e-5, 0.005


@dataclass(frozen=True, eq=False)
class DiscreteLaw(Law):
    """Atoms alone. `strata` is their grid with an axis for each weight, if they have one."""

    strata: Grid | None = None

    @classmethod
    def of(cls, atoms: Atoms, strata: Grid | None = None) -> "DiscreteLaw":
        return cls(atoms, (float(atoms.values[0]), float(atoms.values[-1])), strata)

    def sum_of(self, n: int) -> Sum:
        if sums := self._all_sums(n):
            return Sum(float(sums.values[0]), sums)
        # A lattice needs the terms' lower end, and follows only an upper tail however far.
        least, greatest = self.support
        if -least > greatest:
            return _Mirrored(n * least, self._mirrored.sum_of(n))
        return _PartlyListed(self, n, _HEAVY)

    def _all_sums(self, n: int) -> Atoms | None:
        if n > 1 and self._grid and (sums := self._grid.sums(n)):
            return sums
        count = special.comb(n + len(self.atoms.mass) - 1, n)
        if n == 1 or (count < _FEW_SUMS and len(self.atoms.mass) < _FEW_VALUES):
            return list_sums(self.atoms, n, 1e-15, whole=True)
        return self.strata.sums(n) if self.strata and self.may_hide_atoms(n) else None

    @cached_property
    def segments(self) -> Segments:
        """The law with light neighbours merged, which keeps their mass, mean and variance."""
        values, mass = self.atoms.values, self.atoms.mass
        budget = _SEGMENT_MASS * (1 - mass.max())
        bands = np.floor([mass.cumsum() / budget, np.log(values - values[0]) / _SEGMENT_WIDTH])
        ends_group = (bands[:, 1:] != bands[:, :-1]).any(axis=0) | (mass[:-1] > budget)
        group = np.append(0, ends_group.cumsum())
        first = values[np.append(True, ends_group)]
        offsets, total = values - first[group], totals(group, mass)
        mean = totals(group, mass * offsets) / total
        half = np.sqrt(3 * totals(group, mass * (offsets - mean[group]) ** 2) / total)
        return Segments(first + mean - half, first + mean + half, total)

    def may_hide_atoms(self, n: int) -> bool:
        """Whether many light sums can tie, as those of counts with a few weights do."""
        return self._has_ties and n * (1 - self.atoms.heaviest_first[1][:2].sum()) < _MANY_TERMS

    @cached_property
    def _has_ties(self) -> bool:
        values = self.atoms.heaviest_first[0][:_TRIED_FOR_TIES]
        pairs = np.sort(np.add.outer(values, values)[np.triu_indices(len(values))])
        return bool((np.diff(pairs) <= ROUNDING * np.abs(pairs[1:])).any())

    @cached_property
    def _grid(self) -> Grid | None:
        return Grid.of(self.atoms)

    @cached_property
    def _mirrored(self) -> "DiscreteLaw":
        return DiscreteLaw.of(self.atoms.mirrored())


class _Mirrored(Sum):
    """Minus another sum."""

    def __init__(self, start: float, other: Sum) -> None:
        super().__init__(start, other.atoms.mirrored())
        self.other = other

    def smooth_cdf(self, sums: Floats) -> Floats:
        return 1 - self.other.atoms.total - self.other.smooth_cdf(-sums)

    def cdf(self, sums: Floats, edges: Floats) -> Floats:
        return 1 - self.other.cdf(-sums, np.nextafter(-edges, np.inf))


class _PartlyListed(Sum):
    """The sums with a mass over `floor` are listed, and the rest go on lattices."""

    def __init__(self, law: DiscreteLaw, n: int, floor: float) -> None:
        self.law, self.n = law, n
        listed = list_sums(law.atoms, n, floor, whole=False)
        self._rest = Unlisted(law.segments, n, listed, is_fine=law.may_hide_atoms(n))
        super().__init__(self._rest.start, listed)

    def smooth_cdf(self, sums: Floats) -> Floats:
        if self.atoms.total > 1 - NEGLIGIBLE:
            return np.zeros(len(sums))
        return self._rest.cdf(sums)

    def cdf(self, sums: Floats, edges: Floats) -> Floats:
        out = super().cdf(sums, edges)
        for method in self._with_low_tail_cut, self._by_halves, self._with_longer_list:
            if (undecided := np.isnan(out)).any():
                out[undecided] = method(sums[undecided], edges[undecided])
        return out

    def _by_halves(self, sums: Floats, edges: Floats) -> Floats:
        """The sums of half the terms may be few enough to list, where the whole sums are not."""
        one, other = self._halves
        if one.total * other.total < 1 - _HEAVY:
            return np.full(len(sums), np.nan)
        return np.array([one.mass @ other.under(edge - one.values) for edge in edges])

    def _with_longer_list(self, sums: Floats, edges: Floats) -> Floats:
        """Light sums that tie can add up to a heavy atom."""
        return Sum.cdf(self._deeper, sums, edges)

    @cached_property
    def _halves(self) -> list[Atoms]:
        counts = self.n // 2, self.n - self.n // 2
        lists = {
            count: list_sums(self.law.atoms, count, _FAINT, whole=False) for count in {*counts}
        }
        return [lists[count] for count in counts]

    def _with_low_tail_cut(self, sums: Floats, edges: Floats) -> Floats:
        """A rare term far below the rest stretches the lattices. Raising it to some cut changes
        a sum's side only if the other terms make up for that cut."""
        out = np.full(len(sums), np.nan)
        for cut, chance, raised in self._cuts:
            undecided = np.flatnonzero(np.isnan(out))
            others = sums[undecided] - cut
            error = chance * (1 - Sum.cdf(raised, others, others))
            sound = undecided[error < _HEAVY]
            out[sound] = Sum.cdf(raised, sums[sound], edges[sound])
        return out

    @cached_property
    def _cuts(self) -> list[tuple[float, float, Sum]]:
        """Cuts, the chance that a sum holds a term under each, and the sum with those raised."""
        values, mass = self.law.atoms.values, self.law.atoms.mass
        chances = self.n * mass.cumsum()
        found: list[tuple[float, float, Sum]] = []
        for i in np.unique(np.searchsorted(chances, _CUT_CHANCES))[::-1]:
            if i and values[i] < 0:
                raised = Atoms(values[i:], np.append(mass[: i + 1].sum(), mass[i + 1 :]))
                total = _PartlyListed(DiscreteLaw.of(raised), self.n, _HEAVY)
                found.append((values[i], chances[i - 1], total))
        return found

    @cached_property
    def _deeper(self) -> Sum:
        return _PartlyListed(self.law, self.n, _FAINT)
