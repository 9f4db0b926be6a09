"""Whole data sets from the source domain, for work that needs the points themselves."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from iwstats import validation
from iwstats._engine.sources import source_of
from iwstats._engine.streams import Streams, as_generator, new_key
from iwstats._kernels.weighing import SIGNAL
from iwstats.arrays import Floats
from iwstats.problems.linear import Problem, as_problem

MAX_VALUES = 10**8


@dataclass(frozen=True, eq=False)
class DataSets:
    """Arrays of shape (repetitions, n). In d > 1 dimensions `x` has a last axis of length d."""

    x: Floats
    y: Floats
    loss: Floats
    weights: Floats


def draw(problem: Problem, n: int, repetitions: int, *, rng: Any = 0) -> DataSets:
    """Draw data sets of n points from the source, with their losses and importance weights.

    Examples
    --------
    >>> draw(Problem.paper(), 8, 100).weights.shape
    (100, 8)
    """
    source = source_of(as_problem(problem))
    shape = validation.count("repetitions", repetitions), validation.count("n", n)
    count = shape[0] * shape[1]
    validation.count("n × repetitions × dimension", count * source.dimension, most=MAX_VALUES)
    points = source.draw(Streams(new_key(as_generator(rng)), 0), count)
    x = source.inputs(points)[:, :count].T.reshape(*shape, -1)
    y = np.where(source.features(points)[SIGNAL] + points[source.dimension] > 0, 1.0, -1.0)
    weights, loss = source.weigh(points)[:, :count].reshape(2, *shape)
    return DataSets(
        x if source.dimension > 1 else x[..., 0], y[:count].reshape(shape), loss, weights
    )
