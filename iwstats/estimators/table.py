"""The table of our estimators. The commands, the engine, the studies and the tests all read it."""

from functools import partial

import numpy as np

from iwstats._kernels import wide
from iwstats._kernels.estimators import estimate
from iwstats.definitions.estimator import (
    LARGEST_LOSS,
    WEIGHTED_LOSS,
    EstimatorFunction,
    EstimatorRecord,
)
from iwstats.estimators import closed_form, smoothing

# A new estimator needs only EstimatorRecord(name, function). The other fields make it faster.
_RECORDS = (
    EstimatorRecord(
        "weighted",
        closed_form.weighted,
        kernel=partial(estimate, wide.WEIGHTED),
        sums_code=wide.WEIGHTED,
        is_linear=True,
        is_monotone=True,
        ranks_as_plain=True,
        at_most=WEIGHTED_LOSS,
        at_least=WEIGHTED_LOSS,
    ),
    EstimatorRecord(
        "unweighted",
        closed_form.unweighted,
        kernel=partial(estimate, wide.UNWEIGHTED),
        sums_code=wide.UNWEIGHTED,
        is_linear=True,
        is_monotone=True,
        at_most=LARGEST_LOSS,
        at_least=LARGEST_LOSS,
    ),
    EstimatorRecord(
        "self_normalized",
        closed_form.self_normalized,
        kernel=partial(estimate, wide.SELF_NORMALIZED),
        sums_code=wide.SELF_NORMALIZED,
        denominator=np.sum,
        is_linear=True,
        is_monotone=True,
        ranks_as_plain=True,
        at_most=LARGEST_LOSS,
    ),
    EstimatorRecord(
        "truncated",
        closed_form.truncated,
        kernel=partial(estimate, wide.TRUNCATED),
        is_linear=True,
        is_monotone=True,
        # Truncation leaves each weight between w/√n and w.
        at_most=WEIGHTED_LOSS,
        at_least=WEIGHTED_LOSS,
    ),
    EstimatorRecord(
        "control_variate",
        closed_form.control_variate,
        kernel=partial(estimate, wide.CONTROL_VARIATE),
        is_linear=True,
    ),
    EstimatorRecord(
        "pareto_smoothed",
        smoothing.pareto_smoothed,
        kernel=smoothing.smoothed_kernel,
        is_linear=True,
        is_monotone=True,
    ),
)
OURS = {record.name: record for record in _RECORDS}


def record_of(function: EstimatorFunction) -> EstimatorRecord:
    """The table's record of one of our functions, or a bare record of anyone else's."""
    if not callable(function):
        raise ValueError(f"estimator must be a function f(loss, weights), not {function!r}")
    # A wrapper can copy a function's attributes and compare equal to it, yet compute something
    # else. Only the function itself may run as its kernel.
    for record in OURS.values():
        if record.function is function:
            return record
    return EstimatorRecord(getattr(function, "__name__", repr(function)), function)
