"""A distribution-free check of an estimator's whole sampling distribution."""

import inspect
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any

import numpy as np

from iwstats import estimators, theory, validation
from iwstats._engine.calling import Estimator, EstimatorFunction
from iwstats._engine.sampler import Sampler
from iwstats.arrays import Floats
from iwstats.definitions.problem import ShiftProblem, as_problem
from iwstats.simulation.existence.probe import boosted_within_reach
from iwstats.testing.gaps import CDF_ERROR, Gaps, GapSums, Margin
from iwstats.testing.trial import PILOT, UNSETTLED, Summed, Trial
from iwstats.testing.verdict import Verdict

Cdf = Callable[..., Any]

# Estimates this close, relatively, are one value. That covers the sampler's error and float32's.
_SAME = 1e-6
# Terms that hardly vary are drawn more exactly, and are told apart down to the theory's own ties.
_SAME_IN_SPREADS, _LEAST_SAME = 1e-4, 3e-11
# A light boost still meets the large weights, and keeps the likelihood ratio under exp(0.2).
_STRENGTH = 0.2
_LEAST_ATOL = 10 * CDF_ERROR
# A cell holds about a tenth of `atol`, and about ten of the pilot's estimates.
_CELLS_AN_ATOL, _PILOT_A_CELL = 10, 10
# Once sampling errors are under this share of `atol`, more data sets would not help.
_EXHAUSTED = 0.25
_UNKNOWN = "many estimates lie where a CDF is not known"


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
    functions = [estimator, reference] if has_two else [estimator]
    trial = Trial(locals(), *functions)

    def judge() -> Verdict:
        if reference is None:
            return _sequential(trial, theory.sampling_distribution(problem, n).cdf_or_nan, atol)
        return _sequential(trial, None if has_two else given, atol)

    return trial.decide(check_distribution, judge)


def _is_estimator(function: Callable[..., Any]) -> bool:
    """An estimator needs two arguments or is one of ours, and a CDF needs one."""
    try:
        inspect.signature(function).bind(None)
    except TypeError:
        return True
    except ValueError:  # a ufunc, such as scipy.special.ndtr
        return False
    return Estimator(function).has_kernel


def _sequential(trial: Trial, cdf: Cdf | None, atol: float) -> Verdict:
    """Hold the first estimator against the CDF or, without one, against the second estimator."""
    sampler, _ = boosted_within_reach(trial.problem, trial.n, highest=1, strength=_STRENGTH)
    trial.size_up()
    sums = _gap_sums(trial, sampler, cdf, cells=int(_CELLS_AN_ATOL / atol))
    false_alarm, miss = trial.false_alarm_a_look, trial.miss_a_look

    def look(count: int, tally: Floats) -> Verdict:
        gaps = Gaps(sums, count, tally)
        sizes = np.abs(gaps.means)
        lower_limits = sizes - gaps.errors(false_alarm)
        edge = lower_limits.argmax()
        interval = max(float(lower_limits[edge]), 0.0), gaps.highest(false_alarm)
        verdict = replace(UNSETTLED, observed=float(sizes.max()), interval=interval)
        if gaps.highest(miss) < atol:
            return replace(verdict, outcome="pass", reason="the distribution is as expected")
        if lower_limits[edge] > 0:
            reason = (
                f"the share of estimates at or under {sums.edges[edge]:.6g} is too "
                f"{'high' if gaps.means[edge] > 0 else 'low'} by {sizes[edge]:.3g}"
            )
            return replace(verdict, outcome="fail", reason=reason)
        if gaps.errors(min(false_alarm, miss)).max() < _EXHAUSTED * atol:
            raise theory.UndecidedError(_UNKNOWN)
        return verdict

    verdict = trial.settle("the distribution", sampler, Summed(sums), look, gathers=True)
    return replace(verdict, expected=0.0, tolerance=atol)


def _gap_sums(trial: Trial, sampler: Sampler, cdf: Cdf | None, cells: int) -> GapSums:
    """Edges a margin either side of a pilot's quantiles, so that an atom has a cell to itself."""
    same = min(_SAME, _SAME_IN_SPREADS * trial.relative_spread / trial.n**0.5)
    margin = Margin(
        share=max(same, _LEAST_SAME, 8 * trial.coarsest.epsilon),
        # An estimate in which losses cancel is rounded as they are, however small it is itself.
        least=max(trial.coarsest.underflow, _SAME * trial.cancelled),
    )
    estimates, *_, log_ratios = trial.pilot(sampler, max(_PILOT_A_CELL * cells, PILOT))
    ratios, levels = np.exp(log_ratios - log_ratios.max()), np.linspace(0, 1, cells)
    quantiles = np.quantile(estimates, levels, weights=ratios, method="inverted_cdf")
    edges = np.unique(margin.around(quantiles, 1))
    sums = GapSums(edges, margin, largest_ratio=float(np.exp(_STRENGTH)))
    if cdf is None:
        return sums
    band = np.array([_evaluate(cdf, side) for side in margin.around(edges, 0.5)])
    # The theory cannot decide a CDF on a very steep step, but a few edges can be spared.
    known = ~np.isnan(band).any(axis=0)
    if not known.any():
        raise theory.UndecidedError(_UNKNOWN)
    return replace(sums, edges=edges[known], band=band[:, known])


def _evaluate(cdf: Cdf, edges: Floats) -> Floats:
    values = validation.floats("reference", cdf(edges))
    known = values[~np.isnan(values)]
    rises = (np.diff([0, *known, 1]) > -CDF_ERROR).all()
    if values.shape != edges.shape or not len(known) or not rises:
        raise ValueError("reference must map an array to CDF values that rise from 0 to 1")
    return values
