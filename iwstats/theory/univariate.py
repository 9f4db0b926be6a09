"""Moments and divergences on any one-dimensional domains, by adaptive quadrature."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy import special

from iwstats.arrays import Floats
from iwstats.definitions.domains import Domain
from iwstats.definitions.problem import UndecidedError
from iwstats.theory import tails
from iwstats.theory.losses import KINKS, LABELS, log_loss, unit
from iwstats.theory.quadrature import around, log_integral, log_panels, panels
from iwstats.theory.term import PositiveTerm

_DOUBLINGS: Floats = np.ldexp(1.0, np.arange(330))  # the square of the last must fit in float64
_RESOLVED = 1e8  # past this log density, rounding takes the weight's digits


@dataclass(frozen=True)
class UnivariateTerm(PositiveTerm):
    """One term w · loss / unit of the estimate."""

    source: Domain
    target: Domain
    theta: float
    slope: float
    loss: str

    @property
    def unit(self) -> float:
        return unit(self.loss)

    def parts(self, x: Floats, y: Floats | float) -> tuple[Floats, Floats]:
        """The log of the source's density at (x, y), and of the term there."""
        source, log_weight = self._densities(x)
        mass = source + special.log_ndtr(y * self.slope * x)
        return mass, log_weight + log_loss(self.loss, y * self.theta * x)

    def tail_index(self) -> float:
        return tails.tail_index(self._tails)

    @np.errstate(all="ignore")
    def has_moment(self, order: float) -> bool:
        # Only the loss can make the mean diverge, however the source behaves.
        if order <= 1 and tails.has_moment(self._unshifted._tails, 1):
            return True
        return order != 1 and tails.has_moment(self._tails, order)

    def finite_log_moment(self, order: float) -> float:
        term = self._unshifted if order == 1 else self
        return term._log_expectation(lambda size: order * size, order)

    def moments_about(self, log_mean: float) -> tuple[float, float, float]:
        low, high = self.target.univariate.support()
        outside = float(self.source.univariate.cdf(low) + self.source.univariate.sf(high))

        def part(order: int, sign: int) -> float:
            def log_f(size: Floats) -> Floats:
                gap = size - log_mean
                logs = np.log(np.abs(np.expm1(-np.abs(gap)))) + np.maximum(gap, 0)
                return np.where(sign * gap > 0, order * logs, -np.inf)

            return math.exp(self._log_expectation(log_f, order))

        m1, m2, m3 = (
            part(k, 1) + (-1) ** k * (part(k, -1) + outside) if self.has_moment(k) else math.inf
            for k in (1, 2, 3)
        )
        return m1, m2, m3

    def renyi_divergence(self, order: float) -> float:
        weight = replace(self, theta=0.0, slope=0.0)
        if order == math.inf:
            return weight._log_supremum()
        if order == 1:
            finite = tails.has_moment(self._log_weight_tails(), 1)
        else:
            finite = order < 1 or weight.has_moment(order)
        if not finite:
            return math.inf
        tilt = order - 1
        if abs(tilt) > 0.01:
            return max(weight.finite_log_moment(order) / tilt, 0.0)
        growth = self._growth(tilt)
        return max(math.log1p(tilt * growth) / tilt if tilt else growth, 0.0)

    @cached_property
    def breaks(self) -> Floats:
        """Ends of panels within which the densities, the label and the loss change gently."""
        points = [self.source.landmarks, self.target.landmarks, np.zeros(1)]
        if self.theta:
            points.append(around(np.array(KINKS), _DOUBLINGS[:5:2]) / self.theta)
        if self.slope:
            points.append(around(np.zeros(1), _DOUBLINGS[:5]) / self.slope)
        return np.unique(np.concatenate(points))

    @cached_property
    def _unshifted(self) -> "UnivariateTerm":
        return replace(self, source=self.target)

    def _densities(self, x: Floats) -> tuple[Floats, Floats]:
        source = self.source.logpdf(x)
        target = source if self.source is self.target else self.target.logpdf(x)
        return source, np.where(target == -np.inf, -np.inf, target - source)

    @cached_property
    def _ladders(self) -> list[tuple[Floats, Floats]]:
        """Points and their distances, in pairs that run out to both ends of each stretch between
        the places where a density may vanish or blow up. They stop where a density gives out."""
        low, high = self.target.univariate.support()
        centre, spread = self.target.bulk
        poles = np.unique(np.clip([low, high, *self.source.poles, *self.target.poles], low, high))
        ladders = []
        for left, right in pairwise(poles):
            step = 2.0 ** math.floor(math.log2(min(spread, (right - left) / 4)))
            for end, other, inward in ((left, right, 1), (right, left, -1)):
                if math.isinf(end):
                    start = inward * min(inward * centre, inward * other)
                    distances = step * _DOUBLINGS
                    x = start - inward * distances
                else:
                    distances = step / _DOUBLINGS
                    # Nearer than this, rounding of x blurs the distance.
                    distances = distances[distances > min(abs(end) / 2**27, step / 32)]
                    x = end + inward * distances
                logs = np.array([self.source.logpdf(x), self.target.logpdf(x)])
                sound = (np.abs(logs) < 1e250).all(axis=0)
                # Just before a density underflows it is subnormal, and has few digits.
                sound[:-1] &= sound[1:] | (np.abs(logs[:, :-1] + 726) > 20).all(axis=0)
                count = len(x) if sound.all() else max(int(sound.argmin()), 1)
                ladders.append((x[:count], distances[:count]))
        return ladders

    @cached_property
    def _tails(self) -> list[tails.Tail]:
        found = []
        for x, distances in self._ladders:
            for y in LABELS:
                mass, size = self.parts(x, y)
                if size[-1] > -np.inf:
                    found.append(tails.Tail(mass + np.log(distances), size))
        return found

    def _log_expectation(self, log_g: Callable[[Floats], Floats], order: float) -> float:
        """ln E_S g(ln term) over the target's support, for a g that grows with this order."""

        def log_f(x: Floats) -> Floats:
            mass, size = self.parts(x, LABELS[:, None, None])
            return np.asarray(np.logaddexp(*mass + log_g(size)))

        # Past a log density of -1e10, rounding swamps what is left when two of them cancel.
        ladders = [
            x[: max(4, np.sum(self.source.logpdf(x) > -1e10))] if order > 1 else x
            for x, _ in self._ladders
        ]
        return self._log_integral(log_f, ladders)

    def _log_weight_tails(self) -> list[tails.Tail]:
        """The tails of |ln w| under the target."""
        return [
            tails.Tail(self.target.logpdf(x) + np.log(r), np.log1p(np.abs(self._densities(x)[1])))
            for x, r in self._ladders
            if self.target.logpdf(x).max() > -np.inf
        ]

    def _growth(self, tilt: float) -> float:
        """E_T (w^tilt - 1) / tilt, which keeps its digits as it tends to E_T ln w.

        It takes the target's own density: the source's times w can cancel to noise.
        """

        def part(sign: int) -> float:
            def log_f(x: Floats) -> Floats:
                mass, log_weight = self.target.logpdf(x), self._densities(x)[1]
                size = np.maximum(sign * log_weight, 0) * special.exprel(-abs(tilt * log_weight))
                logs = mass + np.log(size) + np.maximum(tilt * log_weight, 0)
                return np.where(mass == -np.inf, mass, logs)

            return math.exp(self._log_integral(log_f, [x for x, _ in self._ladders]))

        return part(1) - part(-1)

    def _log_integral(self, log_f: Callable[[Floats], Floats], ladders: list[Floats]) -> float:
        stretches = []
        for left, right in list(pairwise(ladders))[::2]:
            points = np.unique(np.concatenate([left, right, self.breaks]))
            points = points[(left[-1] <= points) & (points <= right[-1])]
            stretches.append(np.array([points[:-1], points[1:]]))
        total = log_integral(log_f, *np.hstack(stretches))
        for x in ladders:
            if len(x) > 3:
                total = _with_remainder(total, log_f, x[-4:])
        return total

    def _log_supremum(self) -> float:
        for tail in self._tails:
            rises = np.diff(tail.size[np.abs(tail.mass) < _RESOLVED])
            if len(rises) and rises[-1] > 1e-5:
                return math.inf
        ends = np.unique(np.concatenate([self.breaks, *(x for x, _ in self._ladders)]))
        x, top = panels(ends[:-1], ends[1:])[0].ravel(), -math.inf
        for _ in range(8):
            source, logs = self._densities(x)
            logs = np.where(np.abs(source) < _RESOLVED, logs, -np.inf)
            best = int(logs.argmax())
            near = x[max(best - 1, 0) : best + 2]
            x, top = np.linspace(near.min(), near.max()), max(top, float(logs[best]))
        return top


def _with_remainder(total: float, log_f: Callable[[Floats], Floats], x: Floats) -> float:
    """Add what lies past a ladder's last panels: a geometric series, under a power law."""
    logs = log_panels(log_f, np.minimum(x[:-1], x[1:]), np.maximum(x[:-1], x[1:]))
    if logs[-1] <= total - 40:
        return total
    falls = -np.diff(logs)
    # Each of the last two ratios gives a sum, and their gap would recur in 1 / fall panels more.
    check, whole = np.logaddexp(total, logs[-1] - np.log(np.expm1(falls)))
    blur = math.ulp(x[-1]) / np.abs(np.diff(x)).min()  # beside an edge, rounding of x opens a gap
    if not abs(whole - check) < 1e-6 * falls.min() + blur / falls.min():
        raise UndecidedError(
            "an integral cannot be decided: its mass lies past the densities' range"
        )
    return float(whole)
