"""Central moments that neither cancel nor overflow, and the rule that merges them.

A state holds standardised moments, which fit in a float whatever the scale of the data. A table
holds the leading fields of many states, one a column.
"""

import math

import numpy as np

from iwstats._kernels.elementary import from_bits, larger, signed_bits, smaller
from iwstats._kernels.jit import frozen, inline, inline_reduction, kernel, linking_kernel
from iwstats._kernels.scratch import TILE, scratch
from iwstats.arrays import Floats

# The true mean is MEAN + RESIDUAL. Field k + 1 holds the standardised moment of order k.
MEAN, RESIDUAL, VARIANCE, STD, THIRD, FOURTH, FIFTH, SIXTH, MINIMUM, MAXIMUM, COUNT = range(11)
_BLOCK = 8192  # terms in one sum
_FEW = 16  # values that give a first centre
_MAGNITUDE = 2**63 - 1  # the bits of a float but for its sign
_LEAST_FLOAT = math.ulp(0.0)

Powers = tuple[float, float, float, float, float, float]
Tiles = tuple[Floats, Floats, Floats, Floats, Floats]


@inline
def _deviation(x: float, scale: float, centre: float) -> float:
    # A function of its own, so that the subtraction is not reordered into a sum.
    return x * scale - centre


@inline_reduction
def _powers(x: Floats, start: int, n: int, scale: float, centre: float) -> Powers:
    s1 = s2 = s3 = s4 = s5 = s6 = 0.0
    for i in range(n):
        d = _deviation(x[np.uint64(start + i)], scale, centre)
        square = d * d
        cube = square * d
        s1 += d
        s2 += square
        s3 += cube
        s4 += square * square
        s5 += square * cube
        s6 += cube * cube
    return s1, s2, s3, s4, s5, s6


@inline
def _centre(x: Floats, start: int, n: int, scale: float) -> float:
    """The mean, taken about the first value so that it is exact for a constant."""
    first: float = x[np.uint64(start)] * scale
    return first + _powers(x, start, n, scale, first)[0] * (1.0 / n)


@inline
def _shifted(m: Powers, d: float) -> Powers:
    """The moments of x + d from those of x, by the binomial theorem."""
    m1, m2, m3, m4, m5, m6 = m
    return (
        m1 + d,
        m2 + d * (2 * m1 + d),
        m3 + d * (3 * m2 + d * (3 * m1 + d)),
        m4 + d * (4 * m3 + d * (6 * m2 + d * (4 * m1 + d))),
        m5 + d * (5 * m4 + d * (10 * m3 + d * (10 * m2 + d * (5 * m1 + d)))),
        m6 + d * (6 * m5 + d * (15 * m4 + d * (20 * m3 + d * (15 * m2 + d * (6 * m1 + d))))),
    )


@inline
def _mix(a: Powers, p: float, b: Powers, q: float) -> Powers:
    return (
        p * a[0] + q * b[0],
        p * a[1] + q * b[1],
        p * a[2] + q * b[2],
        p * a[3] + q * b[3],
        p * a[4] + q * b[4],
        p * a[5] + q * b[5],
    )


@inline
def _powers_in_blocks(
    x: Floats, first: int, n: int, scale: float, centre: float, factor: float
) -> Powers:
    """`factor` times the sums of powers. One long sum would lose digits."""
    m = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
    for start in range(0, n, _BLOCK):
        sums = _powers(x, first + start, smaller(_BLOCK, n - start), scale, centre)
        m = _mix(m, 1.0, sums, factor)
    return m


@inline
def _standardized(m: Powers, unit: float) -> Powers:
    """The fields from VARIANCE to SIXTH, given moments in `unit`s about a point near the mean."""
    _, m2, m3, m4, m5, m6 = _shifted(m, -m[0])
    std = np.sqrt(m2)
    r = 1.0 / np.float64(m2)
    odd, even = r * (r * std), r * r
    return m2 * unit * unit, std * unit, m3 * odd, m4 * even, m5 * odd * r, m6 * even * r


