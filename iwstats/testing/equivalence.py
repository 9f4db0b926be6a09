"""Whether two estimators give the same numbers on the same tail-boosted data sets."""

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from iwstats import validation
from iwstats._engine.calling import Estimator, EstimatorError, EstimatorFunction
from iwstats.arrays import Floats
from iwstats.definitions.sample import Sample
from iwstats.problems.linear import Problem
from iwstats.testing.trial import FIRST_LOOK, Settings, Trial
from iwstats.testing.verdict import Verdict

DataSet = tuple[Floats, Floats]

RTOL = 1e-9
_TERM_ROUNDING = 64 * np.finfo(np.float64).eps
_MOST_TRIES = 500  # to simplify a data set
_NUDGES = np.geomspace(1e-15, 1e-13, 32)
# Of the estimate or the mean loss. A jump, or an estimator's own randomness, is no rounding.
_MOST_AMPLIFIED = 1e-5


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

    A failure is a counterexample and not a statistic, so any `false_alarm` is met. A difference
    under 1e-5 counts as rounding if the inputs' last digits move the estimates as much. The other
    parameters are those of `check_unbiased`.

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
    settings = Settings(
        false_alarm=false_alarm,
        miss=miss,
        rng=rng,
        max_repetitions=max_repetitions,
        workers=workers,
        executor=executor,
    )
    trial = Trial([new, old], problem, n, settings)
    needed = max(math.ceil(math.log(trial.miss) / math.log1p(-share)), FIRST_LOOK)

    def judge() -> Verdict:
        sampler, search = trial.sampler(2, strict=False), _FirstDifference(trial.estimators, rtol)
        with closing(trial.looks(sampler, search, needed)) as looks:
            for _, found in looks:
                if found:
                    return _difference(search, found[0])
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
    estimators: tuple[Estimator, ...]
    rtol: float

    def reduce(self, estimates: Sequence[Floats], sample: Sample) -> list[DataSet]:
        new, old = estimates
        for row in np.flatnonzero(differ(new, old, sample.loss, sample.weights, self.rtol)):
            data = sample.loss[row].copy(), sample.weights[row].copy()
            if not self.is_amplified_rounding(new[row], old[row], *data):
                return [data]
        return []

    def merge(self, earlier: list[DataSet], later: list[DataSet]) -> list[DataSet]:
        return earlier or later

    def both(self, loss: Floats, weights: Floats) -> list[Floats]:
        return [estimator(Sample(loss[None], weights[None])) for estimator in self.estimators]

    def shows(self, loss: Floats, weights: Floats) -> bool:
        try:
            batch = Sample(loss[None], weights[None], None)
            return bool(weights.any() and self.reduce(self.both(loss, weights), batch))
        except EstimatorError:
            return False

    def is_amplified_rounding(self, new: float, old: float, loss: Floats, weights: Floats) -> bool:
        """Whether the data set is so ill-conditioned, as a regression on nearly equal weights is,
        that its last digits account for the difference."""
        gap = abs(new - old)
        if gap > _MOST_AMPLIFIED * max(abs(old), np.abs(loss).mean()):
            return False
        random, data = np.random.default_rng(0), np.array([loss, weights])
        nudged = (data * (1 + random.uniform(-size, size, data.shape)) for size in _NUDGES)
        try:
            estimates = np.array([self.both(*each) for each in nudged])
        except EstimatorError:
            return False
        return bool(gap <= 4 * np.ptp(estimates, axis=0).sum())


def _difference(search: _FirstDifference, data: DataSet) -> Verdict:
    reason = "the estimators differ"
    if not search.shows(*data):
        reason += " on this data set within a batch, but not on it alone"
        return Verdict("fail", reason, loss=data[0], weights=data[1])
    loss, weights = _simplify(data, search.shows)
    new, old = search.both(loss, weights)
    return Verdict("fail", reason, float(old[0]), float(new[0]), loss=loss, weights=weights)


def _simplify(data: DataSet, shows: Callable[[Floats, Floats], bool]) -> DataSet:
    """Drop rows and digits for as long as the difference shows."""
    columns, tries = np.array(data), 0
    while True:
        for simpler in _simpler(columns):
            tries += 1
            if tries > _MOST_TRIES:
                return columns[0], columns[1]
            if shows(*simpler):
                columns = simpler
                break
        else:
            return columns[0], columns[1]


def _simpler(columns: Floats) -> Iterator[Floats]:
    """The data set without a run of rows, the longest runs first, and then with fewer digits."""
    count = columns.shape[1]
    size = count // 2
    while size:
        for start in range(0, count, size):
            yield np.ascontiguousarray(np.delete(columns, slice(start, start + size), axis=1))
        size //= 2
    for digits in (1, 2, 3, 6):
        rounded = np.array([[float(f"{v:.{digits}g}") for v in row] for row in columns])
        if np.array_equal(rounded, columns):
            return
        yield rounded
