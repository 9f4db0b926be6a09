"""Pareto smoothing (Vehtari et al., 2024), with the fit of Zhang and Stephens (2009)."""

import math
from typing import NamedTuple

import numpy as np

from iwstats._kernels import elementary
from iwstats._kernels.elementary import from_bits, larger, signed_bits, smaller
from iwstats._kernels.jit import frozen, inline, inline_reduction, kernel
from iwstats.arrays import Floats, Indices

FITTED, FEW_ROWS, TIED, CLIPPED = range(4)
LEAST_TAIL = 5
LEAST_ROWS = 5 * LEAST_TAIL
# Past this, 1 + t·y is t·y, so the rest of y's logarithm can be carried apart. Eight such
# factors still fit in a float.
_HUGE = 1e30
_LEAST_POINTS = 30  # on the grid of rates, as in the papers
_CANDIDATES_A_PLACE = 8  # of the tail, which are gathered before the smaller ones are dropped


class _Room(NamedTuple):
    """Room for one line's work.

    Attributes
    ----------
    keys, rows
        The candidates for the tail. Weights rank as their bits do, so the bits are the keys.
    order, tail
        The tail's rows by rising weight, and how far each lies above the cutoff.
    work
        Four rows for the fit.
    """

    keys: Indices
    rows: Indices
    order: Indices
    tail: Floats
    work: Floats


def smooth(weights: Floats, out: Floats) -> tuple[Floats, Indices]:
    """Each line's k and status. Unless `out` is empty, write the smoothed tails into it."""
    lines, n = weights.shape
    k, status = np.full(lines, math.nan), np.full(lines, FEW_ROWS)
    if n >= LEAST_ROWS:
        most = min(n // 5, int(3 * math.sqrt(n)))
        keys, rows = np.empty((2, _CANDIDATES_A_PLACE * most + 1), np.int64)
        work = np.empty((4, most + _LEAST_POINTS))
        room = _Room(keys, rows, np.empty(most, np.int64), np.empty(most), work)
        _smooth_lines(frozen(weights), room, out, k, status)
    return k, status


@kernel
def _smooth_lines(weights: Floats, room: _Room, out: Floats, k: Floats, status: Indices) -> None:
    order, tail = room.order, room.tail
    for r in range(len(weights)):
        line = weights[r]
        size, cutoff = _select(line, len(tail), room.keys, room.rows)
        if size < LEAST_TAIL:
            status[r] = TIED
            continue
        _sort(line, size, cutoff, room)
        largest = line[order[size - 1]]
        if not line[order[size - LEAST_TAIL]] < largest < math.inf:
            status[r] = CLIPPED
            continue
        quartile = tail[(size + 2) // 4 - 1]
        shape, scale = _fit(tail, size, quartile, room.work)
        k[r], status[r] = shape, FITTED
        if len(out):
            for i in range(size):
                value = cutoff + _quantile((i + 0.5) / size, shape, scale, quartile)
                tail[i] = value if value < largest else largest
            _put_back(line, size, order, tail, out[r])


@inline
def _count_above(keys: Indices, count: int, level: int) -> int:
    above = 0
    for i in range(count):
        above += keys[i] > level
    return above


@inline
def _prune(keys: Indices, rows: Indices, count: int, size: int, cutoff: int) -> tuple[int, int]:
    """Keep the keys above the (size + 1)-th largest; return their number and that key."""
    low, high, above = cutoff, cutoff, count
    for i in range(count):
        high = larger(high, keys[i])
    # Bisection on the bits: at most 63 counts, which vectorise and mind neither order nor ties.
    level = low
    while count > size and above != size and high - low > 1:
        level = low + (high - low) // 2
        above = _count_above(keys, count, level)
        low, high = (level, high) if above > size else (low, level)
    if count > size:
        level = high
    kept = 0
    for i in range(count):
        key = keys[i]
        cutoff = larger(cutoff, key if key <= level else 0)
        keys[np.uint64(kept)], rows[np.uint64(kept)] = key, rows[i]
        kept += key > level
    return kept, cutoff


@inline
def _select(weights: Floats, size: int, keys: Indices, rows: Indices) -> tuple[int, float]:
    """Gather the tail in linear time, and return its length and the cutoff under it."""
    count = cutoff = start = 0
    while start < len(weights):
        # As many weights as there is room for, were all of them candidates.
        stop = smaller(len(weights), start + len(keys) - count)
        for i in range(start, stop):
            key = signed_bits(weights[np.uint64(i)])
            keys[np.uint64(count)], rows[np.uint64(count)] = key, i
            count += 1 if key > cutoff else 0
        if 2 * count > len(keys) or stop == len(weights):
            count, cutoff = _prune(keys, rows, count, size, cutoff)
        start = stop
    return count, from_bits(np.uint64(cutoff))


@inline
def _sort(weights: Floats, size: int, cutoff: float, room: _Room) -> None:
    """Fill `order` and `tail` by counting: size² is at most 9n. Ties take neighbouring places."""
    keys, rows, order, tail, _ = room
    for i in range(size):
        order[i] = -1
    for i in range(size):
        place = size - 1 - _count_above(keys, size, keys[i])
        while order[place] >= 0:
            place -= 1
        order[place], tail[place] = rows[i], weights[rows[i]] - cutoff


@inline_reduction
def _fit(tail: Floats, size: int, quartile: float, work: Floats) -> tuple[float, float]:
    """The shape and scale of sorted exceedances, the scale in units of their first quartile."""
    y, rate, product, logs = work[0], work[1], work[2], work[3]
    excess = mean = 0.0
    for i in range(size):
        y[i] = tail[i] / quartile
        if y[i] > _HUGE:
            excess += math.log(tail[i]) - math.log(quartile) - math.log(_HUGE)
            y[i] = _HUGE
        mean += y[i] / size
    points, largest = _LEAST_POINTS + np.int64(math.sqrt(size)), y[size - 1]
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
        best = larger(best, logs[j])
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


@inline
def _put_back(weights: Floats, size: int, order: Indices, smoothed: Floats, out: Floats) -> None:
    """Tied weights share the mean of their quantiles, so the order of rows has no say."""
    first, mean = 0, 0.0
    for i in range(size):
        mean += (smoothed[i] - mean) / (i + 1 - first)
        if i == size - 1 or weights[order[i + 1]] != weights[order[i]]:
            for j in range(first, i + 1):
                out[order[j]] = mean
            first, mean = i + 1, 0.0
