"""The practical size of a change: how far it moves an estimator's sampling distribution."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from iwstats._engine.calling import Estimator
from iwstats.arrays import Floats
from iwstats.definitions.problem import ShiftProblem
from iwstats.simulation import Simulation, simulate
from iwstats.testing.intervals import DOMINANT
from iwstats.text_tables import table

_NUMBERS = 2**22  # in all data sets together: under a second for a batched estimator
# Data sets: at least, for a Python estimator, and for one that may also fit a model to each.
_LEAST, _MOST_SLOW, _MOST_SLOW_WITH_NEEDS = 2**10, 2**16, 2**11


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
    old: Estimator, new: Estimator, problem: ShiftProblem, n: int, n_target: int, rng: int
) -> Effect:
    """Leaves out a moment that either estimator lacks."""
    rows = n + (n_target if "x_target" in old.needs | new.needs else 0)
    count = max(_NUMBERS // rows // max(problem.dimension, 1), _LEAST)
    if old.is_slow or new.is_slow:
        count = min(count, _MOST_SLOW_WITH_NEEDS if old.needs or new.needs else _MOST_SLOW)
    run = partial(
        simulate, n_target=n_target, rng=rng, workers=1, sampler="tail_boosted", keep=True
    )
    before, after = (run(problem, n, count, each.function) for each in (old, new))
    shifts = []
    for order, name in enumerate(("underestimation_rate", "mean", "variance")):
        first, second = getattr(before, name), getattr(after, name)
        if math.isfinite(first + second):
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
    settled = math.isfinite(total) and squares.max() <= DOMINANT * total
    return math.sqrt(total) / len(squares) if settled else None
