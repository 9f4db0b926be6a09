"""Estimators of the target risk from the losses and importance weights of source rows.

Each takes one data set, or a batch with the data sets along `axis`, and returns a float or an
array. With ``log=True`` the weights are given as natural logarithms.
"""

from iwstats.estimators.closed_form import (
    control_variate,
    effective_sample_size,
    self_normalized,
    truncated,
    unweighted,
    weighted,
)
from iwstats.estimators.estimated import with_estimated_weights
from iwstats.estimators.smoothing import (
    SmoothedWeights,
    pareto_k,
    pareto_smooth,
    pareto_smoothed,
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
    "with_estimated_weights",
]
