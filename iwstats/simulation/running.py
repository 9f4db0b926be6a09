"""`simulate`: the pipeline, with the true risk and the finite moments from theory."""

import math
from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import closing
from functools import cache
from typing import Any

import numpy as np

from iwstats import estimators, theory, validation
from iwstats._engine.calling import Estimator, EstimatorFunction
from iwstats._engine.pipeline import Pipeline
from iwstats._engine.sampler import MAX_N, Sampler
from iwstats._engine.scheduling import Workers
from iwstats._engine.streams import as_generator, new_key
from iwstats._engine.tallies import Frame, Kept, MomentReducer, MomentTally
from iwstats.arrays import Floats
from iwstats.problems.linear import Problem, as_problem
from iwstats.simulation import result
from iwstats.simulation.existence import existence, plain_existence, shares_plain_tail, unreached

SAMPLERS = ("direct", "rejection", "tail_boosted")
MAX_POINTS = 10**13
MAX_KEPT = 10**8
# An estimate can equal the risk exactly, as 0-1 loss does, and rounding must not tip it under.
_TIE = 1e-11


def simulate(
    problem: Problem,
    n: int,
    repetitions: int,
    estimator: EstimatorFunction = estimators.weighted,
    *,
    rng: Any = 0,
    workers: int = 2,
    executor: Executor | None = None,
    sampler: str = "direct",
    keep: bool = False,
    finite_moments: int = 0,
    progress: Callable[[int], object] | None = None,
) -> result.Simulation:
    """Estimate the risk on many data sets from the source, and summarise the estimates.

    Parameters
    ----------
    problem, n, repetitions
        The problem, the size of a data set (at most 1e8) and the number of data sets.
    estimator
        Any ``f(loss, weights)``. One with an `axis` parameter is given batches.
    rng
        Whatever ``numpy.random.default_rng`` takes.
    workers, executor
        The number of threads, or a ``concurrent.futures.Executor``. Neither changes the result.
    sampler
        "direct"; "rejection", the paper's class-balanced design; or "tail_boosted", which
        reaches the rare large weights that higher moments rest on.
    keep
        Whether to keep the estimates, at most 1e8 of them.
    finite_moments
        How many moments the estimator has, where iwstats cannot know. A standard error needs 2
        for the mean, 4 for the variance and 6 for the skewness.
    progress
        Called now and then with the number of data sets finished since the last call.

    Examples
    --------
    >>> run = simulate(Problem.paper(), 8, 100_000)
    >>> round(run.mean, 2), round(run.underestimation_rate, 1), run.skewness
    (0.76, 0.6, inf)
    """
    problem = as_problem(problem)
    n = validation.count("n", n, most=MAX_N)
    repetitions = validation.count("repetitions", repetitions)
    validation.count("n × repetitions", n * repetitions, most=MAX_POINTS)
    if keep:
        validation.count("repetitions with keep", repetitions, most=MAX_KEPT)
    declared = validation.count("finite_moments", finite_moments, least=0)
    stages, team, generator = (Estimator(estimator),), Workers(workers, executor), as_generator(rng)
    data = _sampler(problem, n, validation.choice("sampler", sampler, SAMPLERS))
    risk, key, frame = _risk(problem), new_key(generator), None
    if data.proposal:
        size = min(max(repetitions // 16, 256), 2**14)
        pilot = Pipeline(data, stages, Kept(), new_key(generator), size).total(team)
        frame = Frame.fit(*np.hstack(pilot))

    reducer = MomentReducer(risk * (1 - _TIE), keep, frame)
    kept = np.empty((2 if frame else 1, repetitions if keep else 0))
    pipeline = Pipeline(data, stages, reducer, key, repetitions, gathers=True)
    tally = _collect(pipeline, team, kept, progress)

    sample, errors = result.read_boosted(tally, frame) if frame else result.read_plain(tally)
    if math.isnan(risk):
        sample, errors = (s._replace(underestimation_rate=math.nan) for s in (sample, errors))
    # Boosting bounds the terms of the plain estimator's moments, so no higher moment is needed.
    doubling = 1 if frame and shares_plain_tail(estimator) else 2
    exists = cache(existence(problem, estimator, declared))
    missed = unreached(problem, estimator, n * repetitions)
    values, bars, notes = result.qualify(sample, errors, exists, doubling, missed)
    if math.isnan(risk):
        notes += ("Theory cannot decide the target risk, so underestimates are not counted.",)
    return result.Simulation(
        n, repetitions, risk, *values, bars, sample, notes, *(kept if keep else ())
    )


def _sampler(problem: Problem, n: int, name: str) -> Sampler:
    if name == "tail_boosted":
        return Sampler.boosted(problem, n, list(filter(plain_existence(problem), (1, 2, 3))))
    return Sampler.rejection(problem, n) if name == "rejection" else Sampler.direct(problem, n)


def _risk(problem: Problem) -> float:
    try:
        return theory.target_risk(problem)
    except theory.UndecidedError:
        return math.nan


def _collect(
    pipeline: Pipeline[MomentTally],
    team: Workers,
    kept: Floats,
    progress: Callable[[int], object] | None,
) -> MomentTally:
    """Merge the chunks. Kept estimates move into `kept` as they come, so none stands twice."""
    total, start = None, 0
    with closing(pipeline.run(team)) as chunks:
        for stop, tally in chunks:
            if tally.kept:
                np.concatenate(tally.kept, axis=1, out=kept[:, start:stop])
                tally.kept.clear()
            total = tally if total is None else pipeline.reducer.merge(total, tally)
            if progress:
                progress(stop - start)
            start = stop
    assert total is not None
    return total
