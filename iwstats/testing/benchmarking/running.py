"""Checking that implementations agree, and then timing them."""

import math
import time
import timeit
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial

import numpy as np

from iwstats import validation
from iwstats._engine.calling import Estimator, EstimatorError, EstimatorFunction, Raised
from iwstats._engine.convention import Convention
from iwstats.arrays import Floats
from iwstats.definitions.sample import Sample
from iwstats.testing.auditing.data_sets import KINDS, SIZES
from iwstats.testing.auditing.subject import TYPICAL_N, Subject
from iwstats.testing.benchmarking.result import Benchmark, Shape, Timings
from iwstats.testing.precision import Precision
from iwstats.testing.simplifying import simplify

SHAPES = (Shape(1, 32), Shape(1, 1000), Shape(1, 10**6), Shape(10_000, 32), Shape(1000, 1000))

_MOST_POINTS = 10**8  # in one shape, whose data then take 1.6 GB
_SLOWEST_CALL = 5.0  # seconds; a default shape that would take longer is left out
_ROUNDS = 7  # of which the quickest counts, since noise only ever adds time
_ROUND_SECONDS = 0.02  # a quick function is called for about this long in each round
_MOST_SECONDS = 1.0  # for one function on one shape, after which it gets no further round
_LEAST_COMPILATION = 0.01  # seconds; cold caches alone can slow a first call by less


class _Unfit(EstimatorError):
    """An implementation misbehaved or disagreed. The reason names it."""


def benchmark(
    functions: Mapping[str, EstimatorFunction],
    shapes: Sequence[Shape] = (),
    *,
    precision: Precision | None = None,
    seed: int = 0,
    progress: Callable[[int], object] = lambda shapes: None,
) -> Benchmark:
    """Check that the named functions agree with the first, and time each on each shape."""
    for shape in shapes:
        validation.count("data sets × rows", shape.data_sets * shape.n, most=_MOST_POINTS)
    chosen = tuple(dict.fromkeys(shapes)) or SHAPES
    try:
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            entrants = [_Entrant(name, f, precision, seed) for name, f in functions.items()]
            for other in entrants[1:]:
                _Pair(entrants[0], other).compare_on_awkward_data()
            for shape in chosen:
                # A shape that was asked for is timed however long it takes.
                _time([each for each in entrants if shapes or each.can_afford(shape)], shape, seed)
                progress(1)
    except _Unfit as error:
        return Benchmark("fail", error.reason, loss=error.loss, weights=error.weights)
    coarsest = max((each.subject.precision for each in entrants), key=lambda each: each.rtol)
    reason = f"they agree, to the precision of {coarsest.name}"
    timings = {each.name: each.timings for each in entrants}
    return Benchmark("pass", reason, shapes=chosen, timings=timings)


class _Entrant:
    """One implementation, and its timings so far."""

    def __init__(
        self, name: str, function: EstimatorFunction, precision: Precision | None, seed: int
    ) -> None:
        if needs := " and ".join(sorted(Estimator(function).needs)):
            raise ValueError(f"{name} asks for {needs}, but bench supplies only loss and weights")
        self.name, self.function, self.timings = name, function, Timings()
        with self.blamed():
            self.subject = Subject(function, seed, precision)
        self.is_batched = self.subject.in_bulk.is_batched
        self.count_compilation(self.subject.first_call, self.subject.costs[TYPICAL_N])

    @contextmanager
    def blamed(self) -> Iterator[None]:
        try:
            yield
        except EstimatorError as error:
            raise _Unfit(f"{self.name} {error.reason}", error.loss, error.weights) from error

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

    def call(self, sample: Sample) -> Callable[[], object]:
        """The call as a user makes it, with as little of ours around it as can be."""
        convention = Convention.of(self.subject.estimator.record)
        function, loss, weights = convention.bind(self.function), sample.loss, sample.weights
        if len(sample) == 1:
            return partial(function, loss[0], weights[0], **convention.single_axis)
        if self.is_batched:
            return partial(function, loss, weights, **convention.batch_axis)
        on_one = partial(function, **convention.single_axis)
        return lambda: list(map(on_one, loss, weights))


class _Pair:
    """Two implementations that should agree, to the coarser of their precisions."""

    def __init__(self, first: _Entrant, second: _Entrant) -> None:
        self.first, self.second = first, second
        self.agree = max(first.subject, second.subject, key=lambda s: s.precision.rtol).agree

    def compare_on_awkward_data(self) -> None:
        for seen in self.first.subject.seen:
            if seen.data.loss.size in self.second.subject.costs and self._differ(seen.data):
                small = simplify(seen.data, self._differ)
                raise self._disagreement(small, *self._estimates(small))

    def compare(self, sample: Sample, first: Floats, second: Floats) -> None:
        """The results of the timed calls themselves."""
        for row in np.flatnonzero(~np.isclose(first, second, rtol=1e-9, atol=0)):
            data = sample[row : row + 1]
            if not self.agree(data, first[row], second[row]):
                raise self._disagreement(data, first[row], second[row])

    def _estimates(self, data: Sample) -> tuple[float, float]:
        return self.first.subject.estimate(data), self.second.subject.estimate(data)

    def _differ(self, data: Sample) -> bool:
        try:
            return not self.agree(data, *self._estimates(data))
        except EstimatorError:
            return False  # either may refuse awkward data

    def _disagreement(self, data: Sample, first: float, second: float) -> _Unfit:
        reason = f"{self.first.name} gives {first:.9g}, but {self.second.name} gives {second:.9g}"
        return _Unfit(f"they disagree: {reason}", data.loss[0], data.weights[0])


def _time(entrants: Sequence[_Entrant], shape: Shape, seed: int) -> None:
    points = KINDS[0].draw(np.random.default_rng(seed), shape.data_sets * shape.n)
    sample = Sample(points.loss.reshape(shape), points.weights.reshape(shape))
    stopwatches = [_Stopwatch(entrant, sample) for entrant in entrants]
    for other in stopwatches[1:]:
        first = stopwatches[0]
        _Pair(first.entrant, other.entrant).compare(sample, first.estimates, other.estimates)
    # In turns, so that a busy moment of the machine slows them alike.
    for _ in range(_ROUNDS):
        for stopwatch in stopwatches:
            stopwatch.run_a_round()
    for stopwatch in stopwatches:
        stopwatch.entrant.timings.seconds[shape] = stopwatch.best
        stopwatch.entrant.count_compilation(stopwatch.first_call, stopwatch.best)


class _Stopwatch:
    """Times one implementation on one sample. Creating it makes the first call."""

    def __init__(self, entrant: _Entrant, sample: Sample) -> None:
        call, start = entrant.call(sample), time.perf_counter()
        with entrant.blamed():
            try:
                result = call()
                self.estimates = np.asarray(result, dtype=float).reshape(len(sample))
            except Exception as error:
                raise Raised(f"raised {error!r}", sample.loss, sample.weights) from error
        self.entrant, self.first_call = entrant, time.perf_counter() - start
        # JAX returns before it has finished, unless its result is read.
        last = result[-1] if isinstance(result, list) else result
        is_finished = isinstance(last, float | np.generic | np.ndarray)
        self._timer = timeit.Timer(call if is_finished else lambda: np.asarray(call()))
        self.best, self._spent = math.inf, 0.0

    def run_a_round(self) -> None:
        if self._spent < _MOST_SECONDS:
            calls = max(1, int(_ROUND_SECONDS / self.best))
            seconds = self._timer.timeit(calls)
            self.best = min(self.best, max(seconds / calls, 1e-9))
            self._spent += seconds
