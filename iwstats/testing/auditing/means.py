"""An estimator's mean over the data sets of a problem, measured as closely as a law needs."""

import math
from collections.abc import Callable, Sequence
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
from iwstats.testing.auditing.subject import RTOL, Subject
from iwstats.testing.trial import bernstein

_FIRST_LOOK, _FIRST_POINTS = 64, 2**15  # the least data sets, and rows in all, at the first look
_GROWTH = 1.5  # from one look to the next
_MOST_LOOKS = 24  # by which the data sets have grown 10,000-fold
_SECONDS, _POINTS = 3.0, 2**24  # what one mean may cost, at a patience of 1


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


class Bias:
    """The mean estimate less the target risk, at one problem and size.

    Most of an estimate's noise is shared with mean(w ℓ), mean(ℓ) and mean(w), whose expectations
    are known. Subtracting that part, with slopes from a pilot run, leaves the mean as it is and
    saves most of the calls. That is what makes a slow estimator affordable.
    """

    def __init__(
        self, subject: Subject, problem: Problem, n: int, n_target: int, rng: np.random.Generator
    ) -> None:
        self.risk, self.n = problem.risk(), n
        self._sampler = Sampler.direct(problem, n).supplying(subject.needs, n_target)
        self._estimator, self._rng = subject.in_bulk, rng
        self._known = np.array([self.risk, source_risk(problem), 1.0])
        self._cost = min(cost for size, cost in subject.costs.items() if size >= n)
        self._rounding = max(RTOL, subject.precision.rtol) * self.risk
        first = max(_FIRST_LOOK, _FIRST_POINTS // n if not subject.needs else 0)
        estimates, controls = self._draw(first // 4)
        centred = controls - controls.mean(axis=0)
        self._slopes = np.linalg.lstsq(centred, estimates - estimates.mean())[0]
        self._errors, self._looks = np.empty(0), 0
        self._look(first)

    @property
    def count(self) -> int:
        return len(self._errors)

    @property
    def spread(self) -> float:
        """The standard deviation of the noise that the known means do not explain."""
        return float(self._errors.std(ddof=1))

    def interval(self, error_rate: float) -> Interval:
        """Holds the bias at all looks, except with probability `error_rate`."""
        each_side = error_rate / (2 * _MOST_LOOKS)
        margin = bernstein(self.count, self.spread, np.ptp(self._errors), each_side)
        mean, margin = float(self._errors.mean()), float(margin) + self._rounding
        return Interval(mean - margin, mean + margin)

    def refine(self, is_settled: Callable[[], bool], patience: float) -> None:
        """Add data sets until the question is settled, or they cost too much."""
        most = patience * min(_SECONDS / max(self._cost, 1e-9), _POINTS / self.n)
        while self._looks < _MOST_LOOKS and not is_settled():
            more = math.ceil(self.count * (_GROWTH - 1))
            if self.count + more > most:
                return
            self._look(more)

    def _look(self, count: int) -> None:
        estimates, controls = self._draw(count)
        errors = estimates - (controls - self._known) @ self._slopes - self.risk
        self._errors = np.append(self._errors, errors)
        self._looks += 1

    def _draw(self, count: int) -> tuple[Floats, Floats]:
        key = new_key(self._rng)
        pipeline = Pipeline(self._sampler, (self._estimator,), _WithControls(), key, count)
        table = np.vstack(pipeline.total(Workers(1)))
        return table[:, 0], table[:, 1:]


class _WithControls:
    """Keeps a row for each data set: the estimate, and the three means of known expectation."""

    def reduce(self, estimates: Sequence[Floats], sample: Sample) -> list[Floats]:
        loss, weights = sample.loss, sample.weights
        means = [values.mean(axis=1) for values in (loss * weights, loss, weights)]
        return [np.column_stack([*estimates, *means])]

    def merge(self, earlier: list[Floats], later: list[Floats]) -> list[Floats]:
        return earlier + later
