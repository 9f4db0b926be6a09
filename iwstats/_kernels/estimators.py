"""The closed-form estimators, one estimate for each line of a batch.

The fast kernels only notice trouble: where a data set is invalid, or too extreme for plain
floats, they write NaN. They return how often they did, and `wide` computes those again.
"""

import math

import numpy as np

from iwstats._kernels import wide
from iwstats._kernels.elementary import signed_bits, smaller
from iwstats._kernels.jit import frozen, inline, inline_reduction, kernel
from iwstats._kernels.scratch import TILE, scratch
from iwstats.arrays import Floats, Indices

# Long sums go block by block, which keeps them accurate.
_BLOCK = 8192
# A sum under this may have lost terms to underflow.
_TINY = 1e-280

Tiles = tuple[Floats, Floats, Indices, Indices]


@inline
def _minus(a: float, b: float) -> float:
    # A function of its own, so that the subtraction is not reordered into a sum.
    return a - b


@inline_reduction
def _sums(a: Floats, b: Floats, start: int, n: int) -> tuple[float, float, np.int64, np.int64]:
    """Σab, Σb, and the bits of all a and of all b, joined by `or`.

    Joined bits are negative if any value has its sign set, and 0 if all values are 0.
    """
    dot = total = 0.0
    a_bits = b_bits = np.int64(0)
    for j in range(n):
        i = np.uint64(start + j)
        dot += a[i] * b[i]
        total += b[i]
        a_bits |= signed_bits(a[i])
        b_bits |= signed_bits(b[i])
    return dot, total, a_bits, b_bits


@inline
def _short_rows(a: Floats, b: Floats, n: int, first: int, rows: int, sums: Tiles) -> None:
    dots, totals, a_bits, b_bits = sums
    for r in range(rows):
        dots[r], totals[r], a_bits[r], b_bits[r] = _sums(a, b, (first + r) * n, n)


@inline
def _long_rows(a: Floats, b: Floats, n: int, first: int, rows: int, sums: Tiles) -> None:
    dots, totals, a_bits, b_bits = sums
    for r in range(rows):
        dots[r], totals[r], a_bits[r], b_bits[r] = 0.0, 0.0, 0, 0
        for start in range(0, n, _BLOCK):
            part = _sums(a, b, (first + r) * n + start, smaller(_BLOCK, n - start))
            dots[r] += part[0]
            totals[r] += part[1]
            a_bits[r] |= part[2]
            b_bits[r] |= part[3]


@inline
def _sum_tile(a: Floats, b: Floats, n: int, first: int, rows: int, sums: Tiles) -> None:
    """Write the `_sums` of so many rows, from the first on."""
    # A short row of known length unrolls, and the loop over rows vectorises instead.
    if n == 2:
        _short_rows(a, b, 2, first, rows, sums)
    elif n == 3:
        _short_rows(a, b, 3, first, rows, sums)
    elif n == 4:
        _short_rows(a, b, 4, first, rows, sums)
    elif n == 5:
        _short_rows(a, b, 5, first, rows, sums)
    elif n == 6:
        _short_rows(a, b, 6, first, rows, sums)
    elif n == 7:
        _short_rows(a, b, 7, first, rows, sums)
    elif n <= _BLOCK:
        _short_rows(a, b, n, first, rows, sums)
    else:
        _long_rows(a, b, n, first, rows, sums)


@kernel
def ratios(
    kind: int, loss: Floats, weights: Floats, n: int, out: Floats, strict: bool | np.bool_
) -> int:
    """The estimates that need only Σwℓ and one of Σw and Σℓ.

    Unless `strict`, the weights may all be 0, and those of the unweighted mean may be anything.
    """
    is_size, is_unweighted = kind == wide.EFFECTIVE_SIZE, kind == wide.UNWEIGHTED
    is_scale_free = is_size | (kind == wide.SELF_NORMALIZED)
    is_mean = is_unweighted | (kind == wide.MEAN_WEIGHT)
    ignores_weights, least_bits = is_unweighted & (not strict), 1 if strict else 0
    a, b = (weights, loss) if is_unweighted else (loss, weights)
    dots, totals = scratch(np.float64), scratch(np.float64)
    a_bits, b_bits = scratch(np.int64), scratch(np.int64)
    missing = 0
    for first in range(0, len(out), TILE):
        rows = smaller(TILE, len(out) - first)
        _sum_tile(a, b, n, first, rows, (dots, totals, a_bits, b_bits))
        # A loop of its own, so that the divisions vectorise.
        for r in range(rows):
            dot, total = dots[r], totals[r]
            above = total * total if is_size else total if is_mean else dot
            below = dot if is_size else total if is_scale_free else np.float64(n)
            value = above / below
            # A weight that is not finite spoils each sum that it enters.
            bits, spoiled = (a_bits[r], dot) if is_unweighted else (b_bits[r], total)
            is_valid = ignores_weights | (bits >= least_bits) & (abs(spoiled) < math.inf)
            underflows = is_scale_free & (a_bits[r] != 0) & (abs(dot) < _TINY)
            is_sound = is_valid & (not underflows) & (abs(value) < math.inf)
            out[np.uint64(first + r)] = value if is_sound else math.nan
            missing += not is_sound
    return missing


