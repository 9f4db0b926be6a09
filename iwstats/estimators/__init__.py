"""Estimators of the target risk from the losses and importance weights of source rows.

Each takes one data set, or a batch with the data sets along `axis`, and returns a float or an
array. With ``log=True`` the weights are given as natural logarithms.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from iwstats._kernels import wide
from iwstats._kernels.estimators import estimate
from iwstats.arrays import Floats
from iwstats.estimators.closed_form import (
    control_variate,
    effective_sample_size,
    self_normalized,
    truncated,
    unweighted,
    weighted,
)
from iwstats.estimators.smoothing import (
    SmoothedWeights,
    pareto_k,
    pareto_smooth,
    pareto_smoothed,
    smoothed_kernel,
)

__all__ = [
    "SmoothedWeights",
    "control_variate",
    "effective_sample_size",
    "pareto_k",
    "pareto_smooth",
    "pareto_smoothed",
    "self_normalized",
    "truncated",
    "unweighted",
    "weighted",
]

# For the pipeline: kernel(loss, weights, out), with one data set a line and no validation.
KERNELS: dict[Callable[..., Any], Callable[[Floats, Floats, Floats], None]] = {
    weighted: partial(estimate, wide.WEIGHTED),
    unweighted: partial(estimate, wide.UNWEIGHTED),
    self_normalized: partial(estimate, wide.SELF_NORMALIZED),
    truncated: partial(estimate, wide.TRUNCATED),
    control_variate: partial(estimate, wide.CONTROL_VARIATE),
    pareto_smoothed: smoothed_kernel,
}
