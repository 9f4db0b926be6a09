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
from iwstats._engine.calling import (
    ChangedInput,
    Estimator,
    EstimatorError,
    EstimatorFunction,
    Raised,
    WrongResult,
    spell_input,
)
from iwstats._engine.convention import Convention
from iwstats.arrays import Floats
from iwstats.definitions.sample import Sample
from iwstats.testing.auditing.data_sets import KINDS, SIZES
from iwstats.testing.auditing.small_inputs import simplest_error
from iwstats.testing.auditing.subject import TYPICAL_N, Subject
from iwstats.testing.benchmarking.result import Benchmark, Shape, Timings
from iwstats.testing.precision import Precision
from iwstats.testing.simplifying import simplify

SHAPES = (Shape(1, 32), Shape(1, 1000), Shape(1, 10**6), Shape(10_000, 32), Shape(1000, 1000))

_MOST_POINTS = 10**8  # in one shape, whose data then take 1.6 GB, and a copy for each side
_SLOWEST_CALL = 5.0  # seconds; a default shape that would take longer is left out
_ROUNDS = 7  # of which the quickest counts, since noise only ever adds time
_ROUND_SECONDS = 0.02  # a quick function is called for about this long in each round
_MOST_SECONDS = 1.0  # for one function on one shape, after which it gets no further round
_LEAST_COMPILATION = 0.01  # seconds; cold caches alone can slow a first call by less


class _Unfit(EstimatorError):
    """An implementation misbehaved or disagreed. The reason names it."""

    row = 0  # of the data set at fault, in a batch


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
    notes: list[str] = []
    try:
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            entrants = [_Entrant(name, f, precision, seed) for name, f in functions.items()]
            for other in entrants[1:]:
                _Pair(entrants[0], other).compare_on_awkward_data()
                notes += [*other.refusals(entrants[0]), *entrants[0].refusals(other)]
            for shape in chosen:
                # A shape that was asked for is timed however long it takes.
                _time([each for each in entrants if shapes or each.can_afford(shape)], shape, seed)
                progress(1)
    except _Unfit as error:
        return Benchmark("fail", error.reason, loss=error.loss, weights=error.weights)
    coarsest = max((each.subject.precision for each in entrants), key=lambda each: each.rtol)
    where = " wherever both give a number" if notes else ""
    reason = f"they agree{where}, to the precision of {coarsest.name}"
    timings = {each.name: each.timings for each in entrants}
    return Benchmark("pass", reason, shapes=chosen, timings=timings, notes=tuple(notes))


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
        # A wrapper that turns out to take no batches is called in a loop. Wrong batches are not
        # excused in that way, although `in_bulk` avoids them.
        self.is_batched = self.subject.in_bulk.is_batched or self.subject.estimator.is_batched
        self.count_compilation(self.subject.first_call, self.subject.costs[TYPICAL_N])

    @contextmanager
    def blamed(self) -> Iterator[None]:
        try:
            yield
        except EstimatorError as error:
            raise _Unfit(f"{self.name} {error.reason}", error.loss, error.weights) from error

    def refusals(self, other: "_Entrant") -> Iterator[str]:
        """A note on each kind of data set on which only the other gives a number."""
        least, noted = min(self.subject.costs), set()

        for data, _, kind in other.subject.seen:
            n = data.loss.size
            what = kind.name if n >= least else f"under {least} rows"
            if what in noted or n > TYPICAL_N:
                continue
            try:
                self.subject.estimate(data)
            except EstimatorError as error:
                noted.add(what)
                small = simplest_error(error, self.subject.estimate, min(n, least))
                yield (
                    f"With {what}, {other.name} gives a number but {self.name} {small.reason} "
                    f"on {spell_input(small.loss, small.weights)}"
                )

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

    def call(self, loss: Floats, weights: Floats) -> Callable[[], object]:
        """The call as a user makes it, with as little of ours around it as can be."""
        convention = Convention.of(self.subject.estimator.record)
        function = convention.bind(self.function)
        if len(loss) == 1:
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

        def again(simpler: Sample) -> None:
            calls = (_FirstCall(each, simpler) for each in (self.first, self.second))
            self._compare_rows(simpler, *(call.estimates for call in calls))

        try:
            self._compare_rows(sample, first, second)
        except _Unfit as error:
            least = max(min(each.subject.costs) for each in (self.first, self.second))
            small = simplest_error(error, again, least)
            if isinstance(small, _Unfit) and small.loss.ndim == 2 and len(small.loss) > 2:
                # The whole batch is too long to show.
                small.loss, small.weights = small.loss[small.row], small.weights[small.row]
            raise small from error

    def _compare_rows(self, sample: Sample, first: Floats, second: Floats) -> None:
        for row in np.flatnonzero(~np.isclose(first, second, rtol=1e-9, atol=0)):
            if not self.agree(sample[row : row + 1], first[row], second[row]):
                raise self._disagreement(sample, first[row], second[row], int(row))

    def _estimates(self, data: Sample) -> tuple[float, float]:
        return self.first.subject.estimate(data), self.second.subject.estimate(data)

    def _differ(self, data: Sample) -> bool:
        try:
            return not self.agree(data, *self._estimates(data))
        except EstimatorError:
            return False  # either may refuse awkward data

    def _disagreement(self, data: Sample, first: float, second: float, row: int = 0) -> _Unfit:
        where = f" on data set {row + 1:,} of a batch of {len(data):,}" if len(data) > 1 else ""
        reason = f"{self.first.name} gives {first:.9g}, but {self.second.name} gives {second:.9g}"
        error = _Unfit(f"they disagree{where}: {reason}", *_as_passed(data))
        error.row = row
        return error


def _as_passed(sample: Sample) -> tuple[Floats, Floats]:
    rows = 0 if len(sample) == 1 else slice(None)
    return sample.loss[rows], sample.weights[rows]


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


class _FirstCall:
    """The very call that is to be timed, made once and checked."""

    def __init__(self, entrant: _Entrant, sample: Sample) -> None:
        originals, dtype = (sample.loss, sample.weights), entrant.subject.dtype
        given = [each.astype(dtype) for each in originals]
        self.call, start = entrant.call(*given), time.perf_counter()
        try:
            self.result = self.call()
            estimates = np.array(self.result, dtype=float)
        except Exception as error:
            raise Raised(f"raised {error!r}", *_as_passed(sample)) from error
        self.seconds = time.perf_counter() - start
        if estimates.size != len(sample):
            reason = f"returned shape {estimates.shape} instead of one number for each data set"
            raise WrongResult(reason, *_as_passed(sample))
        for before, after in zip(originals, given, strict=True):
            if not np.array_equal(before.astype(dtype, copy=False), after):
                raise ChangedInput("changed its input", *_as_passed(sample))
        self.estimates = estimates.reshape(len(sample))


class _Stopwatch:
    """Times one implementation on one sample. Creating it makes the first call."""

    def __init__(self, entrant: _Entrant, sample: Sample) -> None:
        with entrant.blamed():
            try:
                first = _FirstCall(entrant, sample)
            except EstimatorError as error:
                least = min(entrant.subject.costs)
                raise simplest_error(error, partial(_FirstCall, entrant), least) from error
        self.entrant, self.first_call, self.estimates = entrant, first.seconds, first.estimates
        call, result = first.call, first.result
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
