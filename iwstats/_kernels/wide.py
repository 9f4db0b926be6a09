"""The estimators in numbers of unbounded range, for data that overflow or underflow a float."""

import math

from iwstats._kernels.jit import kernel
from iwstats.arrays import Floats

WEIGHTED, UNWEIGHTED, SELF_NORMALIZED, TRUNCATED, CONTROL_VARIATE, EFFECTIVE_SIZE = range(6)
MEAN_WEIGHT = 6  # only a step of the fast kernels

# m · 2^e as (m, e), with m under 1 in size. Zero has the exponent -inf.
Wide = tuple[float, float]


@kernel
def _wide(x: float, exponent: float) -> Wide:
    m, e = math.frexp(x)
    return m, (exponent + e if x != 0 else -math.inf)


@kernel
def _float(m: float, exponent: float) -> float:
    # Twice half of the power, so that overflow gives inf with the JIT off too.
    e = int(min(exponent, 2000.0)) if exponent > -2000 else -2000
    return math.ldexp(m, e // 2) * math.ldexp(1.0, e - e // 2)


@kernel
def _add(a: Wide, b: Wide, sign: float) -> Wide:
    e = max(a[1], b[1])
    return _wide(_float(a[0], a[1] - e) + sign * _float(b[0], b[1] - e), e)


@kernel
def _times(a: Wide, b: Wide) -> Wide:
    return _wide(a[0] * b[0], a[1] + b[1])


@kernel
def _over(a: Wide, b: Wide) -> Wide:
    return _wide(a[0] / b[0], a[1] - b[1]) if b[0] != 0 else (math.nan, 0.0)


@kernel
def _weight(w: float, log: bool, shift: float) -> Wide:
    if not log or w == -math.inf:
        return _wide(0.0 if log else w, 0.0)
    power = min(max(w - shift, -1e300), 1e300) / math.log(2.0)
    return _wide(2.0 ** (power % 1.0), power - power % 1.0)


@kernel
def _estimate(kind: int, loss: Floats, weights: Floats, log: bool) -> Wide:
    zero, one, n = _wide(0.0, 0.0), _wide(1.0, 0.0), _wide(float(len(loss)), 0.0)
    top = 0
    for i in range(len(loss)):
        top = i if weights[i] > weights[top] else top
    # Far from 0, a log weight would lose its digits on the way to base 2.
    shift = weights[top] if kind in (SELF_NORMALIZED, EFFECTIVE_SIZE) else 0.0
    total, varies = zero, False
    for i in range(len(loss)):
        total = _add(total, _weight(weights[i], log, shift), 1.0)
        varies |= weights[i] != weights[top]
    mean, cap = _over(total, n), _over(total, _wide(math.sqrt(len(loss)), 0.0))
    regress = kind == CONTROL_VARIATE and varies
    pivot = _wide(loss[top] if regress else 0.0, 0.0)
    sz = sd = sdd = sdz = zero
    for i in range(len(loss)):
        w = one if kind == UNWEIGHTED else _weight(weights[i], log, shift)
        if kind == TRUNCATED and _add(w, cap, -1.0)[0] > 0:
            w = cap
        z = _times(w, w if kind == EFFECTIVE_SIZE else _add(_wide(loss[i], 0.0), pivot, -1.0))
        sz = _add(sz, z, 1.0)
        if regress:
            d = _add(w, mean, -1.0)
            sd, sdd, sdz = (
                _add(sd, d, 1.0),
                _add(sdd, _times(d, d), 1.0),
                _add(sdz, _times(d, z), 1.0),
            )
    if kind == SELF_NORMALIZED:
        return _over(sz, total)
    if kind == EFFECTIVE_SIZE:
        return _over(_times(total, total), sz)
    plain = _add(pivot, _over(sz, n), 1.0)
    residual = _over(sd, n)
    spread = _add(sdd, _times(sd, residual), -1.0)
    if spread[0] <= 0:
        return _add(_over(sz, n), _times(pivot, mean), 1.0)
    slope = _over(_add(sdz, _times(sz, residual), -1.0), spread)
    return _add(plain, _times(slope, _add(_add(mean, one, -1.0), residual, 1.0)), -1.0)


@kernel
def complete(kind: int, loss: Floats, weights: Floats, log: bool, out: Floats) -> None:
    """Compute the estimates that are still NaN."""
    for r in range(len(out)):
        if math.isnan(out[r]):
            m, exponent = _estimate(kind, loss[r], weights[r], log)
            out[r] = _float(m, exponent)
