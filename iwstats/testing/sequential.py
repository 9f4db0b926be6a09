"""The sequential test of one moment: look at more and more data sets, until the answer is clear."""

import math
from dataclasses import replace
from enum import IntEnum
from functools import cached_property

import numpy as np

from iwstats._engine.calling import Estimator
from iwstats._engine.sampler import Sampler
from iwstats._engine.tallies import ROUNDING, Frame
from iwstats.definitions.problem import UndecidedError
from iwstats.simulation.existence import Existence, Probe
from iwstats.testing.cancelling import row_cubes
from iwstats.testing.float32 import BEYOND_FLOAT32
from iwstats.testing.intervals import MomentTerms, TermTally
from iwstats.testing.precision import FLOAT64
from iwstats.testing.trial import PILOT, UNSETTLED, Trial
from iwstats.testing.verdict import Verdict

_SAMPLER_ERROR = 1e-7  # relative, in a weight or a loss
_SAMPLER_ERROR_IN_SPREADS = 1e-4  # its cubics follow a nearly constant term more closely
_ULPS = 8  # the rounding of a mean, in units of the last place
# Data sets on which a float32 estimator broke down may hide this much of the tolerance.
_NEGLIGIBLE = 0.02
_WIDEST_FRAME = 2.0  # times the expected standard deviation
# Sampling meets tail probabilities down to about 1e-10. If a moment of this many times the order is
# finite, what lies beyond them is under a thousandth of the moment.
_SAFELY_FINITE = 1.5


class Moment(IntEnum):
    """A moment that can be checked. Its value is its order."""

    MEAN = 1
    VARIANCE = 2
    SKEWNESS = 3

    def __str__(self) -> str:
        return self.name.lower()


class MomentTest:
    """Holds a moment of the trial's estimator against a value. Setting it up runs the pilot."""

    def __init__(self, trial: Trial, moment: Moment, expected: float, tolerance: float) -> None:
        self.trial, self.moment, self.expected = trial, moment, expected
        orders = list(filter(trial.problem.has_moment, range(1, moment + 1)))
        self.sampler = Sampler.boosted(trial.problem, trial.n, orders)
        trial.size_up()
        if moment == Moment.SKEWNESS and (control := row_cubes(trial.problem)):
            trial.estimators += (Estimator(control),)
        *estimates, log_ratios = trial.pilot(self.sampler, PILOT)
        frame = Frame.fit(estimates[0], log_ratios)

        # No estimator earns a wider allowance by being far too large.
        centre = expected if moment == Moment.MEAN else frame.centre
        size = float(np.fmin(abs(centre), abs(trial.problem.risk())))
        sampler_error = min(_SAMPLER_ERROR, _SAMPLER_ERROR_IN_SPREADS * trial.relative_spread)
        self.rounding = max(sampler_error, ROUNDING, _ULPS * trial.coarsest.epsilon) * size
        self.rounding += trial.coarsest.underflow
        self.slack = _slack(moment, expected, self.rounding)
        self.tolerance = max(tolerance, 2 * self.slack, FLOAT64.underflow)

        # The pilot's value of the moment under test can be wild, and would only add noise.
        frame = frame._replace(centre=centre)
        if moment == Moment.VARIANCE:
            widest = _WIDEST_FRAME * math.sqrt(abs(expected) + self.tolerance)
            frame = frame._replace(scale=min(frame.scale, widest))
        if len(estimates) > 1:
            frame = frame._replace(skew=expected)
        terms = MomentTerms(frame, moment, plain_is_gauge=bool(trial.problem.has_moment(moment)))
        self.terms = terms.fitted(estimates, log_ratios)

    def run(self) -> Verdict:
        subject = f"the {self.moment}"
        verdict = self.trial.settle(subject, self.sampler, self.terms, self._look, gathers=True)
        verdict = replace(verdict, expected=self.expected, tolerance=self.tolerance)
        if verdict.interval is None or verdict.outcome == "pass":
            return verdict
        # Where the moment may not exist, the data give neither a value nor a limit on its far side.
        low, high = verdict.interval
        if not self._existence.has_moment(self.moment):
            low = low if self.expected < low else -math.inf
            high = high if self.expected > high else math.inf
        if verdict.observed is None or not math.isfinite(high - low):
            return replace(verdict, observed=None, interval=(low, high))
        if verdict.outcome == "fail" and self.expected:
            percent = 100 * abs(verdict.observed / self.expected - 1)
            return replace(verdict, reason=f"{verdict.reason} by {percent:.3g}%")
        return verdict

    def _look(self, count: int, tally: TermTally) -> Verdict:
        """The verdict so far. It raises where no number of data sets would give one."""
        terms, moment, false_alarm = self.terms, self.moment, self.trial.false_alarm_a_look
        if terms.hidden(tally) > _NEGLIGIBLE * self.tolerance:
            raise UndecidedError(BEYOND_FLOAT32)
        if moment == Moment.SKEWNESS and terms.largest_spread(tally, false_alarm) <= self.rounding:
            raise UndecidedError("the estimates vary by rounding alone, so they have no skewness")
        low, high = terms.interval(tally, false_alarm)
        observed = terms.observed(tally) if math.isfinite(high - low) else None
        verdict = replace(UNSETTLED, observed=observed, interval=(low, high))
        limits = terms.interval(tally, self.trial.miss_a_look)
        is_close = all(abs(limit - self.expected) < self.tolerance for limit in limits)
        if not is_close and low - self.slack <= self.expected <= high + self.slack:
            return verdict
        if (is_close or self.expected > high) and self._rests_on_unboosted_losses():
            raise UndecidedError(f"the {moment} may rest on losses that are too large to sample")
        # An error within the tolerance may go either way, so passing comes first.
        if is_close:
            return replace(verdict, outcome="pass", reason=f"the {moment} is as expected")
        # Data sets that were never met would raise a mean or a variance, and may move a skewness
        # either way.
        may_be_short = self.expected > high or moment == Moment.SKEWNESS
        if may_be_short and self._existence.needs_far_data_sets(moment, self.trial.used):
            raise UndecidedError(
                f"the {moment} may rest on data sets whose losses are all large and too rare"
            )
        side = "high" if self.expected < low else "low"
        return replace(verdict, outcome="fail", reason=f"the {moment} is too {side}")

    def _rests_on_unboosted_losses(self) -> bool:
        """Whether the estimator follows a loss whose own moment barely exists.

        Boosting aims at the plain estimator's moment. That reaches the loss's too only if it
        exists, and has as heavy a tail.
        """
        problem, order = self.trial.problem, self.moment
        if problem.loss_has_moment(_SAFELY_FINITE * order):
            return False
        if problem.has_moment(order) and not problem.has_moment(_SAFELY_FINITE * order):
            return False
        return not self._existence.is_tamed(order, boosted_orders=[order])

    @cached_property
    def _existence(self) -> Existence:
        trial = self.trial
        probe = Probe(trial.problem, trial.n, n_target=trial.n_target, workers=trial.workers)
        return Existence(trial.estimators[0].function, probe)


def _slack(moment: Moment, expected: float, rounding: float) -> float:
    """How far the moment can move if each estimate is off by `rounding`."""
    if moment == Moment.VARIANCE:
        return rounding * (rounding + 2 * math.sqrt(abs(expected)))
    return rounding if moment == Moment.MEAN else 0.0
