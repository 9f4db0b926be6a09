"""An estimator's mean over the data sets of a problem, measured as closely as a law needs."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from iwstats import theory
from iwstats._engine.pipeline import Pipeline
from iwstats._engine.sampler import Sampler
from iwstats._engine.scheduling import Workers
from iwstats._engine.streams import new_key
from iwstats.arrays import Floats
from iwstats.definitions.sample import Sample
from iwstats.problems.linear import Problem
from iwstats.testing.auditing.data_sets import MILD, STRONG
from iwstats.testing.auditing.subject import ALWAYS_REACHED, RTOL, Subject
from iwstats.testing.intervals import bernstein
from iwstats.testing.settings import Settings
from iwstats.testing.trial import Summed
from iwstats.testing.verdict import Outcome, Verdict

_FIRST_LOOK, _FIRST_POINTS = 64, 2**15  # the least data sets, and rows in all, at the first look
_GROWTH = 1.5  # from one look to the next
_MOST_LOOKS = 24  # by which the data sets have grown 10,000-fold
_SECONDS, _POINTS = 3.0, 2**24  # what one mean may cost, at a patience of 1

_SMALL_N, _LARGE_N = 32, 16_411
_SLOW_CALL = 0.01  # seconds; the large size is the largest on which a call is quicker
_SIZE_RATIO = 16  # between the two sizes that show whether an error falls
_MEANS = 6  # two problems at three sizes, which share the error rates equally


class Interval(NamedTuple):
    low: float
    high: float

    @property
    def middle(self) -> float:
        return (self.low + self.high) / 2

    @property
    def margin(self) -> float:
        return (self.high - self.low) / 2

    @property
    def nearest(self) -> float:
        """The least size of a number in it."""
        return max(self.low, -self.high, 0.0)

    @property
    def farthest(self) -> float:
        """The largest size of a number in it."""
        return max(-self.low, self.high)


def source_risk(problem: Problem) -> float:
    return float(theory.moments(problem, estimator="unweighted").mean)


class Means:
    """The measurements that the statistical laws share, each made when it is first needed.

    All of their intervals hold together, except with probability `false_alarm`.
    """

    def __init__(self, subject: Subject, settings: Settings) -> None:
        self.subject, self.settings = subject, settings
        loss = "squared" if subject.domain.largest > 1 else "zero_one"
        self.mild, self.strong = MILD[loss], STRONG[loss]
        quick = max(_SLOW_CALL, 2 * subject.costs[subject.least_n])
        affordable = [n for n, cost in subject.costs.items() if n <= _LARGE_N and cost <= quick]
        self.large_n = max([ALWAYS_REACHED, *affordable])
        self.medium_n = max(self.large_n // _SIZE_RATIO, subject.least_n)
        self.small_n = max(_SMALL_N, subject.least_n)
        self.bias = cache(partial(Bias, self))  # of a problem and a size


class Bias:
    """The mean estimate less the target risk, at one problem and size.

    Most of an estimate's noise is shared with mean(w ℓ), mean(ℓ) and mean(w), whose expectations
    are known. Subtracting that part, with slopes from a pilot run, leaves the mean as it is and
    saves most of the calls. That is what makes a slow estimator affordable.

    Attributes
    ----------
    found
        Holds the bias at all looks, but for this mean's share of `false_alarm`.
    at_most
        The largest size of the bias, but for this mean's share of `miss`.
    spread
        The standard deviation of the noise that the known means do not explain.
    """

    def __init__(self, means: Means, problem: Problem, n: int) -> None:
        subject, self._settings = means.subject, means.settings
        self.risk, self.n = problem.risk(), n
        # A limit needs the target sample to grow too. Its size differs from n, since weights
        # from a classifier are right at equal sizes even if they leave out the sizes' ratio.
        n_target = subject.n_target if n == means.small_n else n // 2
        self._sampler = Sampler.direct(problem, n).supplying(subject.needs, n_target)
        self._rng = np.random.default_rng([subject.seed, n, problem is means.strong, 1])
        self._estimator = subject.in_bulk
        self._known = np.array([self.risk, source_risk(problem), 1.0])
        self._cost = min(cost for size, cost in subject.costs.items() if size >= n)
        self._rounding = max(RTOL, subject.precision.rtol) * self.risk
        first = max(_FIRST_LOOK, _FIRST_POINTS // n if not subject.needs else 0)
        estimates, controls = self._draw(first // 4)
        centred = controls - controls.mean(axis=0)
        self._slopes = np.linalg.lstsq(centred, estimates - estimates.mean())[0]
        self._errors, self._looks = np.empty(0), 0
        self._look(first)

    def refine(self, is_settled: Callable[[], bool], patience: float) -> None:
        """Add data sets until the question is settled, or they cost too much."""
        most = patience * min(_SECONDS / max(self._cost, 1e-9), _POINTS / self.n)
        while self._looks < _MOST_LOOKS and not is_settled():
            more = math.ceil(len(self._errors) * (_GROWTH - 1))
            if len(self._errors) + more > most:
                return
            self._look(more)

    def verdict(self, outcome: Outcome, reason: str) -> Verdict:
        mean = Interval(self.risk + self.found.low, self.risk + self.found.high)
        verdict = Verdict(outcome, reason, self.risk, mean.middle, interval=(mean.low, mean.high))
        return replace(verdict, repetitions=len(self._errors))

    @property
    def mean(self) -> str:
        """The mean estimate and its margin, to the digits that the margin warrants."""
        decimals = int(np.clip(np.ceil(-np.log10(self.found.margin)), 0, 4))
        margin = max(self.found.margin, 10.0**-decimals)
        return f"{self.risk + self.found.middle:.{decimals}f} ± {margin:.{decimals}f}"

    def _look(self, count: int) -> None:
        estimates, controls = self._draw(count)
        errors = estimates - (controls - self._known) @ self._slopes - self.risk
        self._errors = np.append(self._errors, errors)
        self._looks += 1
        self.spread = float(self._errors.std(ddof=1))
        self.found = self._interval(self._settings.false_alarm)
        self.at_most = self._interval(self._settings.miss).farthest

    def _interval(self, error_rate: float) -> Interval:
        each_side = error_rate / (2 * _MEANS * _MOST_LOOKS)
        margin = bernstein(len(self._errors), self.spread, np.ptp(self._errors), each_side)
        mean, margin = float(self._errors.mean()), float(margin) + self._rounding
        return Interval(mean - margin, mean + margin)

    def _draw(self, count: int) -> tuple[Floats, Floats]:
        key = new_key(self._rng)
        pipeline = Pipeline(self._sampler, (self._estimator,), Summed(_with_controls), key, count)
        table = np.vstack(pipeline.total(Workers(1)))
        return table[:, 0], table[:, 1:]


def _with_controls(estimates: Sequence[Floats], sample: Sample) -> list[Floats]:
    """A row for each data set: the estimate, and the three means of known expectation."""
    loss, weights = sample.loss, sample.weights
    means = [values.mean(axis=1) for values in (loss * weights, loss, weights)]
    return [np.column_stack([*estimates, *means])]
