"""The stretch beside a pole, where much probability can lie between two neighbouring floats.

There both densities are powers of the distance to the pole. So that stretch, the pole's cap, is
tabulated as a line of its own, along the logarithm of the distance.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from iwstats._engine.fitting import Cells
from iwstats._engine.line import STRIDES, Line
from iwstats.arrays import Floats
from iwstats.definitions.domains import Domain

# Lengths to try for a cap, in units of the pole. A longer one rounds less, and a shorter one is
# more nearly a power law. Floats are dense around 0, so there the very short one mostly serves.
_LENGTHS = (2.0**-26, 2.0**-38)
_LENGTHS_AT_ZERO = (1e-280, 2.0**-26)
_NEAREST = 1e-300  # a product with theta must not underflow, or it would lose its sign
_SAME_POWER = 1e-4  # powers at two distances that differ by this share are one law


class PowerLaw(NamedTuple):
    """The probability within a distance δ of the pole is exp(log_factor) · δ^power."""

    log_factor: float
    power: float

    def __call__(self, log_distance: Floats) -> Floats:
        """The log density of ln δ."""
        return self.log_factor + math.log(self.power) + self.power * log_distance


@dataclass(frozen=True)
class Cap(Line):
    """Its coordinate is ln δ, for the point pole + side · δ."""

    pole: float = 0.0
    side: float = 1.0
    end: float = 0.0  # the point at which the ordinary line takes over

    def position(self, coordinate: Floats) -> Floats:
        return beside(self.pole, self.side, coordinate)

    def edges(self) -> Floats:
        return np.append(self.centre - self.spread * STRIDES[::-1], self.centre)

    def placed(self, cells: Cells) -> Cells:
        """Its cells as cells of the ordinary line. Their cubics still give ln δ."""
        left, right = np.sort([self.position(cells.left), self.position(cells.right)], axis=0)
        pole, side = np.full_like(left, self.pole), np.full_like(left, self.side)
        return replace(cells, left=left, right=right, pole=pole, side=side)


def beside(pole: Floats | float, side: Floats | float, log_distance: Floats) -> Floats:
    """The float nearest to such a point that is not the pole itself."""
    nearest = np.maximum(np.spacing(np.abs(pole)), _NEAREST)
    return np.asarray(pole + side * np.maximum(np.exp(log_distance), nearest))


def caps(line: Line, source: Domain, target: Domain) -> Iterator[Cap]:
    """A cap on each side of a pole at which a density or the weight blows up as a power."""
    for pole in sorted(set(line.poles)):
        for side in (-1.0, 1.0):
            lengths = abs(pole) * np.array(_LENGTHS) if pole else _LENGTHS_AT_ZERO
            for length in lengths:
                end = pole + side * length * (1 if pole else min(line.spread, 1))
                if not line.support[0] < end < line.support[1]:
                    continue
                laws = [_power_law(domain, pole, end) for domain in (source, target)]
                if laws[0] is None or laws[1] is None:
                    continue
                if _blows_up(laws[0], laws[1]):
                    yield _cap(line, pole, end, laws[0], laws[1])
                break


def _blows_up(source: PowerLaw, target: PowerLaw) -> bool:
    """Whether a density or the weight does so. A target with no mass there does not."""
    powers = [law.power for law in (source, target) if law.log_factor > -math.inf]
    return min(powers, default=math.inf) < max(1, source.power) * (1 - _SAME_POWER)


@np.errstate(all="ignore")
def _power_law(domain: Domain, pole: float, end: float) -> PowerLaw | None:
    """The domain's law between the pole and `end`, if it is a power of the distance."""
    x = np.array([end, pole + (end - pole) / 16])
    distances = np.abs(x - pole)
    low, high = domain.support
    if not low < end < high:
        return PowerLaw(-math.inf, 1.0)
    tail = domain.cdf if end > pole else domain.sf
    log_masses = np.log(tail(x) - tail(np.array(pole)))
    power, nearer_power = np.exp(domain.logpdf(x) + np.log(distances) - log_masses)
    if not (0 < power < math.inf and abs(nearer_power / power - 1) < _SAME_POWER):
        return None
    return PowerLaw(log_masses[0] - power * math.log(distances[0]), power)


def _cap(line: Line, pole: float, end: float, source: PowerLaw, target: PowerLaw) -> Cap:
    own: dict[str, Any] = {
        "log_source": source,
        "log_target": target,
        "centre": math.log(abs(end - pole)),
        "spread": 1 / source.power,
        "gaps": (),
    }
    return Cap(**vars(line) | own, pole=pole, side=math.copysign(1, end - pole), end=end)
