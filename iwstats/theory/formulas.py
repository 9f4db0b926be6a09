"""The risk, the moments of its estimators, and the measures of a shift."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from iwstats import validation
from iwstats.definitions.domains import Domain, check_overlap
from iwstats.problems.linear import Problem, as_problem
from iwstats.theory.gaussian import GaussianTerm
from iwstats.theory.losses import unit
from iwstats.theory.univariate import UnivariateTerm

Term = GaussianTerm | UnivariateTerm


@dataclass(frozen=True)
class Moments:
    """The moments of an estimate: inf where one diverges, nan where it is undefined."""

    mean: float
    variance: float
    skewness: float


@np.errstate(all="ignore")
def target_risk(problem: Problem) -> float:
    """The expected loss in the target domain, R = E_T[ℓ]; inf if it diverges.

    Examples
    --------
    >>> round(target_risk(Problem.paper()), 6)
    0.761268
    """
    term = _term(problem)
    return unit(problem.loss) * float(np.exp(_log_moment(term, 1)))


@np.errstate(all="ignore")
def moments(problem: Problem, n: int = 1, *, estimator: str = "weighted") -> Moments:
    """The mean, variance and skewness of a risk estimate from `n` points.

    With m_k = E_S[(w ℓ)^k] they are m₁, (m₂ - m₁²) / n and
    (m₃ - 3 m₁ m₂ + 2 m₁³) / ((m₂ - m₁²)^(3/2) √n).

    Parameters
    ----------
    estimator
        "weighted", the mean of w ℓ over source points; "target", the mean of ℓ over target
        points; or "unweighted", the mean of ℓ over source points.

    Examples
    --------
    >>> moments(Problem.paper(), 4)
    Moments(mean=0.761267..., variance=0.036503..., skewness=inf)
    """
    n = validation.count("n", n)
    validation.choice("estimator", estimator, ("weighted", "target", "unweighted"))
    term = _term(problem, estimator)
    log_mean = _log_moment(term, 1)
    log_variance, skewness = _shape(term, log_mean) if log_mean < math.inf else (math.nan,) * 2
    scale = unit(problem.loss)
    variance = np.exp(log_variance + 2 * math.log(scale) - math.log(n))
    return Moments(scale * float(np.exp(log_mean)), float(variance), float(skewness / math.sqrt(n)))


@np.errstate(all="ignore")
def tail_index(problem: Problem) -> float:
    """The order under which the moments E_S[(w ℓ)^k] are finite, and over which they diverge.

    For squared loss on Gaussian domains it is σ_T² / (σ_T² - σ_S²), and inf if σ_S ≥ σ_T.

    Examples
    --------
    >>> round(tail_index(Problem.paper()), 4)
    2.2857
    """
    return _term(problem).tail_index()


@np.errstate(all="ignore")
def has_moment(problem: Problem, order: float) -> bool:
    """Whether E_S[(w ℓ)^order] is finite, also where the order is the tail index itself.

    Examples
    --------
    >>> has_moment(Problem.paper(), 2), has_moment(Problem.paper(), 3)
    (True, False)
    """
    return _term(problem).has_moment(validation.number("order", order, above=0))


@np.errstate(all="ignore")
def renyi_divergence(problem: Problem, order: float) -> float:
    """The Rényi divergence of the target from the source, ln E_S[w^order] / (order - 1), in nats.

    Order 1 gives the Kullback-Leibler divergence, and order inf the log of the largest weight.

    Examples
    --------
    >>> round(renyi_divergence(Problem.paper(), 2), 6)
    0.464357
    """
    if not (isinstance(order, float) and order == math.inf):
        order = validation.number("order", order, above=0)
    return _term(problem).renyi_divergence(order)


@np.errstate(all="ignore")
def rarity(problem: Problem, order: int) -> float:
    """m₂ₖ / mₖ² at k = order: the moment rests on about one source point in this many."""
    term = _term(problem)
    return float(np.exp(_log_moment(term, 2 * order) - 2 * _log_moment(term, order)))


def _term(problem: Problem, estimator: str = "weighted") -> Term:
    source, target = as_problem(problem).source_domain, problem.target_domain
    if estimator != "weighted":
        source = target = target if estimator == "target" else source
    if source.gaussian and target.gaussian:
        theta, slope = np.atleast_1d(problem.theta, problem.slope)
        return GaussianTerm(source.gaussian, target.gaussian, theta, slope, problem.loss)
    return _univariate_term(source, target, problem.theta, problem.slope, problem.loss)


@lru_cache(maxsize=32)
def _univariate_term(source: Domain, target: Domain, theta: float, slope: float, loss: str) -> Term:
    check_overlap(source, target)
    return UnivariateTerm(source, target, theta, slope, loss)


def _log_moment(term: Term, order: int) -> float:
    return term.log_moment(order) if term.has_moment(order) else math.inf


def _shape(term: Term, log_mean: float) -> tuple[float, float]:
    """One term's log variance and its skewness."""
    if log_mean == -math.inf:
        return -math.inf, math.nan
    second = _log_moment(term, 2) - 2 * log_mean
    if second == math.inf:
        return math.inf, math.nan
    third = _log_moment(term, 3) - 3 * log_mean
    if second < 1e-2:  # the raw moments would cancel
        m1, m2, m3 = term.central_moments(log_mean)
        variance = m2 - m1 * m1
        if not variance > 1e-9 * m2:  # a constant, seen from a rounded mean
            return -math.inf, math.nan
        spread = np.log(variance)
        if third < 0.1:
            return spread + 2 * log_mean, (
                m3 - m1 * (3 * variance + m1 * m1)
            ) / variance / variance**0.5
    else:
        spread = second + np.log(-np.expm1(-second))
    if third == math.inf:
        return spread + 2 * log_mean, math.inf
    share = 1 - 3 * np.exp(second - third) + 2 * np.exp(-third)
    return spread + 2 * log_mean, share * np.exp(third - 1.5 * spread)
