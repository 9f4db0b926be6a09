"""The smooth part of a sum of independent terms, by FFT on lattices that adapt to each point."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray
from scipy import fft, optimize

from iwstats.arrays import Floats
from iwstats.theory.sums.laws import NO_ATOMS, Atoms, Segments, spans

Spectrum = NDArray[np.complex128]

_DAMPING = 16.0  # what wraps round from the next period is exp(-16) of itself
_LOG_RARE = -41.0  # the sums under a lattice's start have this log chance at most
_LOG_RATES = (-700, 650)  # of the exponential tilts that float64 can hold
_FEW_TERMS = 16  # under this, the least sum is not rare
_VANISHED = 1e-25  # a frequency that ends up smaller is taken as 0


@dataclass(frozen=True)
class Lattice:
    """`size` cells of one `step`, from cell `first` on. Its FFT has twice as many."""

    step: float
    first: int
    size: int

    @property
    def damping(self) -> float:
        """The rate, for each cell, at which masses are damped."""
        return _DAMPING / (2 * self.size)

    def transform(self, part: Segments, origin: float, draws: int) -> Spectrum:
        """The damped transform of a part of the law of one of that many terms."""
        if not len(part.mass):
            return np.zeros(1, complex)
        centre = self.first / draws
        # No term is under the origin, so one past the window cannot be part of a sum inside it.
        start, stop = max(math.floor(centre) - 6 * self.size, 0), math.ceil(centre) + self.size + 8
        low, high = np.minimum((np.array([part.low, part.high]) - origin) / self.step, 1e18)
        binned = _binned(Segments(low, high, part.mass), start, stop)
        cells = np.arange(start - 1, start - 1 + len(binned))
        binned *= np.exp(self.damping * (centre - cells))
        return np.asarray(fft.rfft(np.bincount(cells % (2 * self.size), binned, 2 * self.size)))

    def cumulative(self, spectrum: Spectrum) -> Floats:
        """The mass up to the end of each cell."""
        damped = np.roll(fft.irfft(spectrum), -self.first)[: self.size]
        return np.asarray(damped * np.exp(self.damping * np.arange(self.size))).cumsum()


class Lattices:
    """The mass of the sums of n > 1 terms in which at least two terms are smooth."""

    # Each lattice has at most a quarter of the last one's error. Refining stops when two are
    # within `agreed`, and the finest is accepted if it is within `accepted` of the one before.
    agreed, accepted = 6e-6, 3e-5
    sizes: tuple[int, ...] = (2**12, 2**14, 2**16, 2**18, 2**20)
    headroom = 1.0  # how many times further than a point its lattice reaches

    def __init__(self, n: int, smooth: Segments, atoms: Atoms = NO_ATOMS) -> None:
        self.n, self._smooth, self._atoms = n, smooth, atoms.as_segments()
        self.least = float(np.append(atoms.values, smooth.low).min())
        self._tables: dict[tuple[int, int], tuple[Floats, Floats]] = {}

    @property
    def start(self) -> float:
        """Sums under this are too rare to count."""
        return self.n * self.least + self._window[0]

    def cdf(self, sums: Floats) -> Floats:
        """NaN where the finest lattice has not settled."""
        out, above = np.zeros(len(sums)), sums - self.start
        levels = np.ceil(np.log2(np.minimum(self.headroom * above, 1e300)))
        for level in np.unique(levels[above > max(self._window[1], 1e-290)]):
            out[levels == level] = self._settled(above[levels == level], int(level))
        return out

    def spectrum(self, lattice: Lattice) -> Spectrum:
        """The damped transform of the sums that count."""
        n = self.n
        atoms = lattice.transform(self._atoms, self.least, n)
        smooth = lattice.transform(self._smooth, self.least, n)
        return _power(atoms + smooth, n) - _power(atoms, n - 1) * (atoms + n * smooth)

    def doubt(self, read: Callable[[float], Floats], size: int) -> Floats:
        """The error that two lattices could share, given the CDF at any number of cells away."""
        # They can agree on the middle of a step that neither resolves.
        return (read(1) - read(-1)) ** 2

    def _settled(self, above: Floats, level: int) -> Floats:
        values, errors = np.full(len(above), np.inf), np.full(len(above), np.inf)
        for size in self.sizes:
            unsettled = np.flatnonzero(errors > self.agreed)
            if not len(unsettled):
                break
            read = partial(self._read, above[unsettled], level, size)
            finer = read(0)
            errors[unsettled] = np.maximum(
                np.abs(finer - values[unsettled]), self.doubt(read, size)
            )
            values[unsettled] = finer
        return np.where(errors > self.accepted, np.nan, values)

    def _read(self, above: Floats, level: int, size: int, cells_away: float) -> Floats:
        """The CDF on the lattice that reaches 2^level above `start`."""
        # Where the cells are wider than the bulk, binning spills some of it under `start`.
        spill = size // 8
        step = 2.0**level / (size - spill - 2)
        if (level, size) not in self._tables:
            lattice = Lattice(step, math.floor(self._window[0] / step) - spill, size)
            ends = (np.arange(size) + 0.5) * step + (lattice.first * step - self._window[0])
            self._tables[level, size] = ends, lattice.cumulative(self.spectrum(lattice))
        return np.asarray(np.interp(above + cells_away * step, *self._tables[level, size]))

    @cached_property
    def _window(self) -> tuple[float, float]:
        """Chernoff's bound on the sum's excess over its least value, and a margin above that
        which is as rare. Reading only past the margin keeps the damping from blowing up."""
        mass = np.append(self._atoms.mass, self._smooth.mass)
        excess = np.append(self._atoms.middle, self._smooth.middle)
        excess -= excess.min()

        def tilt(log_rate: float) -> tuple[float, float]:
            """The log moment-generating function, and the tilted law's divergence."""
            scaled = np.minimum(math.exp(log_rate) * excess, 700)  # NumPy is slow to underflow
            tilted = mass * np.exp(-scaled)
            log_mgf = math.log(tilted.sum())
            return log_mgf, -log_mgf - np.sum(tilted * scaled) / tilted.sum()

        def surplus(log_rate: float) -> float:
            return self.n * tilt(log_rate)[1] + _LOG_RARE

        if self.n < _FEW_TERMS or surplus(_LOG_RATES[1]) <= 0:
            return 0.0, 0.0
        log_rate = optimize.bisect(surplus, *_LOG_RATES, xtol=0.1)
        bound = (_LOG_RARE - self.n * tilt(log_rate)[0]) / math.exp(log_rate)
        return bound, _DAMPING / 2 / math.exp(log_rate)


def _binned(part: Segments, start: int, stop: int) -> Floats:
    """Masses on the whole numbers from start - 1 on, with the part's mass, mean and variance."""
    first, last = np.rint([part.low, part.high]).clip(start, stop).astype(np.int64)
    owner, cell = spans(first, np.minimum(last + 1, stop))
    low, high = part.low[owner], part.high[owner]
    left, right = (low - cell).clip(-0.5, 0.5), (high - cell).clip(-0.5, 0.5)
    mass = part.mass[owner] * np.where((first == last)[owner], 1, (right - left) / (high - low))
    offset = (left + right) / 2
    square = offset * offset + (right - left) ** 2 / 12
    length = cell.max(initial=start) - start + 3
    m0, m1, m2 = (np.bincount(cell + (1 - start), mass * x, length) for x in (1, offset, square))
    return np.asarray(m0 - m2 + np.roll(m2 + m1, 1) / 2 + np.roll(m2 - m1, -1) / 2)


def _power(spectrum: Spectrum, n: int) -> Spectrum:
    """For a large n few frequencies are left, and a complex power is slow."""
    out, alive = np.zeros_like(spectrum), np.abs(spectrum) > _VANISHED ** (1 / n)
    out[alive] = spectrum[alive] ** n
    return out
