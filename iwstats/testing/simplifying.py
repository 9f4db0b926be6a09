"""Making a counterexample short enough to read."""

import math
import re
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice
from typing import TypeVar

import numpy as np

from iwstats._engine.calling import EstimatorError
from iwstats.arrays import Floats
from iwstats.definitions.sample import Sample
from iwstats.testing.samples import with_rows

Finding = TypeVar("Finding")

_MOST_TRIES = 500  # bounds the time that a slow estimator can take
_SECONDS_AN_ERROR = 1.0
_DIGITS = (1, 2, 3, 6)
_MOST_ROUNDED = 10_000  # numbers; nobody reads the digits of more


def simplest(
    found: Finding,
    sample: Sample,
    find: Callable[[Sample], Finding | None],
    least_rows: int = 1,
    seconds: float = math.inf,
) -> Finding:
    """Drop data sets, rows and digits for as long as `find` still finds what was `found`.

    A batch stays a batch. Weights that are all zero are no fair input, and are never tried.
    """
    deadline, tries_left = time.process_time() + seconds, _MOST_TRIES
    while True:
        for simpler in islice(_simpler(sample), tries_left):
            tries_left -= 1
            if time.process_time() > deadline:
                return found
            is_fair = simpler.loss.shape[1] >= least_rows and simpler.weights.any(axis=1).all()
            if is_fair and (again := find(simpler)) is not None:
                found, sample = again, simpler
                break
        else:
            return found


def simplest_error(
    error: EstimatorError, call: Callable[[Sample], object], least_rows: int
) -> EstimatorError:
    """The same misbehaviour on the simplest input that can be found."""
    if error.extras:
        return error  # a model may fail on a few rows for a reason of its own

    def same_error(sample: Sample) -> EstimatorError | None:
        try:
            call(sample)
        except EstimatorError as other:
            return other if _kind(other) == _kind(error) else None
        return None

    sample = Sample(*(np.array(each, float, ndmin=2) for each in (error.loss, error.weights)))
    return simplest(error, sample, same_error, least_rows, _SECONDS_AN_ERROR)


def _kind(error: EstimatorError) -> tuple[type, list[str]]:
    """The words of its reason. The numbers there change with the input."""
    return type(error), re.findall(r"[^\W\d]{2,}", error.reason)


def _simpler(sample: Sample) -> Iterator[Sample]:
    count, n = sample.loss.shape
    if count > 2:
        yield sample[: max(count // 2, 2)]
    # Without a run of rows, the longest runs first.
    run = n // 2
    while run:
        for start in range(0, n, run):
            yield with_rows(sample, np.delete(np.arange(n), slice(start, start + run)))
        run //= 2
    for digits in _DIGITS if sample.loss.size <= _MOST_ROUNDED else ():
        loss, weights = _rounded(sample.loss, digits), _rounded(sample.weights, digits)
        if np.array_equal(loss, sample.loss) and np.array_equal(weights, sample.weights):
            return
        yield replace(sample, loss=loss, weights=weights)


def _rounded(values: Floats, digits: int) -> Floats:
    return np.char.mod(f"%.{digits}g", values).astype(float)
