"""Sequential checks of an estimator's mean, variance and skewness."""

import math
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import replace
from typing import Any

from iwstats import theory, validation
from iwstats._engine.calling import EstimatorFunction
from iwstats._engine.tallies import ROUNDING, Frame
from iwstats.problems.linear import Problem
from iwstats.simulation.existence import existence
from iwstats.testing.intervals import MomentTerms
from iwstats.testing.trial import Settings, Trial
from iwstats.testing.verdict import Verdict

_NAMES = {1: "mean", 2: "variance", 3: "skewness"}
_CHECKS = {1: "check_unbiased", 2: "check_variance", 3: "check_skewness"}


def check_unbiased(
    estimator: EstimatorFunction,
    problem: Problem,
    n: int,
    *,
    rtol: float = 0.005,
    atol: float = 0.0,
    expected: float | None = None,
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
        Any ``f(loss, weights)``. One with an `axis` parameter is given batches.
    problem, n
        The problem, and the size of a data set (at most 1e6).
    rtol, atol
        The tolerance is ``max(rtol * abs(expected), atol)``.
    expected
        The value to hold the estimator against, instead of the formula's.
    false_alarm
        The most probability with which a right estimator fails.
    miss
        The most probability with which one that is off by the tolerance or more passes.
    rng
        Whatever ``numpy.random.default_rng`` takes.
    max_repetitions
        The data sets to spend before the outcome is "inconclusive". By default 2e8, or fewer where
        those would hold over 1e10 numbers.
    workers, executor
        As in `simulate`. Neither changes the verdict.

    Examples
    --------
    >>> from iwstats import estimators
    >>> check_unbiased(estimators.weighted, Problem.paper(), 8).outcome
    'pass'
    >>> check_unbiased(estimators.self_normalized, Problem.paper(), 8).outcome
    'fail'
    """
    settings = Settings(
        false_alarm=false_alarm,
        miss=miss,
        rng=rng,
        max_repetitions=max_repetitions,
        workers=workers,
        executor=executor,
    )
    trial = Trial([estimator], problem, n, settings)
    return _check(trial, 1, rtol, atol, expected)


def check_variance(
    estimator: EstimatorFunction,
    problem: Problem,
    n: int,
    *,
    rtol: float = 0.025,
    atol: float = 0.0,
    expected: float | None = None,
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
    >>> from iwstats import estimators
    >>> check_variance(estimators.weighted, Problem.paper(), 8).outcome
    'pass'
    """
    settings = Settings(
        false_alarm=false_alarm,
        miss=miss,
        rng=rng,
        max_repetitions=max_repetitions,
        workers=workers,
        executor=executor,
    )
    trial = Trial([estimator], problem, n, settings)
    return _check(trial, 2, rtol, atol, expected)


def check_skewness(
    estimator: EstimatorFunction,
    problem: Problem,
    n: int,
    *,
    rtol: float = 0.1,
    atol: float | None = None,
    expected: float | None = None,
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
    >>> from iwstats import estimators
    >>> check_skewness(estimators.weighted, Problem.paper(loss="hinge"), 4).outcome
    'pass'
    >>> check_skewness(estimators.weighted, Problem.paper(), 4).outcome
    'undefined'
    """
    settings = Settings(
        false_alarm=false_alarm,
        miss=miss,
        rng=rng,
        max_repetitions=max_repetitions,
        workers=workers,
        executor=executor,
    )
    trial = Trial([estimator], problem, n, settings)
    return _check(trial, 3, rtol, atol, expected)


def _check(
    trial: Trial, order: int, rtol: float, atol: float | None, expected: float | None
) -> Verdict:
    rtol = validation.number("rtol", rtol, least=0)
    least = rtol * 0.5 / math.sqrt(trial.n) if atol is None else atol
    least = validation.number("atol", least, least=0)
    if not rtol and not least:
        raise ValueError("rtol or atol must be above 0, since no sample shows exact equality")
    if expected is not None:
        expected = validation.number("expected", expected)

    def judge() -> Verdict:
        value = expected
        if value is None:
            value = _formula(trial, order)
            if not math.isfinite(value):
                return _without_formula(trial, order, value)
        return _sequential(trial, order, value, max(rtol * abs(value), least))

    # The replay line leaves out a default, which for the skewness is not 0.
    atol = atol if atol or order == 3 else None
    return trial.decide(_CHECKS[order], judge, rtol=rtol, atol=atol, expected=expected)


def _formula(trial: Trial, order: int) -> float:
    return float(getattr(theory.moments(trial.problem, trial.n), _NAMES[order]))


def _without_formula(trial: Trial, order: int, value: float) -> Verdict:
    subject = f"the plain estimator's {_NAMES[order]}"
    if math.isinf(value) and theory.has_moment(trial.problem, order):
        return Verdict("inconclusive", f"{subject} is finite but beyond float64")
    state = "infinite" if math.isinf(value) else "undefined"
    reason = f"{subject} is {state} in this problem, so there is no formula to check"
    return Verdict("undefined", reason, expected=value)


def _is_infinite(trial: Trial, order: int) -> bool:
    return existence(trial.problem, trial.estimators[0].function, 0)(order) is False


def _sequential(trial: Trial, order: int, expected: float, tolerance: float) -> Verdict:
    name, sampler = _NAMES[order], trial.sampler(order)
    pilot = trial.pilot(sampler, 2048)
    frame = Frame.fit(*pilot)
    rounding = ROUNDING * abs(frame.centre)
    if order == 1:
        # A faulty estimator's pilot mean can be wild, and would only add noise.
        frame = frame._replace(centre=expected)
    elif order == 2:
        tolerance = max(tolerance, rounding * rounding)
    terms = MomentTerms.fit(frame, order, *pilot)
    verdict = Verdict("inconclusive", trial.undecided(f"the {name}"), expected, None, tolerance)
    # Where the moment may not exist, the data give neither a value nor a limit on its far side.
    is_doubtful = not terms.die_away(*pilot) or _is_infinite(trial, order)
    false_alarm, miss = trial.false_alarm / trial.most_looks, trial.miss / trial.most_looks
    with closing(trial.looks(sampler, terms)) as looks:
        for _, states in looks:
            low, high = interval = terms.interval(states, false_alarm)
            # With an open interval the moment may not exist, so no value is reported.
            observed = terms.observed(states) if math.isfinite(high - low) else None
            verdict = replace(verdict, observed=observed, interval=interval)
            # An error within the tolerance may go either way, so passing is tried first.
            if all(abs(end - expected) < tolerance for end in terms.interval(states, miss)):
                return replace(verdict, outcome="pass", reason=f"the {name} is as expected")
            if is_doubtful:
                observed = None
                interval = (
                    low if expected < low else -math.inf,
                    high if expected > high else math.inf,
                )
                verdict = replace(verdict, observed=None, interval=interval)
            if not low <= expected <= high:
                reason = f"the {name} is too {'high' if expected < low else 'low'}"
                if observed is not None and expected:
                    reason += f" by {100 * abs(observed / expected - 1):.3g}%"
                return replace(verdict, outcome="fail", reason=reason)
            if order == 3 and terms.largest_spread(states, false_alarm) <= rounding:
                reason = "the estimates vary by rounding alone, so they have no skewness"
                return replace(verdict, reason=reason, observed=None, interval=None)
    return verdict
