"""Importance weights estimated from the features of source rows and target rows."""

from iwstats.weighting.estimation import estimate_weights
from iwstats.weighting.result import EstimatedWeights

__all__ = ["EstimatedWeights", "estimate_weights"]
