"""Measurements that several figures, studies and claims make."""

import math
from typing import Any

import numpy as np
from scipy import stats

from iwstats import simulate, theory
from iwstats.arrays import Floats
from iwstats.experiments.study import PAPER, Row, Settings
from iwstats.problems.linear import Problem

WIDE_SIZES = (1, 4, 16, 64, 256, 1024)


def shifted(std: float, mean: float = 0.0) -> Problem:
    """The paper's problem with another source."""
    return PAPER.replace(source=stats.norm(mean, std))


def estimates(settings: Settings, problem: Problem, n: int, **options: Any) -> Floats:
    """The estimates of the data sets of size n, which are the same in every figure."""
    options |= settings.run("estimates", n)
    run = simulate(problem, n, settings.repetitions, keep=True, **options)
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


def margin(count: int, rate: float) -> float:
    """Hoeffding's bound: a share of `count` trials is off by more with at most this rate."""
    return math.sqrt(math.log(2 / rate) / (2 * count))
