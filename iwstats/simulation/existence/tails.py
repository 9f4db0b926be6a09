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
from iwstats.theory.quadrature import log_sum

YARDSTICKS = (WEIGHTED_LOSS, LARGEST_LOSS, MEAN_WEIGHT)

# The edge is the data sets on which a yardstick is largest: this share, or at least this many.
_EDGE_SHARE, _LEAST_EDGE = 0.02, 16
# Where a moment only just diverges, the edge holds about a tenth of the terms' sum.
_DIED_AWAY = 0.005
# Log likelihood ratios: under the first only the boost finds a data set, over the second anyone.
_RARE, _ORDINARY = -7.0, -3.0
# Hölder's inequality is tried with yardsticks that have these multiples of the order.
_SLACKS = (1.1, 1.001)
# A yardstick's edge is far out if it is this many typical values. An estimate keeps pace with it
# there if it is no more than this many times smaller.
_FAR_OUT, _PACE = 1000.0, 30.0
# An estimate in float32 may pass a yardstick that it equals by this factor.
_ROUNDING = 1.001
# Slowly varying factors can make a fitted power this much too high.
_POWER_BIAS = 0.5
# A tempered estimate is less far out at the edge, where its other rows still steepen it. So a
# fitted power under 1 may be too high by this share of its distance from 1.
_DOUBT = 1 / 3
# A fit cannot tell a yardstick from other terms that leave under this share of its spread.
_DISTINCT = 1e-3
# An estimate this many times every yardstick may lie near a pole. The tail of such estimates is
# fitted if there are more than the first number of them, and to at most the second.
_UNEXPLAINED, _LEAST_FITTED, _MOST_FITTED = 2.0, 5, 64


@dataclass(frozen=True)
class Growth:
    """At a yardstick's edge, the estimate grows as the yardstick to a power between two limits."""

    least: float = 0.0
    most: float = 0.0

    @classmethod
    def fit(cls, sizes: Floats, deviations: Floats, losses: Floats) -> "Growth":
        """The lower limit holds both with and without factors that vary slowly.

        A loss that grows like log w, or a power of log w itself, would pass for extra power.
        """
        usable = (sizes > 0) & (deviations > 0)
        x, y = np.log(sizes[usable]), np.log(deviations[usable])
        if len(x) < _LEAST_EDGE / 2 or np.ptp(x) == 0:
            return cls()
        least, most = _slope(x, y, [])
        if least <= 0:
            return cls()
        slow = [np.log(each) for each in (losses[usable], x) if (each > 0).all()]
        low, _ = _slope(x, y, slow)
        least = min(least, max(low, least - _POWER_BIAS, 0.0))
        if least < 1:
            least = max(least - _DOUBT * (1 - least), 0.0)
        else:
            least = max(least - _POWER_BIAS, 1.0)
        return cls(least, most)


def _slope(x: Floats, y: Floats, others: Sequence[Floats]) -> tuple[float, float]:
    """Limits on the slope of y on x, beside any other terms that can be told apart from x."""
    terms = np.column_stack([np.ones_like(x), *others])
    own_x, own_y = (each - terms @ np.linalg.lstsq(terms, each)[0] for each in (x, y))
    if others and own_x.std() < _DISTINCT * x.std():
        return _slope(x, y, others[:-1])
    power = float(own_x @ own_y / (own_x @ own_x))
    freedom = len(x) - 2 - len(others)
    error = float(np.linalg.norm(own_y - power * own_x)) / math.sqrt(freedom * (own_x @ own_x))
    # Rounded, so that a power of exactly 1 decides a moment that lies on the boundary.
    return round(power - 3 * error, 3), round(power + 3 * error, 3)


