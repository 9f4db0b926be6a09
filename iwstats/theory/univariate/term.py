"""Moments and divergences on any one-dimensional domains, by adaptive quadrature."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from scipy import special

from iwstats.arrays import Floats
from iwstats.definitions.domains import Domain
from iwstats.definitions.losses import LABELS, NO_LOSS
from iwstats.theory.positive import PositiveTerm
from iwstats.theory.quadrature import around, panels
from iwstats.theory.term import NEAR_ORDER_ONE, divergence_from_growth
from iwstats.theory.univariate import tails
from iwstats.theory.univariate.ladders import (
    DOUBLINGS,
    RESOLVED,
    SHORTEST,
    SWAMPED,
    Ladder,
    ladders,
    log_whole_integral,
)

_RISING = 1e-5  # a log weight that gains this much in the last doubling has no bound
_ZOOMS = 8  # each narrows the search for the largest weight 25 times


@dataclass(frozen=True, eq=False)
class UnivariateTerm(PositiveTerm):
    """The term w ℓ of a linear classifier in one dimension."""

    source: Domain
    target: Domain
    theta: float
    slope: float

    def densities(self, x: Floats) -> tuple[Floats, Floats]:
        """The logs of the source's density and of the weight."""
        source = self.source.logpdf(x)
        target = source if self.source is self.target else self.target.logpdf(x)
        return source, np.where(target == -np.inf, -np.inf, target - source)

    def given(self, x: Floats, y: Floats | float) -> tuple[Floats, Floats]:
        """The logs of P(y | x), and of the loss over its unit."""
        return special.log_ndtr(y * self.slope * x), self.loss.log_of_margin(y * self.theta * x)

    def parts(self, x: Floats, y: Floats | float) -> tuple[Floats, Floats]:
        """The logs of the source's density at (x, y), and of the term there over its unit."""
        (source, log_weight), (label, log_loss) = self.densities(x), self.given(x, y)
        return source + label, log_weight + log_loss

    @property
    def tail_index(self) -> float:
        return tails.tail_index(self._tails)

    @np.errstate(all="ignore")
    def has_moment(self, order: float) -> bool:
        # Only the loss can make the mean diverge, however the source behaves.
        if order <= 1 and tails.has_moment(self._on_target._tails, 1):
            return True
        return order != 1 and tails.has_moment(self._tails, order)

    def finite_log_moment(self, order: float) -> float:
        term = self._on_target if order == 1 else self
        return term._log_expectation(lambda size: order * size, order)

    def moments_about(self, log_mean: float) -> tuple[float, float, float]:
        def expectation(order: int, factor_over: float) -> float:
            """E |D|^order, with a factor where D is positive."""

            def log_g(size: Floats) -> Floats:
                gap = size - log_mean
                log_distance = np.log(-np.expm1(-np.abs(gap))) + np.maximum(gap, 0)
                return np.asarray(order * log_distance + (gap > 0) * math.log(factor_over))

            return math.exp(self._log_expectation(log_g, order)) + self._outside

        def moment(order: int) -> float:
            if not self.has_moment(order):
                return math.inf
            size = expectation(order, 1)
            # The positive part alone can be mere rounding, which no quadrature settles.
            return expectation(order, 3) - 2 * size if order % 2 else size

        return moment(1), moment(2), moment(3)

    def renyi_divergence(self, order: float) -> float:
        weight = replace(self, theta=0.0, slope=0.0, loss=NO_LOSS)
        if order == math.inf:
            return weight._log_supremum()
        if order == 1:
            is_finite = tails.has_moment(self._log_weight_tails(), 1)
        else:
            is_finite = order < 1 or weight.has_moment(order)
        if not is_finite:
            return math.inf
        tilt = order - 1
        if abs(tilt) > NEAR_ORDER_ONE:
            return max(weight.finite_log_moment(order) / tilt, 0.0)
        return divergence_from_growth(self._growth(tilt), tilt)

    @cached_property
    def _outside(self) -> float:
        """The source's mass outside the target's support."""
        low, high = self.target.support
        return float(self.source.cdf(low) + self.source.sf(high))

    @cached_property
    def breaks(self) -> Floats:
        """Ends of panels within which the densities, the label and the loss change gently."""
        points = [self.source.landmarks, self.target.landmarks, np.zeros(1)]
        if self.theta:
            points.append(around(self.loss.turns, DOUBLINGS[:5:2]) / self.theta)
        if self.slope:
            points.append(around(np.zeros(1), DOUBLINGS[:5]) / self.slope)
        return np.unique(np.concatenate(points))

    @cached_property
    def _on_target(self) -> "UnivariateTerm":
        return self if self.source is self.target else replace(self, source=self.target)

    @cached_property
    def _ladders(self) -> list[Ladder]:
        return ladders(self.source, self.target)

    @cached_property
    def _tails(self) -> list[tails.Tail]:
        return [
            tails.Tail(mass + np.log(ladder.distances), size)
            for ladder in self._ladders
            for mass, size in zip(*self.parts(ladder.x, LABELS[:, None]), strict=True)
            if size[-1] > -np.inf
        ]

    def _log_expectation(self, log_g: Callable[[Floats], Floats], order: float) -> float:
        """ln E_S g(ln term) over the target's support, for a g that grows with this order."""

        def log_f(x: Floats) -> Floats:
            mass, size = self.parts(x, LABELS[:, None, None])
            return np.asarray(np.logaddexp(*mass + log_g(size)))

        def unswamped(ladder: Ladder) -> Ladder:
            return ladder.first(max(SHORTEST, int(np.sum(self.source.logpdf(ladder.x) > -SWAMPED))))

        reach = [unswamped(ladder) if order > 1 else ladder for ladder in self._ladders]
        return log_whole_integral(log_f, reach, self.breaks)

    def _log_weight_tails(self) -> list[tails.Tail]:
        """The tails of |ln w| under the target."""
        found = []
        for ladder in self._ladders:
            mass = self.target.logpdf(ladder.x) + np.log(ladder.distances)
            if mass.max() > -np.inf:
                found.append(tails.Tail(mass, np.log1p(np.abs(self.densities(ladder.x)[1]))))
        return found

    def _growth(self, tilt: float) -> float:
        """E_T (w^tilt - 1) / tilt, which keeps its digits as it tends to E_T ln w.

        It takes the target's own density: the source's times w can cancel to noise.
        """

        def log_f(sign: int, x: Floats) -> Floats:
            mass, log_weight = self.target.logpdf(x), self.densities(x)[1]
            size = np.maximum(sign * log_weight, 0) * special.exprel(-abs(tilt * log_weight))
            logs = mass + np.log(size) + np.maximum(tilt * log_weight, 0)
            return np.where(mass == -np.inf, mass, logs)

        over, under = (
            math.exp(log_whole_integral(partial(log_f, sign), self._ladders, self.breaks))
            for sign in (1, -1)
        )
        return over - under

    def _log_supremum(self) -> float:
        for tail in self._tails:
            rises = np.diff(tail.size[np.abs(tail.mass) < RESOLVED])
            if len(rises) and rises[-1] > _RISING:
                return math.inf
        ends = np.unique(np.concatenate([self.breaks, *(ladder.x for ladder in self._ladders)]))
        x, top = panels(ends[:-1], ends[1:])[0].ravel(), -math.inf
        for _ in range(_ZOOMS):
            source, logs = self.densities(x)
            logs = np.where(np.abs(source) < RESOLVED, logs, -np.inf)
            best = int(logs.argmax())
            top = max(top, float(logs[best]))
            near = x[max(best - 1, 0) : best + 2]
            x = np.linspace(near.min(), near.max())
        return top
