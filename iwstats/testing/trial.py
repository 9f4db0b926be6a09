"""What all checks share: the pilot, the looks at the data, and the end of a run."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Generic

import numpy as np

from iwstats import theory, validation
from iwstats._engine.calling import Estimator, EstimatorError, EstimatorFunction
from iwstats._engine.pipeline import Pipeline, Reducer, Tally
from iwstats._engine.proposal import OutOfReach
from iwstats._engine.sampler import Sampler
from iwstats._engine.scheduling import Workers
from iwstats._engine.streams import as_generator, new_key
from iwstats._engine.tallies import Kept
from iwstats.arrays import Floats
from iwstats.definitions.problem import as_problem
from iwstats.definitions.sample import Sample
from iwstats.testing.float32 import BEYOND_FLOAT32, Excused, working_precision
from iwstats.testing.precision import FLOAT32, FLOAT64, Precision
from iwstats.testing.rounding import Rounding
from iwstats.testing.samples import drawn
from iwstats.testing.settings import MAX_N, Settings
from iwstats.testing.verdict import Verdict, blame

FIRST_LOOK = 1024  # data sets: enough to have met the ladder's largest weights many times
PILOT = 2048  # data sets: enough for a rough centre, scale and quantiles
_GROWTH = 1.3  # from one look to the next
# Far domains need 3e7 data sets for the mean at its default tolerance, whatever n is.
_MOST_REPETITIONS = 2 * 10**8
_MOST_NUMBERS = 10**10  # about a minute's work
# A random estimator gives one number this often, and then another, with probability under 1e-14.
_REPEATS = 24

UNSETTLED = Verdict("inconclusive", "more data sets are needed")


@dataclass(frozen=True)
class Summed(Generic[Tally]):
    """A reducer whose tallies merge by addition, as arrays and lists do."""

    tally: Callable[[Sequence[Floats], Sample], Tally]

    def reduce(self, estimates: Sequence[Floats], sample: Sample) -> Tally:
        return self.tally(estimates, sample)

    def merge(self, earlier: Any, later: Any) -> Any:
        return earlier + later


class Trial(Settings):
    """One run of a check, with a count of the data sets `used` so far."""

    def __init__(self, arguments: Mapping[str, Any], *functions: EstimatorFunction) -> None:
        super().__init__(arguments)
        self.estimators = tuple(Estimator(function, guarded=True) for function in functions)
        self.problem = as_problem(arguments["problem"])
        self.n = validation.count("n", arguments["n"], most=MAX_N)
        self.workers = Workers(arguments["workers"], arguments["executor"])
        self.generator = as_generator(self.seed)
        self.needs = frozenset[str]().union(*(each.needs for each in self.estimators))
        self.budget = self._budget(arguments["max_repetitions"])
        self.used = 0
        self.coarsest = FLOAT64
        # Each look gets an equal part of both error rates.
        most_looks = 2 + int(math.log(max(self.budget / FIRST_LOOK, 1), _GROWTH))
        self.false_alarm_a_look = self.false_alarm / most_looks
        self.miss_a_look = self.miss / most_looks

    @property
    def cancelled(self) -> float:
        """E|ℓ| - |E ℓ| in the target, which is 0 unless the losses have both signs."""
        risk = abs(self.problem.risk())
        if not math.isfinite(risk):
            return 0.0
        size = math.exp(self.problem.terms.target.log_moment(1))
        return 0.0 if math.isclose(size, risk) else size - risk

    @cached_property
    def relative_spread(self) -> float:
        """The standard deviation of one term w ℓ over its mean, or inf if that is not known."""
        try:
            exact = self.problem.terms.weighted.moments(1)
        except theory.UndecidedError:
            return math.inf
        is_known = exact.mean and math.isfinite(exact.variance)
        return math.sqrt(exact.variance) / abs(exact.mean) if is_known else math.inf

    def examples(self, count: int = 1) -> Sample:
        """Data sets from the source, with all that the estimators ask for."""
        sampler = Sampler.direct(self.problem, self.n).supplying(self.needs, self.n_target)
        return drawn(sampler, self.generator, count)

    def size_up(self) -> None:
        """Prepare for a statistical check, and find the `coarsest` precision of the estimators.

        From here on, one that computes in float32 gives NaN where it breaks down beyond that range.
        """
        estimators = list(self.estimators)
        for place, estimator in enumerate(estimators):
            if estimator.has_kernel:
                continue
            example = self.examples()
            precision = working_precision(estimator, example)
            _refuse_two_answers(estimator, example, precision)
            if precision == FLOAT32:
                estimators[place] = Excused(estimator.function, guarded=True)
                self.coarsest = FLOAT32
        self.estimators = tuple(estimators)

    def pilot(self, sampler: Sampler, size: int) -> Floats:
        """Rows of estimates, then log ratios, from data sets that take no part in the verdict."""
        size = min(size, max(self.budget // 4, 1))
        kept = self._pipeline(sampler, Kept(), size).total(self.workers)
        self.used += size
        rows = np.hstack(kept)
        excused = np.isnan(rows).any(axis=0)
        if excused.all():
            raise theory.UndecidedError(BEYOND_FLOAT32)
        return np.ascontiguousarray(rows[:, ~excused])

    def settle(
        self,
        subject: str,
        sampler: Sampler,
        reducer: Reducer[Tally],
        look: Callable[[int, Tally], Verdict],
        *,
        most: float = math.inf,
        first: int = FIRST_LOOK,
        gathers: bool = False,
    ) -> Verdict:
        """Sample until a `look` at the number of data sets and their tally is not inconclusive.

        The looks come at geometrically growing sizes, from `first` up to `most` data sets. With
        `gathers`, the reducer promises to read nothing of a sample but its log ratios.
        """
        used_before = self.used
        size = int(min(self.budget - used_before, most))
        # What an excused estimator leaves out is gauged from its data sets.
        gathers = gathers and self.coarsest == FLOAT64
        pipeline = replace(self._pipeline(sampler, reducer, size), gathers=gathers)
        verdict, due = UNSETTLED, float(first)
        with closing(pipeline.totals(self.workers)) as totals:
            for done, tally in totals:
                self.used = used_before + done
                if done >= due or done == size >= first:
                    verdict, due = look(done, tally), done * _GROWTH
                    if verdict.outcome != "inconclusive":
                        return verdict
        reason = f"{self.budget:,} data sets did not settle {subject}: raise max_repetitions"
        return replace(verdict, reason=reason)

    def decide(self, check: Callable[..., Verdict], judge: Callable[[], Verdict]) -> Verdict:
        """Run `judge`, turn what stops it into a verdict, and add the line that replays `check`."""
        try:
            verdict = judge()
        except EstimatorError as error:
            verdict = blame(error)
        except (OutOfReach, theory.UndecidedError) as error:
            verdict = Verdict("inconclusive", str(error))
        return replace(verdict, repetitions=self.used, replay=self.replay(check))

    def _budget(self, max_repetitions: int | None) -> int:
        if max_repetitions is not None:
            return validation.count("max_repetitions", max_repetitions)
        rows = self.n + (self.n_target if "x_target" in self.needs else 0)
        numbers = rows * max(self.problem.dimension, 1)
        return min(max(_MOST_NUMBERS // numbers, 4 * FIRST_LOOK), _MOST_REPETITIONS)

    def _pipeline(self, sampler: Sampler, reducer: Reducer[Tally], size: int) -> Pipeline[Tally]:
        sampler = sampler.supplying(self.needs, self.n_target)
        return Pipeline(sampler, self.estimators, reducer, new_key(self.generator), size)


def _refuse_two_answers(estimator: Estimator, example: Sample, precision: Precision) -> None:
    """A check calls a function with batches, but its verdict should hold for one data set too."""
    if not estimator.is_batched:
        return
    ways = estimator.one_at_a_time(), estimator
    # A data set whose losses are all 0 would hide most faults.
    example = replace(example, loss=example.loss + 1, weights=example.weights.clip(0.1, 10))
    try:
        alone, batched = (way.unchecked(example) for way in ways)
        if not Rounding(precision, FLOAT32.rtol).differ(alone, batched, example, [estimator])[0]:
            return
        repeats = np.array([[way.unchecked(example)[0] for way in ways] for _ in range(_REPEATS)])
    except EstimatorError:  # it takes only batches, or the check itself will report it
        return
    if (repeats == repeats[0]).all():
        reason = (
            f"gave {alone[0]:.6g} when called with one data set, but {batched[0]:.6g} in a batch"
        )
        raise EstimatorError(reason, example.loss[0], example.weights[0])
