"""Confidence intervals for an estimator's moments, from tail-boosted data sets."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from iwstats._engine.tallies import Frame, merge_states
from iwstats._kernels import central_moments
from iwstats.arrays import Floats
from iwstats.definitions.sample import Sample
from iwstats.empirical import Summary
from iwstats.testing.trial import bernstein

Interval = tuple[float, float]

# While one data set holds this much of a term's sum of squares, its tail has not been seen yet.
_DOMINANT = 0.1
# If this share of the data sets, the rarest, holds that share of a term, it has not died away.
_RAREST, _UNSETTLED = 0.02, 0.2


@dataclass(frozen=True)
class MomentTerms:
    """Reduces to the states of the terms up to `order`, and of the last one capped from above.

    A cap only lowers a mean, so it gives a lower limit however heavy the tail is.
    """

    frame: Frame
    order: int
    cap: float

    @classmethod
    def fit(cls, frame: Frame, order: int, estimates: Floats, log_ratios: Floats) -> "MomentTerms":
        sizes = np.abs(frame.terms(estimates, log_ratios)[order])
        return cls(frame, order, float(np.quantile(sizes, 0.99, method="lower")))

    def die_away(self, estimates: Floats, log_ratios: Floats) -> bool:
        """Whether the last term fades towards the edge of the proposal's reach, as a finite
        moment's does."""
        sizes = np.abs(self.frame.terms(estimates, log_ratios)[self.order])
        rarest = np.argsort(log_ratios)[: int(_RAREST * len(sizes))]
        with np.errstate(over="ignore"):
            return bool(sizes[rarest].sum() <= _UNSETTLED * sizes.sum() < math.inf)

    def reduce(self, estimates: Sequence[Floats], sample: Sample) -> list[Floats]:
        assert sample.log_ratios is not None
        terms = self.frame.terms(estimates[0], sample.log_ratios)[1 : self.order + 1]
        return list(map(central_moments.summarize, [*terms, np.minimum(terms[-1], self.cap)]))

    def merge(self, earlier: list[Floats], later: list[Floats]) -> list[Floats]:
        return merge_states(earlier, later)

    def moment(self, means: Sequence[float]) -> float:
        formula = (Frame.mean, Frame.variance, Frame.skewness)[self.order - 1]
        return float(formula(self.frame, *means))

    def observed(self, states: list[Floats]) -> float:
        return self.moment([Summary(state).mean for state in states[:-1]])

    def interval(self, states: list[Floats], error_rate: float) -> Interval:
        """Holds the moment except with probability `error_rate`."""
        *box, capped = (_limits(Summary(s), error_rate / (2 * self.order + 1)) for s in states)
        box[-1] = max(box[-1][0], capped[0]), box[-1][1]
        if not np.isfinite(box[:-1]).all():
            return -math.inf, math.inf
        # The moment rises with the last term. In the others it is flat to first order, so its
        # extremes over their small ranges may lie inside.
        axes = [np.linspace(*limits, 9).tolist() for limits in box[:-1]]
        if axes and box[0][0] < 0 < box[0][1]:
            axes[0].append(0.0)
        values = [self.moment(means) for means in itertools.product(*axes, box[-1])]
        if any(map(math.isnan, values)):
            return -math.inf, math.inf
        return min(values), max(values)

    def largest_spread(self, states: list[Floats], error_rate: float) -> float:
        """An upper limit on the estimator's standard deviation."""
        return self.frame.scale * math.sqrt(max(1 + _limits(Summary(states[1]), error_rate)[1], 0))


def _limits(term: Summary, error_rate: float) -> Interval:
    """Each side fails with probability `error_rate`, if the term keeps to the range seen."""
    width = bernstein(term.count, term.std, term.maximum - term.minimum, error_rate)
    if not math.isfinite(width):
        return -math.inf, math.inf
    reach = term.std * math.sqrt(_DOMINANT * term.count)
    return (
        term.mean - width if term.mean - term.minimum <= reach else -math.inf,
        term.mean + width if term.maximum - term.mean <= reach else math.inf,
    )
