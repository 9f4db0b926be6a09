"""`simulate`: one estimator through the pipeline, and what may be said of the result."""

import math
from collections.abc import Callable
from concurrent.futures import Executor
from typing import Any

import numpy as np

from iwstats import estimators, validation
from iwstats._engine.calling import Estimator, EstimatorFunction
from iwstats._engine.pipeline import Pipeline
from iwstats._engine.sampler import N_TARGET, Sampler
from iwstats._engine.scheduling import Workers
from iwstats._engine.streams import as_generator, new_key
from iwstats._engine.tallies import ROUNDING, MomentReducer, MomentTally
from iwstats.arrays import Floats
from iwstats.definitions.problem import ShiftProblem, as_problem
from iwstats.simulation import planning
from iwstats.simulation.existence import Existence, Probe
from iwstats.simulation.findings import Finding, findings
from iwstats.simulation.overflow import for_boosted_run
from iwstats.simulation.result import Simulation, Statistics, read_boosted, read_plain

SAMPLERS = ("direct", "rejection", "tail_boosted")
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
        The number of unlabelled target rows in `x_target`.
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
    n, repetitions = planning.run_size(n, repetitions)
    n_target = planning.target_size(n_target)
    if keep:
        validation.count("repetitions with keep", repetitions, most=MAX_KEPT)
    declared = validation.count("finite_moments", finite_moments, least=0)
    caller, team, generator = Estimator(estimator), Workers(workers, executor), as_generator(rng)
    data, boosted_orders = _sampler(problem, n, validation.choice("sampler", sampler, SAMPLERS))
    data = data.supplying((), n_target)
    risk, key = problem.risk(), new_key(generator)
    stages = for_boosted_run((caller,), boosted_orders, risk)

    frame = None
    if data.is_boosted:
        (frame,) = planning.pilot_frames(data, stages, new_key(generator), repetitions, team)
    reducer = MomentReducer(planning.under(problem), keep, frame)
    kept = np.empty((2 if frame else 1, repetitions if keep else 0))
    pipeline = Pipeline(data, stages, reducer, key, repetitions, gathers=True)
    tally = planning.collect(pipeline, team, progress, _mover(kept) if keep else None)
    sample, errors = read_boosted(tally, frame) if frame else read_plain(tally)

    existence = Existence(estimator, Probe(problem, n, repetitions, n_target, team), declared)
    found = [*findings(existence, repetitions, boosted_orders).values(), Finding()]
    if math.sqrt(sample.variance) <= ROUNDING * abs(sample.mean) < math.inf:
        # The estimates differ by rounding alone, and a constant has no skewness.
        sample = sample._replace(variance=0.0, skewness=math.nan)
        errors = errors._replace(variance=math.nan, skewness=math.nan)
    if math.isnan(risk):
        note = "Theory cannot decide the target risk, so underestimates are not counted."
        found[-1] = Finding(math.nan, note)
        sample = sample._replace(underestimation_rate=math.nan)
    values = Statistics(*map(Finding.value, found, sample))
    return Simulation(
        n=n,
        repetitions=repetitions,
        target_risk=risk,
        **values._asdict(),
        standard_errors=Statistics(*map(Finding.error, found, errors)),
        sample=sample,
        notes=tuple(finding.note for finding in found if finding.note),
        estimates=kept[0] if keep else None,
        log_ratios=kept[1] if keep and frame else None,
    )


def _sampler(problem: ShiftProblem, n: int, name: str) -> tuple[Sampler, list[int] | None]:
    """The sampler of that name and, if it is tail-boosted, the orders that it boosts."""
    if name == "tail_boosted":
        orders = [order for order in (1, 2, 3) if problem.has_moment(order)]
        return Sampler.boosted(problem, n, orders), orders
    return planning.unboosted(name, problem, n), None


def _mover(kept: Floats) -> Callable[[slice, MomentTally], None]:
    """Moves each chunk's estimates into `kept` as they come, so that none is held twice."""

    def move(data_sets: slice, tally: MomentTally) -> None:
        np.concatenate(tally.kept, axis=1, out=kept[:, data_sets])
        tally.kept.clear()

    return move
