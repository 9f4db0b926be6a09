"""What a table must be accurate for, and how much of that each cell holds."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from iwstats._engine.fitting import NODES, Cells, Spans
from iwstats._engine.line import Values
from iwstats.arrays import Floats

_LOG_RAREST_LABEL = -700.0  # a rarer label cannot show in a moment that a float can hold


class Integrand(NamedTuple):
    """The source's density times weight^weight_power · loss^loss_power."""

    weight_power: int
    loss_power: int

    def at(self, values: Values) -> Floats:
        """Its logarithm. The densities enter apart, since their ratio is noise far out."""
        logs = values.log_label.copy()
        if self.weight_power != 1:
            logs += (1 - self.weight_power) * values.log_source
        if self.weight_power:
            logs += self.weight_power * values.log_target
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


class Ledger:
    """For each integrand, the mass in finished cells and the mass that no cell represents.

    All masses are logarithms, with a row for each integrand.
    """

    def __init__(self, integrands: Sequence[Integrand]) -> None:
        self.integrands = integrands
        self._settled = np.full((len(integrands), 2), -np.inf)  # a column for each label
        self._missed = np.full(len(integrands), -np.inf)

    def appraise(self, spans: Spans, values: Values) -> tuple[Floats, Floats]:
        """A low guess at each cell's masses, and a high guess at the log of its largest share.

        A variance can rest on a rare label alone, so each label counts as a whole of its own.
        """
        least, most = _mass_bounds(np.array([each.at(values) for each in self.integrands]), spans)
        wholes = np.logaddexp(self._settled, _by_label(least, spans))
        wholes = np.maximum(wholes, wholes.max(axis=1, keepdims=True) + _LOG_RAREST_LABEL)
        log_shares = most - wholes[:, (spans.label > 0).astype(int)]
        return least, np.minimum(np.fmax.reduce(log_shares, initial=-np.inf), 0)

    def settle(self, log_masses: Floats, spans: Spans) -> None:
        self._settled = np.logaddexp(self._settled, _by_label(log_masses, spans))

    def miss(self, log_masses: Floats) -> None:
        self._missed = np.logaddexp(self._missed, np.logaddexp.reduce(log_masses, axis=1))

    def log_missed(self) -> dict[Integrand, float]:
        return dict(zip(self.integrands, self._missed.tolist(), strict=True))


def _mass_bounds(logs: Floats, spans: Spans) -> tuple[Floats, Floats]:
    """A low and a high guess at the masses, from the integrands at the nodes."""
    gaps = np.diff(NODES, axis=0)
    least = (np.minimum(logs[:, 1:], logs[:, :-1]) + np.log(gaps)).max(axis=1)
    # A peak between two nodes can stand above both, by as much as the curvature allows.
    bends = np.diff(np.diff(logs, axis=1) / gaps, axis=1) / (NODES[2:] - NODES[:-2])
    bends = np.where(np.isfinite(bends), bends, 0)
    hidden = np.maximum(-bends.min(axis=1), 0) * (gaps.max() / 2) ** 2
    log_width = np.log(spans.width)
    return least + log_width, logs.max(axis=1) + hidden + log_width


def _by_label(log_masses: Floats, spans: Spans) -> Floats:
    sums = [np.logaddexp.reduce(log_masses[:, spans.label == y], axis=1) for y in (-1, 1)]
    return np.column_stack(sums)
