"""What the theory needs to know of a problem: the law of one term of an estimate."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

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
    def log_moment(self, order: int) -> float:
        """ln E[|w ℓ|^order], or inf."""

    @abstractmethod
    def tail_index(self) -> float:
        """The order at which the moments stop being finite."""

    @abstractmethod
    def renyi_divergence(self, order: float) -> float:
        """ln E[w^order] / (order - 1), with its limits at the orders 1 and inf."""


@dataclass(frozen=True)
class Terms:
    """A problem's term for each estimator that is a plain mean.

    Attributes
    ----------
    weighted
        w ℓ at a source point.
    target
        ℓ at a target point.
    unweighted
        ℓ at a source point.
    """

    weighted: Term
    target: Term
    unweighted: Term


class PositiveTerm(Term):
    """A term that is never negative, so that its moments can be kept in logs."""

    @property
    @abstractmethod
    def unit(self) -> float:
        """The size in which the two methods below measure the term."""

    @abstractmethod
    def finite_log_moment(self, order: int) -> float:
        """ln E[(term / unit)^order], for a moment that exists."""

    @abstractmethod
    def moments_about(self, log_mean: float) -> tuple[float, float, float]:
        """E D, E D² and E D³ for D = term / (unit · exp(log_mean)) - 1."""

    def log_moment(self, order: int) -> float:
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
    def _log_in_units(self, order: int) -> float:
        return self.finite_log_moment(order) if self.has_moment(order) else math.inf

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
