"""Intervals for the target risk, on valid arrays with one data set a line.

Each limit is a quantile of the Bayesian bootstrap with one added row, which stands for the tail
that the sample missed: it has the largest weight seen, and an extreme loss on that limit's side.
docs/calibration.md measures the constants below, and shows where they fail.
"""

import math
from typing import NamedTuple

import numpy as np

from iwstats import estimators
from iwstats.arrays import Floats
from iwstats.diagnostics.saddlepoint import dot, upper_quantile

Bounds = tuple[float, float]

# With no more effective rows than this, a sample says nothing of its own spread.
FEWEST_ROWS = 2


class _Side(NamedTuple):
    sign: int
    mass: float
    least_reach: float


# Losses are skewed to the right, so the least one seen lies close to the estimate.
_SIDES = _Side(-1, mass=0.7, least_reach=1), _Side(1, mass=0.8, least_reach=0)


def overreach(effective_size: Floats | float) -> Floats:
    """The share by which the added row outdoes the extreme seen, as few rows show no extremes."""
    return 5 / np.maximum(np.subtract(effective_size, 1), 1)


def limits(
    loss: Floats, weights: Floats, tail: float, bounds: Bounds | None = None, exact: bool = False
) -> tuple[Floats, Floats]:
    """The lower and upper limits, each meant to be wrong with probability `tail`.

    Without `bounds`, a loss that is never negative in the sample is taken never to be.
    """
    counted = weights > 0
    least = loss.min(axis=1, where=counted, initial=math.inf)
    most = loss.max(axis=1, where=counted, initial=-math.inf)
    floor, ceiling = bounds or (np.where(least < 0, -math.inf, 0.0), math.inf)
    # Scaling by a power of two is exact, and keeps differences of losses from overflowing.
    known = [abs(bound) for bound in bounds or () if math.isfinite(bound)]
    unit = np.ldexp(0.5, np.frexp(np.maximum(np.maximum(-least, most), max([0, *known])))[1])
    loss = loss.clip(least[:, None], most[:, None]) / unit[:, None]
    least, most = least / unit, most / unit
    estimate = estimators.self_normalized(loss, weights).clip(least, most)
    loss -= estimate[:, None]
    size = estimators.effective_sample_size(weights)
    reach = overreach(size)
    margin = _exact_margin if exact else _scale_free_margin

    def limit(side: _Side, seen: Floats, edge: Floats | float) -> Floats:
        with np.errstate(over="ignore"):
            room = abs(edge / unit - estimate)
        if bounds and math.isfinite(bounds[side.sign > 0]):
            # A whole row at the bound gives Clopper and Pearson's limits for unweighted 0-1 loss.
            distance, mass, blind = room, 1.0, room == 0
        else:
            stretched = abs(seen - estimate) * (1 + np.maximum(reach, side.least_reach))
            distance = np.minimum(np.maximum(stretched, reach * (most - least) / 2), room)
            mass, blind = side.mass, (distance == 0) | (size <= FEWEST_ROWS)
        values = loss / np.where(blind, math.inf, side.sign * distance)[:, None]
        found = estimate + side.sign * distance * margin(values, weights, mass, tail)
        with np.errstate(over="ignore"):
            return np.where(blind, edge, (found * unit).clip(floor, ceiling))

    return limit(_SIDES[0], least, floor), limit(_SIDES[1], most, ceiling)


def _scale_free_margin(values: Floats, weights: Floats, mass: float, tail: float) -> Floats:
    return upper_quantile(values, weights / weights.max(axis=1, keepdims=True), mass, tail)


def _exact_margin(values: Floats, weights: Floats, mass: float, tail: float) -> Floats:
    """Bootstrap the mean of w (x − c) + c, which is the risk for any c because E w = 1."""
    largest = weights.max(axis=1)
    mean = (weights.sum(axis=1) + mass * largest) / (weights.shape[1] + mass)
    centred, added = weights - mean[:, None], largest - mean
    # The c of least variance, with the added row counted. Left free, it overfits small samples.
    squares = dot(centred, centred) + mass * added**2
    products = dot(centred, weights * values) + mass * added * largest
    c = np.divide(products, squares, out=np.zeros_like(mean), where=squares > 0)
    c = c.clip(values.min(axis=1), values.max(axis=1))
    terms = weights * (values - c[:, None]) + c[:, None]
    centre = terms.mean(axis=1)
    distance = np.maximum(largest * (1 - c) + c, 1) - centre
    terms = (terms - centre[:, None]) / distance[:, None]
    found: Floats = centre + distance * upper_quantile(terms, np.ones_like(terms), mass, tail)
    # The self-normalised estimate, at 0, stays inside its interval.
    return found.clip(0)
