"""Exact theory, beside the quadrature or the Monte Carlo that a skilled user would write."""

import math

import numpy as np
from scipy import integrate, special, stats

from iwstats import Population, Problem, theory

from cases import Case

N = 8


def quadrature_variance(source, target, theta):
    def raw_moment(order):
        def f(x):
            right = special.ndtr(x)
            loss = right * (1 - theta * x) ** (2 * order) + (1 - right) * (1 + theta * x) ** (
                2 * order
            )
            return math.exp(order * target.logpdf(x) - (order - 1) * source.logpdf(x)) * loss

        return integrate.quad(f, -np.inf, np.inf, epsrel=1e-6)[0]

    mean, second, _ = map(raw_moment, (1, 2, 3))
    return second - mean**2


def moments(scale):
    source, target = stats.t(9), stats.t(12)
    return {
        "iwstats": lambda: theory.moments(Problem(source, target, 0.3)).variance,
        "scipy.integrate.quad": lambda: quadrature_variance(source, target, 0.3),
    }


def self_normalized(scale):
    """The peer's million data sets give three digits, where the theory gives six."""

    def monte_carlo():
        rng = np.random.default_rng(0)
        x = 0.75 * rng.standard_normal((max(int(1e6 * scale), 50_000), N))
        y = np.sign(x + rng.standard_normal(x.shape))
        weights = np.exp(x * x * (1 / 0.75**2 - 1) / 2)
        return np.average((0.3 * x - y) ** 2, axis=1, weights=weights).mean()

    def exact():
        return theory.moments(Problem.paper(theta=0.3), N, estimator="self_normalized").mean

    return {"iwstats": exact, "NumPy Monte Carlo": monte_carlo}


def population_underestimates(scale):
    """The peer's million data sets are right to 1e-3, where the theory is right to 1e-4."""
    x = np.random.default_rng(0).standard_normal(max(int(1e6 * scale), 20_000))
    loss, selection = x * x, special.expit(x)

    def monte_carlo():
        p = selection / selection.sum()
        rows = np.random.default_rng(1).choice(len(p), (max(len(p), 200_000), N), p=p)
        return np.mean((loss / (len(p) * p))[rows].mean(axis=1) < loss.mean())

    return {
        "iwstats": lambda: theory.underestimation_probability(Population(loss, selection), N),
        "NumPy Monte Carlo": monte_carlo,
    }


CASES = [
    Case("theory: moments on Student t domains", moments, floor=2, rtol=1e-5),
    Case("theory: self-normalised moments", self_normalized, floor=2, rtol=1e-2),
    Case("theory: underestimates in a population", population_underestimates, floor=2, rtol=1e-2),
]
