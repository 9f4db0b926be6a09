"""Reducers that keep the estimates, or their moments under plain or tail-boosted sampling."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from iwstats._engine.pipeline import stacked
from iwstats._kernels import central_moments
from iwstats._kernels.moment_terms import moment_terms, to_underestimates
from iwstats.arrays import Floats
from iwstats.definitions.sample import Sample

ROUNDING = 1e-12  # a relative spread under this is rounding error
_HUGE = 1e300  # it and its inverse are ordinary floats


class Kept:
    """Keeps, for each batch, a row of estimates an estimator and then any log ratios."""

    def reduce(self, estimates: Sequence[Floats], sample: Sample) -> list[Floats]:
        return [stacked(estimates, sample)]

    def merge(self, earlier: list[Floats], later: list[Floats]) -> list[Floats]:
        return earlier + later


class Frame(NamedTuple):
    """Rough moments from a pilot run. Terms taken about them have the least variance.

    The methods turn the means of `moment_terms` into the estimator's moments. They are
    exact whatever the frame, because the likelihood ratio has mean 1.
    """

    centre: float
    scale: float
    skew: float

    @classmethod
    def fit(cls, estimates: Floats, log_ratios: Floats) -> "Frame":
        log_shares = log_ratios - np.logaddexp.reduce(log_ratios)
        centre = float((np.exp(log_shares) * estimates).sum())
        # A share can underflow where a power overflows, so powers are taken of their products.
        second_roots = np.exp(log_shares / 2) * (estimates - centre)
        third_roots = np.exp(log_shares / 3) * (estimates - centre)
        least_scale = max(ROUNDING / 10 * abs(centre), 1 / _HUGE)
        scale = max(float(np.hypot.reduce(second_roots)), least_scale)
        with np.errstate(all="ignore"):
            skew = np.nan_to_num(((third_roots / scale) ** 3).sum())
        return cls(centre, scale, float(np.clip(skew, -_HUGE, _HUGE)))

    def terms(self, estimates: Floats, log_ratios: Floats) -> Floats:
        return moment_terms(estimates, log_ratios, *self)

    def mean(self, first: float) -> float:
        return self.centre + self.scale * first

    def variance(self, first: float, second: float) -> float:
        return self.scale * (self.scale * max(1 + second - first * first, 0.0))

    def skewness(self, first: float, second: float, third: float) -> float:
        raw = third * max(1.0, abs(self.skew)) + 3 * first + self.skew * (1.5 * second + 1)
        spread = 1 + second - first * first
        central = raw - 3 * first * (1 + second) + 2 * first * first * first
        return central / spread / spread**0.5 if spread > 0 else np.nan


class MomentTally(NamedTuple):
    """States of `central_moments`, the number of underestimates, and what was kept."""

    states: list[Floats]
    under: float
    kept: list[Floats]


def merge_states(earlier: list[Floats], later: list[Floats]) -> list[Floats]:
    return list(map(central_moments.merge, earlier, later))


@dataclass(frozen=True)
class MomentReducer:
    """Without a frame, one state: the estimates'. With one, the three moment terms' and the
    weighted underestimates'."""

    threshold: float
    keep: bool
    frame: Frame | None = None

    def reduce(self, estimates: Sequence[Floats], sample: Sample) -> MomentTally:
        (values,) = estimates
        kept = Kept().reduce(estimates, sample) if self.keep else []
        if self.frame is None or sample.log_ratios is None:
            under = int(np.count_nonzero(values < self.threshold))
            return MomentTally([central_moments.summarize(values)], under, kept)
        ratios, *terms = self.frame.terms(values, sample.log_ratios)
        to_underestimates(ratios, values, self.threshold)
        terms.append(ratios)
        return MomentTally(list(map(central_moments.summarize, terms)), 0, kept)

    def merge(self, earlier: MomentTally, later: MomentTally) -> MomentTally:
        states = merge_states(earlier.states, later.states)
        return MomentTally(states, earlier.under + later.under, earlier.kept + later.kept)
