"""Tail-boosted sampling from a table of cells, and the terms that undo the boost."""

import numpy as np
from numpy.typing import NDArray

from iwstats._kernels.elementary import (
    exp,
    exp_beside_one,
    log_finish,
    log_of_normal,
    log_start,
    to_bits,
)
from iwstats._kernels.generator import Words, uniforms
from iwstats._kernels.jit import kernel, reduction
from iwstats._kernels.weighing import LOG_SOURCE, SIGNAL
from iwstats.arrays import Floats

Indices = NDArray[np.int64]

# The octave grid steps by 1/16 out to 4, and from there by 1/64 of an octave.
OCTAVE_START = 4.0
OCTAVE_CELLS = 64
_OCTAVE_SHIFT = np.uint64(52 - 6)
_START_BITS = np.float64(OCTAVE_START).view(np.uint64)


@kernel
def octave_cells(x: Floats, centre: float, scale: float, half: int) -> Indices:
    """As np.searchsorted on an octave grid with `half` cells a side, from the float's bits."""
    cells = np.empty(len(x), np.int64)
    inverse = 1.0 / scale
    for i in range(len(x)):
        u = (x[i] - centre) * inverse
        far = np.int64((to_bits(abs(u) + OCTAVE_START) - _START_BITS) >> _OCTAVE_SHIFT)
        steps = min(int(far), half)
        cells[i] = half + 1 + steps if u >= 0.0 else half - steps
    return cells


@kernel
def alias_table(probabilities: Floats) -> tuple[Floats, Indices]:
    """Walker's table: slot i yields i with probability keep[i], and else alias[i]."""
    size = len(probabilities)
    keep, alias = np.empty(size), np.empty(size, np.int64)
    # One array holds both stacks: slots under 1 from the left, the others from the right.
    stacks, light, heavy = np.empty(size, np.int64), 0, size
    for i in range(size):
        keep[i], alias[i] = probabilities[i] * size, i
        if keep[i] < 1.0:
            stacks[light] = i
            light += 1
        else:
            heavy -= 1
            stacks[heavy] = i
    while light > 0 and heavy < size:
        small, large = stacks[light - 1], stacks[heavy]
        alias[small] = large
        keep[large] -= 1.0 - keep[small]
        if keep[large] < 1.0:
            stacks[light - 1] = large
            heavy += 1
        else:
            light -= 1
    return keep, alias


@kernel
def choose(key: Words, stream: int, count: int, share: float) -> Indices:
    """The positions of independent events of probability `share`, by their geometric gaps."""
    # One gap a position is always enough; six standard deviations nearly always are.
    likely = min(count, int(count * share + 6 * (count * share) ** 0.5) + 8)
    rate = 1.0 / np.log1p(-share)
    while True:
        gaps = uniforms(key, stream, likely)
        for i in range(likely):
            gaps[i] = min(log_of_normal(gaps[i]) * rate, count)
        chosen, position = np.empty(likely, np.int64), -1
        for i in range(likely):
            position += 1 + int(gaps[i])
            if position >= count:
                return chosen[:i]
            chosen[i] = position
        if likely == count:
            return chosen
        likely = count


@kernel
def redraw(
    points: Floats,
    key: Words,
    streams: tuple[int, int],
    share: float,
    table: tuple[Floats, Indices, Floats],
) -> Indices:
    """Move a share of the points into the table, and return those whose label is a fair coin.

    A slot's row holds its cell's two edges, then 1 for a fair coin or 0.
    """
    keep, alias, slots = table
    chosen = choose(key, streams[0], points.shape[1], share)
    random = uniforms(key, streams[1], 3 * len(chosen))
    fair, found = np.empty(len(chosen), np.int64), 0
    for i in range(len(chosen)):
        slot = np.uint64(random[3 * i] * len(keep))
        other = np.uint64(alias[slot])
        slot = slot if random[3 * i + 1] < keep[slot] else other
        left, right = slots[slot, 0], slots[slot, 1]
        x = left + random[3 * i + 2] * (right - left)
        points[0, chosen[i]] = x if x < right else left
        fair[found] = chosen[i]
        found += int(slots[slot, 2])
    return fair[:found]


@kernel
def table_log_ratios(
    features: Floats, noise: Floats, fair: Indices, cells: Indices, table: Floats, share: float
) -> Floats:
    """Toss the fair coins, then return ln(source / proposal) for each point.

    A cell's row holds the log densities, times `share`, of its natural and its fair-coin part.
    A fair coin is noise with mean -signal, so its ratio needs no normal CDF.
    """
    log_source, signal = features[LOG_SOURCE], features[SIGNAL]
    for i in fair:
        noise[i] -= signal[i]
    count, log_rest = len(noise), np.log1p(-share)
    ratios, others = np.empty(count), np.empty(2 * count)
    first, second = others[:count], others[count:]
    for i in range(count):
        cell = np.uint64(cells[i])
        first[i], second[i] = table[cell, 0], table[cell, 1]
    # The log of a sum of three densities, taken about the largest.
    for i in range(count):
        natural = first[i] - log_source[i]
        coin = second[i] - log_source[i] - signal[i] * (noise[i] + 0.5 * signal[i])
        high, low = (natural, coin) if natural > coin else (coin, natural)
        high, middle = (high, log_rest) if high > log_rest else (log_rest, high)
        ratios[i], first[i], second[i] = -high, middle - high, low - high
    for i in range(2 * count):
        others[i] = exp_beside_one(others[i])
    for i in range(count):
        first[i], second[i] = log_start(1.0 + first[i] + second[i])
    for i in range(count):
        ratios[i] -= log_finish(first[i], second[i])
    return ratios


@reduction
def row_sums(values: Floats) -> Floats:
    sums = np.empty(values.shape[0])
    for row in range(values.shape[0]):
        total = 0.0
        for j in range(values.shape[1]):
            total += values[row, j]
        sums[row] = total
    return sums


@kernel
def moment_terms(
    estimates: Floats, log_ratios: Floats, centre: float, scale: float, skew: float
) -> Floats:
    """Rows L, L·d, L·(d² - 1) and L·(d³ - 3d - skew·(3d² - 1)/2) / max(1, |skew|).

    L is the likelihood ratio and d = (estimate - centre) / scale. L alone may underflow and d³
    overflow, so the powers are taken of products.
    """
    terms = np.empty((4, len(estimates)))
    shrink = 1.0 / max(1.0, abs(skew))
    cube_root = shrink ** (1 / 3)
    for i in range(len(estimates)):
        sixth = exp(log_ratios[i] * (1 / 6))
        third = sixth * sixth
        ratio = third * third * third
        d = third * (estimates[i] - centre) / scale
        first, second, small = d * third * third, (d * sixth) * (d * sixth) - ratio, d * cube_root
        terms[0, i], terms[1, i], terms[2, i] = ratio, first, second
        terms[3, i] = (
            small * small * small - 3.0 * shrink * first - skew * shrink * (1.5 * second + ratio)
        )
    return terms
