"""Measurements that several figures, studies and claims make."""

import math
from functools import lru_cache
from typing import Any

import numpy as np
from scipy import optimize, stats

from iwstats import draw, simulate, simulate_selection, theory
from iwstats.arrays import Floats
from iwstats.experiments.study import Row, Settings
from iwstats.problems.linear import Problem

WIDE_SIZES = (1, 4, 16, 64, 256, 1024)


def shifted(std: float, mean: float = 0.0, **changes: Any) -> Problem:
    """The paper's problem with another source."""
    return Problem.paper(source=stats.norm(mean, std), **changes)


def estimates(settings: Settings, n: int, problem: Problem | None = None, **options: Any) -> Floats:
    """The estimates of the data sets of size n, which are the same in every figure."""
    problem, rng = problem or settings.problem, settings.rng("estimates", n)
    run = simulate(problem, n, settings.repetitions, rng=rng, keep=True, **options)
    return np.asarray(run.estimates)


def exact_shares(column: str, problems: dict[str, Problem]) -> list[Row]:
    """The exact share of underestimates and the skewness, for each problem and size."""
    return [
        {
            column: name,
            "tail index": theory.tail_index(problem),
            "n": n,
            "skewness": theory.moments(problem, n).skewness,
            "share of underestimates": theory.underestimation_probability(problem, n),
        }
        for name, problem in problems.items()
        for n in WIDE_SIZES
    ]


def has_least_squares(problem: Problem) -> bool:
    return problem.loss == "squared" and problem.dimension == 1 and problem.is_gaussian


def unit_step(problem: Problem) -> float:
    """A change in λ that moves a typical target point's margin by about 1."""
    if normal := problem.target_domain.gaussian:
        return 1 / math.hypot(normal.mean.sum(), *normal.factor.sum(axis=0))
    return 1 / math.hypot(*problem.target_domain.bulk)


@lru_cache(maxsize=1)
def _grid(problem: Problem) -> Floats:
    """Candidates either side of the best λ, on the problem's own scale."""
    step, origin, best = unit_step(problem), -float(np.mean(problem.theta)), 0.0
    if problem.loss != "zero_one":  # the other risks are convex
        best = optimize.minimize_scalar(
            lambda s: theory.target_risk(problem.replace(theta=problem.theta + origin + s * step)),
            tol=1e-4,
        ).x
    return origin + step * (best + 2 * max(1.0, abs(best)) * np.linspace(-1, 1, 101))


def choices(problem: Problem, n: int, repetitions: int, rng: Any) -> tuple[Floats, Any, float]:
    """Each data set's λ, whether that data set is in the body, and the best λ.

    Least squares needs no grid: it chooses Σwxy / Σwx² - θ.
    """
    if not has_least_squares(problem):
        run = simulate_selection(problem, n, repetitions, lambdas=_grid(problem), rng=rng)
        return run.chosen, run.in_body, run.optimum
    risk = theory.target_risk(problem)
    chosen, in_body, rows = [], [], max(1, 2**17 // n)
    for start in range(0, repetitions, rows):
        data = draw(problem, n, min(rows, repetitions - start), rng=rng)
        if not (largest := data.weights.max(axis=1, keepdims=True)).all():
            raise ValueError("the domains are so far apart that all weights of a data set are 0")
        weighted_x = data.weights / largest * data.x
        chosen.append(np.vecdot(weighted_x, data.y) / np.vecdot(weighted_x, data.x) - problem.theta)
        in_body.append(np.vecdot(data.weights, data.loss) < n * risk * (1 - 1e-11))
    # The risk is a parabola in θ, and 1 at θ = 0.
    step = unit_step(problem)
    under, over = (theory.target_risk(problem.replace(theta=side * step)) for side in (-1, 1))
    optimum = step * (under - over) / (2 * (under + over - 2)) - problem.theta
    return np.concatenate(chosen), np.concatenate(in_body), optimum


def margin(count: int, rate: float) -> float:
    """Hoeffding's bound: a share of `count` trials is off by more with at most this rate."""
    return math.sqrt(math.log(2 / rate) / (2 * count))
