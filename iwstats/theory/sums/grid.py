"""Terms that lie a whole number of steps apart, as counts do. All their sums do too."""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from scipy import fft

from iwstats.arrays import Floats, Indices
from iwstats.theory.quadrature import log_sum
from iwstats.theory.sums.laws import ROUNDING, Atoms, totals

# Limits on the steps that the values span, and on the cells and the axes of one FFT.
_MOST_STEPS, _MOST_CELLS, _MOST_STRATA = 2**20, 2**22, 4
_LOG_RARE = 23  # sums past a point with a chance under exp(-23) wrap round
_FFT_NOISE = 1e-16  # a lighter mass is the FFT's rounding
_TILTS = 2.0 ** np.arange(-24, 4, 0.5)[:, None]  # the rates tried in Chernoff's bound


@dataclass(frozen=True, eq=False)
class Grid:
    """Atoms at origin + steps · cells. Each row of `cells` counts steps of one size."""

    origin: float
    steps: Floats
    cells: Indices
    mass: Floats

    @classmethod
    def of(cls, atoms: Atoms) -> "Grid | None":
        """With steps of one size, if there are such."""
        origin = atoms.values[np.abs(atoms.values).argmin()]  # so that small sums do not cancel
        if (step := _common_step(atoms.values, origin)) is None:
            return None
        cells = np.rint((atoms.values - origin) / step).astype(np.int64)
        return cls(origin, np.array([step]), cells[None], atoms.mass)

    @classmethod
    def of_strata(cls, loss: Floats, weights: Floats, mass: Floats) -> "Grid | None":
        """With a size of step for each weight, if those are few and the losses are like counts."""
        levels, stratum = np.unique(weights, return_inverse=True)
        if len(levels) > _MOST_STRATA or (step := _common_step(loss, 0.0)) is None:
            return None
        counts = np.rint(loss / step).astype(np.int64)
        kinds, kind = np.unique(counts * len(levels) + stratum, return_inverse=True)
        counts, stratum = np.divmod(kinds, len(levels))
        cells = counts * (stratum == np.arange(len(levels))[:, None])
        return cls(0.0, step * levels, cells, totals(kind, mass))

    def sums(self, n: int) -> Atoms | None:
        """All the sums of n draws, by one FFT. None if they spread over too many cells."""
        ends = [(-self._reach(-row, n), self._reach(row, n) + 1) for row in self.cells]
        if math.prod(stop - start for start, stop in ends) > _MOST_CELLS:
            return None
        shape = np.array([fft.next_fast_len(stop - start, real=True) for start, stop in ends])
        table = np.zeros(shape)
        np.add.at(table, tuple(self.cells % shape[:, None]), self.mass / self.mass.sum())
        masses = fft.irfftn(fft.rfftn(table) ** n, shape.tolist())
        held = masses > _FFT_NOISE
        starts = np.array(ends)[:, 0]
        sums = n * self.origin + (starts + (np.argwhere(held) - starts) % shape) @ self.steps
        order = np.argsort(sums)
        return Atoms(sums[order], masses[held][order])

    def _reach(self, counts: Indices, n: int) -> int:
        """Chernoff's bound on the sum of n counts."""
        bounds = (n * log_sum(_TILTS * counts, self.mass) + _LOG_RARE) / _TILTS[:, 0]
        return min(math.ceil(bounds.min()), n * int(counts.max()))


def _common_step(values: Floats, origin: float) -> float | None:
    """The largest step that leads from the origin to every value."""
    span = float(np.abs(values - origin).max()) or 1.0
    places, rounding = (values - origin) / span, ROUNDING * np.abs(values).max() / span
    steps = 1
    while (off := np.abs(places * steps - np.rint(places * steps)) > rounding * steps).any():
        fraction = Fraction(places[off.argmax()] * steps).limit_denominator(_MOST_STEPS // steps)
        if fraction.denominator == 1:
            return None
        steps *= fraction.denominator
    return span / steps
