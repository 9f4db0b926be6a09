"""The terms whose means undo tail-boosted sampling."""

import numpy as np

from iwstats._kernels.elementary import exp, larger
from iwstats._kernels.jit import kernel
from iwstats.arrays import Floats


def moment_terms(
    estimates: Floats, log_ratios: Floats, centre: float, scale: float, skew: float
) -> Floats:
    """Rows L, L·d, L·(d² - 1) and L·(d³ - 3d - skew·(3d² - 1)/2) / max(1, |skew|).

    L is the likelihood ratio and d = (estimate - centre) / scale. L alone may underflow and d³
    overflow, so the powers are taken of products.
    """
    terms = np.empty((4, len(estimates)))
    _write_terms(estimates, log_ratios, centre, scale, skew, terms)
    return terms


@kernel
def _write_terms(
    estimates: Floats, log_ratios: Floats, centre: float, scale: float, skew: float, terms: Floats
) -> None:
    precision = 1.0 / scale
    shrink = 1.0 / larger(1.0, abs(skew))
    shrink_root = shrink ** (1 / 3)
    # The exponential has a loop of its own, since short chains of steps overlap better.
    for i in range(len(estimates)):
        terms[0, i] = exp(log_ratios[i] * (1 / 6))
    for i in range(len(estimates)):
        sixth_root = terms[0, i]
        cube_root = sixth_root * sixth_root
        ratio = cube_root * cube_root * cube_root
        d = cube_root * (estimates[i] - centre) * precision
        first = d * cube_root * cube_root
        second = (d * sixth_root) * (d * sixth_root) - ratio
        cube = (d * shrink_root) * (d * shrink_root) * (d * shrink_root)
        terms[0, i] = ratio
        terms[1, i] = first
        terms[2, i] = second
        terms[3, i] = cube - 3.0 * shrink * first - skew * shrink * (1.5 * second + ratio)


@kernel
def to_underestimates(ratios: Floats, estimates: Floats, threshold: float) -> None:
    """Turn each L into L · ([estimate < threshold] - 1/2), whose mean is that share less 1/2."""
    for i in range(len(ratios)):
        ratios[i] *= 0.5 if estimates[i] < threshold else -0.5
