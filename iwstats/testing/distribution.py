"""A distribution-free check of an estimator's whole sampling distribution."""

import inspect
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from iwstats import estimators, theory, validation
from iwstats._engine.calling import EstimatorFunction
from iwstats.arrays import Floats
from iwstats.definitions.sample import Sample
from iwstats.problems.linear import Problem, as_problem
from iwstats.testing.trial import Settings, Trial, bernstein
from iwstats.testing.verdict import Verdict

# A light boost still meets the large weights, and keeps the likelihood ratio under exp(0.2).
_STRENGTH = 0.2
_SAME = 1e-9  # estimates this close, relatively, are one value
_CDF_ERROR = 2e-5  # allowed to a CDF that was itself computed numerically
_LEAST_ATOL = 1e-3


def check_distribution(
    estimator: EstimatorFunction,
    problem: Problem,
    n: int,
    *,
    reference: Any = None,
    atol: float = 0.01,
    false_alarm: float = 1e-6,
    miss: float = 1e-6,
    rng: Any = 0,
    max_repetitions: int | None = None,
    workers: int = 2,
    executor: Executor | None = None,
) -> Verdict:
    """Check that sup |F(t) - G(t)| is under `atol`, for the estimator's CDF F and a reference G.

    It needs no finite moment. The other parameters are those of `check_unbiased`.

    Parameters
    ----------
    reference
        Another estimator, a CDF of one argument, or an object with a `cdf` method. By default
        the plain estimator: its exact distribution in one dimension, and else the function.
    atol
        At least 0.001.

    Examples
    --------
    >>> from iwstats import estimators
    >>> check_distribution(estimators.weighted, Problem.paper(), 4).outcome
    'pass'
    >>> check_distribution(estimators.unweighted, Problem.paper(), 4).outcome
    'fail'
    """
    atol = validation.number("atol", atol, least=_LEAST_ATOL, below=1)
    other = estimators.weighted if reference is None and as_problem(problem).dimension > 1 else None
    cdf = getattr(reference, "cdf", reference)
    if reference is not None and not callable(cdf):
        raise ValueError(f"reference must be an estimator or a CDF, not {reference!r}")
    if reference is not None and _is_estimator(cdf):
        other, cdf = reference, None
    functions = [estimator] if other is None else [estimator, other]
    settings = Settings(
        false_alarm=false_alarm,
        miss=miss,
        rng=rng,
        max_repetitions=max_repetitions,
        workers=workers,
        executor=executor,
    )
    trial = Trial(functions, problem, n, settings)

    def judge() -> Verdict:
        if other is None and cdf is None:
            return _sequential(trial, theory.sampling_distribution(problem, n).cdf, atol)
        return _sequential(trial, cdf, atol)

    return trial.decide("check_distribution", judge, reference=other or reference, atol=atol)


def _is_estimator(function: Callable[..., Any]) -> bool:
    """An estimator needs two arguments, and a CDF one."""
    if function is estimators.unweighted:
        return True
    try:
        inspect.signature(function).bind(None)
    except TypeError:
        return True
    except ValueError:  # a ufunc, such as scipy.special.ndtr
        pass
    return False


@dataclass(frozen=True)
class _Gaps:
    """Sums of D and D² in cells, where D(t) = L · ([first ≤ t] - [second ≤ t]).

    Without a second estimator its indicator is 0. A last row sums L · [first ≤ t].
    """

    thresholds: Floats

    def reduce(self, estimates: Sequence[Floats], sample: Sample) -> Floats:
        assert sample.log_ratios is not None
        ratios, size = np.exp(sample.log_ratios), len(self.thresholds) + 1
        first, *others = (np.searchsorted(self.thresholds, values) for values in estimates)
        own = np.bincount(first, ratios, size)
        if not others:
            return np.array([own, np.bincount(first, ratios * ratios, size), own])
        low, high = np.minimum(first, others[0]), np.maximum(first, others[0])
        squares = np.bincount(low, ratios * ratios, size) - np.bincount(high, ratios * ratios, size)
        return np.array([own - np.bincount(others[0], ratios, size), squares, own])

    def merge(self, earlier: Floats, later: Floats) -> Floats:
        return earlier + later


