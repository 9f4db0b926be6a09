"""Judging which moments an unknown estimator has, from its values on tail-boosted data sets.

The moment of order k is the mean of the terms L · |estimate - centre|^k, where L is a data set's
likelihood ratio. It is finite if the terms die away towards the edge of what the boost reaches, and
the estimator has no pole among ordinary data sets. docs/methods/existence.md has the reasons.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from iwstats.arrays import Flags, Floats, Indices
from iwstats.definitions.estimator import LARGEST_LOSS, MEAN_WEIGHT, WEIGHTED_LOSS, Yardstick
from iwstats.definitions.problem import ShiftProblem

YARDSTICKS = (WEIGHTED_LOSS, LARGEST_LOSS, MEAN_WEIGHT)

# The edge is the data sets on which a yardstick is largest: this share, or at least this many.
_EDGE_SHARE, _LEAST_EDGE = 0.02, 16
# Where a moment only just diverges, the edge holds about a tenth of the terms' sum.
_DIED_AWAY = 0.005
# Log likelihood ratios: under the first only the boost finds a data set, over the second anyone.
_RARE, _ORDINARY = -7.0, -3.0
# Hölder's inequality is tried with yardsticks that have these multiples of the order.
_SLACKS = (1.1, 1.001)
# An estimate this many times every yardstick may lie near a pole. The tail of such estimates is
# fitted if there are at least the first number of them, and to at most the second.
_FAR_OUT, _LEAST_FITTED, _MOST_FITTED = 2.0, 5, 64


@dataclass(frozen=True)
class Growth:
    """At the edge, the estimate grows as a yardstick to this power, with this standard error."""

    power: float
    error: float

    @classmethod
    def fit(cls, sizes: Floats, deviations: Floats) -> "Growth":
        usable = (sizes > 0) & (deviations > 0)
        x, y = np.log(sizes[usable]), np.log(deviations[usable])
        if len(x) < _LEAST_EDGE / 2 or np.ptp(x) == 0:
            return cls(0.0, 0.0)
        x, y = x - x.mean(), y - y.mean()
        power = x @ y / (x @ x)
        error = np.linalg.norm(y - power * x) / math.sqrt((len(x) - 2) * (x @ x))
        return cls(float(power), float(error)) if power > 3 * error else cls(0.0, 0.0)

    @property
    def least(self) -> float:
        # Rounded, so that a power of exactly 1 decides a moment that lies on the boundary.
        return round(self.power - 3 * self.error, 3)

    @property
    def most(self) -> float:
        return self.power + 2 * self.error


@dataclass(frozen=True, eq=False)
class Tail:
    """An estimator's finite estimates on tail-boosted data sets, and the yardsticks beside them."""

    problem: ShiftProblem
    estimates: Floats
    log_ratios: Floats
    sizes: dict[Yardstick, Floats]

    def has_moment(self, order: int) -> bool | None:
        """Whether the moment is finite, or None where these data sets cannot tell."""
        if np.count_nonzero(self._ordinary) < _LEAST_EDGE:
            return None
        if self._is_finite(order):
            return True
        return False if any(self._diverges_with(each, order) for each in YARDSTICKS) else None

    @property
    def follows_plain(self) -> bool:
        """Whether its large values are in proportion to the plain estimator's."""
        return abs(self._growth[WEIGHTED_LOSS].power - 1) < 0.05

    @property
    def sign(self) -> float:
        """The side on which its far tail lies: 1, -1, or NaN for both."""
        farthest = np.sign((self.estimates - self._centre)[_largest(self._deviations)])
        return float(farthest[0]) if np.ptp(farthest) == 0 else math.nan

    def rarity(self, order: int) -> float:
        """The moment rests on about one data set in this many."""
        with np.errstate(all="ignore"):
            logs = np.log(self._deviations)
            single, double = (_log_sum(self.log_ratios + k * logs) for k in (order, 2 * order))
            return float(np.exp(double - 2 * single + _log_sum(self.log_ratios)))

    def _is_finite(self, order: int) -> bool:
        # The negative control: where a yardstick lacks the moment, its terms must not die away.
        # If they do, the boost has not reached that tail, and says nothing about it.
        unreached = [
            each
            for each in YARDSTICKS
            if not each.has_moment(self.problem, order) and self._die_away(self.sizes[each], order)
        ]
        for each in unreached:
            needed = order * self._growth[each].most
            if needed > 0 and not each.has_moment(self.problem, needed):
                return False
        if order * self._pole_shape([each for each in YARDSTICKS if each not in unreached]) >= 1:
            return False
        if self._die_away(self._deviations, order):
            return True
        return any(self._is_dominated(order, slack) for slack in _SLACKS)

    def _is_dominated(self, order: int, slack: float) -> bool:
        """Whether it is a product of yardsticks and a factor that have moments enough between them.

        This decides the orders close to the tail index, whose terms die away too slowly to see.
        """
        known = [each for each in YARDSTICKS if each.has_moment(self.problem, order * slack)]
        conjugate = order * slack / (slack - 1)
        return self._die_away(self._deviations / self._envelope(known), conjugate)

    def _diverges_with(self, yardstick: Yardstick, order: int) -> bool:
        needed = order * self._growth[yardstick].least
        return needed > 0 and yardstick.has_moment(self.problem, needed) is False

    def _die_away(self, values: Floats, order: float) -> bool:
        with np.errstate(divide="ignore"):
            terms = self.log_ratios + order * np.log(values)
        return _log_sum(terms[self._edge]) <= math.log(_DIED_AWAY) + _log_sum(terms)

    def _pole_shape(self, yardsticks: Sequence[Yardstick]) -> float:
        """An upper limit on 1 / tail index, by Hill's estimator, of what no yardstick explains."""
        excess = (self._deviations / self._envelope(yardsticks))[self._ordinary]
        far = np.sort(excess[excess > _FAR_OUT])[-_MOST_FITTED - 1 :]
        if len(far) <= _LEAST_FITTED:
            return 0.0
        shape = np.log(far[1:] / far[0]).mean()
        return float(shape * (1 + 2 / math.sqrt(len(far) - 1)))

    def _envelope(self, yardsticks: Sequence[Yardstick]) -> Floats:
        """The largest of these yardsticks and of a typical value, all in the estimate's units."""
        envelope = np.full(len(self.estimates), self._unit)
        for each in yardsticks:
            envelope = np.maximum(envelope, self.sizes[each] * (1 if each.is_loss else self._unit))
        return envelope

    @cached_property
    def _ordinary(self) -> Flags:
        return self.log_ratios > _ORDINARY

    @cached_property
    def _edge(self) -> Indices:
        edge = np.unique([_largest(size) for size in self.sizes.values()])
        return edge[self.log_ratios[edge] < _RARE]

    @cached_property
    def _centre(self) -> float:
        return float(np.median(self.estimates[self._ordinary]))

    @cached_property
    def _deviations(self) -> Floats:
        return np.abs(self.estimates - self._centre)

    @cached_property
    def _unit(self) -> float:
        typical = (self._deviations, self.sizes[LARGEST_LOSS])
        return max(float(np.median(each[self._ordinary])) for each in typical) or 1.0

    @cached_property
    def _growth(self) -> dict[Yardstick, Growth]:
        edges = {each: _largest(size) for each, size in self.sizes.items()}
        return {
            each: Growth.fit(self.sizes[each][edge], self._deviations[edge])
            for each, edge in edges.items()
        }


def _largest(values: Floats) -> Indices:
    return np.argsort(values)[-max(int(_EDGE_SHARE * len(values)), _LEAST_EDGE) :]


def _log_sum(logs: Floats) -> float:
    top = logs.max(initial=-math.inf)
    return float(top + math.log(np.exp(logs - top).sum())) if math.isfinite(top) else float(top)
