"""`profile`: several estimators over several sizes, on the same data sets."""

import math
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any

import numpy as np

from iwstats import validation
from iwstats._engine.calling import Estimator, EstimatorFunction
from iwstats._engine.pipeline import Pipeline
from iwstats._engine.sampler import N_TARGET, Sampler
from iwstats._engine.scheduling import Workers
from iwstats._engine.streams import as_generator, new_key
from iwstats._engine.tallies import ROUNDING
from iwstats.definitions.problem import ShiftProblem, as_problem
from iwstats.simulation import planning
from iwstats.simulation.existence import Existence, Probe, boosted_within_reach
from iwstats.simulation.findings import Finding, findings
from iwstats.simulation.overflow import for_boosted_run
from iwstats.simulation.paired import FIGURES, Measured, PairedReducer
from iwstats.simulation.profile_result import Profile, Row

SAMPLERS = ("auto", "direct", "rejection", "tail_boosted")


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
    named, problem = planning.named_estimators(estimators), as_problem(problem)
    sizes, repetitions = _sizes(sizes, repetitions)
    study = _Study(
        named=named,
        problem=problem,
        risk=_finite_risk(problem),
        repetitions=repetitions,
        sampler=validation.choice("sampler", sampler, SAMPLERS),
        n_target=planning.target_size(n_target),
        declared=validation.count("finite_moments", finite_moments, least=0),
        workers=Workers(workers, executor),
        progress=progress,
    )
    # A size has the same data sets whichever other sizes are asked for.
    seed = new_key(as_generator(rng)).tolist()
    rows = [row for n in sizes for row in study.rows(n, as_generator([*seed, n]))]
    return Profile.of(rows, study.risk, repetitions)


@dataclass(frozen=True)
class _Study:
    """The validated arguments of `profile`."""

    named: dict[str, Estimator]
    problem: ShiftProblem
    risk: float
    repetitions: int
    sampler: str
    n_target: int
    declared: int
    workers: Workers
    progress: Callable[[int], object] | None

    def rows(self, n: int, generator: np.random.Generator) -> list[Row]:
        probe = Probe(self.problem, n, self.repetitions, self.n_target, self.workers)
        known = [Existence(each.function, probe, self.declared) for each in self.named.values()]
        name = self._choose(n, known) if self.sampler == "auto" else self.sampler
        sampler, boosted_orders = self._sampler(name, n)
        stages = for_boosted_run(tuple(self.named.values()), boosted_orders, self.risk)
        measured = self._measure(sampler.supplying((), self.n_target), stages, generator)
        rows: list[Row] = []
        for estimator, existence, figures in zip(self.named, known, measured, strict=True):
            found = findings(existence, self.repetitions, boosted_orders)
            rows.append(_row(estimator, n, name, found, figures, rows[0] if rows else None))
        return rows

    def _choose(self, n: int, known: list[Existence]) -> str:
        # The probe forgives failures, so an estimator that cannot run at all is found first.
        direct = Sampler.direct(self.problem, n).supplying((), self.n_target)
        planning.try_out(direct, tuple(self.named.values()))
        for existence in known:
            for finding in findings(existence, self.repetitions, None).values():
                if finding.instead is None and finding.note:
                    return "tail_boosted"
        return "direct"

    def _sampler(self, name: str, n: int) -> tuple[Sampler, list[int] | None]:
        if name == "tail_boosted":
            return boosted_within_reach(self.problem, n, 3)
        return planning.unboosted(name, self.problem, n), None

    def _measure(
        self, sampler: Sampler, stages: tuple[Estimator, ...], generator: np.random.Generator
    ) -> list[Measured]:
        key, pilot_key = new_key(generator), new_key(generator)
        frames = planning.pilot_frames(sampler, stages, pilot_key, self.repetitions, self.workers)
        # A pilot can read a constant where losses are rare, and powers would then overflow.
        least = ROUNDING / 10 * abs(self.risk)
        frames = [frame._replace(scale=max(frame.scale, least)) for frame in frames]
        reducer = PairedReducer(frames, self.risk, planning.under(self.problem))
        pipeline = Pipeline(sampler, stages, reducer, key, self.repetitions, gathers=True)
        return reducer.read(planning.collect(pipeline, self.workers, self.progress))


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
    return sorted({planning.run_size(n, repetitions)[0] for n in listed}), repetitions


def _finite_risk(problem: ShiftProblem) -> float:
    risk = problem.risk()
    if not math.isfinite(risk):
        state = "that theory cannot decide" if math.isnan(risk) else "that is infinite"
        raise ValueError(f"problem has a target risk {state}, so bias is undefined: use simulate")
    return risk
