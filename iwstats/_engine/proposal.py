"""What the tail-boosted proposals have in common.

Each point comes from q = (1 - share) · source + share · (a wide density). A data set then
carries the likelihood ratio L = Π source / q, which is at most (1 - share)⁻ⁿ.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from iwstats._engine.streams import Streams
from iwstats.arrays import Floats

MAX_LOG_WEIGHT = 690.0  # 1e299, which leaves room for sums
NEGLIGIBLE = 1e-6  # the share of a moment that may lie out of reach
CUT = 40.0  # a cell or tilt with under exp(-40) of the largest mass is left to the source
# Of the wide density: on the target, and on a ladder of large weights however rare they are.
TARGET_SHARE, LADDER_SHARE = 0.1, 0.2
LADDER_TOP = math.log(1e9)


class OutOfReach(ValueError):
    """Part of a moment rests on weights that float64 cannot hold."""

    def __init__(self, order: int) -> None:
        super().__init__(
            f"problem has a moment of order {order} that rests on weights or inputs beyond "
            "float64, so sampling cannot reach it"
        )


def order_shares(orders: Sequence[int]) -> Floats:
    """The rest of the wide density, with most on the highest moment."""
    shares = 3.0 ** np.array(orders)
    return np.asarray((1 - TARGET_SHARE - LADDER_SHARE) * shares / shares.sum())


class Proposal(ABC):
    def __init__(self, share: float) -> None:
        self.share = share

    @abstractmethod
    def boost(self, streams: Streams, points: Floats) -> tuple[Floats, Floats]:
        """Turn source points into points from q; return two rows, their weights and losses, and
        ln(source / q)."""
