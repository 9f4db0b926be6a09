"""Making, joining and cutting the small samples that serve as examples."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from iwstats._engine.sampler import Sampler
from iwstats._engine.streams import new_key
from iwstats.arrays import Indices
from iwstats.definitions.sample import Sample


def data_set(loss: ArrayLike, weights: ArrayLike) -> Sample:
    """A sample of one data set."""
    return Sample(np.array([loss], dtype=float), np.array([weights], dtype=float))


def drawn(sampler: Sampler, generator: np.random.Generator, count: int = 1) -> Sample:
    """A few data sets in one batch."""
    return stacked(sampler.samples(new_key(generator), 0, count))


def stacked(samples: Iterable[Sample]) -> Sample:
    """One batch of these data sets, which are all of one size."""
    arrays = [sample.arrays() for sample in samples]
    return Sample(**{name: np.concatenate([each[name] for each in arrays]) for name in arrays[0]})


def with_rows(sample: Sample, rows: Indices) -> Sample:
    """These source rows of each data set."""
    by_row = sample.arrays().keys() - {"log_ratios", "x_target"}
    return replace(sample, **{name: getattr(sample, name).take(rows, axis=1) for name in by_row})
