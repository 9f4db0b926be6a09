"""Where tail-boosted sampling puts its points.

Each point comes from q = (1 - share) · source + share · (a wide distribution). A data set then
carries the likelihood ratio L = Π source / q, which is at most (1 - share)⁻ⁿ.
"""

import math
from collections.abc import Sequence

import numpy as np

from iwstats.arrays import Floats

NEGLIGIBLE = 1e-6  # the share of a moment that may lie out of reach
# The wide distribution's shares. The ladder holds large weights, however rare they are.
MOMENT_SHARE, LADDER_SHARE, TARGET_SHARE, LOSS_SHARE = 0.7, 0.15, 0.075, 0.075
LADDER_TOP = math.log(1e9)
# A cell gets the square root of its share of a moment. That about doubles a Gaussian's variance
# and halves a power tail's exponent, which bounds the statistic and suits other estimators too.
TEMPER = 0.5
_LARGEST_LOSS = 1e6  # a larger one counts as this, since the loss may have no variance
_NEXT_ORDER_COSTS = 3.0  # times as many data sets, so it gets as many times the share


class OutOfReach(ValueError):
    """Part of a moment rests on weights that float64 cannot hold."""

    def __init__(self, order: int) -> None:
        super().__init__(order)
        self.order = order

    def __str__(self) -> str:
        return (
            f"problem has a moment of order {self.order} that rests on weights or inputs beyond "
            "float64, so sampling cannot reach it"
        )


def order_shares(orders: Sequence[int]) -> dict[int, float]:
    """Each moment's share of the wide distribution."""
    total = sum(_NEXT_ORDER_COSTS**order for order in orders)
    return {order: MOMENT_SHARE * _NEXT_ORDER_COSTS**order / total for order in orders}


def normalized(masses: Floats) -> Floats:
    """Masses that sum to 1, or else are all 0."""
    return masses / (masses.sum() or 1.0)


def following(log_masses: Floats, temper: float = TEMPER) -> Floats:
    """Probabilities in proportion to a power of these masses."""
    largest = log_masses.max(initial=-np.inf)
    if largest == -np.inf:
        return np.zeros_like(log_masses)
    return normalized(np.exp(temper * (log_masses - largest)))


def following_moments(
    log_masses: Floats, terms: Floats, mean: float, orders: Sequence[int], temper: float = TEMPER
) -> Floats:
    """The part of the wide distribution that follows the central moments of the terms.

    `terms` has a few rows of the values that each cell takes. Central moments, because a variance
    can rest on rare small terms as well as on rare large ones.
    """
    log_deviations = np.log(np.abs(terms - mean).max(axis=0))
    wide = np.zeros_like(log_masses)
    for order, share in order_shares(orders).items():
        wide += share * following(log_masses + order * log_deviations, temper)
    return wide


def following_losses(log_masses: Floats, losses: Floats, temper: float = TEMPER) -> Floats:
    """The part of the wide distribution that follows the variance of the loss under the source.

    An estimator that normalises or ignores the weights feels a rare loss whatever its weight is.
    `losses` has a few rows of the values that each cell takes.
    """
    losses = np.clip(losses, -_LARGEST_LOSS, _LARGEST_LOSS)
    mean = (np.exp(log_masses) * losses.mean(axis=0)).sum() / np.exp(log_masses).sum()
    log_squares = 2 * np.log(np.abs(losses - mean).max(axis=0))
    return LOSS_SHARE * following(log_masses + log_squares, temper)
