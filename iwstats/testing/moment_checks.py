"""Sequential checks of an estimator's mean, variance and skewness."""

import math
from collections.abc import Callable
from concurrent.futures import Executor
from typing import Any

from iwstats import theory, validation
from iwstats._engine.calling import EstimatorFunction
from iwstats.definitions.problem import ShiftProblem
from iwstats.testing.sequential import Moment, MomentTest
from iwstats.testing.trial import Trial
from iwstats.testing.verdict import Verdict

# The default `atol` of a skewness is the tolerance of a term that has this one.
_TYPICAL_SKEWNESS = 0.5


def check_unbiased(
    estimator: EstimatorFunction,
    problem: ShiftProblem,
    n: int,
    *,
    rtol: float = 0.005,
    atol: float = 0.0,
    expected: float | None = None,
    n_target: int | None = None,
    false_alarm: float = 1e-6,
    miss: float = 1e-6,
    rng: Any = 0,
    max_repetitions: int | None = None,
    workers: int = 2,
    executor: Executor | None = None,
) -> Verdict:
    """Check that the estimator's mean over data sets of size n is the target risk.

    Parameters
    ----------
    estimator
        Any ``f(loss, weights)``. One with an `axis` parameter is given batches, and one with
        parameters `x`, `y` or `x_target` is given those.
    problem, n
        A `Problem` or a `Population`, and the size of a data set (at most 1e6).
    rtol, atol
        The tolerance is ``max(rtol * abs(expected), atol)``. Where losses of both signs cancel,
        `rtol` applies to E|loss| - |risk| if that is larger, so a risk of zero can be checked.
    expected
        The value to hold the estimator against, instead of the formula's.
    n_target
        The number of rows of `x_target`, by default 100.
    false_alarm
        A right estimator fails with at most this probability.
    miss
        One that is off by the tolerance or more passes with at most this probability.
    rng
        Whatever ``numpy.random.default_rng`` takes.
    max_repetitions
        The data sets to spend before the outcome is "inconclusive". By default 2e8, or fewer where
        those would hold over 1e10 numbers.
    workers, executor
        As in `simulate`. Neither changes the verdict.

    Examples
    --------
    >>> from iwstats import Problem, estimators
    >>> check_unbiased(estimators.weighted, Problem.paper(), 8).outcome
    'pass'
    >>> check_unbiased(estimators.self_normalized, Problem.paper(), 8).outcome
    'fail'
    """
    return _check(check_unbiased, Moment.MEAN, Trial(locals(), estimator), rtol, atol, expected)


def check_variance(
    estimator: EstimatorFunction,
    problem: ShiftProblem,
    n: int,
    *,
    rtol: float = 0.025,
    atol: float = 0.0,
    expected: float | None = None,
    n_target: int | None = None,
    false_alarm: float = 1e-6,
    miss: float = 1e-6,
    rng: Any = 0,
    max_repetitions: int | None = None,
    workers: int = 2,
    executor: Executor | None = None,
) -> Verdict:
    """Check the variance about the estimator's own mean against (m₂ - m₁²) / n.

    The parameters are those of `check_unbiased`.

    Examples
    --------
    >>> from iwstats import Problem, estimators
    >>> check_variance(estimators.weighted, Problem.paper(), 8).outcome
    'pass'
    """
    return _check(check_variance, Moment.VARIANCE, Trial(locals(), estimator), rtol, atol, expected)


def check_skewness(
    estimator: EstimatorFunction,
    problem: ShiftProblem,
    n: int,
    *,
    rtol: float = 0.1,
    atol: float | None = None,
    expected: float | None = None,
    n_target: int | None = None,
    false_alarm: float = 1e-6,
    miss: float = 1e-6,
    rng: Any = 0,
    max_repetitions: int | None = None,
    workers: int = 2,
    executor: Executor | None = None,
) -> Verdict:
    """Check the skewness about the estimator's own mean against one term's, divided by √n.

    The parameters are those of `check_unbiased`. A skewness can be zero, so `atol` defaults to
    ``rtol * 0.5 / sqrt(n)``: the tolerance where one term's skewness is 0.5.

    Examples
    --------
    >>> from iwstats import Problem, estimators
    >>> check_skewness(estimators.weighted, Problem.paper(loss="hinge"), 4).outcome
    'pass'
    >>> check_skewness(estimators.weighted, Problem.paper(), 4).outcome
    'undefined'
    """
    trial = Trial(locals(), estimator)
    if atol is None:
        atol = validation.number("rtol", rtol) * _TYPICAL_SKEWNESS / math.sqrt(trial.n)
    return _check(check_skewness, Moment.SKEWNESS, trial, rtol, atol, expected)


def _check(
    check: Callable[..., Verdict],
    moment: Moment,
    trial: Trial,
    rtol: float,
    atol: float,
    expected: float | None,
) -> Verdict:
    rtol = validation.number("rtol", rtol, least=0)
    atol = validation.number("atol", atol, least=0)
    if not rtol and not atol:
        raise ValueError("rtol or atol must be above 0, since no sample shows exact equality")
    if expected is not None:
        expected = validation.number("expected", expected)

    def judge() -> Verdict:
        value = expected
        if value is None:
            value = float(getattr(theory.moments(trial.problem, trial.n), str(moment)))
        if not math.isfinite(value):
            return _without_formula(moment, trial.problem, value)
        size = max(abs(value), trial.cancelled if moment == Moment.MEAN else 0)
        return MomentTest(trial, moment, value, max(rtol * size, atol)).run()

    return trial.decide(check, judge)


def _without_formula(moment: Moment, problem: ShiftProblem, value: float) -> Verdict:
    subject = f"the plain estimator's {moment}"
    if math.isinf(value) and problem.has_moment(moment):
        return Verdict("inconclusive", f"{subject} is finite but beyond float64")
    state = "infinite" if math.isinf(value) else "undefined"
    reason = f"{subject} is {state} in this problem, so there is no formula to check"
    return Verdict("undefined", reason, expected=value)
