"""What iwstats knows better than SciPy about some of SciPy's families.

The tables are for a location of 0 and a scale of 1.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np
from scipy import special, stats

from iwstats.arrays import Floats

_LOG_ROOT_TAU = math.log(math.tau) / 2
_PEARSON3_IS_NORMAL = 1.6e-5  # under this skewness SciPy uses the normal density


def _foldnorm(z: Floats, c: float) -> Floats:
    return np.logaddexp(-((z - c) ** 2) / 2, -((z + c) ** 2) / 2) - _LOG_ROOT_TAU


def _jf_skew_t(z: Floats, a: float, b: float) -> Floats:
    # ln(1 ± z / √(a + b + z²)) is ln 2 - ln(1 + exp(∓2 angle)), which does not cancel.
    angle = np.arcsinh(z / math.sqrt(a + b))
    falls = (a + 0.5) * np.logaddexp(0, -2 * angle) + (b + 0.5) * np.logaddexp(0, 2 * angle)
    return np.asarray(math.log(4) - falls - special.betaln(a, b) - math.log(a + b) / 2)


def _johnsonsu(z: Floats, a: float, b: float) -> Floats:
    return np.asarray(np.log(b / np.hypot(1, z)) - (a + b * np.arcsinh(z)) ** 2 / 2 - _LOG_ROOT_TAU)


def _invweibull(z: Floats, c: float) -> Floats:
    return np.where(z > 0, math.log(c) - (c + 1) * np.log(z) - z**-c, -np.inf)


def _landau(z: Floats) -> Floats:
    # SciPy's underflows just under z = -5, where the saddle-point series is right to 1e-7.
    log_saddle = -math.pi / 2 * z - 1 - math.log(math.pi / 2)
    saddle = np.exp(log_saddle)
    far = math.log(math.pi / 2) - _LOG_ROOT_TAU + log_saddle / 2 - saddle + 1 / (24 * saddle)
    return np.asarray(np.where(z < -5, far, stats.landau.logpdf(z)))


def _loglaplace(z: Floats, c: float) -> Floats:
    return np.asarray(math.log(c / 2) + special.xlogy(np.where(z < 1, c, -c) - 1, z))


def _norminvgauss(z: Floats, a: float, b: float) -> Floats:
    root = np.hypot(1, z)
    slow = np.log(a / math.pi * special.k1e(a * root) / root)
    return np.asarray(slow + b * z - a * root + math.sqrt(a * a - b * b))


def _rice(z: Floats, b: float) -> Floats:
    return np.asarray(np.log(z * special.i0e(z * b)) - (z - b) ** 2 / 2)


def _beta(z: Floats, a: float, b: float) -> Floats:
    z = np.minimum(z, 1)  # the upper end can round to just over 1
    return np.asarray(special.xlogy(a - 1, z) + special.xlog1py(b - 1, -z) - special.betaln(a, b))


def _cauchy(z: Floats) -> Floats:
    # With the larger of 1 and |z| taken out, no square overflows.
    larger, smaller = np.maximum(np.abs(z), 1), np.minimum(np.abs(z), 1)
    return np.asarray(-2 * np.log(larger) - np.log1p((smaller / larger) ** 2) - math.log(math.pi))


def _lognorm(z: Floats, s: float) -> Floats:
    logs = np.log(z)
    return np.where(z > 0, -((logs / s) ** 2) / 2 - logs - math.log(s) - _LOG_ROOT_TAU, -np.inf)


def _triang(z: Floats, c: float) -> Floats:
    # Where the mode is an end, that side gives NaN there, and the other side counts.
    z = np.minimum(z, 1)
    return np.asarray(np.log(2 * np.fmin(z / c, (1 - z) / (1 - c))))


def _pearson3_support(skew: float) -> tuple[float, float]:
    if abs(skew) < _PEARSON3_IS_NORMAL:
        return -math.inf, math.inf
    return (-2 / skew, math.inf) if skew > 0 else (-math.inf, -2 / skew)


# SciPy takes the logarithm of these densities, which underflow or lose their digits far out.
LOG_DENSITIES: dict[str, Callable[..., Floats]] = {
    "laplace": lambda z: -np.abs(z) - math.log(2),
    "moyal": lambda z: -(z + np.exp(-z)) / 2 - _LOG_ROOT_TAU,
    "hypsecant": lambda z: math.log(2 / math.pi) - np.logaddexp(z, -z),
    "pareto": lambda z, b: math.log(b) - (b + 1) * np.log(z),
    "foldnorm": _foldnorm,
    "invweibull": _invweibull,
    "jf_skew_t": _jf_skew_t,
    "johnsonsu": _johnsonsu,
    "landau": _landau,
    "loglaplace": _loglaplace,
    "norminvgauss": _norminvgauss,
    "rice": _rice,
    # These are here for speed: SciPy's checks of its arguments take longer than its formula.
    "norm": lambda z: -z * z / 2 - _LOG_ROOT_TAU,
    "uniform": np.zeros_like,
    "expon": np.negative,
    "logistic": lambda z: -np.abs(z) - 2 * np.log1p(np.exp(-np.abs(z))),
    "weibull_min": lambda z, c: math.log(c) + special.xlogy(c - 1, z) - z**c,
    "beta": _beta,
    "cauchy": _cauchy,
    "lognorm": _lognorm,
    "triang": _triang,
}

# SciPy says that these cover the whole line. It repeats the von Mises density round the circle.
SUPPORTS: dict[str, Callable[..., tuple[float, float]]] = {
    "pearson3": _pearson3_support,
    "vonmises": lambda kappa: (-math.pi, math.pi),
}

# The points inside the support at which these densities have a corner.
CORNERS: dict[str, Callable[..., tuple[float, ...]]] = {
    "triang": lambda c: (c,),
    "trapezoid": lambda c, d: (c, d),
}

# Each value of these densities is a numerical integral.
SLOW = frozenset({"levy_stable", "studentized_range"})


def logpdf(family: str, parameters: Sequence[float], x: Floats) -> Floats:
    """The log density of one of `LOG_DENSITIES`, given its shapes, location and scale."""
    *shapes, loc, scale = parameters
    return LOG_DENSITIES[family]((x - loc) / scale, *shapes) - math.log(scale)
