"""Making a counterexample short enough to read."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from iwstats.arrays import Floats
from iwstats.definitions.sample import Sample

_MOST_TRIES = 500  # bounds the time that a slow estimator can take
_DIGITS = (1, 2, 3, 6)
_WITH_A_VALUE_A_ROW = ("loss", "weights", "x", "y")


def simplify(data_set: Sample, shows: Callable[[Sample], bool]) -> Sample:
    """Drop rows and digits from a sample of one data set, for as long as it `shows` the fault."""
    tries_left = _MOST_TRIES
    while True:
        for simpler in islice(_simpler(data_set), tries_left):
            tries_left -= 1
            if shows(simpler):
                data_set = simpler
                break
        else:
            return data_set


def _simpler(data_set: Sample) -> Iterator[Sample]:
    """The data set without a run of rows, the longest runs first, and then with fewer digits."""
    n = data_set.loss.shape[1]
    run = n // 2
    while run:
        for start in range(0, n, run):
            yield _without(data_set, slice(start, start + run))
        run //= 2
    for digits in _DIGITS:
        loss, weights = _rounded(data_set.loss, digits), _rounded(data_set.weights, digits)
        if np.array_equal(loss, data_set.loss) and np.array_equal(weights, data_set.weights):
            return
        yield replace(data_set, loss=loss, weights=weights)


def _without(data_set: Sample, rows: slice) -> Sample:
    shorter = {
        name: np.ascontiguousarray(np.delete(array, rows, axis=1))
        for name, array in data_set.arrays().items()
        if name in _WITH_A_VALUE_A_ROW
    }
    return replace(data_set, **shorter)


def _rounded(values: Floats, digits: int) -> Floats:
    return np.array([[float(f"{value:.{digits}g}") for value in values[0]]])
