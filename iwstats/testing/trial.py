"""What all checks share: their arguments, the looks at the data, and misbehaving estimators."""

import math
import numbers
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from iwstats import theory, validation
from iwstats._engine.calling import Estimator, EstimatorError, EstimatorFunction
from iwstats._engine.pipeline import Pipeline, Reducer, Tally
from iwstats._engine.proposal import OutOfReach
from iwstats._engine.sampler import N_TARGET, Sampler
from iwstats._engine.scheduling import Workers
from iwstats._engine.streams import as_generator, new_key
from iwstats._engine.tallies import Kept
from iwstats.arrays import Floats
from iwstats.definitions.problem import ShiftProblem, as_problem
from iwstats.definitions.sample import Sample
from iwstats.testing.float32 import BEYOND_FLOAT32, Excused, working_precision
from iwstats.testing.precision import FLOAT32, FLOAT64, Precision
from iwstats.testing.rounding import Rounding
from iwstats.testing.spelling import call
from iwstats.testing.verdict import Verdict

MAX_N = 10**6
FIRST_LOOK = 1024  # data sets: enough to have met the ladder's largest weights many times
PILOT = 2048  # data sets: enough for a rough centre, scale and quantiles
_GROWTH = 1.3  # from one look to the next
# Far domains need 3e7 data sets for the mean at its default tolerance, whatever n is.
_MOST_REPETITIONS = 2 * 10**8
_MOST_NUMBERS = 10**10  # about a minute's work
# A random estimator gives one number this often, and then another, with probability under 1e-14.
_REPEATS = 24


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The keyword arguments that every check takes. `check_unbiased` describes them."""

    false_alarm: float = 1e-6
    miss: float = 1e-6
    rng: Any = 0
    max_repetitions: int | None = None
    n_target: int | None = None
    workers: int = 2
    executor: Executor | None = None


class Trial:
    """One run of a check, with validated settings and a count of the data sets `used` so far."""

    def __init__(
        self,
        functions: Sequence[EstimatorFunction],
        problem: ShiftProblem,
        n: int,
        settings: Settings,
    ) -> None:
        self.estimators = tuple(Estimator(function, guarded=True) for function in functions)
        self.problem = as_problem(problem)
        self.n = validation.count("n", n, most=MAX_N)
        self.false_alarm = validation.number("false_alarm", settings.false_alarm, above=0, below=1)
        self.miss = validation.number("miss", settings.miss, above=0, below=1)
        self.n_target = as_n_target(settings.n_target)
        self.workers = Workers(settings.workers, settings.executor)
        self.seed = _typable_seed(settings.rng)
        self.generator = as_generator(self.seed)
        self.budget = self._affordable()
        if settings.max_repetitions is not None:
            self.budget = validation.count("max_repetitions", settings.max_repetitions)
        self.used = 0
        self.precision = FLOAT64

    @property
    def most_looks(self) -> int:
        """Each look gets an equal part of both error rates."""
        return 2 + int(math.log(max(self.budget / FIRST_LOOK, 1), _GROWTH))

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

    def sampler(self, order: int, *, strength: float = 1.0, strict: bool = True) -> Sampler:
        """Boosts the plain estimator's finite moments up to `order`.

        Unless `strict`, it leaves out those that lie out of reach.
        """
        orders = list(filter(self.problem.has_moment, range(1, order + 1)))
        try:
            return Sampler.boosted(self.problem, self.n, orders, strength=strength)
        except OutOfReach:
            if strict or not orders:
                raise
            return self.sampler(orders[-1] - 1, strength=strength, strict=False)

    def example(self) -> Sample:
        """A data set from the source, with all that the estimators ask for."""
        sampler = Sampler.direct(self.problem, self.n).supplying(self._needs, self.n_target)
        return Pipeline(sampler, (), _First(), new_key(self.generator), 1).total(Workers(1))

    def size_up(self) -> None:
        """Prepare for a statistical check, and find the coarsest `precision` of the estimators.

        From here on, one that computes in float32 gives NaN where it breaks down beyond that range.
        """
        users = [estimator for estimator in self.estimators if not estimator.is_ours]
        if not users:
            return
        example, coarse = self.example(), []
        for estimator in users:
            precision = working_precision(estimator, example)
            _refuse_two_answers(estimator, example, precision)
            if precision == FLOAT32:
                coarse.append(estimator)
        self.estimators = tuple(
            Excused(estimator.function, guarded=True) if estimator in coarse else estimator
            for estimator in self.estimators
        )
        self.precision = FLOAT32 if coarse else FLOAT64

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

    def looks(
        self,
        sampler: Sampler,
        reducer: Reducer[Tally],
        most: float = math.inf,
        *,
        first: int = FIRST_LOOK,
        gathers: bool = False,
    ) -> Generator[tuple[int, Tally], None, None]:
        """The number of data sets and their tally, from `first` on at geometrically growing sizes.

        With `gathers`, the reducer promises to read nothing of a sample but its log ratios.
        """
        used_before = self.used
        size = int(min(self.budget - used_before, most))
        # What an excused estimator leaves out is gauged from its data sets.
        gathers = gathers and self.precision == FLOAT64
        pipeline = replace(self._pipeline(sampler, reducer, size), gathers=gathers)
        due = float(first)
        with closing(pipeline.totals(self.workers)) as totals:
            for done, tally in totals:
                self.used = used_before + done
                is_last = done == size and done >= first
                if done >= due or is_last:
                    due = done * _GROWTH
                    yield done, tally

    def decide(self, check: str, judge: Callable[[], Verdict], **options: Any) -> Verdict:
        """Run `judge`, turn what stops it into a verdict, and add the replay line."""
        try:
            verdict = judge()
        except EstimatorError as error:
            verdict = blame(error)
        except (OutOfReach, theory.UndecidedError) as error:
            verdict = Verdict("inconclusive", str(error))
        return replace(verdict, repetitions=self.used, replay=self._replay(check, options))

    def undecided(self, subject: str) -> str:
        """The reason of a verdict whose budget ran out."""
        return f"{self.budget:,} data sets did not settle {subject}: raise max_repetitions"

    @property
    def _needs(self) -> frozenset[str]:
        return frozenset().union(*(estimator.needs for estimator in self.estimators))

    def _affordable(self) -> int:
        rows = self.n + (self.n_target if "x_target" in self._needs else 0)
        numbers = rows * max(self.problem.dimension, 1)
        return min(max(_MOST_NUMBERS // numbers, 4 * FIRST_LOOK), _MOST_REPETITIONS)

    def _pipeline(self, sampler: Sampler, reducer: Reducer[Tally], size: int) -> Pipeline[Tally]:
        sampler = sampler.supplying(sampler.needs, self.n_target)
        return Pipeline(sampler, self.estimators, reducer, new_key(self.generator), size)

    def _replay(self, check: str, options: dict[str, Any]) -> str:
        options = options | {
            "false_alarm": self.false_alarm,
            "miss": self.miss,
            "n_target": None if self.n_target == N_TARGET else self.n_target,
            "max_repetitions": None if self.budget == self._affordable() else self.budget,
            "rng": self.seed,
        }
        given = {name: value for name, value in options.items() if value is not None}
        functions = [estimator.function for estimator in self.estimators]
        if "reference" in given:  # the second estimator, if there is one
            del functions[1:]
        return call(f"testing.{check}", *functions, self.problem, self.n, **given)


def as_n_target(n_target: int | None) -> int:
    """Validate the argument `n_target`."""
    return N_TARGET if n_target is None else validation.count("n_target", n_target, most=MAX_N)


def blame(error: EstimatorError) -> Verdict:
    """The verdict on an estimator that misbehaved."""
    verdict = Verdict("fail", f"the estimator {error.reason}")
    if not error.weights.any():
        verdict = Verdict("inconclusive", f"{verdict.reason} where all weights are zero")
    return replace(verdict, loss=error.loss, weights=error.weights, extras=error.extras)


def bernstein(count: float, spread: Any, span: Any, error_rate: float) -> Any:
    """Maurer and Pontil's one-sided bound on the error of a mean of `count` values.

    `spread` is their standard deviation, and `span` the length of the range that they can take.
    """
    level = math.log(2 / error_rate) / (count - 1)
    return spread * math.sqrt(2 * level) + span * 7 / 3 * level


def _typable_seed(rng: Any) -> int:
    """A seed for the replay line."""
    if isinstance(rng, numbers.Integral) and int(rng) >= 0:
        return int(rng)
    return int(as_generator(rng).integers(2**63))


class _First:
    """Keeps the first batch of data sets."""

    def reduce(self, estimates: Sequence[Floats], sample: Sample) -> Sample:
        return sample

    def merge(self, earlier: Sample, later: Sample) -> Sample:
        return earlier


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
