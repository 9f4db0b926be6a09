"""Cutting a line into cells that are fine enough wherever it matters.

What matters is given by integrands: the source's density times powers of the weight and the loss.
A cell that holds almost none of any is dropped, and the others are split until their cubics fit.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from iwstats._engine import fitting, proposal
from iwstats._engine.columns import expand
from iwstats._engine.fitting import STEEP, Cells, Errors, Spans
from iwstats._engine.integrands import Integrand, Ledger
from iwstats._engine.line import Line, Values
from iwstats._kernels.space import MAX_LOG_WEIGHT
from iwstats.arrays import Flags, Floats, Indices

# Half of the errors that the docs promise, since the tests see only three points of a cell.
PROBABILITY_ERROR = 5e-10
RELATIVE_ERROR = 5e-8
_LOG_CUT = -44.0  # a smaller share of an integrand is under what a random word can pick
_DEEPEST_LADDER = -1e8  # under this log density, rounding takes the weight's digits
_MOST_PARTS = 32  # into which one round splits a cell
_MOST_CELLS = 2**18  # beyond the first ones
_FEWEST_ROUNDINGS = 16  # a cell of this width is not split
_LEAST_GAIN = 4  # halving a smooth cell gains 16, so a smaller gain than this has stalled
_MOST_NOISE = 0.1  # the largest relative error that can pass for noise in a density


@dataclass(frozen=True)
class Table:
    """The cells of a line, and the logarithm of each integrand's mass that they leave out."""

    cells: Cells
    log_missed: dict[Integrand, float]

    @classmethod
    def join(cls, parts: list["Table"]) -> "Table":
        missed = np.logaddexp.reduce([list(part.log_missed.values()) for part in parts])
        cells = Cells.join([part.cells for part in parts])
        return cls(cells, dict(zip(parts[0].log_missed, missed, strict=True)))

    def reaches(self, integrand: Integrand, centre: float, ends: tuple[float, float]) -> bool:
        """Whether the cells hold all of the integrand, which lies between these ends."""
        cells = self.cells[self.cells.node_log_weight.max(axis=0) > -np.inf]
        log_masses = integrand.of(cells)
        allowed = np.logaddexp.reduce(log_masses) + np.log(proposal.NEGLIGIBLE)
        if self.log_missed[integrand] > allowed or not len(log_masses):
            return False
        # In an endless tail it must have died away before the densities or the floats gave out.
        for end, edges in zip(ends, (-cells.left, cells.right), strict=True):
            last = edges == edges.max()
            distance = np.abs(cells.left[last] - centre)
            beyond = log_masses[last] + np.log(distance / cells.width[last])
            if np.isinf(end) and beyond.max() > allowed:
                return False
        return True


@dataclass(frozen=True)
class _Pending(Spans):
    """Cells yet to be fitted, each with the number and the error of the one that it came from."""

    parent: Indices
    parent_error: Floats


@np.errstate(all="ignore")
def tabulate(line: Line, integrands: Sequence[Integrand], *, ladder: bool = False) -> Table:
    """Cells for these integrands and, with `ladder`, for all weights up to the ladder's top."""
    pending, ledger, finished = _first_cells(line), Ledger(integrands), []
    room = _MOST_CELLS + _MOST_PARTS * len(pending.left)
    while len(pending.left):
        # Drop the cells that do not matter, and those that floats cannot weigh.
        values = line.values(pending.nodes(), pending.label)
        log_masses, log_share = ledger.appraise(pending, values)
        is_too_large = ~(_log_sizes(values) <= MAX_LOG_WEIGHT).any(axis=0)
        ledger.miss(log_masses[:, is_too_large])
        wanted = ((log_share > _LOG_CUT) | (ladder & _is_on_ladder(values))) & ~is_too_large
        pending, values = pending[wanted], values[wanted]
        log_masses, log_share = log_masses[:, wanted], log_share[wanted]

        # Fit the rest. One that fits badly and cannot be split is made flat.
        cells, errors = fitting.fit(line, pending, values)
        errors.relative[_is_noise(errors, pending)] = 0
        parts = _parts_needed(errors, log_share)
        room -= parts[parts > 1].sum()
        least_width = np.maximum(_FEWEST_ROUNDINGS * pending.resolution, line.narrowest)
        is_stuck = (parts > 1) & ((pending.width < least_width) | (room < 0))
        cells.flatten(is_stuck)

        # Keep those that are done, and split the others for the next round.
        is_done = (parts == 1) | is_stuck
        log_sizes = _log_sizes(values)
        is_usable = (log_sizes <= MAX_LOG_WEIGHT).all(axis=0) & (cells.log_mass > -np.inf)
        is_misread = is_stuck & ~(np.ptp(log_sizes, axis=0) < proposal.NEGLIGIBLE)
        ledger.miss(log_masses[:, (is_done & ~is_usable) | is_misread])
        ledger.settle(log_masses[:, is_done], pending[is_done])
        finished.append(cells[is_done & is_usable])
        # A steep cell was given a uniform x, so its error says nothing of its parts'.
        error = np.where(errors.drop <= STEEP, errors.relative, np.inf)
        pending = _split(pending[~is_done], parts[~is_done], error[~is_done])
    return Table(Cells.join(finished), ledger.log_missed())


