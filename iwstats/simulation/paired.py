"""Several estimators' figures on the same data sets, with the errors of their differences.

Each figure is a smooth function of the means of four terms a data set. So its standard error, and
that of its difference from the first estimator's, follow from the terms' covariances.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from iwstats._engine.tallies import ROUNDING, Frame
from iwstats._kernels.moment_terms import to_underestimates
from iwstats.arrays import Floats
from iwstats.definitions.sample import Sample

# Each figure, and the order of the moment that it needs. A share needs none.
FIGURES = {"bias": 1, "std": 2, "rmse": 2, "skewness": 3, "underestimation_rate": 0}
_TERMS = 4


class Measured(NamedTuple):
    """One estimator's figures, each array in the order of `FIGURES`."""

    values: Floats
    errors: Floats
    difference_errors: Floats


@dataclass(frozen=True)
class PairedReducer:
    """Sums each estimator's terms about its frame. They are standardised, so sums are accurate.

    The tally has a matrix for each estimator, with a row for each term. Its columns are the sums
    of the term, of its products with the estimator's own terms, and of those with the first's.
    """

    frames: Sequence[Frame]
    risk: float
    threshold: float  # an estimate under this is an underestimate

    @classmethod
    def about(cls, frames: Sequence[Frame], risk: float, threshold: float) -> "PairedReducer":
        # A pilot can read a constant where losses are rare, and powers would then overflow.
        least = ROUNDING / 10 * abs(risk)
        return cls(
            [each._replace(scale=max(each.scale, least)) for each in frames], risk, threshold
        )

    # The terms of a moment that does not exist may overflow. They are never read.
    @np.errstate(all="ignore")
    def reduce(self, estimates: Sequence[Floats], sample: Sample) -> Floats:
        log_ratios = np.zeros(len(sample)) if sample.log_ratios is None else sample.log_ratios
        sums, first = [], None
        for frame, values in zip(self.frames, estimates, strict=True):
            terms = frame.terms(values, log_ratios)
            to_underestimates(terms[0], values, self.threshold)
            first = terms if first is None else first
            own = np.vecdot(terms[:, None], terms)
            with_first = own if terms is first else np.vecdot(terms[:, None], first)
            sums.append(np.column_stack([terms.sum(axis=1), own, with_first]))
        return np.array(sums)

    @np.errstate(all="ignore")
    def merge(self, earlier: Floats, later: Floats) -> Floats:
        return earlier + later

    @np.errstate(all="ignore")
    def read(self, sums: Floats, data_sets: int) -> list[Measured]:
        """Each estimator's figures, with standard errors by the delta method."""
        means, own, with_first = np.split(sums / data_sets, [1, 1 + _TERMS], axis=2)
        # The covariances of the terms' means.
        own = (own - means * means.mT) / (data_sets - 1)
        with_first = (with_first - means * means[0].T) / (data_sets - 1)
        slopes = list(map(self._slopes, self.frames, means[..., 0], own))
        variances = list(map(_propagate, slopes, own, slopes))
        measured = []
        for i, frame in enumerate(self.frames):
            shared = _propagate(slopes[i], with_first[i], slopes[0])
            paired = variances[i] + variances[0] - 2 * shared
            errors = np.sqrt(np.maximum([variances[i], paired], 0))
            values = self._figures(frame, means[i, :, 0])
            values[-1] = np.clip(values[-1], 0, 1)  # a boosted share can pass its range
            measured.append(Measured(values, *errors))
        return measured

    def _figures(self, frame: Frame, means: Floats) -> Floats:
        below, first, second, third = means.tolist()
        mean, std = frame.mean(first), math.sqrt(frame.variance(first, second))
        is_constant = std <= ROUNDING * max(abs(mean), abs(self.risk))
        std, skewness = (
            (0.0, math.nan) if is_constant else (std, frame.skewness(first, second, third))
        )
        bias = mean - self.risk
        return np.array([bias, std, math.hypot(bias, std), skewness, 0.5 + below])

    def _slopes(self, frame: Frame, means: Floats, covariance: Floats) -> Floats:
        """Each figure's slope in each mean, over one standard error of that mean."""
        slopes = np.zeros((len(FIGURES), _TERMS))
        for term, step in enumerate(np.sqrt(np.diag(covariance))):
            if 0 < step < math.inf:
                move = step * np.eye(_TERMS)[term]
                rise = self._figures(frame, means + move) - self._figures(frame, means - move)
                slopes[:, term] = rise / (2 * step)
        return slopes


def _propagate(left: Floats, covariance: Floats, right: Floats) -> Floats:
    """The covariance of each figure of two estimators. A term without a slope plays no part."""
    weights = left[:, :, None] * right[:, None, :]
    return np.asarray(np.where(weights == 0, 0.0, weights * covariance).sum(axis=(1, 2)))
