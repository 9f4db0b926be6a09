"""The law of one term w · loss in one dimension, as atoms and short uniform segments."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from iwstats.arrays import Floats
from iwstats.definitions.losses import LABELS
from iwstats.definitions.problem import UndecidedError
from iwstats.theory.quadrature import Rule, around, panels
from iwstats.theory.univariate import UnivariateTerm

Indices = NDArray[np.intp]

SAME = 1e-11  # values this close, relatively, differ by rounding alone
_FLAT = SAME / 10
_NEGLIGIBLE = 1e-18
_CDF_ERROR = 5e-7  # allowed to one segment
_MOST_CELLS = 200_000
_OUTWARD, _INWARD = 2.0 ** np.arange(330), 0.5 ** np.arange(900)
# Lobatto's five points, drawn in from the ends, where a loss or a density may jump.
_RULE = Rule(
    np.array([-1 + 1e-10, -math.sqrt(3 / 7), 0, math.sqrt(3 / 7), 1 - 1e-10]),
    np.array([9, 49, 64, 49, 9]) / 90,
)
_MIDDLE = 2
_OVER_SIMPSON = 1 - np.array([1, 0, 4, 0, 1]) / 3 / _RULE[1]


@dataclass(frozen=True, eq=False)
class Segments:
    """Masses, each spread evenly from `low` to `high`. An atom has no width."""

    low: Floats
    high: Floats
    mass: Floats

    @cached_property
    def total(self) -> float:
        return float(self.mass.sum())

    @cached_property
    def middle(self) -> Floats:
        return (self.low + self.high) / 2

    def cdf(self, t: Floats) -> Floats:
        return np.asarray(np.interp(t, *self._table))

    @cached_property
    def _table(self) -> tuple[Floats, Floats]:
        knots = np.unique([self.low, self.high])
        first, last = np.searchsorted(knots, [self.low, self.high])
        owner, knot = spans(first + 1, last)
        shares = (knots[knot] - self.low[owner]) / (self.high - self.low)[owner]
        partial = np.bincount(knot, self.mass[owner] * shares, len(knots))
        return knots, partial + np.bincount(last, self.mass, len(knots)).cumsum()


@dataclass(frozen=True, eq=False)
class Law:
    atoms: Segments
    smooth: Segments
    support: tuple[float, float]

    @cached_property
    def whole(self) -> Segments:
        parts = [(part.low, part.high, part.mass) for part in (self.atoms, self.smooth)]
        return Segments(*np.hstack(parts))


def spans(start: Indices, stop: Indices) -> tuple[Indices, Indices]:
    """Every pair (i, k) with start[i] ≤ k < stop[i]."""
    counts = np.maximum(stop - start, 0)
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) + (start + counts - counts.cumsum())[owner]


def law_of(term: UnivariateTerm) -> Law:
    """Each cell of x becomes a segment with the term's mass, mean and variance on that cell."""
    ends = _ends(term)
    cells = np.hstack([[ends[:-1], ends[1:], np.full(len(ends) - 1, y)] for y in LABELS])
    mass, z = _sample(term, cells)
    levels = z[(np.ptp(z, axis=1) <= _FLAT * z[:, _MIDDLE]) & (mass.sum(axis=1) > 4e-6), _MIDDLE]
    reach = z[term.source.logpdf(cells[:2].mean(axis=0)) > -1e8]
    mass, z = _refine(term, cells, mass, z)
    total, top = mass.sum(axis=1), np.maximum(z.max(axis=1), 1e-300)
    if abs(total.sum() - 1) > 3e-6:
        raise UndecidedError(
            "the distribution cannot be decided: the source's density is too rough"
        )
    shares, relative = mass / total[:, None], z / top[:, None]
    mean = np.vecdot(shares, relative)
    half = np.sqrt(3 * np.vecdot(shares, (relative - mean[:, None]) ** 2))
    total /= total.sum()

    values, masses, free = [], [], np.ones(len(z), bool)
    for level in np.unique(np.append(levels, 0.0)):
        at = free & (np.abs(z - level).max(axis=1) <= SAME * level)
        if at.any():
            values.append(level)
            masses.append(total[at].sum())
            free &= ~at
    # A far cell that was too light to refine must not reach under the least term.
    room = mean - np.where(total < 1e-12, relative.min(axis=1), 0)
    half = np.maximum(np.minimum(half, room), 1e-15)
    smooth = np.array([top * np.maximum(mean - half, 0), top * (mean + half), total])[:, free]
    # A term that still grows where the source's mass has run out has no bound.
    largest = float(z.max()) if reach.max() <= 1.001 * z.max() else math.inf
    support = float(min(z.min(), reach.min())), largest
    return Law(Segments(*np.array([values, values, masses])), Segments(*smooth), support)


def _ends(term: UnivariateTerm) -> Floats:
    centre, spread = term.source.bulk
    outward = around(np.array([centre]), spread * _OUTWARD)
    inward = around(np.array(term.source.poles), spread * _INWARD)
    points = np.concatenate([term.breaks, outward, inward])
    return np.unique(np.clip(points, *term.source.support))


def _sample(term: UnivariateTerm, cells: Floats) -> tuple[Floats, Floats]:
    """The masses and the terms at each cell's nodes."""
    x, weights = panels(cells[0], cells[1], _RULE)
    log_mass, size = term.parts(x, cells[2][:, None])
    mass = np.nan_to_num(weights * np.exp(log_mass), posinf=0.0)
    return mass, np.minimum(np.nan_to_num(term.unit * np.exp(size)), 1e290)


def _refine(term: UnivariateTerm, cells: Floats, mass: Floats, z: Floats) -> tuple[Floats, Floats]:
    typical = np.quantile(z, 0.5, weights=mass * (z > 0) + 1e-300, method="inverted_cdf")
    done = []
    while len(mass):
        total, top, bottom = mass.sum(axis=1), z.max(axis=1), z.min(axis=1)
        chord = (z[:, 0] + z[:, -1]) / 2
        bend = np.abs(np.vecdot(mass, z) - total * chord) + total * np.abs(z[:, _MIDDLE] - chord)
        rough = (bend > _CDF_ERROR * (top - bottom)) & (top - bottom > _FLAT * top)
        rough &= top > 1e-300
        rough |= np.abs(mass @ _OVER_SIMPSON) > 1e-12
        # A sum of many terms rests on their far tail, so that needs relative accuracy.
        rough |= (top > 1.05 * np.maximum(bottom, typical)) & (total > 1e-15)
        middle = cells[:2].mean(axis=0)
        rough &= (cells[0] < middle) & (middle < cells[1])
        if rough.sum() > _MOST_CELLS:
            raise UndecidedError("the distribution cannot be decided: the densities are too rough")
        kept = ~rough & (total > _NEGLIGIBLE)
        done.append((mass[kept], z[kept]))
        (low, high, y), middle = cells[:, rough], middle[rough]
        cells = np.hstack([[low, middle, y], [middle, high, y]])
        mass, z = _sample(term, cells)
    return np.vstack([part[0] for part in done]), np.vstack([part[1] for part in done])
