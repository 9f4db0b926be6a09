"""The checks that `diagnose` and `select_model` share."""

from typing import Any

from numpy.typing import ArrayLike

from iwstats import validation
from iwstats.arrays import Floats
from iwstats.estimators.arguments import check_weights, from_logs, pack_one


def one_set(weights: ArrayLike, log: bool) -> Floats:
    """The valid weights of one validation set, as given."""
    weights = validation.floats("weights", weights)
    if weights.ndim != 1:
        raise ValueError(f"weights must have one value for each row, not shape {weights.shape}")
    batch, packed = pack_one("weights", weights, -1)
    check_weights(batch, packed, log)
    return weights


def split(weights: Any, target_weights: Any) -> tuple[Any, Any]:
    """The source rows' weights and the target rows', which one object may hold together."""
    if hasattr(weights, "source") and hasattr(weights, "target"):
        return weights.source, weights.target
    return weights, target_weights


def relative(weights: Floats, log: bool) -> Floats:
    """Weights whose largest is 1."""
    return from_logs(weights, weights.max()) if log else weights / weights.max()


def confidence_level(confidence: Any) -> float:
    return validation.number("confidence", confidence, least=0.5, below=1)
