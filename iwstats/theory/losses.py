"""The losses in logs, written apart from the kernels' so that each can witness the other."""

import math

import numpy as np

from iwstats.arrays import Floats

LABELS = np.array([1.0, -1.0])
KINKS = (-1.0, 0.0, 1.0)  # the margins at which some loss bends or jumps


def unit(loss: str) -> float:
    """The loss at a margin of zero."""
    return math.log(2) if loss == "logistic" else 1.0


def log_loss(loss: str, margin: Floats) -> Floats:
    """ln(loss / unit), which keeps its relative accuracy at tiny margins and at huge ones."""
    if loss == "zero_one":
        return np.where(margin <= 0, 0.0, -np.inf)
    if loss == "hinge":
        return np.log1p(-np.minimum(margin, 1))
    if loss == "squared":
        return 2 * np.log1p(np.maximum(-margin, margin - 2))
    near = np.log1p(np.log1p(np.expm1(-margin) / 2) / math.log(2))
    far = np.where(margin > 40, -margin, np.log(np.logaddexp(0, -margin))) - math.log(math.log(2))
    return np.where(np.abs(margin) < 1, near, far)