@inline_reduction
def _capped(loss: Floats, weights: Floats, start: int, n: int, cap: float) -> float:
    dot = 0.0
    for j in range(n):
        i = np.uint64(start + j)
        dot += loss[i] * (cap if weights[i] > cap else weights[i])
    return dot


@kernel
def _truncate(loss: Floats, weights: Floats, n: int, out: Floats) -> None:
    """Turn each mean weight in `out` into the truncated estimate."""
    for r in range(len(out)):
        cap, dot = out[r] * math.sqrt(n), 0.0
        for start in range(0, n, _BLOCK):
            dot += _capped(loss, weights, r * n + start, smaller(_BLOCK, n - start), cap)
        out[r] = dot / n if cap > _TINY and abs(dot) < math.inf else math.nan


@inline_reduction
def _products(
    loss: Floats, weights: Floats, start: int, n: int, pivot: float, mean: float, scale: float
) -> tuple[float, float, float, float]:
    terms = deviations = squares = products = 0.0
    for j in range(n):
        i = np.uint64(start + j)
        term = weights[i] * _minus(loss[i], pivot)
        deviation = _minus(weights[i], mean) * scale
        terms += term
        deviations += deviation
        squares += deviation * deviation
        products += deviation * term
    return terms, deviations, squares, products


@kernel
def _regress(loss: Floats, weights: Floats, n: int, out: Floats) -> None:
    """Turn each mean weight in `out` into the control-variate estimate."""
    p = 1 / n
    for r in range(len(out)):
        # Shifting the losses shifts the estimate alike. Shifted to 0 at the largest weight, they
        # leave no huge term to cancel.
        pivot, low, high, losses = 0.0, math.inf, -math.inf, np.int64(0)
        for j in range(n):
            i = np.uint64(r * n + j)
            pivot = loss[i] if weights[i] > high else pivot
            low = weights[i] if weights[i] < low else low
            high = weights[i] if weights[i] > high else high
            losses |= signed_bits(loss[i])
        mean = out[r]
        scale = 1 / mean
        terms = deviations = squares = products = 0.0
        for start in range(0, n, _BLOCK):
            size = smaller(_BLOCK, n - start)
            part = _products(loss, weights, r * n + start, size, pivot, mean, scale)
            terms += part[0]
            deviations += part[1]
            squares += part[2]
            products += part[3]
        if low == high:
            value = terms * p + pivot * high
        else:
            slope = (products - terms * deviations * p) / (squares - deviations * deviations * p)
            value = pivot + terms * p - slope * ((mean - 1) * scale + deviations * p)
        underflow = (abs(value) * mean < _TINY) & (losses != 0)
        out[r] = value if mean > 0 and abs(value) < math.inf and not underflow else math.nan


def attempt(kind: int, loss: Floats, weights: Floats, out: Floats, strict: bool = True) -> int:
    """Write the estimates that plain floats give safely, and count the rest, which are NaN."""
    n, loss, weights = loss.shape[1], frozen(loss.ravel()), frozen(weights.ravel())
    if kind not in (wide.TRUNCATED, wide.CONTROL_VARIATE):
        return ratios(kind, loss, weights, n, out, strict)
    ratios(wide.MEAN_WEIGHT, weights, weights, n, out, strict)
    (_truncate if kind == wide.TRUNCATED else _regress)(loss, weights, n, out)
    return int(np.count_nonzero(np.isnan(out)))


def estimate(kind: int, loss: Floats, weights: Floats, out: Floats) -> None:
    """Write every estimate, also of a data set whose weights are all 0."""
    if attempt(kind, loss, weights, out, strict=False):
        wide.complete(kind, frozen(loss), frozen(weights), False, out)
