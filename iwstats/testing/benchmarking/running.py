"""Checking that implementations agree, and then timing them."""

import warnings
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from iwstats import validation
from iwstats._engine.calling import (
    EstimatorFunction,
)
from iwstats.definitions.sample import Sample
from iwstats.testing.auditing.data_sets import KINDS
from iwstats.testing.benchmarking import agreement
from iwstats.testing.benchmarking.entrant import Entrant, Unfit, started
from iwstats.testing.benchmarking.result import Benchmark, Shape
from iwstats.testing.precision import Precision

SHAPES = (Shape(1, 32), Shape(1, 1000), Shape(1, 10**6), Shape(10_000, 32), Shape(1000, 1000))

_MOST_POINTS = 10**8  # in one shape, whose data then take 1.6 GB, and a copy for each side
_ROUNDS = 7  # of which the quickest counts, since noise only ever adds time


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
            entrants = [Entrant(name, f, precision, seed) for name, f in functions.items()]
            for other in entrants[1:]:
                agreement.compare_on_awkward_data(entrants[0], other)
                notes += agreement.refusals(other, entrants[0])
                notes += agreement.refusals(entrants[0], other)
            for shape in chosen:
                # A shape that was asked for is timed however long it takes.
                _time([each for each in entrants if shapes or each.can_afford(shape)], shape, seed)
                progress(1)
    except Unfit as error:
        return Benchmark("fail", error.reason, loss=error.loss, weights=error.weights)
    where = " wherever both give a number" if notes else ""
    reason = (
        f"they agree{where}, to the precision of {agreement.coarsest(*entrants).precision.name}"
    )
    timings = {each.name: each.timings for each in entrants}
    return Benchmark("pass", reason, shapes=chosen, timings=timings, notes=tuple(notes))


def _time(entrants: Sequence[Entrant], shape: Shape, seed: int) -> None:
    points = KINDS[0].draw(np.random.default_rng(seed), shape.data_sets * shape.n)
    sample = Sample(points.loss.reshape(shape), points.weights.reshape(shape))
    stopwatches = {entrant: started(entrant, sample) for entrant in entrants}
    for other in entrants[1:]:
        results = stopwatches[entrants[0]].estimates, stopwatches[other].estimates
        agreement.compare_results(entrants[0], other, sample, *results)
    # In turns, so that a busy moment of the machine slows them alike.
    for _ in range(_ROUNDS):
        for stopwatch in stopwatches.values():
            stopwatch.run_a_round()
    for entrant, stopwatch in stopwatches.items():
        entrant.timings.seconds[shape] = stopwatch.best
        entrant.count_compilation(stopwatch.first_call, stopwatch.best)