@inline
def _two_sum(a: float, b: float) -> tuple[float, float]:
    """The rounded sum, and what the rounding lost."""
    total = a + b
    part = total - a
    return total, (a - (total - part)) + (b - part)


@inline
def _ordered(bits: np.int64) -> np.int64:
    """Maps a float's bits to an integer of the same rank, and back: integer extremes vectorise."""
    return bits ^ ((bits >> 63) & _MAGNITUDE)


def summarize(x: Floats) -> Floats:
    """The state of a vector. Its moments are NaN if it is empty or holds a non-finite value."""
    _summarize(frozen(x), state := np.empty(COUNT + 1))
    return state


@kernel
def _summarize(x: Floats, state: Floats) -> None:
    n = len(x)
    for k in range(COUNT):
        state[k] = math.nan
    state[COUNT] = n
    if n == 0:
        return
    low, high = np.int64(_MAGNITUDE), np.int64(-_MAGNITUDE)
    for i in range(n):
        rank = _ordered(signed_bits(x[i]))
        low, high = smaller(low, rank), larger(high, rank)
    state[MINIMUM] = from_bits(np.uint64(_ordered(low)))
    state[MAXIMUM] = from_bits(np.uint64(_ordered(high)))
    # A power of two scales exactly.
    exponent = math.frexp(larger(-state[MINIMUM], state[MAXIMUM]))[1]
    unit = math.ldexp(1.0, smaller(larger(exponent, -1000), 1000))
    centre = _centre(x, 0, n, 1 / unit)
    m = _powers_in_blocks(x, 0, n, 1 / unit, centre, 1 / n)
    state[MEAN], state[RESIDUAL] = _two_sum(centre * unit, m[0] * unit)
    state[VARIANCE], state[STD], state[THIRD], state[FOURTH], state[FIFTH], state[SIXTH] = (
        _standardized(m, unit)
    )


@inline
def _short_rows(x: Floats, n: int, first: int, rows: int, sums: Tiles) -> None:
    """Write each row's centre, and its sums of the first four powers about that."""
    centres, s1, s2, s3, s4 = sums
    for r in range(rows):
        start = (first + r) * n
        centres[r] = _centre(x, start, n, 1.0)
        s1[r], s2[r], s3[r], s4[r], _, _ = _powers(x, start, n, 1.0, centres[r])


@inline
def _row_powers(x: Floats, start: int, n: int, centre: float) -> Powers:
    if n > _BLOCK:
        return _powers_in_blocks(x, start, n, 1.0, centre, 1.0)
    return _powers(x, start, n, 1.0, centre)


@inline
def _any_rows(x: Floats, n: int, first: int, rows: int, sums: Tiles) -> None:
    """As `_short_rows`. A few values mostly give a centre near enough, which saves a pass."""
    centres, s1, s2, s3, s4 = sums
    # A loop of its own, since a row's powers would otherwise wait for its centre.
    few = smaller(n, _FEW)
    for r in range(rows):
        centres[r] = _centre(x, (first + r) * n, few, 1.0)
    for r in range(rows):
        start, centre = (first + r) * n, centres[r]
        for _ in range(2):
            centres[r] = centre
            s1[r], s2[r], s3[r], s4[r], _, _ = _row_powers(x, start, n, centre)
            if n <= _FEW or 4 * s1[r] * s1[r] <= n * s2[r]:
                break
            centre += s1[r] / n


