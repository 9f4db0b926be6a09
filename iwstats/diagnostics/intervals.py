"""Intervals for the target risk, on valid arrays with one data set a line.

Each limit is a quantile of the Bayesian bootstrap with one added row, which stands for what the
sample missed: it has a large weight, and an extreme loss on that limit's side.
docs/methods/intervals.md gives the method, and calibration.md measures the constants.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from iwstats import estimators
from iwstats.arrays import Floats
from iwstats.diagnostics import extrapolation
from iwstats.diagnostics.missed import Missed, tail_odds
from iwstats.diagnostics.saddlepoint import AddedRow, dot, upper_quantile

Bounds = tuple[float, float]
# From deviations, weights, an added row and a normal score, how far out a limit lies.
Margin = Callable[[Floats, Floats, AddedRow, Floats | float], Floats]

# With no more effective rows than this, a sample says nothing of its own spread.
FEWEST_ROWS = 2
# Few rows show no extremes, so the added row outdoes them by this over the effective rows.
_REACH_OF_FEW_ROWS = 5.0
# A heavy tail of losses adds this much reach, times its odds and over the root of the rows.
_REACH_OF_A_LOSS_TAIL = 13.0
# The added row's loss starts from the mean of the most extreme rows. They weigh this share of what
# was missed, but no less than the heaviest row, and otherwise no more than this share of all rows.
_EXTREME_OF_THE_MISSED = 0.5
_EXTREME_OF_ALL = 0.25
# Past this shape Pareto fits are unreliable at any size (Vehtari et al., 2024).
LARGEST_RELIABLE_SHAPE = 0.7


class Limits(NamedTuple):
    low: Floats
    high: Floats


@dataclass(frozen=True)
class _Side:
    """The added row where the loss has no bound: how many rows it counts as, and how near it is."""

    sign: int
    copies: float
    least_reach: float
    least_factor: float


# Losses are skewed to the right, so the least ones seen lie close to the estimate.
_LOWER = _Side(-1, copies=0.7, least_reach=1, least_factor=0.9)
_UPPER = _Side(1, copies=0.8, least_reach=0, least_factor=0.35)


def limits(
    loss: Floats,
    weights: Floats,
    missed: Missed,
    tail: float,
    bounds: Bounds | None = None,
    margin: Margin = upper_quantile,
) -> Limits:
    """The lower and upper limits, each meant to be wrong with probability `tail`.

    Without `bounds`, a loss that is never negative in the sample is taken never to be.
    """
    stated = [bound for bound in bounds or () if math.isfinite(bound)]
    rows = _SortedRows(loss, weights, stated)
    floor, ceiling = bounds or (np.where(loss.min(axis=1) < 0, -math.inf, 0.0), math.inf)
    z = -special.ndtri(tail) * missed.noise

    def limit(side: _Side, edge: Floats | float) -> Floats:
        with np.errstate(over="ignore"):
            room = abs(edge / rows.unit - rows.estimate)
        if bounds and edge in stated:
            # A whole row at the bound gives Clopper and Pearson's limits for unweighted 0-1 loss.
            distance, copies = room, 1.0
            is_at_edge = room == 0
        else:
            distance = rows.distance(side, missed)
            is_open = (missed.is_too_much | np.isinf(distance)) & np.isinf(edge)
            distance, copies = np.minimum(distance, room), side.copies
            is_at_edge = is_open | (distance == 0) | (rows.effective_size <= FEWEST_ROWS)
        # The lines at the edge are not used, but need a row that the bootstrap can take.
        distance = np.where(is_at_edge, 1.0, distance)
        added = AddedRow(distance, missed.weight, np.maximum(copies, missed.copies))
        found = margin(side.sign * rows.deviations, rows.weights, added, z)
        with np.errstate(over="ignore"):
            found = (rows.estimate + side.sign * found) * rows.unit
        return np.where(is_at_edge, edge, found.clip(floor, ceiling))

    return Limits(limit(_LOWER, floor), limit(_UPPER, ceiling))


def reach_of_few_rows(effective_size: Floats) -> Floats:
    return _REACH_OF_FEW_ROWS / np.maximum(effective_size - 1, 1)


def unit_of(largest: Floats) -> Floats:
    """A power of two near `largest`. Dividing by it is exact, and keeps differences finite."""
    unit: Floats = np.ldexp(0.5, np.frexp(largest)[1])
    return unit


class _SortedRows:
    """The rows by rising loss, as deviations from the estimate in multiples of `unit`."""

    def __init__(self, loss: Floats, weights: Floats, bounds: list[float]) -> None:
        self.order = order = loss.argsort(axis=1)
        self.weights = np.take_along_axis(weights, order, axis=1)
        loss = np.take_along_axis(loss, order, axis=1)
        largest_bound = max(map(abs, bounds), default=0.0)
        self.unit = unit_of(abs(loss[:, [0, -1]]).max(axis=1, initial=largest_bound))
        loss /= self.unit[:, None]
        self.estimate = estimators.self_normalized(loss, self.weights).clip(loss[:, 0], loss[:, -1])
        self.deviations = loss - self.estimate[:, None]
        self.effective_size: Floats = estimators.effective_sample_size(weights)

    def distance(self, side: _Side, missed: Missed) -> Floats:
        """How far from the estimate the added row's loss lies. It is infinite if none can tell."""
        # The most extreme rows on this side come first.
        deviations = side.sign * self.deviations[:, :: -side.sign]
        weights = self.weights[:, :: -side.sign]
        extreme = _mean_of_the_extreme(deviations, weights, missed)
        heights = deviations - deviations[:, -1:]

        few_rows = reach_of_few_rows(self.effective_size)
        odds = tail_odds(_raised_shape(heights), LARGEST_RELIABLE_SHAPE)
        loss_tail = _REACH_OF_A_LOSS_TAIL * odds / math.sqrt(heights.shape[1])
        reach = np.maximum(few_rows, side.least_reach) + loss_tail
        # A few rows with one extreme on the other side could as well have had it on this one.
        mirrored = few_rows * heights[:, 0] / 2
        distance: Floats = extreme * (1 + reach) * (1 + missed.reach)
        if missed.frontier is None:
            return distance.clip(mirrored)

        places = np.take_along_axis(missed.frontier.places, self.order, axis=1)[:, :: -side.sign]
        outlook = extrapolation.outlook(heights, weights, missed.frontier._replace(places=places))
        # The more was missed, the less a mild outlook is to be trusted.
        distance *= np.maximum(outlook.factor, side.least_factor + missed.share)
        least = np.max([mirrored, extreme, outlook.least_height + deviations[:, -1]], axis=0)
        return np.where(outlook.is_too_far, np.inf, np.maximum(distance, least))


def _raised_shape(heights: Floats) -> Floats:
    """The Pareto shape of the heights' tail, raised by half its standard error."""
    n = heights.shape[1]
    # The fit needs a value above 0, even where all are equal.
    shape: Floats = estimators.pareto_k(heights + np.finfo(float).tiny)
    # It reads this many rows, and its prior is worth ten more.
    fitted_rows = min(n // 5, 3 * math.sqrt(n)) + 10
    return shape + (1 + shape) / math.sqrt(fitted_rows) / 2


def _mean_of_the_extreme(values: Floats, weights: Floats, missed: Missed) -> Floats:
    """The weighted mean of the first rows, the last of which may be taken in part."""
    amount = _EXTREME_OF_THE_MISSED * missed.copies * missed.weight
    amount = np.minimum(amount, _EXTREME_OF_ALL * weights.sum(axis=1))
    amount = np.maximum(amount, weights.max(axis=1))
    before = weights.cumsum(axis=1) - weights
    taken = np.clip(amount[:, None] - before, 0, weights)
    mean: Floats = dot(taken, values) / amount
    return mean
