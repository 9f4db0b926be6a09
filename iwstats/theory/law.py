"""The law of the term w ℓ in one dimension, from cells of x on which it is nearly uniform."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from iwstats.arrays import Flags, Floats
from iwstats.definitions.losses import LABELS
from iwstats.definitions.problem import UndecidedError
from iwstats.theory.ladders import DOUBLINGS, RESOLVED
from iwstats.theory.quadrature import around, halves, lobatto, panels
from iwstats.theory.segments import SAME, Atoms, Law, Segments, totals
from iwstats.theory.univariate import UnivariateTerm

_FLAT = SAME / 10  # a term that varies by less on a cell is constant there
_LEAST_ATOM = 4e-6  # a lighter flat cell may be only the top of a smooth curve
_CDF_ERROR, _MASS_ERROR = 5e-7, 1e-12  # allowed to one cell
_LOST_MASS = 3e-6  # allowed to them all
# A sum of many terms rests on their far tail, so there a cell spans this ratio at most.
_TAIL_RATIO, _TAIL_MASS = 1.05, 1e-15
_NEGLIGIBLE = 1e-18
_LEAST_TERM, _LARGEST_TERM = 1e-300, 1e290
_MOST_CELLS = 200_000
_HALVINGS = 0.5 ** np.arange(900)
_RULE, _MIDDLE = lobatto(5, inset=1e-10), 2
# Takes the masses at a cell's nodes to the gap between Lobatto's rule and Simpson's.
_OVER_SIMPSON = 1 - np.array([1, 0, 4, 0, 1]) / 3 / _RULE.weights


@dataclass(frozen=True, eq=False)
class _Cells:
    """Ranges of x, each for one label, with the masses and the terms at their nodes."""

    low: Floats
    high: Floats
    label: Floats
    mass: Floats
    terms: Floats

    @classmethod
    def of(cls, term: UnivariateTerm, low: Floats, high: Floats, label: Floats) -> "_Cells":
        x, widths = panels(low, high, _RULE)
        log_mass, size = term.parts(x, label[:, None])
        mass = np.nan_to_num(widths * np.exp(log_mass), posinf=0.0)
        terms = np.minimum(np.nan_to_num(term.unit * np.exp(size)), _LARGEST_TERM)
        return cls(low, high, label, mass, terms)

    def __getitem__(self, kept: Any) -> "_Cells":
        return _Cells(*(array[kept] for array in vars(self).values()))


@np.errstate(all="ignore")
def law_of(term: UnivariateTerm) -> Law:
    """Each cell becomes an atom, or a segment with the term's mass, mean and variance on it."""
    coarse = _first_cells(term)
    mass, terms = _refined(term, coarse)
    if abs(mass.sum() - 1) > _LOST_MASS:
        raise UndecidedError(
            "the distribution cannot be decided: the source's density is too rough"
        )
    mass /= mass.sum()

    is_flat = np.ptp(coarse.terms, axis=1) <= _FLAT * coarse.terms[:, _MIDDLE]
    levels = coarse.terms[is_flat & (coarse.mass.sum(axis=1) > _LEAST_ATOM), _MIDDLE]
    atoms, is_smooth = _atoms(mass, terms, np.unique(np.append(levels, 0.0)))

    # A term that still grows where the source's mass has run out has no bound.
    far = coarse.terms[term.source.logpdf((coarse.low + coarse.high) / 2) > -RESOLVED]
    largest = float(terms.max()) if far.max() <= 1.001 * terms.max() else math.inf
    support = float(min(terms.min(), far.min())), largest
    return Law(atoms, _segments(mass[is_smooth], terms[is_smooth]), support)


def _first_cells(term: UnivariateTerm) -> _Cells:
    centre, spread = term.source.bulk
    outward = around(np.array([centre]), spread * DOUBLINGS)
    inward = around(np.array(term.source.poles), spread * _HALVINGS)
    ends = np.unique(np.concatenate([term.breaks, outward, inward]).clip(*term.source.support))
    low, high = np.tile([ends[:-1], ends[1:]], len(LABELS))
    return _Cells.of(term, low, high, np.repeat(LABELS, len(ends) - 1))


def _refined(term: UnivariateTerm, cells: _Cells) -> tuple[Floats, Floats]:
    """The masses and the terms at the nodes, once no cell is rough."""
    positive = cells.mass * (cells.terms > 0) + _LEAST_TERM
    typical = float(np.quantile(cells.terms, 0.5, weights=positive, method="inverted_cdf"))
    done = []
    while len(cells.low):
        is_rough = _is_rough(cells, typical)
        if is_rough.sum() > _MOST_CELLS:
            raise UndecidedError("the distribution cannot be decided: the densities are too rough")
        done.append(cells[~is_rough & (cells.mass.sum(axis=1) > _NEGLIGIBLE)])
        rough = cells[is_rough]
        cells = _Cells.of(term, *halves(rough.low, rough.high), np.tile(rough.label, 2))
    return np.vstack([part.mass for part in done]), np.vstack([part.terms for part in done])


def _is_rough(cells: _Cells, typical: float) -> Flags:
    # With the nodes first, NumPy reduces whole rows at a time, which is many times faster.
    mass, terms = np.ascontiguousarray(cells.mass.T), np.ascontiguousarray(cells.terms.T)
    total, top, bottom = mass.sum(axis=0), terms.max(axis=0), terms.min(axis=0)
    chord = (terms[0] + terms[-1]) / 2
    tilt = np.abs((mass * terms).sum(axis=0) - total * chord)
    bend = total * np.abs(terms[_MIDDLE] - chord)
    varies = (top - bottom > _FLAT * top) & (top > _LEAST_TERM)
    is_uneven = varies & (tilt + bend > _CDF_ERROR * (top - bottom))
    is_inexact = np.abs(_OVER_SIMPSON @ mass) > _MASS_ERROR
    is_wide = (top > _TAIL_RATIO * np.maximum(bottom, typical)) & (total > _TAIL_MASS)
    middle = (cells.low + cells.high) / 2
    can_split = (cells.low < middle) & (middle < cells.high)
    return np.asarray((is_uneven | is_inexact | is_wide) & can_split)


def _atoms(mass: Floats, terms: Floats, levels: Floats) -> tuple[Atoms, Flags]:
    """The mass at each level, and which cells are at none."""
    bottom, top = terms.min(axis=1), terms.max(axis=1)
    index = np.searchsorted(levels * (1 + SAME), top).clip(max=len(levels) - 1)
    is_at = np.maximum(top - levels[index], levels[index] - bottom) <= SAME * levels[index]
    masses = totals(index[is_at], mass[is_at].sum(axis=1), len(levels))
    return Atoms(levels[masses > 0], masses[masses > 0]), ~is_at


def _segments(mass: Floats, terms: Floats) -> Segments:
    total, top = mass.sum(axis=1), np.maximum(terms.max(axis=1), _LEAST_TERM)
    shares, relative = mass / total[:, None], terms / top[:, None]
    mean = np.vecdot(shares, relative)
    half = np.sqrt(3 * np.vecdot(shares, (relative - mean[:, None]) ** 2))
    # A far cell that was too light to refine must not reach under the least term.
    room = mean - np.where(total < _MASS_ERROR, relative.min(axis=1), 0)
    half = np.maximum(np.minimum(half, room), 1e-15)
    return Segments(top * np.maximum(mean - half, 0), top * (mean + half), total)
