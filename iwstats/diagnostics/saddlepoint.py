"""Quantiles of the Bayesian bootstrap of a weighted mean, with no random numbers.

With independent Gamma draws G, the mean Σ G w x / Σ G w is under t when Σ G w (x − t) is under 0.
That sum has the cumulant function K(s) = −Σ shape · ln(1 − s w (x − t)), so the saddlepoint formula
r* = r + ln(u/r)/r gives the probability as Φ(r*), in a few passes over the rows.
"""

from collections.abc import Callable

import numpy as np
from scipy import special

from iwstats.arrays import Floats

# The step that falls under this is still taken, which leaves a far smaller error.
_RTOL = 1e-6
_MOST_STEPS = 100


def upper_quantile(values: Floats, weights: Floats, mass: float, tail: float) -> Floats:
    """For each line, what the mean exceeds with probability `tail`, or its centre if that is more.

    Each row has shape 1. One added row has shape `mass`, value 1 and weight 1; no other value or
    weight is larger. The values must be centred, so that their weighted mean is 0.
    """
    z = -special.ndtri(tail)
    total = weights.sum(axis=1) + mass
    centre = mass / total
    terms, work = weights * (values - centre[:, None]), np.empty_like(values)
    variance = dot(terms, terms) + mass * (1 - centre) ** 2
    # The saddlepoint grows nearly in step with t − centre, so each one starts from the last.
    rate = total / variance

    def score(tilt: Floats) -> tuple[Floats, Floats]:
        """K′ and K″, in units of the added row's term, which puts the pole at a tilt of 1."""
        np.multiply(terms, -tilt[:, None], out=work)
        np.add(work, 1, out=work)
        np.divide(terms, work, out=work)
        added = 1 / (1 - tilt)
        return work.sum(axis=1) + mass * added, dot(work, work) + mass * added**2

    def excess(t: Floats) -> tuple[Floats, Floats]:
        """r* − z, and the slope of r, which is close to that of r*."""
        np.subtract(values, t[:, None], out=terms)
        np.multiply(terms, weights, out=terms)
        np.divide(terms, (1 - t)[:, None], out=terms)
        tilt = _root(score, np.zeros_like(t), rate * (t - centre) * (1 - t))
        rate[:] = tilt / ((t - centre) * (1 - t))
        u = tilt * np.sqrt(score(tilt)[1])
        tilted = total + tilt * (dot(weights, work) + mass / (1 - tilt))
        np.multiply(terms, -tilt[:, None], out=work)
        r = np.sqrt(2 * (np.log1p(work, out=work).sum(axis=1) + mass * np.log1p(-tilt)))
        return r + np.log(u / r) / r - z, tilt * tilted / ((1 - t) * r)

    # At the very centre r* is 0/0. The search takes NaN as "too low".
    with np.errstate(invalid="ignore", divide="ignore"):
        return _root(excess, centre, centre + z * np.sqrt(variance) / total)


def dot(a: Floats, b: Floats) -> Floats:
    """Each line's inner product. Not by BLAS, whose bits depend on its number of threads."""
    products: Floats = np.einsum("ij,ij->i", a, b)
    return products


def _root(function: Callable[[Floats], tuple[Floats, Floats]], low: Floats, x: Floats) -> Floats:
    """Newton's method on rising functions between `low` and 1, with bisection as its guard."""
    high, done = np.ones_like(x), np.zeros(len(x), bool)
    x = np.where((low < x) & (x < high), x, (low + high) / 2)
    for _ in range(_MOST_STEPS):
        value, slope = function(x)
        above = value > 0
        low, high = np.where(above, low, x), np.where(above, x, high)
        new = x - value / slope
        # Near the pole at 1 Newton's steps are short although the root is far.
        tolerance = np.maximum(_RTOL * np.minimum(x, 1 - x), np.spacing(x))
        close = abs(new - x) <= tolerance
        new = np.where(close | ((low < new) & (new < high)), new, (low + high) / 2)
        x = np.where(done, x, new)
        done |= close | (high - low <= tolerance)
        if done.all():
            break
    return x