@dataclass(frozen=True, eq=False)
class Tail:
    """An estimator's finite estimates on tail-boosted data sets, and the yardsticks beside them."""

    problem: ShiftProblem
    estimates: Floats
    log_ratios: Floats
    sizes: dict[Yardstick, Floats]

    def has_moment(self, order: int) -> bool | None:
        """Whether the moment is finite, or None where these data sets cannot tell."""
        if not self._is_enough:
            return None
        if self._is_finite(order):
            return True
        for yardstick, growth in self._growth.items():
            if growth.least and yardstick.has_moment(self.problem, order * growth.least) is False:
                return False
        return None

    @property
    def follows_plain(self) -> bool:
        """Whether its large values are about in proportion to the plain estimator's."""
        return self._is_enough and self._growth[WEIGHTED_LOSS].least > 0.95

    @property
    def sign(self) -> float:
        """The side on which its far tail lies: 1, -1, or NaN for both."""
        farthest = np.sign(self._centred(self.estimates)[_largest(self._deviations)])
        return float(farthest[0]) if np.ptp(farthest) == 0 else math.nan

    @np.errstate(all="ignore")
    def rarity(self, order: int) -> float:
        """The moment rests on about one data set in this many, or NaN if that is unknown."""
        if not self._is_enough:
            return math.nan
        single, double = (log_sum(self._terms(self._deviations, k)) for k in (order, 2 * order))
        return float(np.exp(double - 2 * single + log_sum(self.log_ratios)))

    def _is_finite(self, order: int) -> bool:
        in_doubt = [each for each in YARDSTICKS if not each.has_moment(self.problem, order)]
        if WEIGHTED_LOSS not in in_doubt:
            bound = self._envelope([each for each in YARDSTICKS if each not in in_doubt])
            if (self._deviations <= _ROUNDING * bound).all():
                return True
        edge = np.unique([self._edges[each] for each in (MEAN_WEIGHT, *in_doubt)])
        edge = edge[self.log_ratios[edge] < _RARE]

        # The negative control: where a yardstick lacks the moment, its terms must not die away.
        # If they do, the boost has not reached that tail, and says nothing about it.
        unreached = [each for each in in_doubt if self._die_away(self._spreads[each], order, edge)]
        # Terms that outgrow the plain estimator's can seem to die away too, and yet diverge.
        for each in {*unreached, WEIGHTED_LOSS}:
            power = self._growth[each].most
            if power and not each.has_moment(self.problem, order * power):
                return False
        if order * self._pole_shape([each for each in YARDSTICKS if each not in unreached]) >= 1:
            return False

        is_dominated = (self._is_dominated(order, slack, edge) for slack in _SLACKS)
        if any(map(self._keeps_pace, in_doubt)):
            # The plain estimator keeps pace with the weights on wrong labels, and has more moments.
            return WEIGHTED_LOSS not in in_doubt and any(is_dominated)
        return self._die_away(self._deviations, order, edge) or any(is_dominated)

    def _is_dominated(self, order: int, slack: float, edge: Indices) -> bool:
        """Whether it is yardsticks times a factor, which have moments enough between them.

        This decides the orders close to the tail index, whose terms die away too slowly to see.
        """
        known = [each for each in YARDSTICKS if each.has_moment(self.problem, order * slack)]
        factor = self._deviations / self._envelope(known)
        return self._die_away(factor, order * slack / (slack - 1), edge)

    def _keeps_pace(self, yardstick: Yardstick) -> bool:
        edge = self._edges[yardstick]
        size = self._envelope([yardstick])[edge]
        is_far_out = np.median(size) > _FAR_OUT * self._unit
        return bool(is_far_out and np.median(self._deviations[edge] / size) > 1 / _PACE)

    @np.errstate(divide="ignore")
    def _die_away(self, values: Floats, order: float, edge: Indices) -> bool:
        terms = self._terms(values, order)
        return bool(log_sum(terms[edge]) <= math.log(_DIED_AWAY) + log_sum(terms))

    def _terms(self, values: Floats, order: float) -> Floats:
        """The logarithms of L · values^order."""
        return self.log_ratios + order * np.log(values)

    def _pole_shape(self, yardsticks: Sequence[Yardstick]) -> float:
        """An upper limit on 1 / tail index, by Hill's estimator, of what no yardstick explains."""
        excess = (self._deviations / self._envelope(yardsticks))[self._ordinary]
        far = np.sort(excess[excess > _UNEXPLAINED])[-_MOST_FITTED - 1 :]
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

    def _centred(self, values: Floats) -> Floats:
        return values - float(np.median(values[self._ordinary]))

    @cached_property
    def _ordinary(self) -> Flags:
        return self.log_ratios > _ORDINARY

    @cached_property
    def _is_enough(self) -> bool:
        return bool(np.count_nonzero(self._ordinary) >= _LEAST_EDGE)

    @cached_property
    def _deviations(self) -> Floats:
        return np.abs(self._centred(self.estimates))

    @cached_property
    def _spreads(self) -> dict[Yardstick, Floats]:
        """The yardsticks' own deviations."""
        return {each: np.abs(self._centred(size)) for each, size in self.sizes.items()}

    @cached_property
    def _unit(self) -> float:
        typical = (self._deviations, self.sizes[LARGEST_LOSS])
        return max(float(np.median(each[self._ordinary])) for each in typical) or 1.0

    @cached_property
    def _edges(self) -> dict[Yardstick, Indices]:
        return {each: _largest(size) for each, size in self.sizes.items()}

    @cached_property
    def _growth(self) -> dict[Yardstick, Growth]:
        # Where one row outweighs the rest, this is its loss.
        weighted, weights = self._spreads[WEIGHTED_LOSS], self._spreads[MEAN_WEIGHT]
        losses = np.divide(weighted, weights, out=np.zeros_like(weights), where=weights > 0)
        return {
            each: Growth.fit(self._spreads[each][edge], self._deviations[edge], losses[edge])
            for each, edge in self._edges.items()
        }


def _largest(values: Floats) -> Indices:
    count = max(int(_EDGE_SHARE * len(values)), _LEAST_EDGE)
    return np.argpartition(values, -count)[-count:]
