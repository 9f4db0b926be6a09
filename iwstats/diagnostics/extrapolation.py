"""How large the loss may be in the part of the target that a sample did not reach.

Rows are placed along the log of their weight. That is close to a line through the features, so
the places of the target rows tell how far beyond the sample they lie.
docs/methods/intervals.md gives the method, and calibration.md measures the constants.
"""

from typing import NamedTuple

import numpy as np

from iwstats.arrays import Flags, Floats
from iwstats.diagnostics.saddlepoint import dot

# Differences of log weight under this may be the noise of a fit, and are no unit of distance.
_NOISE_OF_A_LOG_WEIGHT = 0.25
# No one target row counts as farther out than this, not even one of infinite weight.
_FARTHEST = 100.0
# An unreached share under this matters so little that its depth counts only in part.
_SMALL_SHARE = 0.003

# This share of the mean height is added before logarithms are taken, to tame the heights near 0.
_OFFSET = 0.3
# Places have a variance of about 0.06. Adding this keeps rows of nearly one place from any slope.
_RIDGE = 0.003
# A few rows can give any slope, so it is held to these.
_SLOPES = (-2.0, 5.0)
# Past these, a higher ninth decile or a lower median says nothing more.
_LARGEST_SPREAD = 2.2
_LARGEST_SKEW = 30.0

# These give the narrowest limits that kept the coverage on the tuned tables.
_BASE_FACTOR = 1 / 3
_FACTOR_PER_DEPTH = 0.35
# Past this product of depth, climb and the root of the skew, the loss could be anything.
_LARGEST_HAZARD = 10.0

_TINY = np.finfo(float).tiny
# Places this close are equal.
_ROUNDING = 1e-6


class Frontier(NamedTuple):
    """Where the sample ends, and how far the target goes on.

    Attributes
    ----------
    places
        Each row's log weight, scaled to 0 at the sample's median and 1 at its largest.
    depth
        The root mean square of the distances by which the unreached target rows lie beyond 1.
    """

    places: Floats
    depth: Floats


class Outlook(NamedTuple):
    """What the sample's losses suggest of those beyond the frontier.

    Attributes
    ----------
    factor
        How many times farther out the added row lies.
    least_height
        The height under which it never lies.
    is_too_far
        Whether only a bound on the loss can give a limit.
    """

    factor: Floats
    least_height: Floats
    is_too_far: Flags


def frontier(weights: Floats, target: Floats) -> Frontier:
    with np.errstate(divide="ignore"):
        logs, target_logs = np.log(weights.clip(_TINY)), np.log(target)
    middle = np.median(logs, axis=1, keepdims=True)
    largest = logs.max(axis=1, keepdims=True)
    span = largest - middle
    places = (logs - middle) / np.where(span > 0, span, 1)

    beyond = ((target_logs - largest) / (span + _NOISE_OF_A_LOG_WEIGHT)).clip(0, _FARTHEST)
    count = np.count_nonzero(beyond > _ROUNDING, axis=1).clip(_SMALL_SHARE * target.shape[1])
    return Frontier(places, np.sqrt(dot(beyond, beyond) / count))


def outlook(heights: Floats, weights: Floats, frontier: Frontier) -> Outlook:
    """The outlook for heights, which are losses above the least one, the largest first."""
    # Where most heights are 0, as for hinge loss, it is the others that show the shape.
    is_positive = heights > 0
    last = (np.count_nonzero(is_positive, axis=1) - 1).clip(0)
    lines = np.arange(len(heights))
    median, ninth_decile = heights[lines, last // 2], heights[lines, last // 10]
    mean = dot(weights, heights) / (weights.sum(axis=1, where=is_positive) + _TINY) + _TINY

    growth = climb(heights, weights, frontier.places)
    # Rare huge losses lift the mean above the decile. A sample that holds them has less to fear.
    spread = np.minimum(ninth_decile / mean, _LARGEST_SPREAD)
    factor = _BASE_FACTOR * spread * growth * (1 + _FACTOR_PER_DEPTH * frontier.depth)
    # A skewed loss, such as a squared error, grows faster with distance than an even one.
    skew = mean / np.maximum(median, mean / _LARGEST_SKEW)
    hazard = frontier.depth * growth * np.sqrt(skew)
    return Outlook(factor, ninth_decile, is_too_far=hazard > _LARGEST_HAZARD)


def climb(heights: Floats, weights: Floats, places: Floats) -> Floats:
    """How many times the heights grow over half the way from the median row to the heaviest.

    It is fitted by least squares to the heavier half, which lies next to what was missed.
    """
    offset = _OFFSET * dot(weights, heights) / weights.sum(axis=1) + _TINY
    logs = np.log(heights + offset[:, None])
    is_heavy = places >= np.median(places, axis=1, keepdims=True) - _ROUNDING
    shares = is_heavy / is_heavy.sum(axis=1, keepdims=True)
    centred = places - dot(shares, places)[:, None]
    slope = dot(shares, centred * logs) / (dot(shares, centred**2) + _RIDGE)
    growth: Floats = np.exp(slope.clip(*_SLOPES) / 2)
    return growth
