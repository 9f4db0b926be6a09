"""Cutting a line into cells that are fine enough wherever it matters.

What matters is given by integrands: the source's density times powers of the weight and the loss.
A cell that holds almost none of any is dropped, and the others are split until their cubics fit.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from iwstats._engine import fitting, proposal
from iwstats._engine.fitting import NODES, Cells, Spans
from iwstats._engine.line import Line, Values
from iwstats._kernels.space import MAX_LOG_WEIGHT
from iwstats.arrays import Flags, Floats, Indices

# Half of the errors that the docs promise, since the tests see only three points of a cell.
PROBABILITY_ERROR = 5e-10
RELATIVE_ERROR = 5e-8
_LOG_CUT = -44.0  # a smaller share of an integrand is under what a random word can pick
_LOG_RAREST_LABEL = -700.0  # a rarer label cannot show in a moment that a float can hold
_DEEPEST_LADDER = -1e8  # under this log density, rounding takes the weight's digits
_MOST_PARTS = 32  # into which one round splits a cell
_MOST_CELLS = 2**18  # beyond the first ones
_NARROWEST = 1e-300
_MOST_NOISE = 0.1  # the largest relative error that can pass for noise in a density


class Integrand(NamedTuple):
    """The source's density times weight^weight_power · loss^loss_power."""

    weight_power: int
    loss_power: int

    def at(self, values: Values) -> Floats:
        """Its logarithm. The densities enter apart, since their ratio is noise far out."""
        logs = values.log_label.copy()
        for power, factor in (
            (1 - self.weight_power, values.log_source),
            (self.weight_power, values.log_target),
        ):
            if power:
                logs += power * factor
        if self.loss_power:
            logs += self.loss_power * np.log(values.loss)
        return np.where(logs < np.inf, logs, -np.inf)

    def of(self, cells: Cells) -> Floats:
        """The logarithm of its mass in each cell, to within a small factor."""
        logs = cells.log_mass.copy()
        if self.weight_power:
            logs += self.weight_power * cells.node_log_weight.max(axis=0)
        if self.loss_power:
            logs += self.loss_power * np.log(cells.node_loss.max(axis=0))
        return logs


SOURCE, TARGET = Integrand(0, 0), Integrand(1, 0)


@dataclass(frozen=True)
class Table:
    """The cells of a line, and for each integrand the log of a mass that no cell represents."""

    cells: Cells
    log_missed: dict[Integrand, float]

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


@np.errstate(all="ignore")
def tabulate(line: Line, integrands: Sequence[Integrand], *, ladder: bool = False) -> Table:
    """Cells for these integrands and, with `ladder`, for all weights up to the ladder's top."""
    edges = line.edges()
    spans = Spans(
        np.tile(edges[:-1], 2), np.tile(edges[1:], 2), np.repeat([-1.0, 1.0], len(edges) - 1)
    )
    room = 4 * len(spans.left) + _MOST_CELLS
    parents, parent_errors = np.arange(len(spans.left)), np.full(len(spans.left), np.inf)
    finished: list[Cells] = []
    log_settled = np.full((len(integrands), 2), -np.inf)
    log_missed = np.full(len(integrands), -np.inf)
    while len(spans.left):
        values = line.values(spans.nodes(), spans.label)
        least, most = _mass_bounds(np.array([each.at(values) for each in integrands]), spans)
        log_share = _log_shares(most, np.logaddexp(log_settled, _by_label(least, spans)), spans)
        matters = log_share > _LOG_CUT
        log_terms = values.log_weight + np.log(np.maximum(values.loss, 1))
        overflows = ~(log_terms <= MAX_LOG_WEIGHT)
        wanted = (matters | ladder & _is_on_ladder(values)) & ~overflows.all(axis=0)
        log_missed = _add(log_missed, least[:, overflows.all(axis=0)])

        spans, values = spans[wanted], Values(*(array[:, wanted] for array in values))
        cells, errors = fitting.fit(line, spans, values)
        errors.relative[_is_noise(errors, parent_errors[parents[wanted]], parents[wanted])] = 0
        parts = _parts_needed(errors, np.minimum(log_share[wanted], 0), matters[wanted])
        fits = parts == 1
        room -= parts[~fits].sum()
        is_smallest = spans.width < np.maximum(16 * spans.resolution, _NARROWEST)
        stuck = ~fits & (is_smallest | (room < 0))
        cells.flatten(stuck)
        done, least = fits | stuck, least[:, wanted]
        usable = ~overflows[:, wanted].any(axis=0) & (cells.log_mass > -np.inf)
        is_misread = stuck & ~(np.ptp(log_terms[:, wanted], axis=0) < proposal.NEGLIGIBLE)
        log_missed = _add(log_missed, least[:, done & ~usable | is_misread])
        log_settled = np.logaddexp(log_settled, _by_label(least[:, done], spans[done]))
        finished.append(cells[done & usable])

        parent_errors = np.where(errors.drop <= fitting.STEEP, errors.relative, np.inf)[~done]
        spans, parents = _split(spans[~done], parts[~done])
    return Table(Cells.join(finished), dict(zip(integrands, log_missed.tolist(), strict=True)))


