"""The paper's design: n/2 points of each class, by rejection under a flat envelope."""

import math

import numpy as np
from scipy import optimize, special

from iwstats._engine.drawer import Points, Urn
from iwstats._engine.streams import Streams
from iwstats._kernels.rejection import fill_positives
from iwstats.arrays import Floats
from iwstats.definitions.domains import Gaussian
from iwstats.definitions.losses import Loss

_HEADROOM = 1.001  # over the peak that the search finds


def class_density(z: Floats | float, slope: float) -> Floats:
    """The density of the standardised source given y = +1."""
    return np.asarray(math.sqrt(2 / math.pi) * np.exp(-z * z / 2) * special.ndtr(slope * z))


def envelope(slope: float) -> float:
    """A height just above the peak of `class_density`, which is log-concave and peaks in ±1."""
    peak = optimize.minimize_scalar(
        lambda z: -class_density(z, abs(slope)), bounds=(0, 1), options={"xatol": 1e-9}
    )
    return float(-peak.fun * _HEADROOM)


class RejectionUrn(Urn):
    """Labels alternate, so every data set of even size is balanced."""

    def __init__(self, source: Gaussian, target: Gaussian, loss: Loss, theta: float, slope: float):
        if source.mean.any() or target.mean.any():
            raise ValueError(
                "sampler 'rejection' needs zero means, because balanced classes bias the "
                "estimate otherwise: use sampler 'direct'"
            )
        self.spread = source.factor.item()
        self.stretch = self.spread / target.factor.item()
        self.loss, self.theta, self.slope = loss, theta, slope * self.spread
        self.height = envelope(self.slope)

    def points(self, streams: Streams, count: int, with_inputs: bool) -> Points:
        # The classes mirror each other, so z is the label times the standardised point.
        z = np.empty(count)
        fill_positives(streams.start(), self.slope, self.height, z)
        weights = self.stretch * np.exp((1 - self.stretch**2) / 2 * z * z)
        points = Points(self.loss.of_margin(self.theta * self.spread * z), weights)
        if not with_inputs:
            return points
        y = np.resize([1.0, -1.0], count)
        return points._replace(x=(self.spread * y * z)[:, None], y=y)
