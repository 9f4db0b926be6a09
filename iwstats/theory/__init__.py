"""What the importance-weighted risk estimator does, worked out with no simulation."""

from iwstats.theory.distribution import (
    SamplingDistribution,
    required_sample_size,
    sampling_distribution,
    underestimation_probability,
)
from iwstats.theory.formulas import (
    Moments,
    has_moment,
    moments,
    renyi_divergence,
    tail_index,
    target_risk,
)
from iwstats.theory.quadrature import UndecidedError

__all__ = [
    "Moments",
    "SamplingDistribution",
    "UndecidedError",
    "has_moment",
    "moments",
    "renyi_divergence",
    "required_sample_size",
    "sampling_distribution",
    "tail_index",
    "target_risk",
    "underestimation_probability",
]
