"""Whether two estimators give the same numbers on the same tail-boosted data sets."""

import math
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from typing import Any

from iwstats import validation
from iwstats._engine.calling import Estimator, EstimatorError, EstimatorFunction
from iwstats.arrays import Floats
from iwstats.definitions.problem import ShiftProblem
from iwstats.definitions.sample import Sample
from iwstats.simulation.existence.probe import boosted_within_reach
from iwstats.testing.float32 import FLOAT32_ADVICE, Fitted, working_precision
from iwstats.testing.precision import FLOAT32, FLOAT64
from iwstats.testing.rounding import Rounding
from iwstats.testing.settings import as_rate
from iwstats.testing.simplifying import simplest
from iwstats.testing.trial import UNSETTLED, Trial
from iwstats.testing.verdict import Verdict, showing

# One data set in this many is also given alone. More would cost a batched estimator its speed.
_ALONE_EVERY = 16
_ALONE = "when called with one data set"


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
    trial = Trial(locals(), new, old)
    precision = trial.precision or FLOAT64
    rtol = precision.rtol if rtol is None else validation.number("rtol", rtol, least=0)
    needed = math.ceil(math.log(trial.miss) / math.log1p(-as_rate("share", share)))
    if precision == FLOAT32:
        trial.estimators = Fitted(new, guarded=True), Fitted(old, guarded=True)
    rounding = Rounding(precision, rtol)
    search = _Search(
        in_batches=_Pair(trial.estimators, rounding),
        alone=_Pair(tuple(map(_as_users_call_it, trial.estimators)), rounding, f" {_ALONE}"),
    )

    def look(count: int, found: Sample | None) -> Verdict:
        if found is not None:
            return search.counterexample(found)
        agreed = Verdict("pass", "the estimators agree on every data set")
        return UNSETTLED if count < needed else agreed

    def judge() -> Verdict:
        sampler, _ = boosted_within_reach(trial.problem, trial.n, highest=2)
        return trial.settle("their equivalence", sampler, search, look, most=needed, first=1)

    verdict = trial.decide(check_equivalent, judge)
    if verdict.outcome == "fail" and precision == FLOAT64 and _has_float32(trial):
        return replace(verdict, reason=f"{verdict.reason} ({FLOAT32_ADVICE})")
    return verdict


def _as_users_call_it(estimator: Estimator) -> Estimator:
    has_two_ways = estimator.is_batched and not estimator.has_kernel
    return estimator.one_at_a_time() if has_two_ways else estimator


def _has_float32(trial: Trial) -> bool:
    example = trial.examples()
    return any(working_precision(each, example) == FLOAT32 for each in trial.estimators)


@dataclass(frozen=True)
class _Pair:
    """The new and the old estimator, called in one way, which `manner` names."""

    estimators: tuple[Estimator, ...]
    rounding: Rounding
    manner: str = ""

    def estimates(self, sample: Sample) -> list[Floats]:
        return [estimator(sample) for estimator in self.estimators]

    def first_difference(self, estimates: Sequence[Floats], sample: Sample) -> Sample | None:
        new, old = estimates
        differs = self.rounding.differ(new, old, sample, self.estimators)
        return sample[[differs.argmax()]] if differs.any() else None

    def difference(self, data_set: Sample) -> Verdict | None:
        """The verdict on one data set, if they both take it and differ on it."""
        try:
            new, old = self.estimates(data_set)
        except EstimatorError:
            return None
        if self.first_difference([new, old], data_set) is None:
            return None
        reason = f"the estimators differ{self.manner}"
        return showing(data_set, Verdict("fail", reason, float(old[0]), float(new[0])))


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

    def counterexample(self, data_set: Sample) -> Verdict:
        for pair in (self.in_batches, self.alone):
            if (found := pair.difference(data_set)) is not None:
                return simplest(found, data_set, pair.difference)
        reason = "the estimators differ on this data set within a batch, but not on it alone"
        return showing(data_set, Verdict("fail", reason))