def _thresholds(estimates: Floats, ratios: Floats, atol: float) -> tuple[Floats, Floats]:
    """Thresholds either side of many quantiles, and for each cell whether it is wider than
    rounding. An atom then has a cell to itself, whichever way it was rounded."""
    levels = np.linspace(0, 1, int(10 / atol))
    points = np.unique(np.quantile(estimates, levels, weights=ratios, method="inverted_cdf"))
    margins = np.maximum(_SAME * np.abs(points), 1e-300)
    thresholds = np.unique([points - margins, points + margins])
    wide = np.diff(thresholds) > 3 * np.maximum(_SAME * np.abs(thresholds[1:]), 1e-300)
    # A threshold with narrow cells on both sides may split an atom.
    thresholds = thresholds[np.append(True, wide) | np.append(wide, True)]
    wide = np.diff(thresholds) > 3 * np.maximum(_SAME * np.abs(thresholds[1:]), 1e-300)
    return thresholds, np.concatenate([[True], wide, [True]])


def _evaluate(cdf: Callable[..., Any], thresholds: Floats) -> Floats:
    values = validation.floats("reference", cdf(thresholds))
    if values.shape != thresholds.shape or not (np.diff([0, *values, 1]) > -_CDF_ERROR).all():
        raise ValueError("reference must map an array to CDF values that rise from 0 to 1")
    return values


def _sequential(trial: Trial, cdf: Callable[..., Any] | None, atol: float) -> Verdict:
    sampler = trial.sampler(1, strength=_STRENGTH, strict=False)
    estimates, *_, log_ratios = trial.pilot(sampler, max(int(100 / atol), 2048))
    thresholds, wide = _thresholds(estimates, np.exp(log_ratios - log_ratios.max()), atol)
    reference = 0.0 if cdf is None else _evaluate(cdf, thresholds)
    largest, slack = np.exp(_STRENGTH), 0.0 if cdf is None else _CDF_ERROR
    span = largest * len(trial.estimators)
    parts = 3 * (len(thresholds) + 1) * trial.most_looks
    verdict = Verdict("inconclusive", trial.undecided("the distribution"), 0.0, None, atol)
    with closing(trial.looks(sampler, _Gaps(thresholds))) as looks:
        for count, sums in looks:
            means, squares = np.cumsum(sums[:2, :-1], axis=1) / count
            gaps, spread = means - reference, np.sqrt(np.maximum(squares - means**2, 0))
            masses = sums[2] / count
            errors = bernstein(count, spread, span, trial.false_alarm / parts) + slack
            worst = np.argmax(np.abs(gaps) - errors)
            low = max(float(abs(gaps[worst]) - errors[worst]), 0.0)
            highs = []
            for rate in (trial.false_alarm / parts, trial.miss / parts):
                # Inside a cell, the gap exceeds that at its ends by at most the cell's mass.
                ends = np.pad(np.abs(gaps) + bernstein(count, spread, span, rate) + slack, 1)
                inside = masses + bernstein(count, np.sqrt(largest * masses), largest, rate)
                highs.append(min(float((np.maximum(ends[:-1], ends[1:]) + wide * inside).max()), 1))
            verdict = replace(verdict, observed=float(np.abs(gaps).max()), interval=(low, highs[0]))
            if highs[1] < atol:
                return replace(verdict, outcome="pass", reason="the distribution is as expected")
            if low > 0:
                reason = (
                    f"the share of estimates at or under {thresholds[worst]:.6g} is too "
                    f"{'high' if gaps[worst] > 0 else 'low'} by {abs(gaps[worst]):.3g}"
                )
                return replace(verdict, outcome="fail", reason=reason)
    return verdict
