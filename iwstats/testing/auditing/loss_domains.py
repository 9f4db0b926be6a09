"""The losses on which an estimator is audited: all that the metric behind it can produce."""

import math
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from iwstats._engine.calling import EstimatorError
from iwstats.arrays import Floats
from iwstats.definitions.sample import Sample
from iwstats.testing.samples import data_set

_ROWS = 32  # which every estimator of losses and weights has to take
_RTOL = 1e-4  # enough for float32; the laws themselves are stricter
_is_close = partial(math.isclose, rel_tol=_RTOL, abs_tol=_RTOL)
_HUGE = 1e6
# A log loss levels off where it keeps probabilities away from 0, at one of these floors.
_FLOORS = (2.0**-52, 2.0**-23, *(10.0**-power for power in range(7, 17)))


class LossDomain(NamedTuple):
    """The losses between two limits, or only the limits themselves if it is binary."""

    name: str
    words: str
    least: float = 0.0
    largest: float = math.inf
    is_binary: bool = False

    def holds(self, loss: Floats) -> bool:
        if self.is_binary:
            return bool(np.isin(loss, (0, 1)).all())
        return bool(self.least <= loss.min() and loss.max() <= self.largest)

    def fold(self, loss: Floats) -> Floats:
        """The losses, with those outside the domain moved into it."""
        if self.is_binary:
            return (np.abs(loss) > math.log(2)).astype(float)  # the median of the usual losses
        folded = np.where(loss < self.least, -loss, loss)
        return np.mod(folded, self.largest, out=folded, where=folded > self.largest)


REAL = LossDomain("real", "any real losses", least=-math.inf)
NON_NEGATIVE = LossDomain("non_negative", "losses that are not negative")
MODERATE = LossDomain("moderate", "losses from 0 to 15", largest=15.0)  # under every floor's
UNIT = LossDomain("unit", "losses from 0 to 1", largest=1.0)
BINARY = LossDomain("zero_one", "losses of 0 or 1", largest=1.0, is_binary=True)
DOMAINS = {each.name: each for each in (REAL, NON_NEGATIVE, MODERATE, UNIT, BINARY)}

# From the narrowest domain up, each with losses that the one before it lacks.
_PROBES = {
    BINARY: (0.0, 1.0),
    UNIT: (0.3, 0.8),
    MODERATE: (1.5, 4.0, 15.0),
    NON_NEGATIVE: (_HUGE, 50.0),
    REAL: (-1.0, -0.3, -_HUGE),
}


class Narrowing(NamedTuple):
    """A domain, and a loss outside it on which the estimator does not give the mean loss."""

    domain: LossDomain
    outside: float | None = None


def infer(estimate: Callable[[Sample], float]) -> Narrowing:
    """The widest domain on which weights of 1 give the mean loss, if a metric explains its limit.

    A limit that nothing explains, such as a clip at 5, stays inside the domain, where it breaks
    the law `no_shift`.
    """

    def on(*losses: float) -> float:
        try:
            return estimate(data_set(np.resize(losses, _ROWS), np.ones(_ROWS)))
        except EstimatorError:
            return math.nan

    def is_right(*losses: float) -> bool:
        return _is_close(on(*losses), float(np.mean(losses)))

    def first_wrong(domain: LossDomain) -> float | None:
        return next((loss for loss in _PROBES[domain] if not is_right(loss)), None)

    # Mostly zeros, because a median would be right on equal losses.
    if first_wrong(BINARY) is not None or not is_right(0.0, 0.0, 0.0, 1.0):
        return Narrowing(REAL)
    for domain, wider in pairwise(_PROBES):
        if (outside := first_wrong(wider)) is not None:
            if _is_explained(domain, on):
                return Narrowing(domain, outside)
            break
    negative = first_wrong(REAL)
    return Narrowing(REAL) if negative is None else Narrowing(NON_NEGATIVE, negative)


def _is_explained(domain: LossDomain, on: Callable[[float], float]) -> bool:
    """Whether it acts past the domain's upper limit as a metric does, and not as a clip does."""

    def is_refused_or(loss: float, *values: float) -> bool:
        found = on(loss)
        return math.isnan(found) or any(_is_close(found, value) for value in values)

    if domain == BINARY:  # it counts errors
        return all(is_refused_or(loss, 0, 1) for loss in (*_PROBES[UNIT], *_PROBES[MODERATE]))
    if domain == UNIT:  # it takes probabilities
        return all(map(is_refused_or, _PROBES[MODERATE]))
    if domain == MODERATE:  # it takes the logarithms of probabilities
        caps = [-math.log(floor) for floor in _FLOORS]
        return all(is_refused_or(loss, loss, *caps) for loss in _PROBES[NON_NEGATIVE])
    return True
