"""Whether weights that were declared exact can be density ratios, whose mean is 1."""

import numpy as np
from numpy.typing import NDArray

from iwstats.arrays import Floats
from iwstats.diagnostics.intervals import limits

# A ratio has a chance of at most 1e-100 to pass this, and beyond it squares overflow.
_LARGEST = 1e100


def doubts(weights: Floats) -> NDArray[np.str_]:
    """For each line, why its weights are not believed to be exact, or the empty string."""
    weights = weights.clip(max=_LARGEST)
    least, mean, most = weights.min(axis=1), weights.mean(axis=1), weights.max(axis=1)
    low, high = limits(weights, np.ones_like(weights), tail=1e-4)
    reasons = {
        "they are not spread around 1": (least >= 1) | (most <= 1) | (most == _LARGEST),
        "their mean is 1 to six digits, as after rescaling": abs(mean - 1) < 1e-6,
        "their mean is too far from 1": (low > 1) | (high < 1),
    }
    return np.select(list(reasons.values()), list(reasons), "")
