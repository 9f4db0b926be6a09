"""Elementary functions without branches or library calls, so that loops over them vectorise.

log comes in two halves as well. A hot loop runs each half in a loop of its own, because a
processor overlaps short chains of dependent steps better than long ones.
"""

import math
from typing import TypeVar

import numpy as np

from iwstats._kernels.jit import inline

Number = TypeVar("Number", float, int, np.int64, np.uint64)

# ln 2 in two parts; the first has trailing zeros, so its product with an exponent is exact.
_LN2_HIGH = 0.6931471803691238
_LN2_LOW = 1.9082149292705877e-10
# Adding this rounds to an integer and leaves that integer in the low bits.
_ROUND = 1.5 * 2.0**52
_ONE_BITS = np.float64(1.0).view(np.uint64)
_ROOT_HALF_BITS = np.float64(math.sqrt(0.5)).view(np.uint64)
_TWO_52_BITS = np.float64(2.0**52).view(np.uint64)
_MANTISSA = np.uint64(2**52 - 1)


def _series(taylor: list[float], low: float, high: float, terms: int) -> tuple[float, ...]:
    """A long Taylor series economised on [low, high], highest power first."""
    series = np.polynomial.Polynomial(taylor).convert(
        kind=np.polynomial.Chebyshev, domain=[low, high]
    )
    short = series.truncate(terms).convert(kind=np.polynomial.Polynomial)
    return tuple(float(c) for c in short.coef[::-1])


# (e^r - 1 - r) / r², (2 atanh(s) - 2s) / s³ in s², and the sine's and cosine's tails in r².
_EXP = _series([1 / math.factorial(k + 2) for k in range(16)], -0.3466, 0.3466, 10)
_LOG = _series([2 / (2 * k + 3) for k in range(13)], 0.0, 0.02944, 7)
_SIN = _series([(-1) ** (k + 1) / math.factorial(2 * k + 3) for k in range(10)], 0.0, 0.617, 6)
_COS = _series([(-1) ** (k + 1) / math.factorial(2 * k + 2) for k in range(10)], 0.0, 0.617, 7)


@inline
def to_bits(x: float) -> np.uint64:
    return np.float64(x).view(np.uint64)


@inline
def from_bits(bits: np.uint64) -> float:
    return np.uint64(bits).view(np.float64)


@inline
def signed_bits(x: float) -> np.int64:
    return np.int64(to_bits(x))


@inline
def smaller(a: Number, b: Number) -> Number:
    """`min`, which takes numba far longer to compile."""
    return b if b < a else a


@inline
def larger(a: Number, b: Number) -> Number:
    """`max`, which takes numba far longer to compile."""
    return b if b > a else a


@inline
def _horner(x: float, coefficients: tuple[float, ...]) -> float:
    """Odd and even powers apart, which halves the chain of dependent steps."""
    square, last = x * x, len(coefficients) - 1
    first, second = coefficients[0], coefficients[1]
    for k in range(2, last, 2):
        first, second = first * square + coefficients[k], second * square + coefficients[k + 1]
    return first * x + second if last % 2 else (first * square + coefficients[last]) + second * x


@inline
def _power_of_two(rounded: float) -> float:
    """2^k from k + _ROUND."""
    return from_bits((to_bits(rounded) << np.uint64(52)) + _ONE_BITS)


@inline
def _exp_reduced(x: float) -> tuple[float, float]:
    """The whole k and the small r with e^x = 2^k · e^r."""
    k = (x * (1 / math.log(2.0)) + _ROUND) - _ROUND
    return k, (x - k * _LN2_HIGH) - k * _LN2_LOW


@inline
def _exp_small(r: float) -> float:
    return 1.0 + (r + r * r * _horner(r, _EXP))


@inline
def exp(x: float) -> float:
    """e^x for any float, with overflow to inf and gradual underflow."""
    k, r = _exp_reduced(larger(smaller(x, 710.0), -746.0))
    # 2^k itself can overflow or be subnormal where the result is not, so apply it in halves.
    half = 0.5 * k + _ROUND
    return _exp_small(r) * _power_of_two(half) * _power_of_two((k - (half - _ROUND)) + _ROUND)


@inline
def exp_beside_one(x: float) -> float:
    """e^x for x ≤ 0, to be added to 1. It is quicker, since it need not underflow."""
    k, r = _exp_reduced(larger(x, -40.0))
    return _exp_small(r) * _power_of_two(k + _ROUND)


@inline
def log_start(x: float) -> tuple[float, float]:
    """The head and the small s with ln x = head + 2 atanh(s) - 2s."""
    bits = to_bits(x) + (_ONE_BITS - _ROOT_HALF_BITS)
    k = from_bits((bits >> np.uint64(52)) | _TWO_52_BITS) - (2.0**52 + 1023.0)
    f = from_bits((bits & _MANTISSA) + _ROOT_HALF_BITS) - 1.0
    s = f / (2.0 + f)
    return k * math.log(2.0) + (f - s * f), s


@inline
def log_finish(head: float, s: float) -> float:
    z = s * s
    return head + s * z * _horner(z, _LOG)


@inline
def log_of_normal(x: float) -> float:
    """ln x for a positive, finite x that is not subnormal."""
    return log_finish(*log_start(x))


@inline
def log1p(x: float) -> float:
    """ln(1 + x) for a finite x above -1."""
    u = 1.0 + x
    return log_of_normal(u) + (x - (u - 1.0)) / u


@inline
def sin_cos(r: float) -> tuple[float, float]:
    """The sine and cosine of an angle within ±π/4."""
    z = r * r
    return r + r * z * _horner(z, _SIN), 1.0 + z * _horner(z, _COS)
