"""The closed-form estimators, one estimate for each line of a batch.

The fast kernels only notice trouble: where a data set is invalid, or too extreme for plain
floats, they write NaN. They return how often they did, and `wide` computes those again.
"""

import math

import numpy as np

from iwstats._kernels import wide
from iwstats._kernels.jit import Integer, inline, inline_reduction, kernel
from iwstats.arrays import Floats

# Long sums go block by block, which keeps them accurate.
_BLOCK = 8192
# A sum under this may have lost terms to underflow.
_TINY = 1e-280


@inline
def _bits(x: float) -> np.int64:
    return np.float64(x).view(np.int64)


@inline
def _minus(a: float, b: float) -> float:
    # A function of its own, so that the subtraction is not reordered into a sum.
    return a - b


@inline_reduction
def _sums(
    loss: Floats, weights: Floats, start: Integer, n: Integer
) -> tuple[float, float, bool, bool]:
    """Σwℓ, Σw, whether a weight has its sign set, and whether a loss is other than 0."""
    dot = total = 0.0
    signs = losses = np.int64(0)
    for j in range(n):
        i = np.uint64(start + j)
        dot += loss[i] * weights[i]
        total += weights[i]
        signs |= _bits(weights[i])
        losses |= _bits(loss[i])
    return dot, total, bool(signs < 0), bool(losses != 0)


@inline
def _finish(
    kind: Integer, n: Integer, dot: float, total: float, signed: bool, nonzero: bool
) -> float:
    scale_free = (kind == wide.SELF_NORMALIZED) | (kind == wide.EFFECTIVE_SIZE)
    above = total * total if kind == wide.EFFECTIVE_SIZE else dot
    above = total if kind == wide.UNWEIGHTED else above
    below = total if scale_free else float(n)
    below = dot if kind == wide.EFFECTIVE_SIZE else below
    valid = (not signed) & (total > 0) & (total < math.inf)
    underflow = scale_free & nonzero & (abs(dot) < _TINY)
    value = above / np.float64(below)
    sound = (valid | (kind == wide.UNWEIGHTED)) & (not underflow) & (abs(value) < math.inf)
    return value if sound else math.nan


@inline
def _short_ratios(kind: Integer, loss: Floats, weights: Floats, n: Integer, out: Floats) -> None:
    for r in range(len(out)):
        dot, total, signed, nonzero = _sums(loss, weights, r * n, n)
        out[r] = _finish(kind, n, dot, total, signed, nonzero)


@inline
def _count_nan(out: Floats) -> int:
    count = 0
    for r in range(len(out)):
        count += math.isnan(out[r])
    return count


@kernel
def ratios(kind: Integer, loss: Floats, weights: Floats, n: int, out: Floats) -> int:
    """The estimates that need only Σwℓ and Σw."""
    # A short row of known length unrolls, and the loop over rows vectorises instead.
    if n == 2:
        _short_ratios(kind, loss, weights, np.int64(2), out)
    elif n == 3:
        _short_ratios(kind, loss, weights, np.int64(3), out)
    elif n == 4:
        _short_ratios(kind, loss, weights, np.int64(4), out)
    elif n == 8:
        _short_ratios(kind, loss, weights, np.int64(8), out)
    elif n <= _BLOCK:
        _short_ratios(kind, loss, weights, n, out)
    else:
        for r in range(len(out)):
            dot, total, signed, nonzero = 0.0, 0.0, False, False
            for start in range(0, n, _BLOCK):
                a, b, c, d = _sums(loss, weights, r * n + start, min(_BLOCK, n - start))
                dot, total, signed, nonzero = dot + a, total + b, signed | c, nonzero | d
            out[r] = _finish(kind, n, dot, total, signed, nonzero)
    return _count_nan(out)


@inline_reduction
def _capped(loss: Floats, weights: Floats, start: int, n: int, cap: float) -> float:
    dot = 0.0
    for j in range(n):
        i = np.uint64(start + j)
        dot += loss[i] * (cap if weights[i] > cap else weights[i])
    return dot


@kernel
def _truncate(loss: Floats, weights: Floats, n: int, out: Floats) -> int:
    """Turn each mean weight in `out` into the truncated estimate."""
    for r in range(len(out)):
        cap, dot = out[r] * math.sqrt(n), 0.0
        for start in range(0, n, _BLOCK):
            dot += _capped(loss, weights, r * n + start, min(_BLOCK, n - start), cap)
        out[r] = dot / n if cap > _TINY and abs(dot) < math.inf else math.nan
    return _count_nan(out)


@inline_reduction
def _products(
    loss: Floats, weights: Floats, start: int, n: int, pivot: float, mean: float, scale: float
) -> tuple[float, float, float, float]:
    sz = sd = sdd = sdz = 0.0
    for j in range(n):
        i = np.uint64(start + j)
        z, d = weights[i] * _minus(loss[i], pivot), _minus(weights[i], mean) * scale
        sz += z
        sd += d
        sdd += d * d
        sdz += d * z
    return sz, sd, sdd, sdz


@kernel
def _regress(loss: Floats, weights: Floats, n: int, out: Floats) -> int:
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
        sz = sd = sdd = sdz = 0.0
        for start in range(0, n, _BLOCK):
            size = min(_BLOCK, n - start)
            z, d, dd, dz = _products(loss, weights, r * n + start, size, pivot, mean, scale)
            sz, sd, sdd, sdz = sz + z, sd + d, sdd + dd, sdz + dz
        if low == high:
            value = sz * p + pivot * high
        else:
            slope = (sdz - sz * sd * p) / (sdd - sd * sd * p)
            value = pivot + sz * p - slope * ((mean - 1) * scale + sd * p)
        underflow = (abs(value) * mean < _TINY) & (losses != 0)
        out[r] = value if abs(value) < math.inf and not underflow else math.nan
    return _count_nan(out)


@kernel
def _mean_weights(weights: Floats, n: int, out: Floats) -> None:
    """Each data set's mean weight, or NaN if a weight is negative."""
    ratios(np.int64(wide.UNWEIGHTED), weights, weights, n, out)
    signs = np.int64(0)
    for i in range(len(weights)):
        signs |= _bits(weights[i])
    if signs < 0:
        for i in range(len(weights)):
            out[i // n] = math.nan if weights[i] < 0 else out[i // n]


def frozen(x: Floats) -> Floats:
    """A read-only view. numba compiles again for writable input, so kernels are given none."""
    view = x.view()
    view.setflags(write=False)
    return view


def attempt(kind: int, loss: Floats, weights: Floats, out: Floats) -> int:
    """Write the estimates that plain floats give safely, and count the rest, which are NaN."""
    n = loss.shape[1]
    loss, weights = (
        frozen(loss.ravel()),
        frozen((loss if kind == wide.UNWEIGHTED else weights).ravel()),
    )
    if kind not in (wide.TRUNCATED, wide.CONTROL_VARIATE):
        return ratios(kind, loss, weights, n, out)
    _mean_weights(weights, n, out)
    return (_truncate if kind == wide.TRUNCATED else _regress)(loss, weights, n, out)


def estimate(kind: int, loss: Floats, weights: Floats, out: Floats) -> None:
    """Write every estimate."""
    if attempt(kind, loss, weights, out):
        wide.complete(kind, frozen(loss), frozen(weights), False, out)
