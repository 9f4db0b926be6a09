"""A problem along one coordinate, as the tabulator sees it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from iwstats._engine.columns import Columns
from iwstats.arrays import Floats
from iwstats.definitions.losses import Loss

_FARTHEST = 1e300  # from 0, which leaves room to subtract two points
# Distances in powers of two: small steps at first, then strides, which are split where they matter.
STRIDES = np.exp2([*range(0, 64, 2), *range(64, 1000, 32)])


@dataclass(frozen=True)
class Values(Columns):
    """The functions of some points (x, y). `log_label` is ln P(y | x)."""

    log_source: Floats
    log_target: Floats
    log_label: Floats
    loss: Floats

    @property
    def log_weight(self) -> Floats:
        return _log_weight(self.log_source, self.log_target)


@dataclass(frozen=True)
class Line:
    """Points x with P(y | x) = Φ(y · (intercept + slope · x)) and the margin y · gain · x.

    Attributes
    ----------
    log_source, log_target
        The log densities.
    centre, spread
        Roughly where the mass lies.
    landmarks
        Points that frame the bulk, or at which a density is known to jump.
    poles
        Points at which a density may vanish or blow up.
    support
        The source's ends.
    gaps
        Intervals that are left out.
    """

    log_source: Callable[[Floats], Floats]
    log_target: Callable[[Floats], Floats]
    loss: Loss
    gain: float
    slope: float
    centre: float
    spread: float
    landmarks: Floats
    intercept: float = 0.0
    poles: tuple[float, ...] = ()
    support: tuple[float, float] = (-np.inf, np.inf)
    gaps: tuple[tuple[float, float], ...] = ()

    @property
    def narrowest(self) -> float:
        """The least width of a cell. Floats lose their digits not far under it."""
        return max(1e-300 * min(self.spread, 1), 1e-318)

    def position(self, coordinate: Floats) -> Floats:
        """The point x that the label and the loss see."""
        return coordinate

    def log_weight_and_loss(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        """Only these two of the values, since the label's probability costs the most."""
        return _log_weight(*self._log_densities(x)), self._loss(x, y)

    def values(self, x: Floats, y: Floats) -> Values:
        log_source, log_target = self._log_densities(x)
        log_label = special.log_ndtr(y * (self.intercept + self.slope * self.position(x)))
        return Values(log_source, log_target, log_label, self._loss(x, y))

    def _loss(self, x: Floats, y: Floats) -> Floats:
        return self.loss.of_margin(y * self.gain * self.position(x))

    def _log_densities(self, x: Floats) -> tuple[Floats, Floats]:
        source = _settled(self.log_source(x))
        is_unshifted = self.log_target == self.log_source
        return source, source if is_unshifted else _settled(self.log_target(x))

    def edges(self) -> Floats:
        """The first cells' edges: out along both tails, and in towards each awkward point."""
        outward = self.spread * STRIDES
        parts = [self.landmarks, self.centre - outward, self.centre + outward, np.ravel(self.gaps)]
        kinks = [
            side * kink / self.gain for kink in self.loss.kinks for side in (-1, 1) if self.gain
        ]
        for point in {*kinks, *self.poles}:
            parts.append(self._towards(point, nearest=self.narrowest))
        if self.slope:
            parts.append(self._towards(-self.intercept / self.slope, nearest=1 / abs(self.slope)))
        edges = np.concatenate(parts)
        low, high = np.clip(self.support, -_FARTHEST, _FARTHEST)
        return np.unique(np.clip(edges[np.isfinite(edges)], low, high))

    def _towards(self, point: float, nearest: float) -> Floats:
        distances = max(self.spread, abs(point - self.centre)) / STRIDES
        distances = distances[distances > max(nearest, 16 * np.spacing(abs(point)))]
        return np.concatenate([[point], point - distances, point + distances])


def _log_weight(log_source: Floats, log_target: Floats) -> Floats:
    return np.where(log_target == -np.inf, -np.inf, log_target - log_source)


def _settled(log_density: Floats) -> Floats:
    """Where a density cannot be computed, or is infinite, it holds no mass that floats can draw."""
    return np.where(log_density < np.inf, log_density, -np.inf)
