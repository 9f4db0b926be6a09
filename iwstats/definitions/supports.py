"""Where a density is positive, whatever its distribution says."""

import math
from collections.abc import Callable

import numpy as np

from iwstats.arrays import Floats

_STEPS = 2.0 ** np.arange(-2, 30, 0.25)  # in spreads from the centre
_ZOOMS, _POINTS = 11, 33  # together they find an edge to the last bit
_NEAR, _NEARER = 1e-3, 1e-6  # in spreads from an edge
# Log densities, in units of the spread: over the first one is not faint, and under the second it
# is about to underflow.
_LOG_SIZABLE, _LOG_UNDERFLOWING = -18, -650
_DIGITS = 12  # an edge is rounded, so that it can equal the edge of another distribution


def true_end(
    logpdf: Callable[[Floats], Floats], centre: float, spread: float, stated: float
) -> float:
    """The point on the way from the centre to a stated end past which the density stays zero."""
    side = math.copysign(1, stated - centre)
    room = abs(stated - centre) - _NEARER * spread
    distances = np.append(0, spread * _STEPS)
    x = centre + side * np.unique(np.minimum(distances, room))
    for _ in range(_ZOOMS + 1):
        positive = np.flatnonzero(logpdf(x) > -np.inf)
        if not len(positive) or positive[-1] == len(x) - 1:
            return stated
        x = np.linspace(x[positive[-1]], x[positive[-1] + 1], _POINTS)
    # At a true edge the density drops from a fair size, or falls as a power of the distance.
    # One that only underflows or rounds to zero does neither.
    near, nearer = logpdf(x[0] - side * spread * np.array([_NEAR, _NEARER])) + math.log(spread)
    if nearer > _LOG_SIZABLE or (nearer > _LOG_UNDERFLOWING and near > nearer + 2):
        return round(float(x[0]), _DIGITS - math.floor(math.log10(spread))) + 0.0
    return stated
