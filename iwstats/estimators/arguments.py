"""The checks that every estimator makes of its losses and weights."""

import math

import numpy as np
from numpy.typing import ArrayLike

from iwstats import validation
from iwstats._kernels import estimators, wide
from iwstats.arrays import Floats
from iwstats.layout import Layout


def pack(loss: ArrayLike, weights: ArrayLike, axis: int) -> tuple[Layout, Floats, Floats]:
    """Both arguments with one data set a line. Their values are not yet checked."""
    validation.aligned(loss=loss, weights=weights)
    validation.same_columns(loss=loss, weights=weights)
    loss, weights = validation.floats("loss", loss), validation.floats("weights", weights)
    if loss.shape != weights.shape:
        raise ValueError(
            f"loss has shape {loss.shape} but weights has shape {weights.shape}: "
            "give one weight for each loss, in the same shape"
        )
    batch = Layout("loss", loss, axis)
    return batch, batch.pack(loss), batch.pack(weights)


def pack_one(name: str, values: ArrayLike, axis: int) -> tuple[Layout, Floats]:
    values = validation.floats(name, values)
    batch = Layout(name, values, axis)
    return batch, batch.pack(values)


def check_loss(batch: Layout, loss: Floats) -> None:
    batch.refuse("loss", "finite", loss, np.isfinite(loss))


def check_weights(batch: Layout, weights: Floats, log: bool) -> None:
    # The effective size is NaN for any invalid weights, and is quicker than NumPy's comparisons.
    if not log and not estimators.attempt(
        wide.EFFECTIVE_SIZE, weights, weights, np.empty(len(weights))
    ):
        return
    zero, rule = (-math.inf, "finite or -inf") if log else (0.0, "finite and at least 0")
    batch.refuse("weights", rule, weights, (weights >= zero) & (weights < math.inf))
    largest = weights.max(axis=1)
    if (largest == zero).any():
        raise ValueError(
            f"weights{batch.place(int(largest.argmin()))} are all zero: "
            "at least one row must have a positive weight"
        )


def from_logs(log_weights: Floats, shift: Floats | float) -> Floats:
    """exp(log_weights − shift), in one new array."""
    with np.errstate(over="ignore", under="ignore"):
        weights = log_weights - shift
        return np.exp(weights, out=weights)
