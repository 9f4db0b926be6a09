"""Whether two estimators give the same numbers on the same tail-boosted data sets."""

import math
from collections.abc import Sequence
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

from iwstats import validation
from iwstats._engine.calling import Estimator, EstimatorError, EstimatorFunction
from iwstats.arrays import Floats
from iwstats.definitions.problem import ShiftProblem
from iwstats.definitions.sample import EXTRAS, Sample
from iwstats.testing.float32 import Fitted, working_precision
from iwstats.testing.precision import FLOAT32, FLOAT64, as_precision
from iwstats.testing.rounding import Rounding
from iwstats.testing.simplifying import simplify
from iwstats.testing.trial import Settings, Trial, blame
from iwstats.testing.verdict import Verdict

# One data set in this many is also given alone. More would cost a batched estimator its speed.
_ALONE_EVERY = 16
_ALONE = "when called with one data set"
FLOAT32_ADVICE = (
    'it computes in float32: to allow for that, give dtype="float32" or --dtype float32'
)


def check_equivalent(
    new: EstimatorFunction,
    old: EstimatorFunction,
    problem: ShiftProblem,
    n: int,
    *,
    rtol: float | None = None,
    share: float = 1e-4,
    dtype: Any = "float64",
    n_target: int | None = None,
    false_alarm: float = 1e-6,
    miss: float = 1e-6,
    rng: Any = 0,
    max_repetitions: int | None = None,
    workers: int = 2,
    executor: Executor | None = None,
) -> Verdict:
    """Check that two estimators agree to rounding, or show a small data set on which they differ.

    A failure is a counterexample and not a statistic, so any `false_alarm` is met. An estimator
    that takes batches is also called with every sixteenth data set alone, as its users call it.
    The parameters that are not listed here are those of `check_unbiased`.

    Parameters
    ----------
    rtol
        The relative difference that counts as a change: by default 1e-9, or 1e-4 for float32. A
        larger one still counts as rounding if the input's last digits move an estimate as much.
    share
        Estimators that differ on this share of the tail-boosted data sets, or more, pass with
        probability at most `miss`. That takes ln(1 / miss) / share data sets.
    dtype
        "float64" or "float32": the type that the estimators compute in. With "float32", losses and
        weights are first rounded to that type, and their sizes clipped to about 1e-16 to 1e16.

    Examples
    --------
    >>> from iwstats import Problem, estimators
    >>> def clipped(loss, weights, axis=-1):
    ...     return (loss * weights.clip(max=1e5)).mean(axis)
    >>> verdict = check_equivalent(clipped, estimators.weighted, Problem.paper(), 8)
    >>> verdict.outcome, len(verdict.weights), bool(verdict.weights[0] > 1e5)
    ('fail', 1, True)
    """
    precision = as_precision(dtype)
    rtol = precision.rtol if rtol is None else validation.number("rtol", rtol, least=0)
    share = validation.number("share", share, above=0, below=1)
    settings = Settings(
        false_alarm=false_alarm,
        miss=miss,
        rng=rng,
        max_repetitions=max_repetitions,
        n_target=n_target,
        workers=workers,
        executor=executor,
    )
    trial = Trial([new, old], problem, n, settings)
    if precision == FLOAT32:
        trial.estimators = Fitted(new, guarded=True), Fitted(old, guarded=True)

    def judge() -> Verdict:
        verdict = _search(trial, Rounding(precision, rtol), share)
        if verdict.outcome == "fail" and precision == FLOAT64 and _has_float32(trial):
            return replace(verdict, reason=f"{verdict.reason} ({FLOAT32_ADVICE})")
        return verdict

    declared = None if precision == FLOAT64 else precision.name
    return trial.decide("check_equivalent", judge, rtol=rtol, share=share, dtype=declared)


def _search(trial: Trial, rounding: Rounding, share: float) -> Verdict:
    needed = math.ceil(math.log(trial.miss) / math.log1p(-share))
    in_batches = _Pair(trial.estimators, rounding)
    alone = _Pair(tuple(map(_as_users_call_it, trial.estimators)), rounding)
    sampler = trial.sampler(2, strict=False)
    try:
        with closing(trial.looks(sampler, _Search(in_batches, alone), needed, first=1)) as looks:
            found = next((found for _, found in looks if found is not None), None)
    except EstimatorError as error:
        return blame(error)
    if found is not None:
        return _counterexample(found, in_batches, alone)
    if trial.used < needed:
        return Verdict("inconclusive", trial.undecided("their equivalence"))
    return Verdict("pass", "the estimators agree on every data set")


def _as_users_call_it(estimator: Estimator) -> Estimator:
    has_two_ways = estimator.is_batched and not estimator.is_ours
    return estimator.one_at_a_time() if has_two_ways else estimator


def _has_float32(trial: Trial) -> bool:
    example = trial.example()
    return any(working_precision(each, example) == FLOAT32 for each in trial.estimators)


@dataclass(frozen=True)
class _Pair:
    """The new and the old estimator, called in one way."""

    estimators: tuple[Estimator, ...]
    rounding: Rounding

    def estimates(self, sample: Sample) -> list[Floats]:
        return [estimator(sample) for estimator in self.estimators]

    def first_difference(self, estimates: Sequence[Floats], sample: Sample) -> Sample | None:
        new, old = estimates
        differs = self.rounding.differ(new, old, sample, self.estimators)
        return sample[[differs.argmax()]] if differs.any() else None

    def shows(self, data_set: Sample) -> bool:
        """Whether they differ on it. All-zero weights are no fair input."""
        try:
            found = self.first_difference(self.estimates(data_set), data_set)
        except EstimatorError:
            return False
        return found is not None and bool(data_set.weights.any())


@dataclass(frozen=True)
class _Search:
    """Reduces to the first data set on which the estimators differ, if there is one."""

    in_batches: _Pair
    alone: _Pair

    def reduce(self, estimates: Sequence[Floats], sample: Sample) -> Sample | None:
        sample = self.in_batches.rounding.precision.fit(sample)
        found = self.in_batches.first_difference(estimates, sample)
        if found is not None or self.alone.estimators == self.in_batches.estimators:
            return found
        some = sample[::_ALONE_EVERY]
        try:
            return self.alone.first_difference(self.alone.estimates(some), some)
        except EstimatorError as error:
            reason = f"{error.reason} {_ALONE}"
            raise EstimatorError(reason, error.loss, error.weights, error.extras) from error

    def merge(self, earlier: Sample | None, later: Sample | None) -> Sample | None:
        return later if earlier is None else earlier


def _counterexample(data_set: Sample, in_batches: _Pair, alone: _Pair) -> Verdict:
    reason = "the estimators differ"
    for pair, manner in ((in_batches, ""), (alone, f" {_ALONE}")):
        if pair.shows(data_set):
            data_set = simplify(data_set, pair.shows)
            new, old = (float(estimate[0]) for estimate in pair.estimates(data_set))
            return _showing(data_set, Verdict("fail", reason + manner, old, new))
    if data_set.weights.any():
        reason += " on this data set within a batch, but not on it alone"
    return _showing(data_set, Verdict("fail", reason))


def _showing(data_set: Sample, verdict: Verdict) -> Verdict:
    extras = {name: array[0] for name, array in data_set.arrays().items() if name in EXTRAS}
    return replace(verdict, loss=data_set.loss[0], weights=data_set.weights[0], extras=extras)
