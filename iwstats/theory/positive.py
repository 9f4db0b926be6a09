"""The mean, variance and skewness of a term that is never negative, from its moments in logs."""

import math
from abc import abstractmethod
from dataclasses import dataclass, field

import numpy as np

from iwstats.definitions.losses import Loss
from iwstats.theory.term import Moments, Term

# Under these gaps between log moments, sums of raw moments would cancel to noise.
_SECOND_CANCELS, _THIRD_CANCELS = 1e-2, 0.1
# A variance under this share of the mean square about a rounded mean is that rounding.
_CONSTANT = 1e-9


@dataclass(frozen=True, eq=False, kw_only=True)
class PositiveTerm(Term):
    """The term of a linear classifier. The two methods below measure it in its loss's unit."""

    loss: Loss
    # The log moments so far. One run asks for most of them twice.
    _known: dict[float, float] = field(default_factory=dict, init=False)

    @abstractmethod
    def finite_log_moment(self, order: float) -> float:
        """ln E[(term / unit)^order], for a moment that exists."""

    @abstractmethod
    def moments_about(self, log_mean: float) -> tuple[float, float, float]:
        """E D, E D² and E D³ for D = term / (unit · exp(log_mean)) - 1."""

    def log_moment(self, order: float) -> float:
        return self._log_in_units(order) + order * math.log(self.loss.unit)

    @np.errstate(all="ignore")
    def mean(self) -> float:
        return self.loss.unit * float(np.exp(self._log_in_units(1)))

    @np.errstate(all="ignore")
    def moments(self, n: int) -> Moments:
        log_mean = self._log_in_units(1)
        if log_mean == math.inf:
            return Moments(math.inf, math.nan, math.nan)
        if log_mean == -math.inf:
            return Moments(0.0, 0.0, math.nan)
        log_relative_variance, skewness = self._shape(log_mean)
        log_variance = log_relative_variance + 2 * (log_mean + math.log(self.loss.unit))
        variance = np.exp(log_variance - math.log(n))
        return Moments(self.mean(), float(variance), float(skewness / math.sqrt(n)))

    @np.errstate(all="ignore")
    def _log_in_units(self, order: float) -> float:
        if order not in self._known:
            self._known[order] = (
                self.finite_log_moment(order) if self.has_moment(order) else math.inf
            )
        return self._known[order]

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
