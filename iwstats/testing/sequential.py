"""The sequential test of one moment: look at more and more data sets, until the answer is clear."""

import math
from contextlib import closing
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from iwstats._engine.tallies import ROUNDING, Frame
from iwstats.simulation.existence import Existence, Probe
from iwstats.testing.float32 import BEYOND_FLOAT32
from iwstats.testing.intervals import MomentTerms, TermTally
from iwstats.testing.precision import FLOAT64
from iwstats.testing.trial import PILOT, Trial
from iwstats.testing.verdict import Outcome, Verdict

_SAMPLER_ERROR = 1e-7  # relative, in a weight or a loss
_SAMPLER_ERROR_IN_SPREADS = 1e-4  # its cubics follow a nearly constant term more closely
_ULPS = 8  # the rounding of a mean, in units of the last place
# Data sets on which a float32 estimator broke down may hide this much of the tolerance.
_NEGLIGIBLE = 0.02
_WIDEST_FRAME = 2.0  # times the expected standard deviation


class Moment(NamedTuple):
    """A moment that can be checked, with the name of the function that checks it."""

    order: int
    name: str
    check: str


MEAN = Moment(1, "mean", "check_unbiased")
VARIANCE = Moment(2, "variance", "check_variance")
SKEWNESS = Moment(3, "skewness", "check_skewness")


class MomentTest:
    """Holds a moment of the trial's estimator against a value. Setting it up runs the pilot."""

    def __init__(self, trial: Trial, moment: Moment, expected: float, tolerance: float) -> None:
        self.trial, self.moment, self.expected = trial, moment, expected
        self.false_alarm = trial.false_alarm / trial.most_looks
        self.miss = trial.miss / trial.most_looks
        self.sampler = trial.sampler(moment.order)
        trial.size_up()
        estimates, log_ratios = trial.pilot(self.sampler, PILOT)
        frame = Frame.fit(estimates, log_ratios)

        if moment == MEAN:
            # A faulty estimator's pilot mean can be wild, and would only add noise.
            frame = frame._replace(centre=expected)
        # No estimator earns a wider allowance by being far too large.
        size = float(np.fmin(abs(frame.centre), abs(trial.problem.risk())))
        sampler_error = min(_SAMPLER_ERROR, _SAMPLER_ERROR_IN_SPREADS * trial.relative_spread)
        self.rounding = max(sampler_error, ROUNDING, _ULPS * trial.precision.epsilon) * size
        self.rounding += trial.precision.underflow
        self.slack = _slack(moment, expected, self.rounding)
        self.tolerance = max(tolerance, 2 * self.slack, FLOAT64.underflow)

        if moment == VARIANCE:
            # Where the variance is infinite the pilot's is wild, and its noise would hide that.
            widest = _WIDEST_FRAME * math.sqrt(abs(expected) + self.tolerance)
            frame = frame._replace(scale=min(frame.scale, widest))

        cap = MomentTerms.cap_for(frame, moment.order, estimates, log_ratios)
        plain_is_gauge = bool(trial.problem.has_moment(moment.order))
        self.terms = MomentTerms(frame, moment.order, cap, plain_is_gauge)

    def run(self) -> Verdict:
        tally = None
        with closing(self.trial.looks(self.sampler, self.terms, gathers=True)) as looks:
            for _, tally in looks:
                if (verdict := self._look(tally)) is not None:
                    return verdict
        undecided = self._verdict("inconclusive", self.trial.undecided(f"the {self.moment.name}"))
        return undecided if tally is None else self._measured(undecided, tally)

    def _look(self, tally: TermTally) -> Verdict | None:
        """The verdict, if the data sets so far settle it."""
        name = self.moment.name
        if self.terms.hidden(tally) > _NEGLIGIBLE * self.tolerance:
            return self._verdict("inconclusive", BEYOND_FLOAT32)
        if self.moment == SKEWNESS and self._is_constant(tally):
            reason = "the estimates vary by rounding alone, so they have no skewness"
            return self._verdict("inconclusive", reason)
        # An error within the tolerance may go either way, so passing is tried first.
        limits = self.terms.interval(tally, self.miss)
        if all(abs(limit - self.expected) < self.tolerance for limit in limits):
            return self._measured(self._verdict("pass", f"the {name} is as expected"), tally)
        low, high = self.terms.interval(tally, self.false_alarm)
        if low - self.slack <= self.expected <= high + self.slack:
            return None
        # Data sets that were never met would raise a mean or a variance, and may move a skewness
        # either way.
        may_be_short = self.expected > high or self.moment == SKEWNESS
        if may_be_short and self._existence.needs_far_data_sets(self.moment.order, self.trial.used):
            reason = f"the {name} may rest on data sets whose losses are all large and too rare"
            return self._verdict("inconclusive", reason)
        reason = f"the {name} is too {'high' if self.expected < low else 'low'}"
        verdict = self._measured(self._verdict("fail", reason), tally)
        if verdict.observed is None or not self.expected:
            return verdict
        percent = 100 * abs(verdict.observed / self.expected - 1)
        return replace(verdict, reason=f"{reason} by {percent:.3g}%")

    def _is_constant(self, tally: TermTally) -> bool:
        return self.terms.largest_spread(tally, self.false_alarm) <= self.rounding

    def _verdict(self, outcome: Outcome, reason: str) -> Verdict:
        return Verdict(outcome, reason, self.expected, tolerance=self.tolerance)

    def _measured(self, verdict: Verdict, tally: TermTally) -> Verdict:
        """The verdict with the value that was observed, and its interval.

        Where the moment may not exist, the data give neither a value nor a limit on its far side.
        """
        low, high = self.terms.interval(tally, self.false_alarm)
        if verdict.outcome != "pass" and not self._existence.has_moment(self.moment.order):
            low = low if self.expected < low else -math.inf
            high = high if self.expected > high else math.inf
        observed = self.terms.observed(tally) if math.isfinite(high - low) else None
        return replace(verdict, observed=observed, interval=(low, high))

    @cached_property
    def _existence(self) -> Existence:
        trial = self.trial
        probe = Probe(trial.problem, trial.n, n_target=trial.n_target, workers=trial.workers)
        return Existence(trial.estimators[0].function, probe)


def _slack(moment: Moment, expected: float, rounding: float) -> float:
    """How far the moment can move if each estimate is off by `rounding`."""
    if moment == VARIANCE:
        return rounding * (rounding + 2 * math.sqrt(abs(expected)))
    return rounding if moment == MEAN else 0.0
