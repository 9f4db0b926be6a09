"""Which moments survive at one end of an integral, read from the densities far along it."""

import math
from dataclasses import dataclass

import numpy as np

from iwstats.arrays import Floats
from iwstats.definitions.problem import UndecidedError
from iwstats.theory.univariate.ladders import SHORTEST, SWAMPED

_AGREE = 1e-6  # two readings this close have settled
_ENDLESS = 1e6  # an index past this is taken for infinite
_LARGE, _FAST_GROWTH = 100, 1.5  # and so is one that is large and still grows fast
_DRIFTS = 20  # how many more steps an unsettled reading may drift
_CURVED = 1e-4  # a bend under this share of the slope is no curvature
_DECAYING = -1e-3  # the least fall, in one doubling, of an integrand that converges


@dataclass(frozen=True)
class Tail:
    """The k-th moment has density exp(mass + k · size) in ln r, at distances r that double
    toward infinity or halve toward a point."""

    mass: Floats
    size: Floats

    def bounds(self) -> tuple[float, float]:
        """The least and the greatest that this end's tail index can be."""
        if len(self.mass) < SHORTEST:
            return (math.inf if self._dies_out() else 0), math.inf
        earlier, last = self._index(slice(-4, -1)), self._index(slice(-3, None))
        if last == math.inf or last > max(_LARGE, _FAST_GROWTH * earlier):
            return math.inf, math.inf
        if math.isclose(earlier, last, rel_tol=_AGREE):
            plain = round(last, 3)
            last = plain if math.isclose(plain, last, rel_tol=_AGREE / 5) else last
            return last, last
        # Still drifting where the densities give out, and the drift may yet turn.
        further = last + _DRIFTS * (last - earlier)
        return min(earlier, further), max(earlier, further)

    def has_moment(self, order: float) -> bool | None:
        low, high = self.bounds()
        if not low * (1 - _AGREE) <= order <= high * (1 + _AGREE):
            return order < low
        if low < high:
            return None
        # At the index the leading terms cancel. Read the next where rounding leaves them.
        logs = (self.mass + order * self.size)[np.abs(self.mass) < SWAMPED]
        return bool(logs[-1] - logs[-2] < _DECAYING) if len(logs) > 1 else None

    def _dies_out(self) -> bool:
        """Whether the mass falls so much faster than the size grows that two rungs show it."""
        mass, size = np.diff(self.mass[-2:]), np.diff(self.size[-2:])
        return bool(len(mass) and -mass[0] > _LARGE * max(size[0], 0.1))

    def _index(self, window: slice) -> float:
        """The order at which the leading terms of mass and size cancel."""
        mass, size = np.diff(self.mass[window]), np.diff(self.size[window])
        # A power law is straight in ln r. Anything faster is led by its curvature.
        bend = max(abs(mass[1] - mass[0]), abs(size[1] - size[0]))
        if bend > _CURVED * max(abs(mass[1]), 1):
            mass, size = np.diff(mass), np.diff(size)
        return float(-mass[-1] / size[-1]) if size[-1] * _ENDLESS > abs(mass[-1]) else math.inf


def tail_index(tails: list[Tail]) -> float:
    bounds = np.array([(math.inf, math.inf), *(tail.bounds() for tail in tails)])
    low, high = bounds.min(axis=0)
    if low < high:
        raise UndecidedError(
            "the tail index cannot be decided: the densities give out before their tails settle"
        )
    return float(low)


def has_moment(tails: list[Tail], order: float) -> bool:
    answers = {tail.has_moment(order) for tail in tails}
    if None in answers and False not in answers:
        raise UndecidedError(
            f"whether the moment of order {order:g} is finite cannot be decided: "
            "the densities give out before their tails settle"
        )
    return False not in answers
