"""The estimators in numbers of unbounded range, for data that overflow or underflow a float."""

import math

from iwstats._kernels.elementary import larger, smaller
from iwstats._kernels.jit import kernel, subroutine
from iwstats.arrays import Floats

WEIGHTED, UNWEIGHTED, SELF_NORMALIZED, TRUNCATED, CONTROL_VARIATE, EFFECTIVE_SIZE = range(6)
MEAN_WEIGHT = 6  # only a step of the fast kernels

# m · 2^e as (m, e), with m under 1 in size. Zero has the exponent -inf.
Wide = tuple[float, float]


@subroutine
def _wide(x: float, exponent: float) -> Wide:
    m, e = math.frexp(x)
    return m, (exponent + e if x != 0 else -math.inf)


@subroutine
def _float(m: float, exponent: float) -> float:
    # Twice half of the power, so that overflow gives inf with the JIT off too.
    e = int(smaller(exponent, 2000.0)) if exponent > -2000 else -2000
    return math.ldexp(m, e // 2) * math.ldexp(1.0, e - e // 2)


@subroutine
def _plus(a: Wide, b: Wide) -> Wide:
    e = larger(a[1], b[1])
    return _wide(_float(a[0], a[1] - e) + _float(b[0], b[1] - e), e)


@subroutine
def _times(a: Wide, b: Wide) -> Wide:
    return _wide(a[0] * b[0], a[1] + b[1])


@subroutine
def _over(a: Wide, b: Wide) -> Wide:
    return _wide(a[0] / b[0], a[1] - b[1]) if b[0] != 0 else (math.nan, 0.0)


@subroutine
def _weight(w: float, log: bool, shift: float) -> Wide:
    if not log or w == -math.inf:
        return _wide(0.0 if log else w, 0.0)
    power = smaller(larger(w - shift, -1e300), 1e300) / math.log(2.0)
    return _wide(2.0 ** (power % 1.0), power - power % 1.0)


@subroutine
def _minus(a: Wide, b: Wide) -> Wide:
    return _plus(a, (-b[0], b[1]))


@subroutine
def _estimate(kind: int, loss: Floats, weights: Floats, log: bool) -> Wide:
    zero, one, n = _wide(0.0, 0.0), _wide(1.0, 0.0), _wide(float(len(loss)), 0.0)
    top = 0
    for i in range(len(loss)):
        top = i if weights[i] > weights[top] else top
    # Far from 0, a log weight would lose its digits on the way to base 2.
    shift = weights[top] if kind in (SELF_NORMALIZED, EFFECTIVE_SIZE) else 0.0
    total, varies = zero, False
    for i in range(len(loss)):
        total = _plus(total, _weight(weights[i], log, shift))
        varies |= weights[i] != weights[top]
    mean = _over(total, n)
    cap = _over(total, _wide(math.sqrt(len(loss)), 0.0))

    # Losses shifted to 0 at the largest weight leave the regression no huge term to cancel.
    regress = kind == CONTROL_VARIATE and varies
    pivot = _wide(loss[top] if regress else 0.0, 0.0)
    terms = deviations = squares = products = zero
    for i in range(len(loss)):
        weight = one if kind == UNWEIGHTED else _weight(weights[i], log, shift)
        if kind == TRUNCATED and _minus(weight, cap)[0] > 0:
            weight = cap
        factor = weight if kind == EFFECTIVE_SIZE else _minus(_wide(loss[i], 0.0), pivot)
        term = _times(weight, factor)
        terms = _plus(terms, term)
        if regress:
            deviation = _minus(weight, mean)
            deviations = _plus(deviations, deviation)
            squares = _plus(squares, _times(deviation, deviation))
            products = _plus(products, _times(deviation, term))

    if kind == SELF_NORMALIZED:
        return _over(terms, total)
    if kind == EFFECTIVE_SIZE:
        return _over(_times(total, total), terms)
    rounding = _over(deviations, n)  # of the mean weight
    spread = _minus(squares, _times(deviations, rounding))
    if spread[0] <= 0:
        return _plus(_over(terms, n), _times(pivot, mean))
    slope = _over(_minus(products, _times(terms, rounding)), spread)
    excess = _plus(_minus(mean, one), rounding)
    return _minus(_plus(pivot, _over(terms, n)), _times(slope, excess))


@kernel
def complete(kind: int, loss: Floats, weights: Floats, log: bool, out: Floats) -> None:
    """Compute the estimates that are still NaN."""
    for r in range(len(out)):
        if math.isnan(out[r]):
            m, exponent = _estimate(kind, loss[r], weights[r], log)
            out[r] = _float(m, exponent)
