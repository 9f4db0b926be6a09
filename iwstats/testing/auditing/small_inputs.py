"""Cutting down the input on which an estimator misbehaves."""

import re
import time
from collections.abc import Callable

import numpy as np

from iwstats._engine.calling import EstimatorError
from iwstats.definitions.sample import Sample
from iwstats.testing.simplifying import simplify

_SECONDS = 1.0  # after which no more inputs are tried


def simplest_error(
    error: EstimatorError, call: Callable[[Sample], object], least_rows: int = 1
) -> EstimatorError:
    """The same misbehaviour on the simplest input that can be found, which may be a batch."""
    if error.extras:
        return error  # a model may fail on a few rows for a reason of its own
    deadline = time.process_time() + _SECONDS

    def shows(simpler: Sample) -> bool:
        nonlocal error
        is_fair = simpler.loss.shape[1] >= least_rows and simpler.weights.any(axis=1).all()
        if not is_fair or time.process_time() > deadline:
            return False
        try:
            call(simpler)
        except EstimatorError as other:
            if _kind(other) == _kind(error):
                error = other
                return True
        return False

    sample = Sample(*(np.array(each, float, ndmin=2) for each in (error.loss, error.weights)))
    if len(sample) == 1:
        simplify(sample, shows)
    else:
        _simplify_batch(sample, shows)
    return error


def _kind(error: EstimatorError) -> tuple[type, list[str]]:
    """The words of its reason. The numbers there change with the input."""
    return type(error), re.findall(r"[^\W\d]{2,}", error.reason)


def _simplify_batch(sample: Sample, shows: Callable[[Sample], bool]) -> None:
    loss, weights = sample.loss, sample.weights
    for axis, least in ((0, 2), (1, 1)):
        while loss.shape[axis] > least:
            kept = range(max(loss.shape[axis] // 2, least))
            if not shows(Sample(loss.take(kept, axis), weights.take(kept, axis))):
                break
            loss, weights = loss.take(kept, axis), weights.take(kept, axis)
    shows(Sample(loss.round(1), weights.round(1)))
