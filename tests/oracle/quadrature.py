"""The theory's oracle: the definitions, integrated by QUADPACK. It shares no code with iwstats."""

import math
from itertools import pairwise

import numpy as np
from scipy import integrate, special, stats

LOSSES = {
    "squared": lambda margin: (1 - margin) ** 2,
    "zero_one": lambda margin: float(margin <= 0),
    "hinge": lambda margin: max(0.0, 1 - margin),
    "logistic": lambda margin: max(0.0, -margin) + math.log1p(math.exp(-abs(margin))),
}


def integral(f, points):
    """∫ f from the least of the points to the greatest, with a break at each."""
    return math.fsum(
        integrate.quad(f, low, high, epsabs=0, epsrel=1e-11, limit=200, full_output=True)[0]
        for low, high in pairwise(sorted(set(points)))
    )


def log_normal(mean, spread):
    return lambda x: -(((x - mean) / spread) ** 2 + math.log(math.tau)) / 2 - math.log(spread)


def log_density(frozen):
    """A function of one float. A call of SciPy's own takes 50 µs, so common ones are spelt out."""
    name, args = frozen.dist.name, frozen.args
    if name == "norm":
        return log_normal(*args)
    if name not in _STANDARD:
        return lambda x: float(frozen.logpdf(x))
    *shapes, loc, scale = args
    return lambda x: _STANDARD[name]((x - loc) / scale, *shapes) - math.log(scale)


_STANDARD = {
    "laplace": lambda z: -abs(z) - math.log(2),
    "logistic": lambda z: -abs(z) - 2 * math.log1p(math.exp(-abs(z))),
    "uniform": lambda z: 0.0 if 0 <= z <= 1 else -math.inf,
    "gamma": lambda z, a: (a - 1) * math.log(z) - z - math.lgamma(a) if z > 0 else -math.inf,
    "t": lambda z, df: (
        -(df + 1) / 2 * math.log1p(z * z / df) - math.log(df) / 2 - special.betaln(df / 2, 0.5)
    ),
}


def _pieces(problem, points):
    low, high = problem.source.support()
    kinks = [-1 / problem.theta, 1 / problem.theta] if problem.theta else []
    left, centre, right = problem.target.ppf([0.25, 0.5, 0.75])
    bulk = centre + (right - left) * np.array([-40, -8, -2, 2, 8, 40])
    flips = np.array([-8, 8]) / problem.slope if problem.slope else []
    marks = [0, *kinks, *bulk, *flips, *problem.target.support(), *points]
    return [low, high, *(float(x) for x in marks if low < x < high)]


def raw_moment(problem, order, points=()):
    """E_S[(w ℓ)^order] in one dimension. `points` are where else the integrand has its mass."""
    source, target = log_density(problem.source), log_density(problem.target)
    loss = LOSSES[problem.loss]

    def f(x):
        if target(x) == -math.inf:
            return 0.0
        tilt = order * target(x) - (order - 1) * source(x)
        sizes = {y: loss(y * problem.theta * x) for y in (1, -1)}
        return sum(
            math.exp(tilt + special.log_ndtr(y * problem.slope * x) + order * math.log(size))
            for y, size in sizes.items()
            if size
        )

    return integral(f, _pieces(problem, points))


def from_raw(m1, m2, m3):
    """Mean, variance and skewness."""
    variance = m2 - m1**2
    return m1, variance, (m3 - 3 * m1 * m2 + 2 * m1**3) / variance**1.5


def moments(problem, points=()):
    return from_raw(*(raw_moment(problem, order, points) for order in (1, 2, 3)))


def centred_moments(problem, points=()):
    """The same, integrated about the mean, for a term that barely varies."""
    source, target = log_density(problem.source), log_density(problem.target)
    loss, mean = LOSSES[problem.loss], raw_moment(problem, 1, points)

    def f(x, order):
        if source(x) < -600:
            return 0.0
        weight = math.exp(target(x) - source(x))
        return math.exp(source(x)) * sum(
            special.ndtr(y * problem.slope * x)
            * (weight * loss(y * problem.theta * x) - mean) ** order
            for y in (1, -1)
        )

    second, third = (integral(lambda x, k=k: f(x, k), _pieces(problem, points)) for k in (2, 3))
    return mean, second, third / second**1.5


def renyi_divergence(problem, order):
    source, target = log_density(problem.source), log_density(problem.target)

    def f(x):
        if target(x) == -math.inf:
            return 0.0
        if order == 1:
            return math.exp(target(x)) * (target(x) - source(x))
        return math.exp(order * target(x) - (order - 1) * source(x))

    total = integral(f, _pieces(problem, ()))
    return total if order == 1 else math.log(total) / (order - 1)


def tilted(problem, order):
    """ln C, the mean and the covariance in p_T^k p_S^(1-k) = C · N(mean, covariance)."""
    precision, pull, constant = 0, 0, 0
    for power, domain in ((order, problem.target), (1 - order, problem.source)):
        inverse = np.linalg.inv(domain.cov)
        precision += power * inverse
        pull += power * inverse @ domain.mean
        constant -= power * (domain.mean @ inverse @ domain.mean + np.linalg.slogdet(domain.cov)[1])
    covariance = np.linalg.inv(precision)
    mean = covariance @ pull
    return (constant + pull @ mean + np.linalg.slogdet(covariance)[1]) / 2, mean, covariance


def multivariate_moment(problem, order):
    """E_S[(w ℓ)^order] in d dimensions, for an order under the weights' own tail index."""
    log_constant, mean, covariance = tilted(problem, order)
    theta, slope, loss = problem.theta, problem.slope, LOSSES[problem.loss]
    centre, spread = theta @ mean, math.sqrt(theta @ covariance @ theta)
    gain, bias = theta @ covariance @ slope / spread, slope @ mean
    noise = math.sqrt(1 + slope @ covariance @ slope - gain**2)

    def f(t):
        return math.exp(-t * t / 2) * sum(
            special.ndtr(y * (bias + gain * t) / noise) * loss(y * (centre + spread * t)) ** order
            for y in (1, -1)
        )

    kinks = np.clip((np.array([-1, 0, 1]) - centre) / spread, -30, 30)
    return math.exp(log_constant) * integral(f, [-30, -4, 4, 30, *kinks]) / math.sqrt(math.tau)


def multivariate_moments(problem):
    return from_raw(*(multivariate_moment(problem, order) for order in (1, 2, 3)))


class _Bell(stats.rv_continuous):
    def _logpdf(self, x):
        return -(x * x + math.log(math.tau)) / 2

    def _ppf(self, q):
        return special.ndtri(q)

    def _cdf(self, x):
        return special.ndtr(x)


def disguised(problem):
    """A Gaussian problem under a name that keeps it from the closed forms."""
    bell = _Bell(name="bell")
    return problem.replace(source=bell(*problem.source.args), target=bell(*problem.target.args))
