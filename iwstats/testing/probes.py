"""The fixed data sets on which an estimator's behaviour is recorded.

A baseline stores them, so they can change without spoiling any file.
"""

import math
import random
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from statistics import NormalDist

import numpy as np

from iwstats.arrays import Floats
from iwstats.definitions.sample import Sample

Column = tuple[float, ...]

# Either side of the sizes at which estimators often change their method.
_SIZES = (1, 2, 3, 4, 5, 7, 8, 10, 16, 20, 21, 24, 25, 33, 50, 64, 101, 300)
# Beyond 1e13, correct ways to regress on the weights part company unless rounding covers them.
_LADDER = (1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12)
_FAR = (1e15, 1e20, 1e40, 1e100)  # past float64's digits, and past float32's range


@dataclass(frozen=True)
class Probe:
    """A data set on which behaviour is recorded.

    Attributes
    ----------
    name
        What is special about it.
    loss, weights, repeat
        Its rows, which stand `repeat` times over.
    extras
        For one that a search has found, any x, y and x_target by name.
    """

    name: str
    loss: Column
    weights: Column
    repeat: int = 1
    extras: dict[str, Floats] = field(default_factory=dict, compare=False, repr=False)

    @property
    def n(self) -> int:
        return len(self.loss) * self.repeat

    @property
    def is_finite(self) -> bool:
        return bool(np.isfinite([self.loss, self.weights]).all())

    @property
    def is_valid(self) -> bool:
        """Whether every estimator should accept it."""
        return self.is_finite and min(self.weights) >= 0 and max(self.weights) > 0

    def arrays(self) -> tuple[Floats, Floats]:
        """Its losses and its weights."""
        return np.tile(self.loss, self.repeat), np.tile(self.weights, self.repeat)

    def sample(self) -> Sample:
        """A batch of this one data set."""
        loss, weights = self.arrays()
        extras = {name: array[None] for name, array in self.extras.items()}
        return Sample(loss[None], weights[None], **extras)


@cache
def standard_probes() -> tuple[Probe, ...]:
    """Ordinary data sets first, then those that only a change on rare input can touch."""
    return (
        *_ordinary(),
        *_awkward(),
        *_large_weights(),
        *_small_weights(),
        *_extreme_losses(),
        *_negative_losses(),
        *_invalid(),
    )


def _short(value: float) -> float:
    return float(f"{value:.3g}")


def _rows(n: int, spread: float = 1.0) -> tuple[Column, Column]:
    """Losses, and lognormal weights. No two are tied, as a sort may order ties either way."""
    # Python promises that random() gives the same numbers in every version.
    uniform = random.Random(n).random
    rows: dict[float, float] = {}  # from weight to loss
    while len(rows) < n:
        weight = math.exp(NormalDist(-spread * spread / 2, spread).inv_cdf(uniform()))
        rows[_short(weight)] = round(0.05 + 3 * uniform() ** 2, 2)
    return tuple(rows.values()), tuple(rows)


def _scaled(column: Column, factor: float) -> Column:
    return tuple(_short(value * factor) for value in column)


def _with(column: Column, value: float) -> Column:
    """The column with its middle entry replaced."""
    middle = len(column) // 2
    return (*column[:middle], value, *column[middle + 1 :])


def _ordinary() -> Iterator[Probe]:
    for n in _SIZES:
        yield Probe("ordinary", *_rows(n))
    for n in (6, 30, 120):
        yield Probe("light tail", *_rows(n, 0.3))
        yield Probe("heavy tail", *_rows(n, 2.5))
    for repeat in (25, 400):
        yield Probe("repeated rows", *_rows(257), repeat)


def _awkward() -> Iterator[Probe]:
    for n in (2, 5, 32):
        loss, weights = _rows(n)
        # Sums of these tied weights are exact, so their variance is 0 however it is computed.
        for value in (1.0, 0.25):
            yield Probe(f"all weights {value:g}", loss, (value,) * n)
        yield Probe("a zero weight", loss, _with(weights, 0.0))
        yield Probe("one weight above zero", loss, _with((0.0,) * n, 1.5))
        yield Probe("a zero loss", _with(loss, 0.0), weights)
        yield Probe("all losses zero", (0.0,) * n, weights)
        yield Probe("equal losses", (0.5,) * n, weights)
        yield Probe("0-1 losses", tuple(float(i % 3 == 0) for i in range(n)), weights)
    yield Probe("tied weights", _rows(6)[0], (0.5, 2.0, 0.5, 2.0, 2.0, 1.0))


def _large_weights() -> Iterator[Probe]:
    for size in (*_LADDER, *_FAR):
        for n in (1, 5, 30) if size in (1e3, 1e6, 1e9, 1e12, 1e100) else (5,):
            loss, weights = _rows(n)
            yield Probe(f"a weight of {3 * size:.0e}", loss, _with(weights, _short(3 * size)))
    # A dominant weight fixes a self-normalised estimate, clipped or not. These do not.
    for size in _LADDER:
        for n in (4, 30) if size in (1e3, 1e6, 1e9, 1e12) else (4,):
            loss, weights = _rows(n)
            yield Probe(f"all weights near {size:.0e}", loss, _scaled(weights, size))
            name = f"a weight of {3 * size:.0e} on a zero loss"
            yield Probe(name, _with(loss, 0.0), _with(weights, _short(3 * size)))
    loss, weights = _rows(200, 2.5)
    yield Probe("weights from 1e+03 to 1e+10", loss, _scaled(weights, 1e9))


def _small_weights() -> Iterator[Probe]:
    for size in (1e-3, 1e-6, 1e-9, 1e-12, 1e-30, 1e-300):
        for n in (1, 5):
            loss, weights = _rows(n)
            name = f"the only loss has a weight of {size:.0e}"
            yield Probe(name, _with((0.0,) * n, loss[0]), _with(weights, size))
    for n in (5, 30):
        loss, weights = _rows(n)
        for size in (1e-2, 1e-4):
            yield Probe(f"all weights near {size:.0e}", loss, _scaled(weights, size))


def _extreme_losses() -> Iterator[Probe]:
    for n in (1, 5, 30):
        loss, weights = _rows(n)
        for size in (1e2, 1e6, 1e12, 1e40):
            yield Probe(f"a loss of {size:.0e}", _with(loss, size), weights)
    loss, weights = _rows(5)
    for size in (1e-6, 1e-20):
        yield Probe(f"all losses near {size:.0e}", _scaled(loss, size), weights)


def _negative_losses() -> Iterator[Probe]:
    for n in (1, 5, 30):
        loss, weights = _rows(n)
        yield Probe("a negative loss", _with(loss, -0.7), weights)
    loss, weights = _rows(5)
    yield Probe("all losses negative", _scaled(loss, -1), weights)
    for size in (-1e3, -1e12):
        yield Probe(f"a loss of {size:.0e}", _with(loss, size), weights)


def _invalid() -> Iterator[Probe]:
    """Input that has no right estimate. What an estimator makes of it is still behaviour."""
    for n in (1, 5):
        loss, weights = _rows(n)
        yield Probe("all weights zero", loss, (0.0,) * n)
        yield Probe("a NaN loss", _with(loss, math.nan), weights)
        yield Probe("a NaN weight", loss, _with(weights, math.nan))
    yield Probe("a NaN loss of weight zero", _with(loss, math.nan), _with(weights, 0.0))
    yield Probe("an infinite loss", _with(loss, math.inf), weights)
    yield Probe("an infinite weight", loss, _with(weights, math.inf))
    yield Probe("a negative weight", loss, _with(weights, -0.25))
