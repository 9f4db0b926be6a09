"""A distribution-free check of an estimator's whole sampling distribution."""

import inspect
from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np

from iwstats import estimators, theory, validation
from iwstats._engine.calling import Estimator, EstimatorFunction
from iwstats.arrays import Floats
from iwstats.definitions.problem import ShiftProblem, as_problem
from iwstats.testing.gaps import Cells, GapSums
from iwstats.testing.trial import PILOT, Settings, Trial
from iwstats.testing.verdict import Verdict

Cdf = Callable[..., Any]

# Estimates this close, relatively, are one value. That covers the sampler's error and float32's.
_SAME = 1e-6
# Terms that hardly vary are drawn more exactly, and are told apart down to the theory's own ties.
_SAME_IN_SPREADS, _LEAST_SAME = 1e-4, 3e-11
# A light boost still meets the large weights, and keeps the likelihood ratio under exp(0.2).
_STRENGTH = 0.2
_CDF_ERROR = 1e-4  # allowed to a CDF that was itself computed numerically
_LEAST_ATOL = 10 * _CDF_ERROR
# A cell holds about a tenth of `atol`, and about ten of the pilot's estimates.
_CELLS_AN_ATOL, _PILOT_A_CELL = 10, 10


def check_distribution(
    estimator: EstimatorFunction,
    problem: ShiftProblem,
    n: int,
    *,
    reference: Any = None,
    atol: float = 0.01,
    n_target: int | None = None,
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
    >>> from iwstats import Problem, estimators
    >>> check_distribution(estimators.weighted, Problem.paper(), 4).outcome
    'pass'
    >>> check_distribution(estimators.unweighted, Problem.paper(), 4).outcome
    'fail'
    """
    atol = validation.number("atol", atol, least=_LEAST_ATOL, below=1)
    if reference is None and as_problem(problem).dimension > 1:
        reference = estimators.weighted
    given = getattr(reference, "cdf", reference)
    if reference is not None and not callable(given):
        raise ValueError(f"reference must be an estimator or a CDF, not {reference!r}")
    has_two = reference is not None and _is_estimator(given)
    settings = Settings(
        false_alarm=false_alarm,
        miss=miss,
        rng=rng,
        max_repetitions=max_repetitions,
        n_target=n_target,
        workers=workers,
        executor=executor,
    )
    trial = Trial([estimator, reference] if has_two else [estimator], problem, n, settings)

    def judge() -> Verdict:
        if reference is None:
            return _sequential(trial, theory.sampling_distribution(problem, n).cdf_or_nan, atol)
        return _sequential(trial, None if has_two else given, atol)

    return trial.decide("check_distribution", judge, reference=reference, atol=atol)


def _is_estimator(function: Callable[..., Any]) -> bool:
    """An estimator needs two arguments or is one of ours, and a CDF needs one."""
    try:
        inspect.signature(function).bind(None)
    except TypeError:
        return True
    except ValueError:  # a ufunc, such as scipy.special.ndtr
        return False
    return Estimator(function).is_ours


def _sequential(trial: Trial, cdf: Cdf | None, atol: float) -> Verdict:
    """Hold the first estimator against the CDF or, without one, against the second estimator."""
    sampler = trial.sampler(1, strength=_STRENGTH, strict=False)
    trial.size_up()
    count = int(_CELLS_AN_ATOL / atol)
    estimates, *_, log_ratios = trial.pilot(sampler, max(_PILOT_A_CELL * count, PILOT))
    # An estimate in which losses cancel is rounded as they are, however small it is itself.
    tiny = max(trial.precision.underflow, _SAME * trial.cancelled)
    same = min(_SAME, _SAME_IN_SPREADS * trial.relative_spread / trial.n**0.5)
    same = max(same, _LEAST_SAME, 8 * trial.precision.epsilon)
    cells = Cells.around(estimates, log_ratios, count, same, tiny)
    sums = GapSums(cells, largest_ratio=float(np.exp(_STRENGTH)))
    if cdf is not None:
        # Where the CDF is steep, rounding an estimate moves it too.
        below = _evaluate(cdf, cells.edges - cells.margins / 2)
        above = _evaluate(cdf, cells.edges + cells.margins / 2)
        middle, error = (below + above) / 2, _CDF_ERROR + np.abs(above - below) / 2
        # The theory cannot decide a CDF on a very steep step, but a few edges can be spared.
        known = ~np.isnan(middle)
        if np.count_nonzero(~known) > _CELLS_AN_ATOL:
            return Verdict("inconclusive", "the reference CDF is not known at enough points")
        sums = replace(sums, cells=cells.only(known), cdf=middle[known], cdf_error=error[known])

    false_alarm, miss = trial.false_alarm / trial.most_looks, trial.miss / trial.most_looks
    verdict = Verdict("inconclusive", trial.undecided("the distribution"), 0.0, tolerance=atol)
    with closing(trial.looks(sampler, sums, gathers=True)) as looks:
        for total, tally in looks:
            gaps = sums.gaps(total, tally)
            edge, low = gaps.surest(false_alarm)
            interval = low, gaps.highest(false_alarm)
            verdict = replace(verdict, observed=float(np.abs(gaps.means).max()), interval=interval)
            if gaps.highest(miss) < atol:
                return replace(verdict, outcome="pass", reason="the distribution is as expected")
            if low > 0:
                gap = gaps.means[edge]
                reason = (
                    f"the share of estimates at or under {sums.cells.edges[edge]:.6g} is too "
                    f"{'high' if gap > 0 else 'low'} by {abs(gap):.3g}"
                )
                return replace(verdict, outcome="fail", reason=reason)
    return verdict


def _evaluate(cdf: Cdf, edges: Floats) -> Floats:
    values = validation.floats("reference", cdf(edges))
    known = values[~np.isnan(values)]
    rises = (np.diff([0, *known, 1]) > -_CDF_ERROR).all()
    if values.shape != edges.shape or not len(known) or not rises:
        raise ValueError("reference must map an array to CDF values that rise from 0 to 1")
    return values
