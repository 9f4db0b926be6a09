"""`profile`: several estimators over several sizes, on the same data sets."""

import math
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Executor
from typing import Any

import numpy as np

from iwstats import validation
from iwstats._engine.calling import EstimatorFunction
from iwstats._engine.sampler import N_TARGET
from iwstats._engine.scheduling import Workers
from iwstats._engine.streams import as_generator, new_key
from iwstats.definitions.problem import ShiftProblem, as_problem
from iwstats.simulation import arguments
from iwstats.simulation.existence.findings import Finding
from iwstats.simulation.paired import FIGURES, Measured, PairedReducer
from iwstats.simulation.profile_result import Profile, Row
from iwstats.simulation.run import SAMPLERS, Run, underestimate_threshold


def profile(
    estimators: Mapping[str, EstimatorFunction] | Iterable[EstimatorFunction] | EstimatorFunction,
    problem: ShiftProblem,
    sizes: Iterable[int] | int,
    repetitions: int = 100_000,
    *,
    rng: Any = 0,
    workers: int = 2,
    executor: Executor | None = None,
    sampler: str = "auto",
    n_target: int = N_TARGET,
    finite_moments: int = 0,
    progress: Callable[[int], object] | None = None,
) -> Profile:
    """Compare estimators' bias, spread, skewness and share of underestimates, size by size.

    All estimators see the same data sets, so their differences from the first are measured more
    precisely than their own figures. A moment that does not exist gets no finite value.

    Parameters
    ----------
    estimators
        Functions as in `simulate`: a dict by name, a list, or just one.
    problem
        A `Problem` or a `Population`.
    sizes
        The sizes n of the data sets.
    repetitions
        The number of data sets of each size.
    sampler
        As in `simulate`, or "auto". That boosts the tail at each size where some finite moment
        would otherwise have no standard error.
    rng, workers, executor, n_target, finite_moments, progress
        As in `simulate`.

    Examples
    --------
    >>> from iwstats import Problem, estimators
    >>> both = {"plain": estimators.weighted, "normalized": estimators.self_normalized}
    >>> plain, normalized = profile(both, Problem.paper(), [8]).rows
    >>> round(plain["underestimation_rate"], 1), plain["skewness"], round(normalized["bias"], 2)
    (0.6, inf, 0.02)
    """
    named, problem = arguments.named_estimators(estimators), as_problem(problem)
    sizes, repetitions = _sizes(sizes, repetitions)
    risk = _finite_risk(problem)
    # A size has the same data sets whichever other sizes are asked for.
    seed = new_key(as_generator(rng)).tolist()
    rows: list[Row] = []
    for n in sizes:
        run = Run(
            list(named.values()),
            problem,
            n,
            repetitions,
            sampler=validation.choice("sampler", sampler, ("auto", *SAMPLERS)),
            generator=as_generator([*seed, n]),
            workers=Workers(workers, executor),
            n_target=n_target,
            finite_moments=finite_moments,
        )
        reducer = PairedReducer.about(run.pilot_frames(), risk, underestimate_threshold(problem))
        measured = reducer.read(run.total(reducer, progress), repetitions)
        first = None
        for name, found, figures in zip(named, run.findings(), measured, strict=True):
            rows.append(_row(name, n, run.sampler_name, found, figures, first))
            first = first or rows[-1]
    return Profile.of(rows, risk, repetitions)


def _row(
    estimator: str,
    n: int,
    sampler: str,
    found: dict[int, Finding],
    measured: Measured,
    first: Row | None,
) -> Row:
    """What may be reported of an estimator's figures, and of their differences from the first's."""
    row: Row = {"estimator": estimator, "n": n}
    differences: Row = {}
    for place, (figure, order) in enumerate(FIGURES.items()):
        finding = found.get(order, Finding())
        value = finding.value(float(measured.values[place]))
        if figure == "rmse" and math.isinf(row["bias"]):
            value = math.inf
        error = finding.error(float(measured.errors[place])) if math.isfinite(value) else None
        row |= {figure: value, f"{figure}_error": error}

        difference = difference_error = None
        if first and math.isfinite(value - first[figure]):
            difference = value - first[figure]
            if error is not None and first[f"{figure}_error"] is not None:
                difference_error = finding.error(float(measured.difference_errors[place]))
        differences[f"{figure}_difference"] = difference
        differences[f"{figure}_difference_error"] = difference_error
    notes = tuple(finding.note for finding in found.values() if finding.note)
    return row | differences | {"sampler": sampler, "notes": notes}


def _sizes(sizes: Any, repetitions: Any) -> tuple[list[int], int]:
    listed = list(sizes) if np.iterable(sizes) and not isinstance(sizes, str) else [sizes]
    if not listed:
        raise ValueError("sizes is empty: give at least one size n")
    # One data set has no spread.
    repetitions = validation.count("repetitions", repetitions, least=2)
    return sorted({arguments.run_size(n, repetitions)[0] for n in listed}), repetitions


def _finite_risk(problem: ShiftProblem) -> float:
    risk = problem.risk()
    if not math.isfinite(risk):
        state = "that theory cannot decide" if math.isnan(risk) else "that is infinite"
        raise ValueError(f"problem has a target risk {state}, so bias is undefined: use simulate")
    return risk
