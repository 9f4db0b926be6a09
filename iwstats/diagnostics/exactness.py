"""Intervals for weights that are the true density ratio, whose mean is known to be 1."""

import functools
import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import special

from iwstats import estimators
from iwstats.arrays import Floats
from iwstats.diagnostics import missed as missing
from iwstats.diagnostics.intervals import Bounds, Limits, limits
from iwstats.diagnostics.missed import Missed
from iwstats.diagnostics.saddlepoint import AddedRow, dot, upper_quantile

# A ratio has a chance of at most 1e-100 to pass this, and beyond it squares overflow.
LARGEST_RATIO = 1e100
# How often true ratios may be doubted for their mean, on each side.
_FALSE_DOUBT = 1e-4
# Rescaled weights have a mean this close to 1.
_ROUNDING = 1e-6
# The saddlepoint formula errs by up to a twelfth of a tail probability, as Stirling's does at 1.
_SAFE_SHARE_OF_THE_TAIL = 0.9
# Exact limits do not centre on the self-normalised estimate, and can pass it. Each keeps this
# share of the default limit's distance from it, which only ever widens the interval.
_LEAST_SHARE_OF_THE_DEFAULT = 0.25


@dataclass(frozen=True, eq=False)
class Ratios:
    """Density ratios, as weights times each line's `scale`, and `zeros` more rows of weight 0."""

    weights: Floats
    scale: Floats
    zeros: int = 0

    @functools.cached_property
    def values(self) -> Floats:
        return self.padded(self.weights * self.scale[:, None])

    def padded(self, lines: Floats) -> Floats:
        return np.pad(lines, [(0, 0), (0, self.zeros)])


def is_finite(bounds: Bounds | None) -> bool:
    return bounds is not None and all(map(math.isfinite, bounds))


def exact_limits(
    loss: Floats, ratios: Ratios, missed: Missed, tail: float, bounds: Bounds | None = None
) -> tuple[Limits, NDArray[np.str_]]:
    """The limits, and for each line why its weights are not believed to be exact, or ""."""
    default = limits(loss, ratios.weights, missed, tail, bounds)
    doubts = _doubts(ratios.values, is_finite(bounds))
    is_doubted = doubts != ""
    if bounds and is_finite(bounds):
        # The guarantee must hold even where the doubt is wrong, so a doubt only widens it.
        exact = _guaranteed_limits(ratios.padded(loss), ratios.values, tail, bounds)
    else:
        margin = functools.partial(_controlled_margin, ratios)
        with np.errstate(all="ignore"):  # the doubted lines may overflow, and are not used
            controlled = limits(loss, ratios.weights, missed, tail, bounds, margin)
        exact = Limits(*np.where(is_doubted, default, controlled))

    share = np.where(is_doubted, 1.0, _LEAST_SHARE_OF_THE_DEFAULT)
    estimate = estimators.self_normalized(loss, ratios.weights)
    low, high = share * np.array(default) + (1 - share) * estimate
    return Limits(np.minimum(exact.low, low), np.maximum(exact.high, high)), doubts


def _doubts(ratios: Floats, is_bounded: bool) -> NDArray[np.str_]:
    is_too_high = _least_mean(ratios, _FALSE_DOUBT) > 1
    reasons = {"their mean is 1 to six digits, as after rescaling": _is_rescaled(ratios)}
    if is_bounded:
        # A low mean is what a severe shift gives, and the guarantee allows for it.
        reasons["their mean is too far above 1"] = is_too_high
    else:
        ones = np.ones_like(ratios)
        is_too_low = limits(ratios, ones, missing.guessed(ones), _FALSE_DOUBT).high < 1
        is_one_sided = (ratios.min(axis=1) >= 1) | (ratios.max(axis=1) <= 1)
        reasons["they are not spread around 1"] = is_one_sided
        reasons["their mean is too far from 1"] = is_too_high | is_too_low
    return np.select(list(reasons.values()), list(reasons), "")


def _is_rescaled(ratios: Floats) -> NDArray[np.bool_]:
    return np.asarray(abs(ratios.mean(axis=1) - 1) < _ROUNDING)


def _guaranteed_limits(loss: Floats, ratios: Floats, tail: float, bounds: Bounds) -> Limits:
    """w (ℓ − a) and w (b − ℓ) are never negative, and their means are R − a and b − R."""
    floor, ceiling = bounds
    # Halves, because a difference of finite numbers can overflow.
    place = (loss / 2 - floor / 2) / (ceiling / 2 - floor / 2)
    above_floor = _least_mean(ratios * place, tail).clip(0, 1)
    below_ceiling = _least_mean(ratios * (1 - place), tail).clip(0, 1)
    return Limits(
        (1 - above_floor) * floor + above_floor * ceiling,
        (1 - below_ceiling) * ceiling + below_ceiling * floor,
    )


def _least_mean(terms: Floats, tail: float) -> Floats:
    """Gaffke's lower limit for the mean of terms that are never negative: add one row at 0."""
    zero = AddedRow(np.zeros(len(terms)), weight=1.0, copies=1.0)
    z = -special.ndtri(_SAFE_SHARE_OF_THE_TAIL * tail)
    return -upper_quantile(-terms, np.ones_like(terms), zero, z)


def _controlled_margin(
    ratios: Ratios, deviations: Floats, weights: Floats, added: AddedRow, z: Floats | float
) -> Floats:
    """Bootstrap the mean of w (x − c) + c, which is the risk for any c because E w = 1."""
    x = ratios.padded(deviations)
    w = ratios.padded(weights * ratios.scale[:, None])
    added_weight = added.weight * ratios.scale

    # The c of least variance, with the added row counted. Left free, it overfits small samples.
    mean = (w.sum(axis=1) + added.copies * added_weight) / (w.shape[1] + added.copies)
    centred, added_centred = w - mean[:, None], added_weight - mean
    squares = dot(centred, centred) + added.copies * added_centred**2
    products = dot(centred, w * x) + added.copies * added_centred * added_weight * added.value
    c = (products / squares).clip(x.min(axis=1), np.minimum(x.max(axis=1), added.value))

    terms = w * (x - c[:, None]) + c[:, None]
    added_term = np.maximum(added_weight * (added.value - c) + c, added.value)
    return upper_quantile(terms, np.ones_like(terms), AddedRow(added_term, 1.0, added.copies), z)
