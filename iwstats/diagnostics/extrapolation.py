"""How the loss climbs toward the part of the target that a sample did not reach.

A row's rarity is −ln of the share of target rows that weigh at least as much. Only the order of
the weights enters, so the trend does not depend on how boldly the weight model extrapolates.
"""

import math
from typing import NamedTuple

import numpy as np

from iwstats.arrays import Floats
from iwstats.diagnostics.saddlepoint import dot

# Shares of the target are told apart to one part in this many.
_STEPS = 100
# The trend is fitted to the heavier half of the target, which lies next to what was missed.
_LEAST_RARITY = math.log(2)
# This share of the median is added before logarithms are taken, to tame the heights near 0.
_OFFSET = 0.1
# A fit to rows of nearly one rarity can give any slope. Real tables have shown up to 3.
_STEEPEST = 4.0


class Trend(NamedTuple):
    """The slope of log height on rarity, and the mean height that it gives the unreached rows."""

    slope: Floats
    beyond: Floats


def rarities(weights: Floats, sorted_target: Floats) -> Floats:
    places = np.arange(1, _STEPS) * sorted_target.shape[1] // _STEPS
    levels = sorted_target[:, places]
    lighter = np.array(
        [line.searchsorted(each) for line, each in zip(levels, weights, strict=True)]
    )
    rarity: Floats = -np.log1p(-lighter / _STEPS)
    return rarity


def fit(heights: Floats, weights: Floats, rarity: Floats) -> Trend:
    """Weighted least squares for heights, which are losses above the least one."""
    weights = weights * (rarity >= np.minimum(_LEAST_RARITY, rarity.max(axis=1, keepdims=True)))
    shares = weights / weights.sum(axis=1, keepdims=True)
    centred = rarity - dot(shares, rarity)[:, None]
    offset = _OFFSET * np.median(heights, axis=1, keepdims=True)
    # Where most heights are 0, as for 0-1 loss, their mean sets the scale.
    offset = np.where(offset > 0, offset, heights.mean(axis=1, keepdims=True))
    logs = np.log(heights + offset + np.finfo(float).tiny)
    logs -= dot(shares, logs)[:, None]
    # Rounding must not pass for a spread of rarities.
    spread = dot(shares, centred**2) + np.finfo(float).eps ** 0.5
    slope = (dot(shares, centred * logs) / spread).clip(0, _STEEPEST)

    # Rarity is exponential in the target, so the rows past any rarity lie 1 past it on average.
    to_the_unreached = rarity - rarity.max(axis=1, keepdims=True) - 1
    relative_height = dot(shares, np.exp(slope[:, None] * to_the_unreached))
    return Trend(slope, dot(shares, heights) / relative_height)
