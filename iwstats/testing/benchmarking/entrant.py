"""One implementation in a benchmark: how it is called, and how it is timed."""

import math
import time
import timeit
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np

from iwstats._engine.calling import (
    ChangedInput,
    Estimator,
    EstimatorError,
    EstimatorFunction,
    Raised,
    WrongResult,
)
from iwstats._engine.convention import Convention
from iwstats.arrays import Floats
from iwstats.definitions.sample import Sample
from iwstats.testing.auditing.data_sets import SIZES
from iwstats.testing.auditing.subject import TYPICAL_N, Subject
from iwstats.testing.benchmarking.result import Shape, Timings
from iwstats.testing.precision import Precision
from iwstats.testing.simplifying import simplest_error

_SLOWEST_CALL = 5.0  # seconds; a default shape that would take longer is left out
_ROUND_SECONDS = 0.02  # a quick function is called for about this long in each round
_MOST_SECONDS = 1.0  # for one function on one shape, after which it gets no further round
_LEAST_COMPILATION = 0.01  # seconds; cold caches alone can slow a first call by less


class Unfit(EstimatorError):
    """An implementation misbehaved or disagreed. The reason names it."""


class Entrant:
    """One implementation, and its timings so far."""

    def __init__(
        self, name: str, function: EstimatorFunction, precision: Precision | None, seed: int
    ) -> None:
        if needs := " and ".join(sorted(Estimator(function).needs)):
            raise ValueError(f"{name} asks for {needs}, but bench supplies only loss and weights")
        self.name, self.timings = name, Timings()
        with _blaming(name):
            self.subject = Subject(function, seed, precision)
        # A wrapper that turns out to take no batches is called in a loop. Wrong batches are not
        # excused in that way, although `in_bulk` avoids them.
        self.is_batched = self.subject.in_bulk.is_batched or self.subject.estimator.is_batched
        self.count_compilation(self.subject.first_call, self.subject.costs[TYPICAL_N])

    def call(self, loss: Floats, weights: Floats) -> Callable[[], object]:
        """The call as a user makes it, with as little of ours around it as can be."""
        convention = Convention.of(self.subject.estimator.record)
        function = convention.bind(self.subject.estimator.function)
        on_one = partial(function, **convention.single_axis)
        if len(loss) == 1:
            return partial(on_one, loss[0], weights[0])
        if self.is_batched:
            return partial(function, loss, weights, **convention.batch_axis)
        return lambda: list(map(on_one, loss, weights))

    def count_compilation(self, first_call: float, later_call: float) -> None:
        if first_call > 2 * later_call + _LEAST_COMPILATION:
            self.timings.compilation += first_call - later_call

    def can_afford(self, shape: Shape) -> bool:
        costs = self.subject.costs
        largest, points = max(costs), shape.data_sets * shape.n
        if largest < SIZES[-1]:
            return points <= largest  # its cost may grow like n²
        calls = 1 if self.is_batched else shape.data_sets
        return calls * min(costs.values()) + points * costs[largest] / largest <= _SLOWEST_CALL


class Stopwatch:
    """Times one call. Creating it makes that call once, and checks its `estimates`."""

    def __init__(self, entrant: Entrant, sample: Sample) -> None:
        originals, dtype = (sample.loss, sample.weights), entrant.subject.dtype
        loss, weights = (each[0] if len(sample) == 1 else each for each in originals)
        given = [each.astype(dtype) for each in originals]
        call, start = entrant.call(*given), time.perf_counter()
        try:
            result = call()
            estimates = np.array(result, dtype=float)
        except Exception as error:
            raise Raised(f"raised {error!r}", loss, weights) from error
        self.first_call = time.perf_counter() - start
        if estimates.size != len(sample):
            reason = f"returned shape {estimates.shape} instead of one number for each data set"
            raise WrongResult(reason, loss, weights)
        if not all(map(np.array_equal, given, (each.astype(dtype) for each in originals))):
            raise ChangedInput("changed its input", loss, weights)
        self.estimates = estimates.reshape(len(sample))
        # JAX returns before it has finished, unless its result is read.
        last = result[-1] if isinstance(result, list) else result
        is_finished = isinstance(last, float | np.generic | np.ndarray)
        self._call = call if is_finished else lambda: np.asarray(call())
        self.best, self._spent = math.inf, 0.0

    def run_a_round(self) -> None:
        if self._spent < _MOST_SECONDS:
            calls = max(1, int(_ROUND_SECONDS / self.best))
            seconds = timeit.timeit(self._call, number=calls)
            self.best = min(self.best, max(seconds / calls, 1e-9))
            self._spent += seconds


def started(entrant: Entrant, sample: Sample) -> Stopwatch:
    """A stopwatch, or else an error that shows the misbehaviour on a small input."""
    with _blaming(entrant.name):
        try:
            return Stopwatch(entrant, sample)
        except EstimatorError as error:
            again = partial(Stopwatch, entrant)
            raise simplest_error(error, again, entrant.subject.least_n) from error


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    try:
        yield
    except EstimatorError as error:
        raise Unfit(f"{name} {error.reason}", error.loss, error.weights) from error
