"""Whether two estimators give the same numbers on the same tail-boosted data sets."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from iwstats import validation
from iwstats.kernels.jit import Floats
from iwstats.problem import Problem
from iwstats.sampling.estimator import EstimatorError, EstimatorFunction
from iwstats.sampling.sampler import Batch
from iwstats.testing.trial import FIRST_LOOK, Trial
from iwstats.testing.verdict import Verdict

DataSet = tuple[Floats, Floats]

RTOL = 1e-9
_TERM_ROUNDING = 64 * np.finfo(np.float64).eps
_MOST_TRIES = 500  # to simplify a data set


def check_equivalent(
    new: EstimatorFunction,
    old: EstimatorFunction,
    problem: Problem,
    n: int,
    *,
    rtol: float = RTOL,
    share: float = 1e-4,
    false_alarm: float = 1e-6,
    miss: float = 1e-6,
    rng: Any = 0,
    max_repetitions: int | None = None,
    workers: int = 2,
    executor: Executor | None = None,
) -> Verdict:
    """Check that two estimators agree to rounding, or show a small data set on which they differ.

    Two estimators that agree never fail, so any `false_alarm` is met. The other parameters are
    those of `check_unbiased`.

    Parameters
    ----------
    rtol
        The relative difference that counts as a change.
    share
        Estimators that differ on this share of the tail-boosted data sets, or more, pass with
        probability at most `miss`. That takes ln(1 / miss) / share data sets.

    Examples
    --------
    >>> from iwstats import estimators
    >>> def clipped(loss, weights, axis=-1):
    ...     return (loss * weights.clip(max=1e5)).mean(axis)
    >>> verdict = check_equivalent(clipped, estimators.weighted, Problem.paper(), 8)
    >>> verdict.outcome, len(verdict.weights), bool(verdict.weights[0] > 1e5)
    ('fail', 1, True)
    """
    rtol = validation.number("rtol", rtol, least=0)
    share = validation.number("share", share, above=0, below=1)
    trial = Trial(
        [new, old], problem, n, false_alarm, miss, rng, max_repetitions, workers, executor
    )
    needed = max(math.ceil(math.log(trial.miss) / math.log1p(-share)), FIRST_LOOK)

    def judge() -> Verdict:
        sampler = trial.sampler(2, strict=False)
        with closing(trial.looks(sampler, _FirstDifference(rtol), needed)) as looks:
            for _, found in looks:
                if found:
                    return _difference(trial, found[0], rtol)
        if trial.used < needed:
            return Verdict("inconclusive", trial.undecided("their equivalence"))
        return Verdict("pass", "the estimators agree on every data set")

    return trial.decide("check_equivalent", judge, rtol=rtol, share=share)


def differ(
    new: Floats, old: Floats, loss: Floats, weights: Floats, rtol: float = RTOL
) -> NDArray[np.bool_]:
    """For each data set, whether two estimates are further apart than rounding can explain.

    An estimate can be a small difference of large terms, so the terms' rounding counts too.
    """
    with np.errstate(over="ignore"):
        terms = (np.abs(loss) * (1 + weights)).mean(axis=-1)
        allowed = rtol * np.maximum(np.abs(new), np.abs(old)) + _TERM_ROUNDING * terms
        return np.asarray(np.abs(new - old) > allowed)


@dataclass(frozen=True)
class _FirstDifference:
    rtol: float

    def reduce(self, estimates: Sequence[Floats], batch: Batch) -> list[DataSet]:
        new, old = estimates
        rows = np.flatnonzero(differ(new, old, batch.loss, batch.weights, self.rtol))
        return [(batch.loss[row].copy(), batch.weights[row].copy()) for row in rows[:1]]

    def merge(self, earlier: list[DataSet], later: list[DataSet]) -> list[DataSet]:
        return earlier or later


def _difference(trial: Trial, data: DataSet, rtol: float) -> Verdict:
    def both(loss: Floats, weights: Floats) -> tuple[Floats, Floats]:
        new, old = (estimator(loss[None], weights[None]) for estimator in trial.estimators)
        return new, old

    def shows(loss: Floats, weights: Floats) -> bool:
        try:
            return bool(weights.any() and differ(*both(loss, weights), loss, weights, rtol)[0])
        except EstimatorError:
            return False

    reason = "the estimators differ"
    if not shows(*data):
        reason += " on this data set within a batch, but not on it alone"
        return Verdict("fail", reason, loss=data[0], weights=data[1])
    loss, weights = _simplify(data, shows)
    new, old = both(loss, weights)
    return Verdict("fail", reason, float(old[0]), float(new[0]), loss=loss, weights=weights)


def _simplify(data: DataSet, shows: Callable[[Floats, Floats], bool]) -> DataSet:
    """Drop rows, then digits, for as long as the difference shows."""
    columns, size, tries = np.array(data), len(data[0]) // 2, 0
    while size and tries < _MOST_TRIES:
        start = 0
        while start < columns.shape[1] > size and tries < _MOST_TRIES:
            fewer, tries = np.delete(columns, slice(start, start + size), axis=1), tries + 1
            if shows(*np.ascontiguousarray(fewer)):
                columns = np.ascontiguousarray(fewer)
            else:
                start += size
        size //= 2
    for digits in (1, 2, 3, 6):
        rounded = np.array([[float(f"{v:.{digits}g}") for v in row] for row in columns])
        if shows(*rounded):
            return rounded[0], rounded[1]
    return columns[0], columns[1]
