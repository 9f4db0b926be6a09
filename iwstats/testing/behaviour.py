"""What an estimator does on a probe: the number that it gives, or the way that it goes wrong."""

import math
import warnings
from collections import defaultdict
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from iwstats._engine.calling import (
    ChangedInput,
    Estimator,
    EstimatorError,
    EstimatorFunction,
    Raised,
)
from iwstats.testing.float32 import working_precision
from iwstats.testing.precision import FLOAT32
from iwstats.testing.probes import Probe
from iwstats.testing.rounding import Rounding
from iwstats.testing.samples import stacked

# Fewer than float64 holds, so that another processor writes the same text.
DIGITS = 12
# Baselines store the words of a fault, so they must stay as they are.
_REFUSED = "refused the input"
_OTHERWISE = "behaved otherwise in a batch"


class Behaviour(NamedTuple):
    """What an estimator did on one probe.

    Attributes
    ----------
    estimate
        The number that it gave, or None.
    fault
        What went wrong, or None. A fault such as changing the input can still leave an estimate.
    """

    estimate: float | None
    fault: str | None = None

    def __str__(self) -> str:
        number = None if self.estimate is None else f"{self.estimate:.10g}"
        return ", ".join(filter(None, (number, self.fault)))


@dataclass(frozen=True)
class Judge:
    """Says whether two behaviours differ, given the `estimators` that can still be called."""

    rounding: Rounding
    estimators: Sequence[Estimator]

    def changed(self, old: Behaviour, new: Behaviour, probe: Probe, noise: float = 0.0) -> bool:
        """Whether more than rounding sets them apart. `noise` is what a baseline stored."""
        if _REFUSED in (old.fault, new.fault):
            # Ours refuse invalid input. Another version may refuse it in its own way, or follow
            # the formula, but it may not make up a number.
            other = new if old.fault == _REFUSED else old
            if other.estimate is None:
                return False
        elif old.fault != new.fault:
            return True
        if old.estimate is None or new.estimate is None:
            return old.estimate != new.estimate
        first, second = np.array([new.estimate]), np.array([old.estimate])
        return bool(self.rounding.differ(first, second, probe.sample(), self.estimators, noise)[0])


def observe(
    function: EstimatorFunction, probes: Sequence[Probe], rounding: Rounding
) -> tuple[Behaviour, ...]:
    """The behaviour on each probe, called with it alone and, where it takes them, in batches."""
    estimator = Estimator(function, guarded=True)
    if estimator.has_kernel:
        return tuple(_of_ours(estimator, probe) for probe in probes)
    seen = [_behaviour(estimator.one_at_a_time(), probe) for probe in probes]
    if not estimator.is_batched:
        return tuple(seen)
    if working_precision(estimator, probes[-1].sample()) == FLOAT32:
        # A batch is rounded otherwise than one data set, whatever type was declared.
        rounding = Rounding(FLOAT32, max(rounding.rtol, FLOAT32.rtol))
    judge = Judge(rounding, [estimator])
    seen = [_both_ways(judge, alone, probe) for alone, probe in zip(seen, probes, strict=True)]
    by_size = defaultdict(list)
    for place, probe in enumerate(probes):
        if not seen[place].fault:
            by_size[probe.n].append(place)
    for places in by_size.values():
        together = _together(estimator, [probes[place] for place in places])
        for place, behaviour in zip(places, together, strict=True):
            if judge.changed(seen[place], behaviour, probes[place]):
                seen[place] = seen[place]._replace(fault=_OTHERWISE)
    return tuple(seen)


def ignoring_warnings() -> AbstractContextManager[None]:
    """The caller's filters could turn a warning on a probe into an exception."""
    return warnings.catch_warnings(action="ignore")


def _behaviour(estimator: Estimator, probe: Probe) -> Behaviour:
    try:
        estimate = float(estimator.unchecked(probe.sample())[0])
    except ChangedInput as error:
        unguarded = Estimator(estimator.function)
        way = unguarded if estimator.is_batched else unguarded.one_at_a_time()
        return _behaviour(way, probe)._replace(fault=error.reason)
    except Raised as error:
        # The wording of a message is no part of behaviour.
        return Behaviour(None, f"raised {type(error.__cause__).__name__}")
    except EstimatorError as error:
        return Behaviour(None, error.reason)
    if math.isfinite(estimate):
        return Behaviour(float(f"{estimate:.{DIGITS}g}") + 0.0)  # adding 0 turns -0 into 0
    # Whether an infinite input ends as inf or as NaN depends on the order of the arithmetic.
    return Behaviour(None, f"returned {estimate if probe.is_finite else 'no finite number'}")


def _of_ours(estimator: Estimator, probe: Probe) -> Behaviour:
    """Where the public function refuses a probe, the estimate is what its bare formula gives."""
    public = _behaviour(estimator.one_at_a_time(), probe)
    if public.fault is None or probe.is_valid:
        return public
    return Behaviour(_behaviour(estimator, probe).estimate, _REFUSED)


def _both_ways(judge: Judge, alone: Behaviour, probe: Probe) -> Behaviour:
    """The behaviour alone, unless a batch of this one data set gives another."""
    (estimator,) = judge.estimators
    batched = _behaviour(estimator, probe)
    if batched.fault:
        return batched
    if alone.fault:
        return Behaviour(batched.estimate, f"{alone.fault} when called with one data set")
    return alone._replace(fault=_OTHERWISE) if judge.changed(alone, batched, probe) else batched


def _together(estimator: Estimator, probes: Sequence[Probe]) -> list[Behaviour]:
    batch = stacked(probe.sample() for probe in probes)
    try:
        estimates = estimator.unchecked(batch).tolist()
    except EstimatorError as error:
        return [Behaviour(None, error.reason)] * len(probes)
    return [Behaviour(each if math.isfinite(each) else None) for each in estimates]
