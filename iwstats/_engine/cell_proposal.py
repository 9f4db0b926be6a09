"""The proposal in one dimension: a table of cells that follows each moment's own integrand."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import special

from iwstats._engine import proposal
from iwstats._engine.sources import GaussianSource, Source, UnivariateSource
from iwstats._engine.streams import BOOST, CHOICE, Streams
from iwstats._kernels import blocks, boosting, weighing
from iwstats.arrays import Floats

# Cells get the square root of their share of a moment. That doubles a Gaussian's variance and
# halves a power tail's exponent, which bounds the statistic and suits other estimators too.
_TEMPER = 0.5
_NO_DENSITY = -1e300  # finite, so that differences of logarithms are never NaN


def _octave_edges(centre: float, scale: float, octaves: int) -> Floats:
    octave, step = np.divmod(np.arange(octaves * boosting.OCTAVE_CELLS + 1), boosting.OCTAVE_CELLS)
    u = boosting.OCTAVE_START * (np.ldexp(1 + step / boosting.OCTAVE_CELLS, octave) - 1)
    return np.asarray(centre + scale * np.concatenate([-u[:0:-1], u]))


def _univariate_edges(source: UnivariateSource) -> Floats:
    """Octaves out from the target's middle, and in towards any end of its support."""
    target = source.problem.target_domain.univariate
    lower, centre, upper = target.ppf([0.25, 0.5, 0.75])
    low, high = target.support()
    parts = [_octave_edges(centre, upper - lower, 128)]
    for end in filter(np.isfinite, (low, high)):
        gaps = (centre - end) * np.exp2(-np.arange(7600) / 8)
        parts.append(end + gaps[np.abs(gaps) > 1e-12 * abs(end) + 1e-290])
    edges = np.unique(np.concatenate(parts))
    return np.asarray(edges[(edges > low) & (edges < high)])


def _cell_maxima(values: Floats) -> Floats:
    """From values at edges and midpoints in turn, along the last axis."""
    ends = np.maximum(values[..., :-1:2], values[..., 2::2])
    return np.asarray(np.maximum(ends, values[..., 1::2]))


def _tempered(log_masses: Floats, usable: NDArray[np.bool_]) -> Floats:
    log_masses = np.where(usable, log_masses, -np.inf)
    relative = log_masses - max(log_masses.max(), _NO_DENSITY)
    return _normalized(np.where(relative > -proposal.CUT, np.exp(_TEMPER * relative), 0.0))


def _normalized(masses: Floats) -> Floats:
    return masses / (masses.sum() or 1.0)


def _check_reach(log_masses: Floats, usable: NDArray[np.bool_], order: int) -> None:
    """A moment is out of reach if it has not died away in the last usable cells."""
    if not usable.any():
        raise proposal.OutOfReach(order)
    log_masses = np.fmax(np.fmax.reduce(log_masses), -np.inf)
    masses = _normalized(np.exp(log_masses[usable] - max(log_masses[usable].max(), _NO_DENSITY)))
    around = np.pad(usable, 1)
    last = ~(around[:-2] & around[2:])[usable]
    beyond = log_masses[~usable & np.isfinite(log_masses)]
    if (
        boosting.OCTAVE_CELLS * masses[last].sum() > proposal.NEGLIGIBLE
        or (beyond > log_masses[usable].max() + np.log(proposal.NEGLIGIBLE)).any()
    ):
        raise proposal.OutOfReach(order)


def _cell_probabilities(source: Source, edges: Floats, orders: Sequence[int]) -> Floats:
    """Two rows: each cell's probability with its natural labels, and with a fair coin."""
    x = np.repeat(edges, 2)[:-1]
    x[1::2] += np.diff(edges) / 2
    features = source.features(x[None])
    log_weight, log_source = features[weighing.LOG_WEIGHT], features[weighing.LOG_SOURCE]
    signal = features[weighing.SIGNAL]
    likely = np.where(signal > 0, np.inf, -np.inf)
    loss = [weighing.weigh(features, noise, source.loss_code)[1] for noise in (likely, -likely)]
    log_terms = log_weight + np.log(loss)
    log_joint = log_source + special.log_ndtr([np.abs(signal), -np.abs(signal)])
    log_widths = np.log(np.diff(edges))
    usable = _cell_maxima(np.maximum(log_weight, log_terms.max(axis=0))) < proposal.MAX_LOG_WEIGHT

    probabilities = np.zeros((2, len(edges) - 1))
    for order, share in zip(orders, proposal.order_shares(orders), strict=True):
        log_masses = _cell_maxima(log_joint + order * log_terms) + log_widths
        _check_reach(log_masses, usable, order)
        probabilities += share * _tempered(log_masses, usable)
    log_target = _cell_maxima(log_source + log_weight) + log_widths
    probabilities[0] += proposal.TARGET_SHARE * _tempered(log_target, usable)
    rungs = np.abs(np.diff(np.clip(log_weight[::2], 0, proposal.LADDER_TOP)))
    probabilities[0] += proposal.LADDER_SHARE * _normalized(np.where(usable, rungs, 0.0))
    if not probabilities.any():
        raise proposal.OutOfReach(1)
    return _normalized(probabilities)


class TableProposal(proposal.Proposal):
    """Uniform within each cell. The moments of 0-1 and hinge loss rest on rare wrong labels,
    so a cell may draw its label by a fair coin."""

    def __init__(self, source: Source, orders: Sequence[int], share: float) -> None:
        super().__init__(share)
        self.source = source
        if isinstance(source, GaussianSource):
            scale = 1 / float(source.stretch[0])
            self.grid = -float(source.offset[0]) * scale, scale
            self.edges = _octave_edges(*self.grid, 32)
        else:
            assert isinstance(source, UnivariateSource)
            self.edges = _univariate_edges(source)
        with np.errstate(all="ignore"):
            probabilities = _cell_probabilities(source, self.edges, orders)
            log_densities = np.log(share * probabilities) - np.log(np.diff(self.edges))
        # A first and a last row stand for all that lies outside the edges.
        table = np.pad(log_densities.T, ((1, 1), (0, 0)), constant_values=-np.inf)
        self.table = np.ascontiguousarray(np.fmax(table, _NO_DENSITY))
        fair, cell = np.nonzero(probabilities)
        slots = np.column_stack([self.edges[cell], self.edges[cell + 1], fair])
        self.aliases = *boosting.alias_table(probabilities[fair, cell]), slots

    def boost(self, streams: Streams, points: Floats) -> tuple[Floats, Floats]:
        source, table, share = self.source, self.table, self.share
        numbers = streams.number(CHOICE), streams.number(BOOST)
        fair = boosting.redraw(points, streams.key, numbers, share, self.aliases)
        if isinstance(source, GaussianSource):
            return points, blocks.boost_line(
                points, source.form, source.loss_code, fair, self.grid, table, share
            )
        features, cells = source.features(points), np.searchsorted(self.edges, points[0], "right")
        ratios = boosting.table_log_ratios(features, points[1], fair, cells, table, share)
        return weighing.weigh(features, points[1], source.loss_code), ratios
