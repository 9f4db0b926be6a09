"""`estimate_weights`."""

from typing import Any

from iwstats.weighting import logistic
from iwstats.weighting.cross_fitting import weights_in_any_order
from iwstats.weighting.features import stack
from iwstats.weighting.result import EstimatedWeights


def estimate_weights(x: Any, x_target: Any) -> EstimatedWeights:
    """Estimate the importance weights of source rows from unlabelled target rows."""
    features = stack(x, x_target)
    weights = weights_in_any_order(logistic.log_weights, features)
    index = x.index if hasattr(x, "iloc") else None
    is_target = features.is_target
    return EstimatedWeights(weights[~is_target], weights[is_target], index, features)
