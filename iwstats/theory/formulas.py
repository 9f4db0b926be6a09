"""The risk, the moments of its estimators, and the measures of a shift."""

import math
from collections.abc import Callable

import numpy as np

from iwstats import validation
from iwstats.definitions.problem import ShiftProblem, as_problem
from iwstats.theory.self_normalized.moments import self_normalized_moments
from iwstats.theory.term import Moments, Terms

# The estimators whose moments are known exactly.
ESTIMATORS: dict[str, Callable[[Terms, int], Moments]] = {
    "weighted": lambda terms, n: terms.weighted.moments(n),
    "self_normalized": self_normalized_moments,
    "target": lambda terms, n: terms.target.moments(n),
    "unweighted": lambda terms, n: terms.unweighted.moments(n),
}


@np.errstate(all="ignore")
def target_risk(problem: ShiftProblem) -> float:
    """The expected loss in the target domain, R = E_T[ℓ]; inf if it diverges.

    Examples
    --------
    >>> from iwstats import Problem
    >>> round(target_risk(Problem.paper()), 6)
    0.761268
    """
    return as_problem(problem).terms.target.mean()


@np.errstate(all="ignore")
def moments(problem: ShiftProblem, n: int = 1, *, estimator: str = "weighted") -> Moments:
    """The mean, variance and skewness of a risk estimate from `n` points.

    With m_k = E_S[(w ℓ)^k], those of the weighted estimate are m₁, (m₂ - m₁²) / n and
    (m₃ - 3 m₁ m₂ + 2 m₁³) / ((m₂ - m₁²)^(3/2) √n).

    Parameters
    ----------
    estimator
        "weighted", the mean of w ℓ over source points; "self_normalized", Σ w ℓ / Σ w, for a
        population or a problem in one dimension; "target", the mean of ℓ over target points; or
        "unweighted", the mean of ℓ over source points.

    Examples
    --------
    >>> from iwstats import Problem
    >>> moments(Problem.paper(), 4)
    Moments(mean=0.761267..., variance=0.036503..., skewness=inf)
    >>> moments(Problem.paper(), 8, estimator="self_normalized")
    Moments(mean=0.784714..., variance=0.027803..., skewness=0.18849...)
    """
    n = validation.count("n", n)
    validation.choice("estimator", estimator, ESTIMATORS)
    return ESTIMATORS[estimator](as_problem(problem).terms, n)


@np.errstate(all="ignore")
def tail_index(problem: ShiftProblem) -> float:
    """The order under which the moments E_S[(w ℓ)^k] are finite, and over which they diverge.

    For squared loss on Gaussian domains it is σ_T² / (σ_T² - σ_S²), and inf if σ_S ≥ σ_T.

    Examples
    --------
    >>> from iwstats import Problem
    >>> round(tail_index(Problem.paper()), 4)
    2.2857
    """
    return as_problem(problem).terms.weighted.tail_index


@np.errstate(all="ignore")
def has_moment(problem: ShiftProblem, order: float) -> bool:
    """Whether E_S[(w ℓ)^order] is finite, also where the order is the tail index itself.

    Examples
    --------
    >>> from iwstats import Problem
    >>> has_moment(Problem.paper(), 2), has_moment(Problem.paper(), 3)
    (True, False)
    """
    return as_problem(problem).terms.weighted.has_moment(validation.number("order", order, above=0))


@np.errstate(all="ignore")
def renyi_divergence(problem: ShiftProblem, order: float) -> float:
    """The Rényi divergence of the target from the source, ln E_S[w^order] / (order - 1), in nats.

    Order 1 gives the Kullback-Leibler divergence, and order inf the log of the largest weight.

    Examples
    --------
    >>> from iwstats import Problem
    >>> round(renyi_divergence(Problem.paper(), 2), 6)
    0.464357
    """
    if not (isinstance(order, float) and order == math.inf):
        order = validation.number("order", order, above=0)
    return as_problem(problem).terms.weighted.renyi_divergence(order)
