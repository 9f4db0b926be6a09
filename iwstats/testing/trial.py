"""What all checks share: their arguments, the looks at the data, and misbehaving estimators."""

import math
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass, replace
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
from iwstats.simulation.existence import plain_existence
from iwstats.testing.spelling import call
from iwstats.testing.verdict import Verdict

MAX_N = 10**6
# Far domains need 3e7 data sets for the mean at its default tolerance, whatever n is.
_MOST_REPETITIONS, _MOST_POINTS = 2 * 10**8, 10**10
FIRST_LOOK = 1024  # data sets: enough to have met the ladder's largest weights many times
_GROWTH = 1.3  # from one look to the next


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The keyword arguments that every check takes. `check_unbiased` describes them."""

    false_alarm: float = 1e-6
    miss: float = 1e-6
    rng: Any = 0
    max_repetitions: int | None = None
    n_target: int = N_TARGET
    workers: int = 2
    executor: Executor | None = None


class Trial:
    """One run of a check."""

    def __init__(
        self,
        functions: Sequence[EstimatorFunction],
        problem: ShiftProblem,
        n: int,
        settings: Settings,
    ) -> None:
        self.estimators = tuple(Estimator(function, guarded=True) for function in functions)
        self.problem, self.n = as_problem(problem), validation.count("n", n, most=MAX_N)
        self.false_alarm = validation.number("false_alarm", settings.false_alarm, above=0, below=1)
        self.miss = validation.number("miss", settings.miss, above=0, below=1)
        self.n_target = validation.count("n_target", settings.n_target, most=MAX_N)
        self.workers = Workers(settings.workers, settings.executor)
        # The replay line needs a seed that can be typed.
        rng = settings.rng
        seed = int(rng if isinstance(rng, int) and rng >= 0 else as_generator(rng).integers(2**63))
        self.generator = as_generator(seed)
        self.settings: dict[str, Any] = {"false_alarm": self.false_alarm, "miss": self.miss}
        affordable = max(_MOST_POINTS // self.n // self.problem.dimension, 4 * FIRST_LOOK)
        self.budget = min(affordable, _MOST_REPETITIONS)
        if settings.max_repetitions is not None:
            self.budget = validation.count("max_repetitions", settings.max_repetitions)
            self.settings["max_repetitions"] = self.budget
        self.settings["rng"] = seed
        self.used = 0

    @property
    def most_looks(self) -> int:
        """Each look gets an equal part of both error rates."""
        return 2 + int(math.log(max(self.budget / FIRST_LOOK, 1), _GROWTH))

    def sampler(self, order: int, *, strength: float = 1.0, strict: bool = True) -> Sampler:
        """Boosts the plain estimator's finite moments up to `order`.

        Unless `strict`, it leaves out those that lie out of reach.
        """
        orders = list(filter(plain_existence(self.problem), range(1, order + 1)))
        try:
            return Sampler.boosted(self.problem, self.n, orders, strength=strength)
        except OutOfReach:
            if strict or not orders:
                raise
            return self.sampler(orders[-1] - 1, strength=strength, strict=False)

    def pilot(self, sampler: Sampler, size: int) -> Floats:
        """Rows of estimates, then log ratios, from data sets that take no part in the verdict."""
        key, size = new_key(self.generator), min(size, max(self.budget // 4, 1))
        kept = Pipeline(sampler, self.estimators, Kept(), key, size).total(self.workers)
        self.used += size
        return np.hstack(kept)

    def looks(
        self, sampler: Sampler, reducer: Reducer[Tally], most: float = math.inf
    ) -> Generator[tuple[int, Tally], None, None]:
        """The number of data sets and their tally, at geometrically growing sizes."""
        before, due = self.used, float(FIRST_LOOK)
        size = int(min(self.budget - before, most))
        pipeline = Pipeline(sampler, self.estimators, reducer, new_key(self.generator), size)
        with closing(pipeline.totals(self.workers)) as totals:
            for done, tally in totals:
                self.used = before + done
                if done >= due or FIRST_LOOK <= done == size:
                    due = done * _GROWTH
                    yield done, tally

    def decide(self, check: str, judge: Callable[[], Verdict], **settings: Any) -> Verdict:
        """Run `judge`, turn what stops it into a verdict, and add the replay line."""
        try:
            verdict = judge()
        except EstimatorError as error:
            verdict = Verdict("fail", f"the estimator {error.reason}")
            if not error.weights.any():
                verdict = Verdict("inconclusive", f"{verdict.reason} where all weights are zero")
            verdict = replace(verdict, loss=error.loss, weights=error.weights)
        except (OutOfReach, theory.UndecidedError) as error:
            verdict = Verdict("inconclusive", str(error))
        named = {name: value for name, value in settings.items() if value is not None}
        own = self.estimators[: 1 if "reference" in named else None]
        arguments = (*(estimator.function for estimator in own), self.problem, self.n)
        replay = call(f"testing.{check}", *arguments, **named, **self.settings)
        return replace(verdict, repetitions=self.used, replay=replay)

    def undecided(self, subject: str) -> str:
        return f"{self.budget:,} data sets did not settle {subject}: raise max_repetitions"


def bernstein(count: float, spread: Any, span: Any, error_rate: float) -> Any:
    """Maurer and Pontil's one-sided bound on the error of a mean of `count` values.

    `spread` is their standard deviation, and `span` the length of the range that they can take.
    """
    level = math.log(2 / error_rate) / (count - 1)
    return spread * math.sqrt(2 * level) + span * 7 / 3 * level
