"""What the theory needs to know of a problem: the law of one term of an estimate."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from iwstats.arrays import Floats
from iwstats.definitions.problem import UndecidedError
from iwstats.theory.quadrature import log_sum
from iwstats.theory.segments import Atoms
from iwstats.theory.sums import Sum

# Within this of order 1, the logarithm of E w^order would lose a divergence's digits.
NEAR_ORDER_ONE = 0.01
# Under these gaps between log moments, sums of raw moments would cancel to noise.
_SECOND_CANCELS, _THIRD_CANCELS = 1e-2, 0.1
# A variance under this share of the mean square about a rounded mean is that rounding.
_CONSTANT = 1e-9


@dataclass(frozen=True)
class Moments:
    """The moments of an estimate: inf where one diverges, nan where it is undefined."""

    mean: float
    variance: float
    skewness: float


class Term(ABC):
    """The product w ℓ at one point drawn from the source."""

    @abstractmethod
    def mean(self) -> float:
        """E[w ℓ], or inf."""

    @abstractmethod
    def moments(self, n: int) -> Moments:
        """Those of the mean of n independent terms."""

    @abstractmethod
    def has_moment(self, order: float) -> bool:
        """Whether E[|w ℓ|^order] is finite."""

    @abstractmethod
    def log_moment(self, order: float) -> float:
        """ln E[|w ℓ|^order], or inf."""

    @abstractmethod
    def tail_index(self) -> float:
        """The order at which the moments stop being finite."""

    @abstractmethod
    def renyi_divergence(self, order: float) -> float:
        """ln E[w^order] / (order - 1), with its limits at the orders 1 and inf."""


@dataclass(frozen=True, eq=False)
class Nodes:
    """Source points that stand for them all, in order of weight. Weights are known up to a factor.

    Those of no weight are left out, and `weightless` is their mass.
    """

    log_mass: Floats
    log_weight: Floats
    loss: Floats
    weightless: float

    @classmethod
    def sorted(cls, log_mass: Floats, log_weight: Floats, loss: Floats) -> "Nodes":
        log_mass = log_mass - log_sum(log_mass)
        order = np.argsort(log_weight)
        weightless, order = np.split(order, [np.count_nonzero(log_weight == -np.inf)])
        rest = float(np.exp(log_mass[weightless]).sum())
        return cls(log_mass[order], log_weight[order], loss[order], rest)


class Points(ABC):
    """The joint law of the weight and the loss at a source point."""

    @property
    @abstractmethod
    def support(self) -> tuple[float, float]:
        """The least and the greatest value of their product."""

    @property
    @abstractmethod
    def atoms(self) -> Atoms:
        """The values at which their product has mass."""

    @abstractmethod
    def sum_of(self, n: int) -> Sum:
        """The law of the sum of n such products."""

    @abstractmethod
    def nodes(self, near: Floats | None = None) -> Nodes:
        """Nodes for functions of ln w that change fast only near these sorted levels."""


@dataclass(frozen=True)
class Terms:
    """All that the theory knows of a problem.

    Attributes
    ----------
    weighted
        w ℓ at a source point.
    target
        ℓ at a target point.
    unweighted
        ℓ at a source point.
    weight
        w alone at a source point.
    joint
        w and ℓ together, or None if there is no method for that.
    """

    weighted: Term
    target: Term
    unweighted: Term
    weight: Term
    joint: Points | None

    @property
    def points(self) -> Points:
        """`joint`, for a result that cannot do without it."""
        if self.joint is None:
            raise UndecidedError(
                "an exact result needs a problem in one dimension: use iwstats.simulate"
            )
        return self.joint


class PositiveTerm(Term):
    """A term that is never negative, so that its moments can be kept in logs."""

    @property
    @abstractmethod
    def unit(self) -> float:
        """The size in which the two methods below measure the term."""

    @abstractmethod
    def finite_log_moment(self, order: float) -> float:
        """ln E[(term / unit)^order], for a moment that exists."""

    @abstractmethod
    def moments_about(self, log_mean: float) -> tuple[float, float, float]:
        """E D, E D² and E D³ for D = term / (unit · exp(log_mean)) - 1."""

    def log_moment(self, order: float) -> float:
        return self._log_in_units(order) + order * math.log(self.unit)

    @np.errstate(all="ignore")
    def mean(self) -> float:
        return self.unit * float(np.exp(self._log_in_units(1)))

    @np.errstate(all="ignore")
    def moments(self, n: int) -> Moments:
        log_mean = self._log_in_units(1)
        if log_mean == math.inf:
            return Moments(math.inf, math.nan, math.nan)
        if log_mean == -math.inf:
            return Moments(0.0, 0.0, math.nan)
        log_relative_variance, skewness = self._shape(log_mean)
        log_variance = log_relative_variance + 2 * (log_mean + math.log(self.unit))
        variance = np.exp(log_variance - math.log(n))
        return Moments(self.mean(), float(variance), float(skewness / math.sqrt(n)))

    @np.errstate(all="ignore")
    def _log_in_units(self, order: float) -> float:
        if order not in self._known:
            self._known[order] = (
                self.finite_log_moment(order) if self.has_moment(order) else math.inf
            )
        return self._known[order]

    @cached_property
    def _known(self) -> dict[float, float]:
        """The log moments so far. One run asks for most of them twice."""
        return {}

    def _shape(self, log_mean: float) -> tuple[float, float]:
        """ln(variance / mean²), and the skewness."""
        second = self._log_in_units(2) - 2 * log_mean
        if second == math.inf:
            return math.inf, math.nan
        third = self._log_in_units(3) - 3 * log_mean
        if second < _SECOND_CANCELS:
            m1, m2, m3 = self.moments_about(log_mean)
            variance = m2 - m1 * m1
            if not variance > _CONSTANT * m2:
                return -math.inf, math.nan
            log_variance = math.log(variance)
            if third < _THIRD_CANCELS:
                central = m3 - m1 * (3 * variance + m1 * m1)
                return log_variance, central / variance / math.sqrt(variance)
        else:
            log_variance = second + math.log(-math.expm1(-second))
        if third == math.inf:
            return log_variance, math.inf
        central_share = 1 - 3 * np.exp(second - third) + 2 * np.exp(-third)
        return log_variance, central_share * np.exp(third - 1.5 * log_variance)


def divergence_from_growth(growth: float, tilt: float) -> float:
    """The Rényi divergence of order 1 + tilt, from E_T (w^tilt - 1) / tilt."""
    return max(math.log1p(tilt * growth) / tilt if tilt else growth, 0.0)
