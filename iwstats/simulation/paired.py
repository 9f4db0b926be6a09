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


class Sums(NamedTuple):
    """Sums over data sets. The first axis of each array runs over the estimators."""

    data_sets: int
    terms: Floats
    own_products: Floats  # of each pair of an estimator's terms
    products_with_first: Floats  # of its terms with those of the first estimator


class Measured(NamedTuple):
    """One estimator's figures, each array in the order of `FIGURES`."""

    values: Floats
    errors: Floats
    difference_errors: Floats


@dataclass(frozen=True)
class PairedReducer:
    """Sums each estimator's terms about its frame. They are standardised, so sums are accurate."""

    frames: Sequence[Frame]
    risk: float
    threshold: float  # an estimate under this is an underestimate

    def reduce(self, estimates: Sequence[Floats], sample: Sample) -> Sums:
        count = len(estimates[0])
        log_ratios = np.zeros(count) if sample.log_ratios is None else sample.log_ratios
        sums, own, with_first, first = [], [], [], None
        # The terms of a moment that does not exist may overflow. They are never read.
        with np.errstate(all="ignore"):
            for frame, values in zip(self.frames, estimates, strict=True):
                terms = frame.terms(values, log_ratios)
                to_underestimates(terms[0], values, self.threshold)
                first = terms if first is None else first
                sums.append(terms.sum(axis=1))
                own.append(np.vecdot(terms[:, None], terms))
                with_first.append(own[0] if terms is first else np.vecdot(terms[:, None], first))
        return Sums(count, np.array(sums), np.array(own), np.array(with_first))

    def merge(self, earlier: Sums, later: Sums) -> Sums:
        with np.errstate(all="ignore"):
            return Sums._make(a + b for a, b in zip(earlier, later, strict=True))  # type: ignore[operator]

    def read(self, sums: Sums) -> list[Measured]:
        """Each estimator's figures, with standard errors by the delta method."""
        with np.errstate(all="ignore"):
            means = sums.terms / sums.data_sets
            own = _covariance_of_means(sums.own_products, means, means, sums.data_sets)
            cross = _covariance_of_means(sums.products_with_first, means, means[:1], sums.data_sets)
            slopes = list(map(self._slopes, self.frames, means, own))
            variances = list(map(_propagate, slopes, own, slopes))
            measured = []
            for i, frame in enumerate(self.frames):
                paired = (
                    variances[i] + variances[0] - 2 * _propagate(slopes[i], cross[i], slopes[0])
                )
                errors = np.sqrt(np.maximum([variances[i], paired], 0))
                values = self._figures(frame, means[i])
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


def _covariance_of_means(products: Floats, left: Floats, right: Floats, count: int) -> Floats:
    return (products / count - left[:, :, None] * right[:, None, :]) / np.float64(count - 1)


def _propagate(left: Floats, covariance: Floats, right: Floats) -> Floats:
    """The covariance of each figure of two estimators. A term without a slope plays no part."""
    weights = left[:, :, None] * right[:, None, :]
    return np.asarray(np.where(weights == 0, 0.0, weights * covariance).sum(axis=(1, 2)))
