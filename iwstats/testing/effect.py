"""The practical size of a change: how far it moves an estimator's sampling distribution."""

import math
from dataclasses import dataclass

import numpy as np

from iwstats._engine.calling import Estimator, EstimatorFunction
from iwstats.arrays import Floats
from iwstats.problems.linear import Problem
from iwstats.simulation import Simulation, simulate
from iwstats.simulation.existence import plain_existence
from iwstats.text_tables import table

_POINTS, _SLOW_REPETITIONS, _LEAST_REPETITIONS = 2**22, 2**16, 2**10
# While one data set holds this much of a sum of squares, the sum says nothing of the error.
_DOMINANT = 0.1


@dataclass(frozen=True)
class Shift:
    """One statistic of both estimators, and the standard error of new - old where it settled."""

    statistic: str
    old: float
    new: float
    standard_error: float | None


@dataclass(frozen=True, repr=False)
class Effect:
    """Both estimators on the same tail-boosted data sets of one problem."""

    problem: str
    n: int
    repetitions: int
    shifts: tuple[Shift, ...]

    def __repr__(self) -> str:
        rows: list[tuple[object, ...]] = [("", "old", "new", "change", "")]
        for shift in self.shifts:
            change = shift.new - shift.old
            bar = f" ± {shift.standard_error:.2g}" if shift.standard_error else ""
            percent = f"{100 * change / abs(shift.old):+.3g}%" if shift.old else ""
            name = shift.statistic.replace("_", " ")
            rows.append((name, shift.old, shift.new, f"{change:+.3g}{bar}", percent))
        head = f"On {self.repetitions:,} tail-boosted data sets of n = {self.n:,} from"
        return f"{head}\n{self.problem}:\n{table(rows)}"


def measure_effect(
    old: EstimatorFunction, new: EstimatorFunction, problem: Problem, n: int, seed: int
) -> Effect:
    """Leaves out a moment that the plain estimator lacks, as nothing says that these have it."""
    count = max(_POINTS // n // problem.dimension, _LEAST_REPETITIONS)
    if Estimator(old).is_slow or Estimator(new).is_slow:
        count = min(count, _SLOW_REPETITIONS)
    before, after = (
        simulate(problem, n, count, each, rng=seed, workers=1, sampler="tail_boosted", keep=True)
        for each in (old, new)
    )
    exists, shifts = plain_existence(problem), []
    for order, name in enumerate(("underestimation_rate", "mean", "variance")):
        first, second = getattr(before, name), getattr(after, name)
        if (not order or exists(order)) and math.isfinite(first + second):
            with np.errstate(all="ignore"):
                error = _standard_error(_terms(after, order) - _terms(before, order))
            shifts.append(Shift(name, first, second, error))
    return Effect(repr(problem), n, count, tuple(shifts))


def _terms(run: Simulation, order: int) -> Floats:
    """What each data set adds to a moment or, for order 0, to the underestimation rate."""
    assert run.estimates is not None
    assert run.log_ratios is not None
    if order:
        return (np.exp(run.log_ratios / order) * (run.estimates - run.mean)) ** order
    return np.asarray(np.exp(run.log_ratios) * ((run.estimates < run.target_risk) - 0.5))


def _standard_error(differences: Floats) -> float | None:
    squares = (differences - differences.mean()) ** 2
    total = float(squares.sum())
    settled = math.isfinite(total) and squares.max() <= _DOMINANT * total
    return math.sqrt(total) / len(squares) if settled else None
