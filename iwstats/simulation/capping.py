"""Letting an estimator that computes in float32 through the far reaches of a tail-boosted run."""

import math
from dataclasses import replace

import numpy as np

from iwstats._engine.calling import Estimator, NotFinite
from iwstats.arrays import Floats
from iwstats.definitions.estimator import WEIGHTED_LOSS
from iwstats.definitions.sample import Sample

_CAP = 1e30  # a weight that leaves room in float32 for a loss and a sum
# The boost draws a data set about as seldom as its term is small. So those whose terms are under
# this, in units of the risk, hold about the square of it of a moment.
_NEGLIGIBLE = 0.01


class Capping(Estimator):
    """Where the estimator overflows, caps the weights that no moment up to `order` rests on.

    The boost draws such weights, although no user will ever meet them.
    """

    def __init__(self, estimator: Estimator, order: int, risk: float) -> None:
        super().__init__(estimator.function)
        self.label, self._order, self._risk = estimator.label, order, abs(risk)

    def __call__(self, sample: Sample) -> Floats:
        try:
            return super().__call__(sample)
        except NotFinite:
            if sample.log_ratios is None:
                raise
            overflows = ~np.isfinite(self.unchecked(sample))
        with np.errstate(all="ignore"):
            terms = sample.log_ratios + self._order * np.log(
                WEIGHTED_LOSS.size(sample) / self._risk
            )
        caps = np.where(overflows & (terms < math.log(_NEGLIGIBLE)), _CAP, math.inf)
        return super().__call__(replace(sample, weights=np.minimum(sample.weights, caps[:, None])))
