"""Integrals over a whole line, with the ends read at distances that double or halve."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from iwstats.arrays import Floats
from iwstats.definitions.domains import Domain
from iwstats.definitions.problem import UndecidedError
from iwstats.theory.quadrature import STATED_ERROR, LogDensity, log_integral, log_panels

DOUBLINGS: Floats = np.ldexp(1.0, np.arange(330))  # the square of the last must fit in float64
SHORTEST = 4  # rungs, which give two readings of a curvature
RESOLVED = 1e8  # past this log density, rounding takes the weight's digits
SWAMPED = 1e10  # past this log density, rounding swamps what is left when two of them cancel
_LARGEST_LOG = 1e250  # leaves room to multiply a log density by an order
# Nearer to an edge than this share of its size, the rounding of x blurs the distance.
_NEAREST = 2.0**-27
# A density that ends under exp(_UNDERFLOWING) has underflowed. Over the last _SUBNORMAL of its
# logarithm it was a subnormal number, which has few digits.
_UNDERFLOWING, _SUBNORMAL = -650, 45
# Second differences of a log density along a ladder. They are 0 for a power law.
_STRAIGHT, _NEARLY_STRAIGHT = 1e-9, 1e-3
_STEADY = 0.2  # the share by which the factor between true bends may change in one rung
_STRETCHES = 2 ** (np.arange(8) / 8)  # move the rungs to other places within one doubling
_LOG_NEGLIGIBLE = -40  # a part with this log share does not change a float64 sum
_LOG_NOTHING = -1e4  # an integral this small rounds to zero, whatever its remainder


@dataclass(frozen=True, eq=False)
class Ladder:
    """Points whose distances double toward infinity, or halve toward an edge or a pole."""

    x: Floats
    distances: Floats

    def first(self, count: int) -> "Ladder":
        return Ladder(self.x[:count], self.distances[:count])

    def log_mass_beyond(self, domain: Domain) -> float:
        """The mass between the last point and the pole, where the density is a power law."""
        if len(self.x) < 2 or self.distances[1] > self.distances[0]:
            return -math.inf
        before, last = domain.logpdf(self.x[-2:]) + np.log(self.distances[-2:])
        power = (before - last) / math.log(2)
        return float(last - math.log(power)) if power > 0 else -math.inf


def ladders(source: Domain, target: Domain, more_poles: Sequence[float] = ()) -> list[Ladder]:
    """A pair of ladders for each stretch of the target between the places where a density may
    vanish or blow up. They run out to its left and right ends, or until a density gives out."""
    centre, spread = target.bulk
    poles = [*target.support, *source.poles, *target.poles, *more_poles]
    found = []
    for left, right in pairwise(np.unique(np.clip(poles, *target.support))):
        step = 2.0 ** math.floor(math.log2(min(spread, (right - left) / 4)))
        for end, other, inward in (left, right, 1), (right, left, -1):
            if math.isinf(end):
                start = inward * min(inward * centre, inward * other)
                found.append(_outward(start, -inward, step, {source, target}))
            else:
                found.append(_inward(end, inward, step, {source, target}))
    return found


def panel_ends(ladders: list[Ladder], breaks: Floats) -> Floats:
    """The low and the high ends of panels that fill each pair of ladders."""
    stretches = []
    for left, right in zip(ladders[::2], ladders[1::2], strict=True):
        points = np.unique(np.concatenate([left.x, right.x, breaks]))
        points = points[(left.x[-1] <= points) & (points <= right.x[-1])]
        stretches.append(np.array([points[:-1], points[1:]]))
    return np.hstack(stretches)


def log_whole_integral(log_f: LogDensity, ladders: list[Ladder], breaks: Floats) -> float:
    """ln ∫ f between the ladders' ends and past them."""
    total, _ = log_integral(log_f, *panel_ends(ladders, breaks))
    for ladder in ladders:
        if len(ladder.x) >= SHORTEST:
            total = _with_remainder(total, log_f, ladder.x[-SHORTEST:])
    return total


