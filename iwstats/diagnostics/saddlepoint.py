"""Quantiles of the Bayesian bootstrap of a weighted mean, with no random numbers.

With independent Gamma draws G, the mean Σ G w x / Σ G w is under t when Σ G w (x − t) is under 0.
That sum has the cumulant function K(s) = −Σ shape · ln(1 − s w (x − t)), so the saddlepoint formula
r* = r + ln(u/r)/r gives the probability as Φ(r*), in a few passes over the rows.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from iwstats.arrays import Floats

# The step that falls under this is still taken, which leaves a far smaller error.
_RTOL = 1e-6
_MOST_STEPS = 100


@dataclass(frozen=True, eq=False)
class AddedRow:
    """A row that joins each data set, and counts as `copies` rows, which may be a fraction."""

    value: Floats
    weight: Floats | float
    copies: Floats | float


def upper_quantile(values: Floats, weights: Floats, added: AddedRow, z: Floats | float) -> Floats:
    """For each line, the quantile of the mean at the probability Φ(z), or its centre if more.

    The added row's value must not lie under the weighted mean of the others.
    """
    values = _append(values, added.value)
    weights = _append(weights, added.weight)
    shapes = np.ones_like(values)
    shapes[:, -1] = added.copies

    weights /= weights.max(axis=1, keepdims=True)
    shares = shapes * weights
    centre: Floats = dot(shares, values) / shares.sum(axis=1)
    values -= centre[:, None]
    span = values.max(axis=1)
    # On the other lines the mean can only be the centre.
    varies = (span > 0) & (values.min(axis=1) < 0)
    if not varies.all():
        values, weights, shapes = values[varies], weights[varies], shapes[varies]
    values /= span[varies, None]
    # At the very centre r* is 0/0. The search takes NaN as "too low".
    with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
        found = _Bootstrap(values, weights, shapes).quantile(np.broadcast_to(z, len(span))[varies])
    centre[varies] += span[varies] * found
    return centre


def dot(a: Floats, b: Floats) -> Floats:
    """Each line's inner product. Not by BLAS, whose bits depend on its number of threads."""
    products: Floats = np.einsum("ij,ij->i", a, b)
    return products


def _append(lines: Floats, last: Floats | float) -> Floats:
    return np.column_stack([lines, np.broadcast_to(last, len(lines))])


class _Bootstrap:
    """The law of the mean, for values whose centre is 0 and whose largest is 1."""

    def __init__(self, values: Floats, weights: Floats, shapes: Floats) -> None:
        self.values, self.weights, self.shapes = values, weights, shapes
        self.terms = weights * values
        self.work = np.empty_like(values)
        self.total = dot(shapes, weights)
        self.variance = self._sum_of_products(self.terms, self.terms)
        # The saddlepoint grows nearly in step with t, so each one starts from the last.
        self.saddlepoint_over_t = self.total / self.variance

    def quantile(self, z: Floats) -> Floats:
        def excess(t: Floats) -> tuple[Floats, Floats]:
            score, slope = self._normal_score(t)
            return score - z, slope

        return _root(excess, start=z * np.sqrt(self.variance) / self.total)

    def _normal_score(self, t: Floats) -> tuple[Floats, Floats]:
        """r* at t, and the slope of r, which is close to that of r*."""
        terms, work = self.terms, self.work
        np.subtract(self.values, t[:, None], out=terms)
        terms *= self.weights
        # In units of the largest term, K has its pole at a tilt of 1.
        largest = terms.max(axis=1)
        terms /= largest[:, None]
        tilt = _root(self._derivatives, start=self.saddlepoint_over_t * t * largest)
        self.saddlepoint_over_t = tilt / (t * largest)

        u = tilt * np.sqrt(self._derivatives(tilt)[1])
        tilted_total = self.total + tilt * self._sum_of_products(self.weights, work)
        np.multiply(terms, -tilt[:, None], out=work)
        r = np.sqrt(2 * dot(self.shapes, np.log1p(work, out=work)))
        return r + np.log(u / r) / r, tilt * tilted_total / (largest * r)

    def _derivatives(self, tilt: Floats) -> tuple[Floats, Floats]:
        """K′ and K″. It leaves each term / (1 − tilt · term) in `work`."""
        work = np.multiply(self.terms, -tilt[:, None], out=self.work)
        work += 1
        np.divide(self.terms, work, out=work)
        return dot(self.shapes, work), self._sum_of_products(work, work)

    def _sum_of_products(self, a: Floats, b: Floats) -> Floats:
        sums: Floats = np.einsum("ij,ij,ij->i", self.shapes, a, b)
        return sums


def _root(function: Callable[[Floats], tuple[Floats, Floats]], start: Floats) -> Floats:
    """Newton's method on functions that rise between 0 and 1, with bisection as its guard."""
    low, high = np.zeros_like(start), np.ones_like(start)
    x = np.where((low < start) & (start < high), start, 0.5)
    done = np.zeros(len(x), bool)
    for _ in range(_MOST_STEPS):
        value, slope = function(x)
        is_above = value > 0
        low = np.where(is_above, low, x)
        high = np.where(is_above, x, high)
        step = x - value / slope
        # Near the pole at 1 Newton's steps are short although the root is far.
        tolerance = np.maximum(_RTOL * np.minimum(x, 1 - x), np.spacing(x))
        is_close = abs(step - x) <= tolerance
        is_inside = (low < step) & (step < high)
        step = np.where(is_close | is_inside, step, (low + high) / 2)
        x = np.where(done, x, step)
        done |= is_close | (high - low <= tolerance)
        if done.all():
            break
    return x
