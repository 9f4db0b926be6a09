"""The first two stages: points from the source domain, then their weights and losses."""

import math
from abc import ABC, abstractmethod

import numpy as np

from iwstats._engine.streams import COORDINATES, NORMALS, Streams
from iwstats._kernels import generator, losses, weighing
from iwstats.arrays import Floats
from iwstats.definitions.domains import Gaussian
from iwstats.problems.linear import Problem


class Source(ABC):
    """A problem's source domain, in the coordinates that are quickest to draw."""

    def __init__(self, problem: Problem) -> None:
        self.dimension = problem.dimension
        self.loss_code = losses.CODES[problem.loss]

    def draw(self, streams: Streams, count: int) -> Floats:
        """At least `count` points, laid out as `kernels.weighing` describes."""
        return generator.normals(streams.key, streams.number(NORMALS), self.dimension + 1, count)

    @abstractmethod
    def features(self, points: Floats) -> Floats:
        """The log weight, score, signal and log source density of each point."""

    @abstractmethod
    def inputs(self, points: Floats) -> Floats:
        """The points as the problem has them, with a row for each dimension."""

    def weigh(self, points: Floats) -> Floats:
        """Two rows, the weights and the losses. It may overwrite the points."""
        return weighing.weigh(self.features(points), points[self.dimension], self.loss_code)


class GaussianSource(Source):
    """Gaussian domains, in coordinates where the source is standard and the target diagonal.

    A point then costs O(d), whatever the covariances.
    """

    def __init__(self, problem: Problem, source: Gaussian, target: Gaussian) -> None:
        super().__init__(problem)
        both = np.column_stack([source.factor, source.mean - target.mean])
        with np.errstate(all="ignore"):
            if self.dimension == 1:
                self.basis, (stretch, offset) = source.factor, (both / target.factor).T
            else:
                whitened = np.linalg.solve(target.factor, both)
                left, stretch, right = np.linalg.svd(whitened[:, :-1])
                self.basis, offset = source.factor @ right.T, left.T @ whitened[:, -1]
            # The target makes offset + stretch · z standard normal.
            self.origin, self.stretch, self.offset = source.mean, stretch, offset
            affine = np.column_stack([self.basis, self.origin])
            self.form = np.zeros((4, self.dimension + 1))
            self.form[weighing.LOG_WEIGHT, :-1] = -stretch * offset
            self.form[weighing.LOG_WEIGHT, -1] = (np.log(stretch) - offset**2 / 2).sum()
            self.form[weighing.CURVATURE, :-1] = (1 - stretch) * (1 + stretch) / 2
            self.form[weighing.SCORE] = np.dot(problem.theta, affine)
            self.form[weighing.SIGNAL] = np.dot(problem.slope, affine)
        if not math.isfinite(self.form.sum()):
            raise ValueError("problem has domains too far apart for their log weights in float64")

    def features(self, points: Floats) -> Floats:
        return weighing.gaussian_features(points, self.form)

    def inputs(self, points: Floats) -> Floats:
        return np.asarray(self.origin[:, None] + self.basis @ points[: self.dimension])

    def weigh(self, points: Floats) -> Floats:
        if self.dimension > 1:
            return super().weigh(points)
        weighing.weigh_line(points, self.form, self.loss_code)
        return points


class UnivariateSource(Source):
    """Any two SciPy distributions of one variable, which is its own coordinate."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.problem = problem

    def draw(self, streams: Streams, count: int) -> Floats:
        points = super().draw(streams, count)
        frozen = self.problem.source_domain.univariate
        x = frozen.rvs(size=points.shape[1], random_state=streams.generator(COORDINATES))
        # A draw that rounds onto an end of the support may have no density there.
        low, high = frozen.support()
        points[0] = np.clip(x, np.nextafter(low, high), np.nextafter(high, low))
        return points

    def features(self, points: Floats) -> Floats:
        x, problem = points[0], self.problem
        log_source = problem.source_domain.logpdf(x)
        log_target = problem.target_domain.logpdf(x)
        with np.errstate(invalid="ignore"):
            log_weight = np.where(log_target == -np.inf, -np.inf, log_target - log_source)
        return np.array([log_weight, problem.theta * x, problem.slope * x, log_source])

    def inputs(self, points: Floats) -> Floats:
        return points[:1].copy()


def source_of(problem: Problem) -> Source:
    source, target = problem.source_domain.gaussian, problem.target_domain.gaussian
    if source and target:
        return GaussianSource(problem, source, target)
    return UnivariateSource(problem)
