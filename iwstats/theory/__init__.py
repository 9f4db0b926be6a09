"""What the importance-weighted risk estimator does, worked out with no simulation."""

from iwstats.definitions.problem import UndecidedError
from iwstats.theory.distribution import (
    SamplingDistribution,
    sampling_distribution,
    underestimation_probability,
)
from iwstats.theory.formulas import (
    has_moment,
    moments,
    renyi_divergence,
    tail_index,
    target_risk,
)
from iwstats.theory.sample_size import required_sample_size
from iwstats.theory.term import Moments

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
