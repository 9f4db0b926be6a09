"""The paper's experiment on model selection: each data set chooses λ for the classifier θ + λ."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import optimize

from iwstats import simulate_selection, theory
from iwstats.arrays import Floats
from iwstats.problems.linear import Problem
from iwstats.simulation.selection import simulate_least_squares

_CANDIDATES = 101  # odd, so that the best λ is one of them


class Choices(NamedTuple):
    """Each data set's λ, whether that data set is in the body, and the best λ."""

    chosen: Floats
    in_body: NDArray[np.bool_]
    best: float


def choices(
    problem: Problem, n: int, repetitions: int, *, rng: np.random.Generator, workers: int
) -> Choices:
    """Let each data set choose the λ with the least weighted estimate of the risk."""
    if not has_least_squares(problem):
        grid = _grid(problem)
        run = simulate_selection(problem, n, repetitions, lambdas=grid, rng=rng, workers=workers)
        return Choices(run.chosen, run.in_body, run.optimum)
    chosen, in_body = simulate_least_squares(problem, n, repetitions, rng=rng, workers=workers)
    return Choices(chosen, in_body, _best(problem))


def has_least_squares(problem: Problem) -> bool:
    """Whether the choice has a closed form, whose moments are finite for the orders under n."""
    return problem.loss == "squared" and problem.dimension == 1 and problem.is_gaussian


def has_best(problem: Problem) -> bool:
    """Whether any classifier but θ = 0 has a finite risk."""
    return theory.target_risk(problem.replace(theta=_unit_step(problem))) < math.inf


def _unit_step(problem: Problem) -> float:
    """A change in λ that moves a typical target point's margin by about 1."""
    if normal := problem.target_domain.gaussian:
        return 1 / math.hypot(normal.mean.sum(), *normal.factor.sum(axis=0))
    return 1 / math.hypot(*problem.target_domain.bulk)


def _origin(problem: Problem) -> float:
    """The λ that brings the classifier nearest to 0."""
    return -float(np.mean(problem.theta))


@lru_cache(maxsize=1)
def _best(problem: Problem) -> float:
    """The λ with the least target risk, found on the problem's own scale."""
    origin, step = _origin(problem), _unit_step(problem)
    if problem.loss == "zero_one":  # its risk is not convex, and changes most at the origin
        return origin

    def risk(steps: float) -> float:
        return theory.target_risk(problem.replace(theta=problem.theta + origin + steps * step))

    return origin + step * float(optimize.minimize_scalar(risk, tol=1e-4).x)


def _grid(problem: Problem) -> Floats:
    """Candidates to both sides of the best λ, which reach well past the origin."""
    best = _best(problem)
    reach = 2 * max(_unit_step(problem), abs(best - _origin(problem)))
    return best + reach * np.linspace(-1, 1, _CANDIDATES)
