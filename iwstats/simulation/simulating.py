"""`simulate`: one estimator through the pipeline, and what may be said of the result."""

import math
from collections.abc import Callable
from concurrent.futures import Executor
from functools import partial
from typing import Any

import numpy as np

from iwstats import estimators, validation
from iwstats._engine.calling import Estimator, EstimatorFunction
from iwstats._engine.sampler import N_TARGET
from iwstats._engine.scheduling import Workers
from iwstats._engine.streams import as_generator
from iwstats._engine.tallies import ROUNDING, MomentReducer, MomentTally
from iwstats.arrays import Floats
from iwstats.definitions.problem import ShiftProblem, as_problem
from iwstats.simulation import arguments
from iwstats.simulation.existence.findings import Finding
from iwstats.simulation.result import Simulation, Statistics, read_boosted, read_plain
from iwstats.simulation.run import SAMPLERS, Run, underestimate_threshold

MAX_KEPT = 10**8


def simulate(
    problem: ShiftProblem,
    n: int,
    repetitions: int,
    estimator: EstimatorFunction = estimators.weighted,
    *,
    rng: Any = 0,
    workers: int = 2,
    executor: Executor | None = None,
    sampler: str = "direct",
    keep: bool = False,
    n_target: int = N_TARGET,
    finite_moments: int = 0,
    progress: Callable[[int], object] | None = None,
) -> Simulation:
    """Estimate the risk on many data sets from the source, and summarise the estimates.

    Parameters
    ----------
    problem, n, repetitions
        The problem, the size of a data set (at most 1e8) and the number of data sets.
    estimator
        Any ``f(loss, weights)``. One with an `axis` parameter is given batches, and one with
        parameters `x`, `y` or `x_target` is given those too.
    rng
        Whatever ``numpy.random.default_rng`` takes.
    workers, executor
        The number of threads, or a ``concurrent.futures.Executor``. Neither changes the result.
    sampler
        "direct"; "rejection", the paper's class-balanced design; or "tail_boosted", which
        reaches the rare large weights that higher moments rest on.
    keep
        Whether to keep the estimates, at most 1e8 of them.
    n_target
        The number of unlabelled target rows in `x_target`, by default 100.
    finite_moments
        How many moments the estimator has. It counts only where iwstats cannot tell.
    progress
        Called now and then with the number of data sets finished since the last call.

    Examples
    --------
    >>> from iwstats import Problem
    >>> run = simulate(Problem.paper(), 8, 100_000)
    >>> round(run.mean, 1), round(run.underestimation_rate, 1), run.skewness
    (0.8, 0.6, inf)
    """
    problem = as_problem(problem)
    n, repetitions = arguments.run_size(n, repetitions)
    if keep:
        validation.count("repetitions with keep", repetitions, most=MAX_KEPT)
    run = Run(
        [Estimator(estimator)],
        problem,
        n,
        repetitions,
        sampler=validation.choice("sampler", sampler, SAMPLERS),
        generator=as_generator(rng),
        workers=Workers(workers, executor),
        n_target=n_target,
        finite_moments=finite_moments,
    )
    frame = run.pilot_frames()[0] if sampler == "tail_boosted" else None
    reducer = MomentReducer(underestimate_threshold(problem), keep, frame)
    kept = np.empty((2 if frame else 1, repetitions if keep else 0))
    tally = run.total(reducer, progress, partial(_move, kept) if keep else None)
    sample, errors = read_boosted(tally, frame) if frame else read_plain(tally)

    found = [*run.findings()[0].values(), Finding()]
    if math.sqrt(sample.variance) <= ROUNDING * abs(sample.mean) < math.inf:
        # The estimates differ by rounding alone, and a constant has no skewness.
        sample = sample._replace(variance=0.0, skewness=math.nan)
        errors = errors._replace(variance=math.nan, skewness=math.nan)
    if math.isnan(problem.risk()):
        note = "Theory cannot decide the target risk, so underestimates are not counted."
        found[-1] = Finding(math.nan, note)
        sample = sample._replace(underestimation_rate=math.nan)
    values = Statistics(*map(Finding.value, found, sample))
    return Simulation(
        n=n,
        repetitions=repetitions,
        target_risk=problem.risk(),
        **values._asdict(),
        standard_errors=Statistics(*map(Finding.error, found, errors)),
        sample=sample,
        notes=tuple(finding.note for finding in found if finding.note),
        estimates=kept[0] if keep else None,
        log_ratios=kept[1] if keep and frame else None,
    )


def _move(kept: Floats, data_sets: slice, tally: MomentTally) -> None:
    """Move a chunk's estimates into `kept` as they come, so that none is held twice."""
    np.concatenate(tally.kept, axis=1, out=kept[:, data_sets])
    tally.kept.clear()