def _first_cells(line: Line) -> _Pending:
    edges = line.edges()
    left, right = np.tile(edges[:-1], 2), np.tile(edges[1:], 2)
    label = np.repeat([-1.0, 1.0], len(edges) - 1)
    cells = _Pending(left, right, label, np.arange(len(left)), np.full(len(left), np.inf))
    for low, high in line.gaps:
        cells = cells[(cells.right <= low) | (high <= cells.left)]
    return cells


def _log_sizes(values: Values) -> Floats:
    """The logarithm of the weight, or of its product with the loss if that is larger."""
    return np.asarray(values.log_weight + np.log(np.maximum(values.loss, 1)))


def ladder_steps(log_weight: Floats) -> Floats:
    """How much of the ladder each cell climbs, from the log weights at its nodes."""
    return np.asarray(np.ptp(np.clip(log_weight, 0, proposal.LADDER_TOP), axis=0))


def _is_on_ladder(values: Values) -> Flags:
    climbs = ladder_steps(values.log_weight) > proposal.NEGLIGIBLE
    is_likely_label = values.log_label.max(axis=0) >= np.log(0.5)
    return np.asarray(climbs & is_likely_label & (values.log_source.max(axis=0) > _DEEPEST_LADDER))


def _parts_needed(errors: Errors, log_share: Floats) -> Indices:
    """Into how many parts to split each cell. Its errors go as the fourth power of its width."""
    place = np.where(errors.drop <= STEEP, errors.place * np.exp(log_share), 0)
    excess = np.maximum(errors.relative / RELATIVE_ERROR, place / PROBABILITY_ERROR)
    # A tenth more than the estimate, so that one round mostly does it.
    parts = np.where(excess <= 1, 1, 1.1 * excess**0.25)
    parts = np.maximum(parts, np.where(log_share > _LOG_CUT, errors.drop / STEEP, 0))
    return np.ceil(np.fmin(parts, _MOST_PARTS)).astype(np.int64)


def _is_noise(errors: Errors, pending: _Pending) -> Flags:
    """Whether splitting failed to help most parts of a cell, as it does if a density is noisy.

    At a jump or a kink, only one part stays bad.
    """
    least = np.maximum(pending.parent_error / _LEAST_GAIN, RELATIVE_ERROR)
    stalled = (least < errors.relative) & (errors.relative < _MOST_NOISE)
    parent = pending.parent
    stalled_share = np.bincount(parent, stalled)[parent] / np.bincount(parent)[parent]
    return np.asarray(stalled & (stalled_share > 0.5) & (errors.drop <= STEEP))


def _split(spans: Spans, parts: Indices, errors: Floats) -> _Pending:
    """Cut each cell into its number of parts."""
    parents, position = expand(parts)
    whole = spans[parents]
    fractions = np.array([position, position + 1]) / parts[parents]
    # A cell that spans orders of magnitude is split evenly in the logarithm.
    growth = whole.right / whole.left
    is_wide = (growth > 0) & (growth < np.inf) & (np.abs(np.log2(growth)) > 2)
    ends = np.where(is_wide, whole.left * growth**fractions, whole.left + fractions * whole.width)
    left, right = np.where(fractions == 1, whole.right, ends)
    return _Pending(left, right, whole.label, parents, errors[parents])[left < right]
