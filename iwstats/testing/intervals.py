"""Confidence intervals for an estimator's moments, from tail-boosted data sets.

A moment is a function of the means of up to three terms, which `Frame` defines. Each mean gets
limits of its own, and the interval is the range of the function between those limits.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from iwstats._engine.tallies import Frame, merge_states
from iwstats._kernels import central_moments
from iwstats.arrays import Floats
from iwstats.definitions.sample import Sample
from iwstats.empirical import Summary

Interval = tuple[float, float]

UNBOUNDED = (-math.inf, math.inf)
# While one data set holds this much of a term's sum of squares, its tail has not been seen yet.
DOMINANT = 0.1
_CAP_LEVEL = 0.99  # the quantile of the pilot's terms at which they are capped
_GRID = 9  # points at which a lower term's range is searched


def bernstein(count: float, spread: Any, span: Any, error_rate: float) -> Any:
    """Maurer and Pontil's one-sided bound on the error of a mean of `count` values.

    `spread` is their standard deviation, and `span` the length of the range that they can take.
    """
    level = math.log(2 / error_rate) / (count - 1)
    return spread * math.sqrt(2 * level) + span * 7 / 3 * level


class TermTally(NamedTuple):
    """What the data sets so far have shown.

    Attributes
    ----------
    terms
        For each order, the state of `central_moments` of its term.
    capped
        The same for the last term, capped from above. A cap only lowers a mean, so this gives a
        lower limit however heavy the tail is.
    excused
        The sum of the last term's size over the data sets that had no estimate.
    """

    terms: list[Floats]
    capped: Floats
    excused: float


@dataclass(frozen=True)
class MomentTerms:
    """Reduces data sets to a `TermTally`, and turns that into limits on the moment of `order`.

    A NaN stands for a data set on which a float32 estimator was excused. It counts as an estimate
    at the centre, and what that hides is gauged by the plain estimator if `plain_is_gauge`.

    A second row of estimates is a control of mean zero. The last term loses `slope` times it.
    """

    frame: Frame
    order: int
    plain_is_gauge: bool
    cap: float = math.inf
    slope: float = 0.0

    def fitted(self, estimates: Sequence[Floats], log_ratios: Floats) -> "MomentTerms":
        """With the slope and the cap that suit a pilot run."""
        fitted = self
        if len(estimates) > 1:
            control = np.exp(log_ratios) * estimates[1]
            last = self._terms(estimates, log_ratios)[-1]
            (slope,) = np.linalg.lstsq(control[:, None] - control.mean(), last)[0]
            fitted = replace(self, slope=slope)
        sizes = np.abs(fitted._terms(estimates, log_ratios)[-1])
        return replace(fitted, cap=float(np.quantile(sizes, _CAP_LEVEL, method="lower")))

    def reduce(self, estimates: Sequence[Floats], sample: Sample) -> TermTally:
        assert sample.log_ratios is not None
        (values, *control), excused = estimates, 0.0
        if (missing := np.isnan(values)).any():
            excused = self._size(sample[missing])
            values = np.where(missing, self.frame.centre, values)
        terms = self._terms([values, *control], sample.log_ratios)
        capped = central_moments.summarize(np.minimum(terms[-1], self.cap))
        return TermTally(list(map(central_moments.summarize, terms)), capped, excused)

    def merge(self, earlier: TermTally, later: TermTally) -> TermTally:
        return TermTally(
            merge_states(earlier.terms, later.terms),
            central_moments.merge(earlier.capped, later.capped),
            earlier.excused + later.excused,
        )

    def observed(self, tally: TermTally) -> float:
        return self._moment([Summary(state).mean for state in tally.terms])

    def interval(self, tally: TermTally, error_rate: float) -> Interval:
        """Holds the moment except with probability `error_rate`."""
        each = error_rate / (2 * self.order + 1)  # two limits a term, and one from the cap
        *lower, (low, high) = (_limits(state, each) for state in tally.terms)
        low = max(low, _limits(tally.capped, each)[0])
        if not np.isfinite(lower).all():
            return UNBOUNDED
        # The moment rises with the last term. In the others it is flat to first order, so its
        # extremes over their small ranges may lie inside, most likely where the first is 0.
        axes = [np.linspace(*limits, _GRID).tolist() for limits in lower]
        if lower and lower[0][0] < 0 < lower[0][1]:
            axes[0].append(0.0)
        values = [self._moment(means) for means in itertools.product(*axes, (low, high))]
        return UNBOUNDED if any(map(math.isnan, values)) else (min(values), max(values))

    def largest_spread(self, tally: TermTally, error_rate: float) -> float:
        """An upper limit on the estimator's standard deviation."""
        _, second = _limits(tally.terms[1], error_rate)
        return self.frame.scale * math.sqrt(max(1 + second, 0))

    def hidden(self, tally: TermTally) -> float:
        """About how much of the moment lies on the excused data sets."""
        share = tally.excused / Summary(tally.capped).count
        units = {1: self.frame.scale, 2: self.frame.scale * self.frame.scale, 3: 1.0}
        return share * units[self.order]

    def _terms(self, estimates: Sequence[Floats], log_ratios: Floats) -> Floats:
        terms = self.frame.terms(estimates[0], log_ratios)
        if self.slope:
            ratios = terms[0]
            terms[self.order] -= self.slope * ratios * estimates[1]
        return terms[1 : self.order + 1]

    def _moment(self, means: Sequence[float]) -> float:
        formula = (Frame.mean, Frame.variance, Frame.skewness)[self.order - 1]
        return float(formula(self.frame, *means))

    @np.errstate(all="ignore")
    def _size(self, sample: Sample) -> float:
        """Σ L · max(|deviation|, 1)^order, in units of the frame's scale."""
        assert sample.log_ratios is not None
        deviations = np.ones(len(sample))
        if self.plain_is_gauge:
            plain = (sample.loss * sample.weights).mean(axis=1)
            deviations = np.fmax(np.abs(plain - self.frame.centre) / self.frame.scale, 1)
        return float(np.exp(sample.log_ratios + self.order * np.log(deviations)).sum())


def _limits(state: Floats, error_rate: float) -> Interval:
    """Each side fails with probability `error_rate`, if the term keeps to the range seen."""
    term = Summary(state)
    width = bernstein(term.count, term.std, term.maximum - term.minimum, error_rate)
    if not math.isfinite(width):
        return UNBOUNDED
    dominant = term.std * math.sqrt(DOMINANT * term.count)
    low = term.mean - width if term.mean - term.minimum <= dominant else -math.inf
    high = term.mean + width if term.maximum - term.mean <= dominant else math.inf
    return low, high
