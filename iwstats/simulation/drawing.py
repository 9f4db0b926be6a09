"""Whole data sets from the source domain, for work that needs the points themselves."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from iwstats import validation
from iwstats._engine.sampler import Sampler
from iwstats._engine.streams import as_generator, new_key
from iwstats.arrays import Floats
from iwstats.definitions.problem import ShiftProblem, as_problem

MAX_VALUES = 10**8


@dataclass(frozen=True, eq=False)
class DataSets:
    """The result of `draw`.

    Attributes
    ----------
    x, y
        The inputs and the labels, of shape (repetitions, n). In d > 1 dimensions `x` has a last
        axis of length d. Each is None for a population that was given none.
    loss, weights
        Of shape (repetitions, n).
    """

    x: Any
    y: Any
    loss: Floats
    weights: Floats


def draw(problem: ShiftProblem, n: int, repetitions: int, *, rng: Any = 0) -> DataSets:
    """Draw data sets of n points from the source, with their losses and importance weights.

    They are the data sets that `simulate` uses for the same `rng`.

    Parameters
    ----------
    problem, n, repetitions, rng
        As in `simulate`, with at most 1e8 numbers in `x`.

    Examples
    --------
    >>> from iwstats import Problem
    >>> draw(Problem.paper(), 8, 100).weights.shape
    (100, 8)
    """
    problem = as_problem(problem)
    n, repetitions = validation.count("n", n), validation.count("repetitions", repetitions)
    numbers = n * repetitions * max(problem.dimension, 1)
    validation.count("n × repetitions × dimension", numbers, most=MAX_VALUES)
    key = new_key(as_generator(rng))
    sampler = Sampler.direct(problem, n).supplying(problem.drawer.offers & {"x", "y"})

    whole: dict[str, Floats] = {}
    start = 0
    for sample in sampler.samples(key, 0, repetitions):
        for name, values in sample.arrays().items():
            if not start:
                whole[name] = np.empty((repetitions, *values.shape[1:]), values.dtype)
            whole[name][start : start + len(sample)] = values
        start += len(sample)
    if "x" in whole and problem.dimension == 1:
        whole["x"] = whole["x"][..., 0]
    return DataSets(whole.get("x"), whole.get("y"), whole["loss"], whole["weights"])
