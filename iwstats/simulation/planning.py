"""The steps that every kind of run shares: its limits, its pilot, and collecting its chunks."""

import math
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import closing
from typing import Any

import numpy as np

from iwstats import validation
from iwstats._engine.calling import Estimator
from iwstats._engine.pipeline import Pipeline, Tally
from iwstats._engine.sampler import MAX_N, Sampler
from iwstats._engine.scheduling import Workers
from iwstats._engine.streams import as_generator, new_key
from iwstats._engine.tallies import Frame, Kept
from iwstats._kernels.generator import Words
from iwstats.definitions.problem import ShiftProblem
from iwstats.theory.sums.laws import SAME

MAX_POINTS = 10**13
MAX_N_TARGET = 10**6
# A pilot is this many times shorter than its run, within these numbers of data sets.
_RUN_TO_PILOT, _LEAST_PILOT, _MOST_PILOT = 16, 256, 2**14


def run_size(n: Any, repetitions: Any) -> tuple[int, int]:
    """Validate the arguments `n` and `repetitions`."""
    n = validation.count("n", n, most=MAX_N)
    repetitions = validation.count("repetitions", repetitions)
    validation.count("n × repetitions", n * repetitions, most=MAX_POINTS)
    return n, repetitions


def target_size(n_target: Any) -> int:
    """Validate the argument `n_target`."""
    return validation.count("n_target", n_target, most=MAX_N_TARGET)


def named_estimators(estimators: Any) -> dict[str, Estimator]:
    """Validate the argument `estimators`: a dict of functions, a list of them, or just one."""
    if isinstance(estimators, Mapping):
        pairs = [(str(name), Estimator(function)) for name, function in estimators.items()]
    else:
        is_list = np.iterable(estimators) and not isinstance(estimators, str)
        listed = map(Estimator, estimators if is_list else [estimators])
        pairs = [(estimator.record.name, estimator) for estimator in listed]
    if not pairs:
        raise ValueError("estimators is empty: give at least one function f(loss, weights)")
    ((name, count),) = Counter(name for name, _ in pairs).most_common(1)
    if count > 1:
        raise ValueError(f"estimators has {count} called {name}: give a dict with a name for each")
    for name, estimator in pairs:
        estimator.label = f"estimator {name}"
    return dict(pairs)


def unboosted(name: str, problem: ShiftProblem, n: int) -> Sampler:
    """The sampler "direct" or "rejection"."""
    return Sampler.rejection(problem, n) if name == "rejection" else Sampler.direct(problem, n)


def try_out(sampler: Sampler, estimators: tuple[Estimator, ...]) -> None:
    """Raise the error of any estimator that fails on two ordinary data sets."""
    Pipeline(sampler, estimators, Kept(), new_key(as_generator(0)), 2).total(Workers(1))


def under(problem: ShiftProblem) -> float:
    """An estimate under this is an underestimate."""
    # An estimate can equal the risk exactly, as 0-1 loss does, and rounding must not tip it under.
    risk = problem.risk()
    if not math.isfinite(risk):
        return risk
    # Where losses of both signs cancel, the rounding is that of their sizes.
    return risk - SAME * math.exp(problem.terms.target.log_moment(1))


def pilot_frames(
    sampler: Sampler,
    estimators: tuple[Estimator, ...],
    key: Words,
    repetitions: int,
    workers: Workers,
) -> list[Frame]:
    """Each estimator's rough moments, from a short run ahead of one of `repetitions`."""
    size = min(max(repetitions // _RUN_TO_PILOT, _LEAST_PILOT), _MOST_PILOT)
    kept = np.hstack(Pipeline(sampler, estimators, Kept(), key, size).total(workers))
    log_ratios = kept[-1] if sampler.is_boosted else np.zeros(size)
    return [Frame.fit(estimates, log_ratios) for estimates in kept[: len(estimators)]]


def collect(
    pipeline: Pipeline[Tally],
    workers: Workers,
    progress: Callable[[int], object] | None = None,
    visit: Callable[[slice, Tally], None] | None = None,
) -> Tally:
    """The tally of all data sets. `visit` sees each chunk's own before it is merged."""
    total, start = None, 0
    with closing(pipeline.run(workers)) as chunks:
        for stop, tally in chunks:
            if visit:
                visit(slice(start, stop), tally)
            total = tally if total is None else pipeline.reducer.merge(total, tally)
            if progress:
                progress(stop - start)
            start = stop
    assert total is not None
    return total
