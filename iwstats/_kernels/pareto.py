"""Pareto smoothing (Vehtari et al., 2024), with the fit of Zhang and Stephens (2009)."""

import math

import numpy as np
from numpy.typing import NDArray

from iwstats._kernels import elementary
from iwstats._kernels.jit import Integer, allocating_kernel, inline, kernel, reduction
from iwstats.arrays import Floats

Integers = NDArray[np.int64]

FITTED, FEW_ROWS, TIED, CLIPPED = range(4)
LEAST_TAIL = 5
LEAST_ROWS = 5 * LEAST_TAIL
# Past this, 1 + t·y is t·y, so the rest of y's logarithm can be carried apart. Eight such
# factors still fit in a float.
_HUGE = 1e30


@inline
def _count_above(keys: Integers, count: Integer, level: Integer) -> int:
    above = 0
    for i in range(count):
        above += keys[i] > level
    return above


@kernel
def _prune(
    keys: Integers, rows: Integers, count: Integer, size: int, cutoff: Integer
) -> tuple[Integer, Integer]:
    """Keep the keys above the (size + 1)-th largest; return their number and that key."""
    low, high, above = cutoff, cutoff, count
    for i in range(count):
        high = max(high, keys[i])
    # Bisection on the bits: at most 63 counts, which vectorise and mind neither order nor ties.
    level = low
    while count > size and above != size and high - low > 1:
        level = low + (high - low) // 2
        above = _count_above(keys, count, level)
        low, high = (level, high) if above > size else (low, level)
    if count > size:
        level = high
    kept = np.uint64(0)
    for i in range(count):
        key = keys[i]
        cutoff = max(cutoff, key if key <= level else 0)
        keys[kept], rows[kept] = key, rows[i]
        kept += np.uint64(key > level)
    return np.int64(kept), cutoff


@inline
def _select(weights: Floats, size: int, keys: Integers, rows: Integers) -> tuple[Integer, Integer]:
    """Gather the tail in linear time. Weights rank as their bits do, and so are keyed by them."""
    count: Integer = np.int64(0)
    cutoff: Integer = np.int64(0)
    for i in range(len(weights)):
        key = np.float64(weights[i]).view(np.int64)
        if key > cutoff:
            keys[np.uint64(count)], rows[np.uint64(count)] = key, i
            count += 1
            if count == len(keys):
                count, cutoff = _prune(keys, rows, count, size, cutoff)
    return _prune(keys, rows, count, size, cutoff)


@reduction
def _fit(tail: Floats, size: Integer, quartile: float, work: Floats) -> tuple[float, float]:
    """The shape and scale of sorted exceedances, the scale in units of their first quartile."""
    y, rate, product, logs = work[0], work[1], work[2], work[3]
    excess = mean = 0.0
    for i in range(size):
        y[i] = tail[i] / quartile
        if y[i] > _HUGE:
            excess += math.log(tail[i]) - math.log(quartile) - math.log(_HUGE)
            y[i] = _HUGE
        mean += y[i] / size
    points, largest = 30 + int(math.sqrt(size)), y[size - 1]
    for j in range(points):
        rate[j] = (math.sqrt(points / (j + 0.5)) - 1) / 3 - 1 / largest
        product[j], logs[j] = 1.0, excess
    for i in range(size):
        value = y[i]
        for j in range(points):
            product[j] *= 1 + rate[j] * value
        if i % 8 == 7 or i == size - 1:
            for j in range(points):
                logs[j] += elementary.log_of_normal(product[j])
                product[j] = 1.0
    for j in range(points):
        shape = logs[j] / size
        # At a rate of 0 the law is exponential, and the ratio is its limit.
        ratio = rate[j] / shape if abs(rate[j]) * largest > 1e-8 else 1 / mean
        logs[j] = size * (elementary.log_of_normal(ratio) - shape)
    best = -math.inf
    for j in range(points):
        best = max(best, logs[j])
    total = posterior = 0.0
    for j in range(points):
        likelihood = elementary.exp(logs[j] - best)
        total += likelihood
        posterior += likelihood * rate[j]
    posterior /= total
    shape = excess
    for i in range(size):
        shape += elementary.log1p(posterior * y[i])
    # The prior is worth ten rows at a shape of 0.5.
    return (shape + 5) / (size + 10), (shape / size / posterior if posterior else mean)


@inline
def _quantile(p: float, k: float, scale: float, unit: float) -> float:
    """unit · scale · ((1 − p)^−k − 1)/k, without cancellation or early overflow."""
    g = -elementary.log_of_normal(1 - p)
    a = abs(k * g)
    ratio = (1 - elementary.exp(-a)) / a if a > 1e-4 else 1 - a / 2 + a * a / 6
    root = elementary.exp(k * g / 3 if k > 0 else 0.0)
    return unit * (scale * g * ratio) * root * root * root


@allocating_kernel
def smooth(weights: Floats, out: Floats, k: Floats, status: Integers) -> None:
    """Fit each line's tail. Unless `out` is empty, write the smoothed tail to its places there."""
    n = weights.shape[1]
    most = min(n // 5, int(3 * math.sqrt(n)))
    keys, rows = np.empty(8 * most + 1, np.int64), np.empty(8 * most + 1, np.int64)
    order, work = np.empty(most + 1, np.int64), np.empty((6, most + 40))
    tail, smoothed = work[4], work[5]
    for r in range(len(weights)):
        k[r], status[r] = math.nan, FEW_ROWS
        if n < LEAST_ROWS:
            continue
        size, key = _select(weights[r], most, keys, rows)
        cutoff: float = np.int64(key).view(np.float64)
        status[r] = TIED
        if size < LEAST_TAIL:
            continue
        # Sort by counting: size² is at most 9n. Tied rows take neighbouring places.
        for i in range(size):
            order[i] = -1
        for i in range(size):
            place = size - 1 - _count_above(keys, size, keys[i])
            while order[place] >= 0:
                place -= 1
            order[place], tail[place] = rows[i], weights[r, rows[i]] - cutoff
        largest = weights[r, order[size - 1]]
        status[r] = CLIPPED
        if not weights[r, order[size - LEAST_TAIL]] < largest < math.inf:
            continue
        quartile = tail[(size + 2) // 4 - 1]
        shape, scale = _fit(tail, size, quartile, work)
        k[r], status[r] = shape, FITTED
        if len(out) == 0:
            continue
        for i in range(size):
            value = cutoff + _quantile((i + 0.5) / size, shape, scale, quartile)
            smoothed[i] = value if value < largest else largest
        # Tied weights share the mean of their quantiles, so the order of rows has no say.
        first, value = 0, 0.0
        for i in range(size):
            value += (smoothed[i] - value) / (i + 1 - first)
            if i == size - 1 or weights[r, order[i + 1]] != weights[r, order[i]]:
                for j in range(first, i + 1):
                    out[r, order[j]] = value
                first, value = i + 1, 0.0
