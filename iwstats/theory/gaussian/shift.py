"""The shift between two Gaussian domains, in coordinates that make both covariances diagonal."""

import math
from dataclasses import dataclass

import numpy as np

from iwstats.arrays import Floats
from iwstats.definitions.domains import Gaussian

_ROUNDING = 1e-13  # a relative difference that a few matrix products can leave


@dataclass(frozen=True)
class Linear:
    """A linear function of a shift's coordinates z."""

    intercept: float
    gradient: Floats


@dataclass(frozen=True)
class Shift:
    """x = source mean + axes @ z, where z is N(0, I) in the source.

    In the target z is N(offset, ratio). `excess` is ratio - 1, free of cancellation.
    """

    axes: Floats
    offset: Floats
    ratio: Floats
    excess: Floats

    @classmethod
    def between(cls, source: Gaussian, target: Gaussian) -> "Shift":
        inverse = np.linalg.inv(source.factor)
        excess, rotation = np.linalg.eigh(inverse @ target.covariance_over(source) @ inverse.T)
        ratio = 1 + excess
        if np.abs(excess).max() > 0.5:  # a small ratio would be lost in the excess
            rotation, spreads, _ = np.linalg.svd(inverse @ target.factor)
            ratio, excess = spreads**2, spreads**2 - 1
        offset = rotation.T @ inverse @ (target.mean - source.mean)
        # Directions in which the domains agree must not differ by rounding.
        excess[np.abs(excess) < _ROUNDING * min(1, np.abs(excess).max())] = 0
        offset[np.abs(offset) < _ROUNDING * np.abs(offset).max()] = 0
        return cls(source.factor @ rotation, offset, ratio, excess)

    @property
    def log_ratio(self) -> Floats:
        return np.where(self.ratio < 0.5, np.log(self.ratio), np.log1p(self.excess))

    @property
    def tail_index(self) -> float:
        """That of the weights alone."""
        widest = float(self.excess.max())
        return 1 + 1 / widest if widest > 0 else math.inf

    def renyi_divergence(self, order: float) -> float:
        if order == math.inf:
            peaks = np.where(self.offset == 0, 0, self.offset**2 / np.abs(self.excess))
            return float((peaks - self.log_ratio).sum() / 2) if max(self.excess) <= 0 else math.inf
        if order > 1 and not below(order, self.tail_index):
            return math.inf
        tilt = (1 - order) * self.excess
        spreads = _over_log(self.excess, self.log_ratio)
        if order != 1:
            spreads += _over_log(tilt, np.log1p(tilt)) / (order - 1)
        return float((order * self.offset**2 / (1 + tilt) + spreads).sum() / 2)


def below(order: float, index: float) -> bool:
    """Whether the order is under the index by more than rounding, as of a spread of √½."""
    return order < index * (1 - _ROUNDING)


def _over_log(x: Floats, log1p: Floats) -> Floats:
    """x - ln(1 + x), by its series where the difference cancels."""
    return np.where(np.abs(x) < 1e-4, x * x * (1 / 2 - x / 3 + x * x / 4), x - log1p)
