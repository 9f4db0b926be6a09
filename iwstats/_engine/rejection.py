"""The paper's design: n/2 points of each class, by rejection under a flat envelope."""

import math

import numpy as np
from scipy import optimize, special

from iwstats._engine.sources import GaussianSource
from iwstats._engine.streams import COORDINATES, Streams
from iwstats._kernels import generator, weighing
from iwstats.arrays import Floats
from iwstats.problems.linear import Problem

_REACH = 8.5  # standard deviations, as far as the direct sampler goes


def class_density(z: Floats | float, slope: float) -> Floats:
    """The density of the standardised source given y = +1."""
    return np.asarray(math.sqrt(2 / math.pi) * np.exp(-z * z / 2) * special.ndtr(slope * z))


def envelope(slope: float) -> float:
    """A height just above the peak of `class_density`, which is log-concave and peaks in ±1."""
    peak = optimize.minimize_scalar(
        lambda z: -class_density(z, abs(slope)), bounds=(0, 1), options={"xatol": 1e-9}
    )
    return float(-peak.fun * 1.001)


class RejectionSource(GaussianSource):
    """Labels alternate, so every data set of even size is balanced."""

    def __init__(self, problem: Problem, n: int) -> None:
        source, target = problem.source_domain.gaussian, problem.target_domain.gaussian
        if not (source and target) or problem.dimension > 1:
            raise ValueError("sampler 'rejection' needs one-dimensional Gaussian domains")
        if source.mean.any() or target.mean.any():
            raise ValueError(
                "sampler 'rejection' needs zero means, because balanced classes bias the "
                "estimate otherwise: use sampler 'direct'"
            )
        if n % 2:
            raise ValueError(f"sampler 'rejection' needs an even n to balance the classes, not {n}")
        super().__init__(problem, source, target)
        self.slope = float(self.form[weighing.SIGNAL, 0])
        self.height = envelope(self.slope)

    def draw(self, streams: Streams, count: int) -> Floats:
        random, count = streams.generator(COORDINATES), generator.padded(count)
        accepted = np.empty(0)
        while len(accepted) < count:
            z = random.uniform(-_REACH, _REACH, 2 * count)
            heights = random.uniform(0, self.height, 2 * count)
            # Most proposals lie above the density's Gaussian factor, which spares the CDF.
            near = heights < math.sqrt(2 / math.pi) * np.exp(-z * z / 2)
            z, heights = z[near], heights[near]
            accepted = np.append(accepted, z[heights < class_density(z, self.slope)])
        # The classes mirror each other, and infinite noise forces the label.
        labels = np.tile([1.0, -1.0], count // 2)
        return np.array([labels * accepted[:count], labels * np.inf])
