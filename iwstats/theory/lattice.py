"""The smooth part of a sum of independent terms, by FFT on lattices that adapt to each point."""

import math
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import fft, optimize

from iwstats.arrays import Floats
from iwstats.definitions.problem import UndecidedError
from iwstats.theory.law import Law, Segments, spans

Spectrum = NDArray[np.complex128]

_SIZES = (2**12, 2**14, 2**16, 2**18, 2**20)  # cells in the half of a period that is read
_AGREED = 6e-6
_DAMPING = 16.0  # what wraps round from the next period is exp(-16) of itself
_LOG_RARE = -41.0
_LOG_RATES = (-700, 650)
_FEW_TERMS = 16  # under this, the least sum is not rare


class Lattices:
    """The mass of the sums with at least two smooth terms. With `whole`, that of all sums."""

    def __init__(self, law: Law, n: int, *, whole: bool) -> None:
        self._law, self._n, self._whole = law, n, whole
        self._least = float(law.whole.low.min())
        self._tables: dict[tuple[int, int], tuple[Floats, Floats]] = {}

    @property
    def start(self) -> float:
        """Sums under this are too rare to count."""
        return self._n * self._least + self._window[0]

    def cdf(self, sums: Floats) -> Floats:
        out, above = np.zeros(len(sums)), sums - self.start
        levels = np.ceil(np.log2(np.minimum(above, 1e300)))
        for level in np.unique(levels[above > max(self._window[1], 1e-290)]):
            open_ = np.flatnonzero(levels == level)
            for size in _SIZES:
                points = above[open_] + np.array([[-1], [0], [1]]) * 2.0**level / size
                before, values, after = np.interp(points, *self._table(int(level), size))
                # Two lattices can agree on the middle of a step that neither resolves.
                gap = np.maximum(np.abs(values - out[open_]), (after - before) ** 2)
                out[open_] = values
                open_ = open_[(gap > _AGREED) | (size == _SIZES[0])]
                if not len(open_):
                    break
            # Each lattice has at most a quarter of the last one's error.
            if gap.max() > 3e-5:
                raise UndecidedError(
                    "the distribution cannot be decided to 1e-5 where it rises so steeply: "
                    "use iwstats.simulate"
                )
        return out

    @cached_property
    def _window(self) -> tuple[float, float]:
        """Chernoff's bound on the sum's excess over its least value, and a margin above that
        which is as rare. Reading only past the margin keeps the damping from blowing up."""
        whole = self._law.whole
        excess = whole.middle - whole.middle.min()

        def tilt(log_rate: float) -> tuple[float, float]:
            scaled = np.minimum(math.exp(log_rate) * excess, 1e300)
            tilted = whole.mass * np.exp(-scaled)
            log_mgf = math.log(tilted.sum())
            return log_mgf, -log_mgf - np.sum(tilted * scaled) / tilted.sum()

        def surplus(log_rate: float) -> float:
            return self._n * tilt(log_rate)[1] + _LOG_RARE

        if self._n < _FEW_TERMS or surplus(_LOG_RATES[1]) <= 0:
            return 0.0, 0.0
        log_rate = optimize.bisect(surplus, *_LOG_RATES, xtol=0.1)
        bound = (_LOG_RARE - self._n * tilt(log_rate)[0]) / math.exp(log_rate)
        return bound, _DAMPING / 2 / math.exp(log_rate)

    def _table(self, level: int, size: int) -> tuple[Floats, Floats]:
        """The CDF from `start` to 2^level above it."""
        if (level, size) not in self._tables:
            # Where the cells are wider than the bulk, binning spills some of it under `start`.
            n, step = self._n, 2.0**level / (size * 7 // 8 - 2)
            first = math.floor(self._window[0] / step) - size // 8
            atoms, smooth = (
                self._transform(part, step, first / n, size)
                for part in (self._law.atoms, self._law.smooth)
            )
            spectrum = _power(atoms + smooth, n)
            if not self._whole:
                spectrum -= _power(atoms, n - 1) * (atoms + n * smooth)
            cells = np.arange(size)
            damped = fft.irfft(spectrum)[(first % (2 * size) + cells) % (2 * size)]
            masses = damped * np.exp(_DAMPING / (2 * size) * cells)
            self._tables[level, size] = (
                (cells + 0.5) * step + (first * step - self._window[0]),
                masses.cumsum(),
            )
        return self._tables[level, size]

    def _transform(self, part: Segments, step: float, centre: float, size: int) -> Spectrum:
        """Bin a part so as to keep its mass, mean and variance, damp it, and transform it."""
        if not len(part.mass):
            return np.zeros(1, complex)
        # Terms are not negative, so one past the window cannot be part of a sum inside it.
        bounds = max(math.floor(centre) - 6 * size, 0), math.ceil(centre) + size + 8
        low, high = (np.minimum((e - self._least) / step, 1e18) for e in (part.low, part.high))
        first, last = (np.clip(np.rint(e), *bounds).astype(np.intp) for e in (low, high))
        owner, cell = spans(first, np.minimum(last + 1, bounds[1]))
        left, right = (np.clip(e[owner] - cell, -0.5, 0.5) for e in (low, high))
        width = (high - low)[owner]
        mass = part.mass[owner] * np.where((first == last)[owner], 1, (right - left) / width)
        offset = (left + right) / 2
        square = offset * offset + (right - left) ** 2 / 12
        length = bounds[1] - bounds[0] + 2
        m0, m1, m2 = (
            np.bincount(cell + (1 - bounds[0]), mass * power, length)
            for power in (1, offset, square)
        )
        binned = m0 - m2 + np.roll(m2 + m1, 1) / 2 + np.roll(m2 - m1, -1) / 2
        index = np.arange(bounds[0] - 1, bounds[1] + 1)
        binned *= np.exp(_DAMPING / (2 * size) * (centre - index))
        return np.asarray(fft.rfft(np.bincount(index % (2 * size), binned, 2 * size)))


def _power(spectrum: Spectrum, n: int) -> Spectrum:
    """For a large n few frequencies are left, and a complex power is slow."""
    out, alive = np.zeros_like(spectrum), np.abs(spectrum) > 1e-25 ** (1 / n)
    out[alive] = spectrum[alive] ** n
    return out