def _mass_bounds(logs: Floats, spans: Spans) -> tuple[Floats, Floats]:
    """Logs of a low and a high guess at each integrand's mass in each cell, from the nodes."""
    gaps = np.diff(NODES, axis=0)
    least = (np.minimum(logs[:, 1:], logs[:, :-1]) + np.log(gaps)).max(axis=1)
    # A peak between two nodes can stand this far above both.
    bends = np.diff(np.diff(logs, axis=1) / gaps, axis=1) / (NODES[2:] - NODES[:-2])
    bends = np.where(np.isfinite(bends), bends, 0)
    hidden = np.maximum(-bends.min(axis=1), 0) * (gaps.max() / 2) ** 2
    log_width = np.log(spans.width)
    return least + log_width, logs.max(axis=1) + hidden + log_width


def _add(log_totals: Floats, log_masses: Floats) -> Floats:
    return np.asarray(np.logaddexp(log_totals, np.logaddexp.reduce(log_masses, axis=1)))


def _by_label(log_masses: Floats, spans: Spans) -> Floats:
    """Each integrand's log total for the label -1 and for +1."""
    sums = [np.logaddexp.reduce(log_masses[:, spans.label == y], axis=1) for y in (-1, 1)]
    return np.column_stack(sums)


def _log_shares(log_masses: Floats, log_totals: Floats, spans: Spans) -> Floats:
    """Each cell's largest share of an integrand. A variance can rest on a rare label alone, so
    each label counts as a whole of its own."""
    floor = log_totals.max(axis=1, keepdims=True) + _LOG_RAREST_LABEL
    wholes = np.maximum(log_totals, floor)[:, (spans.label > 0).astype(int)]
    return np.asarray(np.fmax.reduce(log_masses - wholes, initial=-np.inf))


def ladder_steps(log_weight: Floats) -> Floats:
    """How much of the ladder each cell climbs, from the log weights at its nodes."""
    return np.asarray(np.ptp(np.clip(log_weight, 0, proposal.LADDER_TOP), axis=0))


def _is_on_ladder(values: Values) -> Flags:
    climbs = ladder_steps(values.log_weight) > proposal.NEGLIGIBLE
    is_likely_label = values.log_label.max(axis=0) >= np.log(0.5)
    return np.asarray(climbs & is_likely_label & (values.log_source.max(axis=0) > _DEEPEST_LADDER))


def _parts_needed(errors: fitting.Errors, log_share: Floats, matters: Flags) -> Indices:
    """Into how many parts to split each cell. Its errors go as the fourth power of its width."""
    place = np.where(errors.drop <= fitting.STEEP, errors.place * np.exp(log_share), 0)
    excess = np.maximum(errors.relative / RELATIVE_ERROR, place / PROBABILITY_ERROR)
    # A tenth more than the estimate, so that one round mostly does it.
    parts = np.where(excess <= 1, 1, 1.1 * excess**0.25)
    parts = np.maximum(parts, np.where(matters, errors.drop / fitting.STEEP, 0))
    return np.ceil(np.fmin(parts, _MOST_PARTS)).astype(np.int64)


def _is_noise(errors: fitting.Errors, parent_errors: Floats, parents: Indices) -> Flags:
    """Whether splitting failed to help most parts of a cell, as it does if a density is noisy.

    At a jump or a kink, only one part stays bad.
    """
    stalled = (errors.relative > np.maximum(parent_errors / 4, RELATIVE_ERROR)) & (
        errors.relative < _MOST_NOISE
    )
    stalled_share = np.bincount(parents, stalled)[parents] / np.bincount(parents)[parents]
    return np.asarray(stalled & (stalled_share > 0.5) & (errors.drop <= fitting.STEEP))


def _split(spans: Spans, parts: Indices) -> tuple[Spans, Indices]:
    """The parts of the cells, and the cell that each came from."""
    parents = np.repeat(np.arange(len(parts)), parts)
    whole = spans[parents]
    position = np.arange(len(parents)) - (np.cumsum(parts) - parts)[parents]
    fractions = np.array([position, position + 1]) / parts[parents]
    # A cell that spans orders of magnitude is split evenly in the logarithm.
    growth = whole.right / whole.left
    is_wide = (growth > 0) & (growth < np.inf) & (np.abs(np.log2(growth)) > 2)
    ends = np.where(is_wide, whole.left * growth**fractions, whole.left + fractions * whole.width)
    left, right = np.where(fractions == 1, whole.right, ends)
    return Spans(left, right, whole.label)[left < right], parents[left < right]
