"""What the importance-weighted risk estimator does, worked out with no simulation."""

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
    "UndecidedError",
    "has_moment",
    "moments",
    "renyi_divergence",
    "tail_index",
    "target_risk",
]