def _outward(start: float, side: int, step: float, domains: set[Domain]) -> Ladder:
    tries = (step * stretch * DOUBLINGS for stretch in (1, *_STRETCHES / 8))
    return _best((Ladder(start + side * distances, distances) for distances in tries), domains)


def _inward(pole: float, side: int, step: float, domains: set[Domain]) -> Ladder:
    distances = step / DOUBLINGS
    distances = distances[distances > min(abs(pole) * _NEAREST, step / 32)]
    tries = (distances * stretch for stretch in (1, *_STRETCHES))
    return _best((Ladder(pole + side * distances, distances) for distances in tries), domains)


def _best(tries: Iterator[Ladder], domains: set[Domain]) -> Ladder:
    """The sound part of the first ladder. If the densities give out so soon that it is too short
    to read, that of the one which gets furthest."""
    sound = (ladder.first(min(_sound(d, ladder.x) for d in domains)) for ladder in tries)
    first = next(sound)
    if len(first.x) >= SHORTEST:
        return first
    readable = [ladder for ladder in sound if len(ladder.x) >= SHORTEST]
    return min(readable, key=lambda ladder: _log_last(ladder, domains), default=first)


def _log_last(ladder: Ladder, domains: set[Domain]) -> float:
    return min(float(domain.logpdf(ladder.x[-1])) for domain in domains)


def _sound(domain: Domain, x: Floats) -> int:
    """How many of the points, from the first on, have a log density with all its digits."""
    logs = domain.logpdf(x) + math.log(domain.bulk[1])
    readable = np.abs(logs) < _LARGEST_LOG
    if not readable.all():
        logs = logs[: readable.argmin()]
        if len(logs) and 2 * _UNDERFLOWING < logs[-1] < _UNDERFLOWING:
            logs = logs[logs > logs[-1] + _SUBNORMAL]
    return max(_before_noise(logs), 1)


def _before_noise(logs: Floats) -> int:
    """Where a formula cancels or overflows, rounding bends a power law at random. A true bend
    grows or fades by a steady factor from one rung to the next."""
    bends = np.diff(logs, 2)
    if not (np.abs(bends) < _NEARLY_STRAIGHT).any():
        return len(logs)
    factors = bends[1:] / bends[:-1]
    steady = np.abs(factors[1:] / factors[:-1] - 1) < _STEADY
    regular = steady | (np.abs(bends[2:]) < _STRAIGHT)
    runs = np.flatnonzero(regular[2:] & regular[1:-1] & regular[:-2])
    # Each run of three rests on seven rungs.
    return int(runs[-1]) + 7 if len(runs) else len(logs)


def _with_remainder(total: float, log_f: LogDensity, x: Floats) -> float:
    """Add what lies past a ladder's last panels: a geometric series, under a power law."""
    logs = log_panels(log_f, np.minimum(x[:-1], x[1:]), np.maximum(x[:-1], x[1:]))
    if logs[-1] <= total + _LOG_NEGLIGIBLE or total < _LOG_NOTHING:
        return total
    falls = -np.diff(logs)
    # A density that dies within the last panel leaves nothing, although that panel holds much.
    at_end = log_f(x[-1:, None]).item() + math.log(abs(x[-1] - x[-2]))
    if at_end <= min(total, logs[-1]) + _LOG_NEGLIGIBLE:
        return total
    # Each of the last two ratios gives a sum, and their gap would recur in 1 / fall panels more.
    check, whole = np.logaddexp(total, logs[-1] - np.log(np.expm1(falls)))
    blur = math.ulp(x[-1]) / np.abs(np.diff(x)).min()  # beside an edge, rounding of x opens a gap
    if not abs(whole - check) < STATED_ERROR * falls.min() + blur / falls.min():
        raise UndecidedError(
            "an integral cannot be decided: its mass lies past the densities' range"
        )
    return float(whole)
