"""The closed-form estimators, one estimate for each line of a batch.

The fast kernels only notice trouble: where a data set is invalid, or too extreme for plain
floats, they write NaN. They return how often they did, and `wide` computes those again.
"""

import math

import numpy as np

from iwstats._kernels import wide
from iwstats._kernels.jit import Integer, frozen, inline, inline_reduction, kernel
from iwstats.arrays import Floats, Indices

# Long sums go block by block, which keeps them accurate.
_BLOCK = 8192
# A sum under this may have lost terms to underflow.
_TINY = 1e-280
_TILE = 256  # data sets whose sums stay in the first-level cache


@inline
def _bits(x: float) -> np.int64:
    return np.float64(x).view(np.int64)


@inline
def _minus(a: float, b: float) -> float:
    # A function of its own, so that the subtraction is not reordered into a sum.
    return a - b


@inline_reduction
def _sums(loss: Floats, weights: Floats, start: Integer, n: Integer) -> tuple[float, float, int]:
    """Σwℓ, Σw and flags: negative if a weight has its sign set, and even if all losses are 0."""
    dot = total = 0.0
    signs = losses = np.int64(0)
    for j in range(n):
        i = np.uint64(start + j)
        dot += loss[i] * weights[i]
        total += weights[i]
        signs |= _bits(weights[i])
        losses |= _bits(loss[i])
    return dot, total, int(signs & -2 | (losses != 0))


@inline
def _sum_rows(
    loss: Floats, weights: Floats, n: Integer, dots: Floats, totals: Floats, flags: Indices
) -> None:
    for r in range(len(dots)):
        dots[r], totals[r], flags[r] = _sums(loss, weights, r * n, n)


@kernel
def ratios(
    kind: int,
    loss: Floats,
    weights: Floats,
    n: int,
    out: Floats,
    sums: Floats,
    refuse_zeros: bool | np.bool_,
) -> int:
    """The estimates that need only Σwℓ and Σw. With `refuse_zeros`, Σw must be above 0.

    `sums` is room to work in, from `empty_sums`.
    """
    is_size, is_unweighted = kind == wide.EFFECTIVE_SIZE, kind == wide.UNWEIGHTED
    is_scale_free = is_size or kind == wide.SELF_NORMALIZED
    is_mean = is_unweighted or kind == wide.MEAN_WEIGHT
    least_total = 0.0 if refuse_zeros else -1.0
    totals, flags = sums[:_TILE], sums[_TILE:].view(np.int64)
    missing = 0
    for first in range(0, len(out), _TILE):
        dots, tile_loss, tile_weights = (
            out[first : first + _TILE],
            loss[first * n :],
            weights[first * n :],
        )
        # A short row of known length unrolls, and the loop over rows vectorises instead.
        if n == 2:
            _sum_rows(tile_loss, tile_weights, np.int64(2), dots, totals, flags)
        elif n == 4:
            _sum_rows(tile_loss, tile_weights, np.int64(4), dots, totals, flags)
        elif n <= _BLOCK:
            _sum_rows(tile_loss, tile_weights, n, dots, totals, flags)
        else:
            for r in range(len(dots)):
                dots[r], totals[r], flags[r] = 0.0, 0.0, 0
                for start in range(0, n, _BLOCK):
                    part = _sums(tile_loss, tile_weights, r * n + start, min(_BLOCK, n - start))
                    dots[r] += part[0]
                    totals[r] += part[1]
                    flags[r] |= part[2]
        # A loop of its own, so that the divisions vectorise.
        for r in range(len(dots)):
            dot, total = dots[r], totals[r]
            above = total * total if is_size else total if is_mean else dot
            below = dot if is_size else total if is_scale_free else np.float64(n)
            value = above / below
            is_valid = is_unweighted | (flags[r] >= 0) & (total > least_total) & (total < math.inf)
            underflows = is_scale_free & (flags[r] & 1 == 1) & (abs(dot) < _TINY)
            is_sound = is_valid & (not underflows) & (abs(value) < math.inf)
            dots[r] = value if is_sound else math.nan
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
            dot += _capped(loss, weights, r * n + start, min(_BLOCK, n - start), cap)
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
            losses |= _bits(loss[i])
        mean = out[r]
        scale = 1 / mean
        terms = deviations = squares = products = 0.0
        for start in range(0, n, _BLOCK):
            size = min(_BLOCK, n - start)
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


def empty_sums() -> Floats:
    return np.empty(2 * _TILE)


def attempt(
    kind: int, loss: Floats, weights: Floats, out: Floats, refuse_zeros: bool = True
) -> int:
    """Write the estimates that plain floats give safely, and count the rest, which are NaN."""
    n, loss = loss.shape[1], frozen(loss.ravel())
    weights = loss if kind == wide.UNWEIGHTED else frozen(weights.ravel())
    if kind not in (wide.TRUNCATED, wide.CONTROL_VARIATE):
        return ratios(kind, loss, weights, n, out, empty_sums(), refuse_zeros)
    ratios(wide.MEAN_WEIGHT, weights, weights, n, out, empty_sums(), refuse_zeros)
    (_truncate if kind == wide.TRUNCATED else _regress)(loss, weights, n, out)
    return int(np.count_nonzero(np.isnan(out)))


def estimate(kind: int, loss: Floats, weights: Floats, out: Floats) -> None:
    """Write every estimate, also of a data set whose weights are all 0."""
    if attempt(kind, loss, weights, out, refuse_zeros=False):
        wide.complete(kind, frozen(loss), frozen(weights), False, out)
