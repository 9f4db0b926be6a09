"""A sequential check of how often an interval holds the target risk."""

import inspect
import math
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from iwstats import validation
from iwstats._engine.calling import Estimator, EstimatorError
from iwstats._engine.sampler import BLOCK, Sampler
from iwstats.arrays import Floats
from iwstats.definitions.problem import ShiftProblem, as_problem
from iwstats.definitions.sample import Sample
from iwstats.testing.settings import as_rate
from iwstats.testing.trial import UNSETTLED, Summed, Trial
from iwstats.testing.verdict import Verdict

Counts = NDArray[np.int64]

# Not 2, so that a batch of (low, high) rows cannot be taken for a row of lows and one of highs.
_FIRST_BATCH = 3

_RISK_ERROR = 1e-7  # relative; the theory comes this close even beside a pole


def check_coverage(
    interval: Callable[..., Any],
    problem: ShiftProblem,
    n: int,
    *,
    confidence: float = 0.95,
    atol: float = 0.01,
    n_target: int | None = None,
    false_alarm: float = 1e-6,
    miss: float = 1e-6,
    rng: Any = 0,
    max_repetitions: int | None = None,
    workers: int = 2,
    executor: Executor | None = None,
) -> Verdict:
    """Check that an interval holds the target risk at least as often as it claims.

    An interval that covers at least `confidence` of the data sets fails with probability at most
    `false_alarm`. One that covers ``confidence - atol`` or less passes with probability at most
    `miss`. The verdict's `observed` is the share of data sets that were covered.

    Parameters
    ----------
    interval
        Any ``f(loss, weights)`` that returns ``(low, high)``. A limit may be infinite. It is
        called like an estimator, so it may have the parameters `axis`, `x`, `y` and `x_target`.
        With `axis` it returns two arrays.
    confidence
        The coverage that the interval claims.
    atol
        The shortfall that must not pass. The cost goes as 1 / atol².
    problem, n, n_target, false_alarm, miss, rng, max_repetitions, workers, executor
        As in `check_unbiased`.

    Examples
    --------
    >>> from iwstats import Problem
    >>> def normal(loss, weights, axis=-1):
    ...     terms = loss * weights
    ...     margin = 1.96 * terms.std(axis, ddof=1) / terms.shape[axis] ** 0.5
    ...     return terms.mean(axis) - margin, terms.mean(axis) + margin
    >>> verdict = check_coverage(normal, Problem.paper(), 32)
    >>> verdict.outcome, verdict.observed < 0.9
    ('fail', True)
    """
    if not callable(interval):
        raise ValueError(f"interval must be a function f(loss, weights), not {interval!r}")
    confidence = as_rate("confidence", confidence)
    atol = validation.number("atol", atol, above=0, below=confidence)
    placer = _Placer(interval, as_problem(problem).risk())
    trial = Trial(locals(), placer)

    def judge() -> Verdict:
        if math.isnan(placer.risk):
            return Verdict("inconclusive", "theory cannot decide the target risk")
        if math.isinf(placer.risk):
            return Verdict("undefined", "the target risk is infinite in this problem")
        _refuse_other_shapes(trial)
        return _sequential(trial, confidence, atol)

    return trial.decide(check_coverage, judge)


class _Place(IntEnum):
    """Where an interval lies."""

    AROUND = 0
    BELOW = 1
    ABOVE = 2
    REVERSED = 3


_MISSES = {
    _Place.BELOW: "it lies below the risk",
    _Place.ABOVE: "it lies above the risk",
    _Place.REVERSED: "its low limit is above its high one",
}


class _NoInterval(ValueError):
    """The function returned something other than two limits a data set."""


class _Placer:
    """The interval function as an estimator, whose estimate is the interval's `_Place`."""

    def __init__(self, interval: Callable[..., Any], risk: float) -> None:
        self.interval, self.risk = interval, risk
        # The signature is how the pipeline learns what to pass.
        asked = Estimator(interval)
        names = ["loss", "weights", *sorted(asked.needs), *(["axis"] if asked.is_batched else [])]
        kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
        self.__signature__ = inspect.Signature([inspect.Parameter(name, kind) for name in names])

    def __call__(self, loss: Floats, weights: Floats, **rest: Any) -> Floats:
        low, high = _limits(self.interval(loss, weights, **rest), loss.shape[:-1])
        # A limit can equal the risk, as a bound of the loss can, and quadrature must not tip it.
        slack = _RISK_ERROR * abs(self.risk)
        places = np.where(low > self.risk + slack, _Place.ABOVE, _Place.AROUND)
        places = np.where(high < self.risk - slack, _Place.BELOW, places)
        places = np.where(low > high + slack, _Place.REVERSED, places)
        return np.where(np.isnan(low) | np.isnan(high), math.nan, places)


def _limits(result: Any, shape: tuple[int, ...]) -> tuple[Floats, Floats]:
    """Both limits. In a batch, one of them may be a single number, such as -inf."""
    try:
        # NumPy would read None as NaN.
        low, high = (validation.floats("limit", "" if end is None else end) for end in result)
        if {low.shape, high.shape} in ({shape}, {shape, ()}):
            return low, high
    except (TypeError, ValueError):
        pass
    wanted = f"two arrays of shape {shape} for a batch" if shape else "two numbers"
    shown = " ".join(repr(result).split())[:200]
    raise _NoInterval(f"interval must return (low, high), {wanted}, but it returned {shown}")


def _count_places(estimates: Sequence[Floats], sample: Sample) -> Counts:
    return np.bincount(estimates[0].astype(np.int64), minlength=len(_Place))


def _refuse_other_shapes(trial: Trial) -> None:
    """A function that returns no interval at all is bad input, and not a failed check."""
    try:
        # A user's function is promised one block at most.
        for part in trial.examples(_FIRST_BATCH).split(BLOCK):
            trial.estimators[0](part)
    except EstimatorError as error:
        if isinstance(error.__cause__, _NoInterval):
            raise ValueError(str(error.__cause__)) from None
        raise


def _sequential(trial: Trial, confidence: float, atol: float) -> Verdict:
    def look(total: int, counts: Counts) -> Verdict:
        covered = int(counts[_Place.AROUND])
        # Half of the rate for each side, so that the reported interval holds as a whole.
        low, high = _clopper_pearson(covered, total, trial.false_alarm_a_look / 2)
        verdict = replace(UNSETTLED, observed=covered / total, interval=(low, high))
        # A shortfall within the tolerance may go either way, so passing is tried first.
        if _clopper_pearson(covered, total, trial.miss_a_look)[0] > confidence - atol:
            return replace(verdict, outcome="pass", reason="the interval covers often enough")
        if high < confidence:
            return replace(verdict, outcome="fail", reason=_shortfall(counts / total))
        return verdict

    sampler = Sampler.direct(trial.problem, trial.n)
    verdict = trial.settle("the coverage", sampler, Summed(_count_places), look)
    return replace(verdict, expected=confidence, tolerance=atol)


def _clopper_pearson(successes: int, total: int, error_rate: float) -> tuple[float, float]:
    """Exact limits on a binomial probability. Each side fails with probability `error_rate`."""
    failures = total - successes
    low = stats.beta.ppf(error_rate, successes, failures + 1) if successes else 0.0
    high = stats.beta.isf(error_rate, successes + 1, failures) if failures else 1.0
    return float(low), float(high)


def _shortfall(shares: Floats) -> str:
    misses = [f"{words} in {shares[at]:.1%}" for at, words in _MISSES.items() if shares[at]]
    covered = shares[_Place.AROUND]
    return f"the interval covers only {covered:.1%} of data sets: {', and '.join(misses)}"
