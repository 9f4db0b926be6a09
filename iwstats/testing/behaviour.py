"""What an estimator does on a probe: the number that it gives, or the way that it goes wrong."""

import functools
import warnings
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from iwstats._engine.calling import Estimator, EstimatorError, EstimatorFunction
from iwstats.definitions.sample import Sample
from iwstats.testing.equivalence import RTOL, differ
from iwstats.testing.probes import Probe

# Fewer than float64 holds, so that another processor writes the same text.
DIGITS = 12


class Behaviour(NamedTuple):
    """An estimate, a fault, or both where the fault left a number."""

    estimate: float | None
    fault: str | None = None

    def __str__(self) -> str:
        number = None if self.estimate is None else f"{self.estimate:.10g}"
        return ", ".join(filter(None, (number, self.fault)))


def changed(old: Behaviour, new: Behaviour, probe: Probe, rtol: float = RTOL) -> bool:
    """Whether more than rounding sets two behaviours apart."""
    if old.fault != new.fault or old.estimate is None or new.estimate is None:
        return old != new
    return bool(differ(np.array(new.estimate), np.array(old.estimate), *probe.arrays(), rtol))


def observe(function: EstimatorFunction, probes: Sequence[Probe]) -> tuple[Behaviour, ...]:
    """The behaviour on each probe."""
    # Wrapped, one of ours runs as its callers meet it, and not as its bare kernel.
    function = functools.partial(Estimator(function).function)
    with warnings.catch_warnings():
        # The caller's filters could turn a warning into an exception.
        warnings.simplefilter("ignore")
        seen = [_alone(function, probe) for probe in probes]
        batches = defaultdict(list)
        for i, probe in enumerate(probes):
            if not seen[i].fault:
                batches[probe.n].append(i)
        for rows in batches.values() if Estimator(function).is_batched else ():
            together = _together(function, [probes[i] for i in rows])
            for i, behaviour in zip(rows, together, strict=True):
                # Loose, because in low precision a batch is rounded otherwise than one row.
                if changed(seen[i], behaviour, probes[i], rtol=1e-4):
                    seen[i] = seen[i]._replace(fault="behaved otherwise in a batch")
    return tuple(seen)


def _alone(function: EstimatorFunction, probe: Probe, *, guarded: bool = True) -> Behaviour:
    loss, weights = probe.arrays()
    try:
        estimate = Estimator(function, guarded=guarded)(Sample(loss[None], weights[None]))[0]
    except EstimatorError as error:
        if error.reason.startswith("changed its input"):
            return _alone(function, probe, guarded=False)._replace(fault=error.reason)
        if error.reason.startswith("raised"):
            # The wording of a message is no part of behaviour.
            return Behaviour(None, f"raised {type(error.__cause__).__name__}")
        return Behaviour(None, error.reason)
    return Behaviour(float(f"{estimate:.{DIGITS}g}") + 0.0)


def _together(function: EstimatorFunction, probes: Sequence[Probe]) -> list[Behaviour]:
    loss, weights = map(np.array, zip(*(probe.arrays() for probe in probes), strict=True))
    try:
        return list(map(Behaviour, Estimator(function)(Sample(loss, weights)).tolist()))
    except EstimatorError as error:
        return [Behaviour(None, error.reason)] * len(probes)