@kernel
def _tabulate_unscaled(x: Floats, n: int, table: Floats) -> int:
    """Fill the table, and count the rows that need scaling. Their mean is left NaN."""
    centres, residuals = scratch(np.float64), scratch(np.float64)
    s1, s2 = scratch(np.float64), scratch(np.float64)
    s3, s4 = scratch(np.float64), scratch(np.float64)
    sums = centres, s1, s2, s3, s4
    left, p = 0, 1 / n
    for first in range(0, table.shape[1], TILE):
        rows = smaller(TILE, table.shape[1] - first)
        # A short row of known length unrolls, and the loop over rows vectorises instead.
        if n == 2:
            _short_rows(x, 2, first, rows, sums)
        elif n == 4:
            _short_rows(x, 4, first, rows, sums)
        else:
            _any_rows(x, n, first, rows, sums)
        # A loop of its own and in place, so that the roots and divisions vectorise.
        for r in range(rows):
            m = (s1[r] * p, s2[r] * p, s3[r] * p, s4[r] * p, 0.0, 0.0)
            mean, residuals[r] = _two_sum(centres[r], m[0])
            # Around an ordinary mean, deviations cannot underflow: no spread means a constant.
            is_safe = (m[1] < 1e120) & ((m[1] > 1e-120) | (abs(mean) > 1e-30))
            left += not is_safe
            centres[r] = mean if is_safe else math.nan
            s1[r], s2[r], s3[r], s4[r], _, _ = _standardized(m, 1.0)
        for field, tile in enumerate((centres, residuals, s1, s2, s3, s4)):
            for r in range(rows):
                table[field, np.uint64(first + r)] = tile[r]
    return left


@linking_kernel
def _tabulate_scaled(x: Floats, n: int, table: Floats) -> None:
    state = scratch(np.float64)
    for r in range(table.shape[1]):
        if math.isnan(table[MEAN, r]):
            _summarize(x[r * n : (r + 1) * n], state)
            for k in range(FIFTH):
                table[k, r] = state[k]


def tabulate(x: Floats) -> tuple[Floats, bool]:
    """The table of each row's state to the fourth moment, and whether all values were finite."""
    rows, n = x.shape
    table = np.empty((FIFTH, rows))
    if not _tabulate_unscaled(x.ravel(), n, table):
        return table, True
    _tabulate_scaled(x.ravel(), n, table)
    return table, bool(np.isfinite(table[MEAN]).all())


@inline
def _central(table: Floats, r: int, unit: float) -> Powers:
    """A column's central moments in `unit`s; those that the table lacks are 0."""
    s = table[STD, r] / unit
    if s == 0:
        return 0.0, 0.0, 0.0, 0.0, 0.0, 0.0
    g5, g6 = (table[FIFTH, r], table[SIXTH, r]) if len(table) > SIXTH else (0.0, 0.0)
    square, cube = s * s, s * s * s
    third, fourth = table[THIRD, r] * cube, table[FOURTH, r] * square * square
    return 0.0, square, third, fourth, g5 * square * cube, g6 * cube * cube


@kernel
def merge_tables(a: Floats, count_a: float, b: Floats, count_b: float, out: Floats) -> None:
    """Write the moments of each column's two samples, pooled."""
    p, q = count_a / (count_a + count_b), count_b / (count_a + count_b)
    for r in range(out.shape[1]):
        # Half of the gap between the means cannot overflow.
        half = (b[MEAN, r] / 2 - a[MEAN, r] / 2) + (b[RESIDUAL, r] - a[RESIDUAL, r]) / 2
        unit = larger(larger(abs(half), a[STD, r]), larger(b[STD, r], _LEAST_FLOAT))
        gap = 2 * (half / unit)
        m = _mix(
            _shifted(_central(a, r, unit), -q * gap), p, _shifted(_central(b, r, unit), p * gap), q
        )
        # Step from the larger sample's mean, which is the nearer.
        near, step = (a, 2 * q * half) if p > q else (b, -2 * p * half)
        out[MEAN, r], out[RESIDUAL, r] = _two_sum(near[MEAN, r], near[RESIDUAL, r] + step)
        fields = _standardized(m, unit)
        for k in range(VARIANCE, smaller(len(out), MINIMUM)):
            out[k, r] = fields[k - VARIANCE]


def merge(a: Floats, b: Floats) -> Floats:
    """The state of two samples pooled."""
    if not (a[COUNT] and b[COUNT]):
        return a if a[COUNT] else b
    out = np.empty(COUNT + 1)
    merge_tables(a[:, None], a[COUNT], b[:, None], b[COUNT], out[:, None])
    out[MINIMUM], out[MAXIMUM] = min(a[MINIMUM], b[MINIMUM]), max(a[MAXIMUM], b[MAXIMUM])
    out[COUNT] = a[COUNT] + b[COUNT]
    return out
