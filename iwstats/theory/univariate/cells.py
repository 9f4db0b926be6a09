"""The law of the term w ℓ in one dimension, from cells of x on which it is nearly uniform."""

import math
from functools import partial

import numpy as np

from iwstats.arrays import Flags, Floats
from iwstats.definitions.losses import LABELS
from iwstats.definitions.problem import UndecidedError
from iwstats.theory.quadrature import around, lobatto, panels, subdivide
from iwstats.theory.sums.laws import SAME, Atoms, Segments, totals
from iwstats.theory.sums.mixed import MixedLaw
from iwstats.theory.univariate.ladders import DOUBLINGS, RESOLVED
from iwstats.theory.univariate.term import UnivariateTerm

_FLAT = SAME / 10  # a term that varies by less on a cell is constant there
_LEAST_ATOM = 4e-6  # a lighter flat cell may be only the top of a smooth curve
_CDF_ERROR, _MASS_ERROR = 5e-7, 1e-12  # allowed to one cell
_LOST_MASS = 3e-6  # allowed to them all
# A sum of many terms rests on their far tail, so there a cell spans this ratio at most.
_TAIL_RATIO, _TAIL_MASS = 1.05, 1e-15
_NEGLIGIBLE = 1e-18  # a lighter cell is dropped
_LEAST_TERM, _LARGEST_TERM = 1e-300, 1e290  # so that their ratios and sums fit in float64
_HALVINGS = 0.5 ** np.arange(900)  # toward a pole, almost as near as float64 can come
_RULE, _MIDDLE = lobatto(5, inset=1e-10), 2  # the nodes of a cell, and the place of its centre
# Takes the masses at a cell's nodes to the gap between Lobatto's rule and Simpson's.
_OVER_SIMPSON = 1 - np.array([1, 0, 4, 0, 1]) / 3 / _RULE.weights


@np.errstate(all="ignore")
def law_of(term: UnivariateTerm) -> MixedLaw:
    """Each cell becomes an atom, or a segment with the term's mass, mean and variance on it."""
    low, high = _first_cells(term)
    coarse = [_at_nodes(term, y, low, high) for y in LABELS]
    coarse_mass, coarse_terms = np.concatenate(coarse, axis=-1)
    positive = coarse_mass * (coarse_terms > 0) + _LEAST_TERM
    typical = float(np.quantile(coarse_terms, 0.5, weights=positive, method="inverted_cdf"))

    fine = [subdivide(low, high, partial(_examine, term, y, typical)) for y in LABELS]
    cells = np.concatenate(fine, axis=-1)
    mass, terms = cells[..., cells[0].sum(axis=0) > _NEGLIGIBLE]
    if abs(mass.sum() - 1) > _LOST_MASS:
        raise UndecidedError(
            "the distribution cannot be decided: the source's density is too rough"
        )
    mass /= mass.sum()

    is_flat = np.ptp(coarse_terms, axis=0) <= _FLAT * coarse_terms[_MIDDLE]
    levels = coarse_terms[_MIDDLE, is_flat & (coarse_mass.sum(axis=0) > _LEAST_ATOM)]
    atoms, is_smooth = _atoms(mass, terms, np.unique(np.append(levels, 0.0)))

    # A term that still grows where the source's mass has run out has no bound.
    is_resolved = term.source.logpdf((low + high) / 2) > -RESOLVED
    far = coarse_terms[:, np.tile(is_resolved, len(LABELS))]
    largest = float(terms.max()) if far.max() <= 1.001 * terms.max() else math.inf
    support = float(min(terms.min(), far.min())), largest
    return MixedLaw(atoms, support, _segments(mass[:, is_smooth], terms[:, is_smooth]))


def _first_cells(term: UnivariateTerm) -> tuple[Floats, Floats]:
    """Their low and their high ends."""
    centre, spread = term.source.bulk
    outward = around(np.array([centre]), spread * DOUBLINGS)
    inward = around(np.array(term.source.poles), spread * _HALVINGS)
    ends = np.unique(np.concatenate([term.breaks, outward, inward]).clip(*term.source.support))
    return ends[:-1], ends[1:]


def _at_nodes(term: UnivariateTerm, y: float, low: Floats, high: Floats) -> Floats:
    """The masses and the terms for the label y, each with a row a node and a column a cell.

    With the nodes first, NumPy reduces whole rows at a time, which is many times faster.
    """
    x, widths = panels(low, high, _RULE)
    log_mass, size = term.parts(x, y)
    mass = np.nan_to_num(widths * np.exp(log_mass), posinf=0.0)
    terms = np.minimum(np.nan_to_num(term.loss.unit * np.exp(size)), _LARGEST_TERM)
    return np.array([mass.T, terms.T])


def _examine(
    term: UnivariateTerm, y: float, typical: float, low: Floats, high: Floats
) -> tuple[Flags, Floats]:
    """Which cells are too rough to be one segment, and `_at_nodes` of them all."""
    mass, terms = cells = _at_nodes(term, y, low, high)
    total, top, bottom = mass.sum(axis=0), terms.max(axis=0), terms.min(axis=0)
    chord = (terms[0] + terms[-1]) / 2
    tilt = np.abs((mass * terms).sum(axis=0) - total * chord)
    bend = total * np.abs(terms[_MIDDLE] - chord)
    varies = (top - bottom > _FLAT * top) & (top > _LEAST_TERM)
    is_uneven = varies & (tilt + bend > _CDF_ERROR * (top - bottom))
    is_inexact = np.abs(_OVER_SIMPSON @ mass) > _MASS_ERROR
    is_wide = (top > _TAIL_RATIO * np.maximum(bottom, typical)) & (total > _TAIL_MASS)
    return is_uneven | is_inexact | is_wide, cells


def _atoms(mass: Floats, terms: Floats, levels: Floats) -> tuple[Atoms, Flags]:
    """The mass at each level, and which cells are at none."""
    bottom, top = terms.min(axis=0), terms.max(axis=0)
    index = np.searchsorted(levels * (1 + SAME), top).clip(max=len(levels) - 1)
    is_at = np.maximum(top - levels[index], levels[index] - bottom) <= SAME * levels[index]
    masses = totals(index[is_at], mass[:, is_at].sum(axis=0), len(levels))
    return Atoms(levels[masses > 0], masses[masses > 0]), ~is_at


def _segments(mass: Floats, terms: Floats) -> Segments:
    total, top = mass.sum(axis=0), np.maximum(terms.max(axis=0), _LEAST_TERM)
    relative = terms / top
    mean = np.average(relative, axis=0, weights=mass)
    half = np.sqrt(3 * np.average((relative - mean) ** 2, axis=0, weights=mass))
    # A far cell that was too light to refine must not reach under the least term.
    room = mean - np.where(total < _MASS_ERROR, relative.min(axis=0), 0)
    half = np.maximum(np.minimum(half, room), 1e-15)
    return Segments(top * np.maximum(mean - half, 0), top * (mean + half), total)
