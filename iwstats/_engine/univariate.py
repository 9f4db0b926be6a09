"""Drawing from any one-dimensional problem, by a table that comes from its densities alone."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from iwstats._engine import poles, proposal, tabulation
from iwstats._engine.cells import CellUrn
from iwstats._engine.drawer import Drawer, Urn
from iwstats._engine.fitting import MIDDLE, Cells
from iwstats._engine.integrands import SOURCE, TARGET, Integrand
from iwstats._engine.line import Line
from iwstats._engine.rejection import RejectionUrn
from iwstats._kernels.cells import inputs
from iwstats.arrays import Floats, Indices
from iwstats.definitions.domains import Domain
from iwstats.definitions.losses import Loss

_MOST_MISSING = 1e-6  # of the source's probability, beyond which its table is refused
_COARSEST_FLOATS = 1e-3  # their spacing, in spreads of the source


class UnivariateDrawer(Drawer):
    """Tabulates on first use, and keeps each table for as long as the problem lives."""

    def __init__(self, source: Domain, target: Domain, loss: Loss, theta: float, slope: float):
        self.source, self.target_domain = source, target
        centre, spread = source.bulk
        self.line = Line(
            source.logpdf,
            target.logpdf,
            loss,
            gain=theta,
            slope=slope,
            centre=centre,
            spread=spread,
            landmarks=np.union1d(source.landmarks, target.landmarks),
            poles=(*source.poles, *target.poles),
            support=source.support,
        )
        self._boosted: dict[tuple[int, ...], tuple[Cells, Floats]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        # The tables stay behind. An executor is sent the one that it needs, in its urn.
        line = self.line
        return type(self), (self.source, self.target_domain, line.loss, line.gain, line.slope)

    @cached_property
    def _direct(self) -> "LineUrn":
        cells = self._tabulate([SOURCE]).cells
        return LineUrn(_as_probabilities(cells, self.source))

    @cached_property
    def _target(self) -> "LineUrn":
        target = self.target_domain
        return UnivariateDrawer(target, target, self.line.loss, theta=0.0, slope=0.0).direct()

    def direct(self) -> "LineUrn":
        return self._direct

    def target(self) -> "LineUrn":
        return self._target

    def boosted(self, orders: Sequence[int], share: float) -> "LineUrn":
        orders = tuple(orders)
        if orders not in self._boosted:
            self._boosted[orders] = self._tabulate_wide(orders)
        return LineUrn(*self._boosted[orders], share)

    def balanced(self) -> Urn:
        source, target = self.source.gaussian, self.target_domain.gaussian
        if not (source and target):
            return super().balanced()
        return RejectionUrn(source, target, self.line.loss, self.line.gain, self.line.slope)

    @cached_property
    def _caps(self) -> list[poles.Cap]:
        return list(poles.caps(self.line, self.source, self.target_domain))

    def _tabulate(self, integrands: list[Integrand], ladder: bool = False) -> tabulation.Table:
        gaps = tuple((min(cap.pole, cap.end), max(cap.pole, cap.end)) for cap in self._caps)
        parts = [tabulation.tabulate(replace(self.line, gaps=gaps), integrands, ladder=ladder)]
        for cap in self._caps:
            table = tabulation.tabulate(cap, integrands, ladder=ladder)
            parts.append(replace(table, cells=cap.placed(table.cells)))
        return tabulation.Table.join(parts)

    @np.errstate(all="ignore")
    def _tabulate_wide(self, orders: tuple[int, ...]) -> tuple[Cells, Floats]:
        """Cells that reach these moments, and the wide distribution on them."""
        moments = [Integrand(order, order) for order in orders]
        table = self._tabulate([SOURCE, TARGET, *moments], ladder=True)
        for order, moment in zip(orders, moments, strict=True):
            if not table.reaches(moment, self.target_domain.bulk[0], self.target_domain.support):
                raise proposal.OutOfReach(order)
        cells = _as_probabilities(table.cells, self.source)
        terms = np.exp(cells.node_log_weight) * cells.node_loss
        mean = np.exp(cells.log_mass + np.log(terms[MIDDLE])).sum()
        wide = proposal.following_moments(cells.log_mass, terms, mean, orders)
        wide += proposal.TARGET_SHARE * proposal.following(TARGET.of(cells))
        wide += proposal.following_losses(cells.log_mass, cells.node_loss)
        is_likely_label = cells.label * self.line.slope * (cells.left + cells.right) >= 0
        steps = tabulation.ladder_steps(cells.node_log_weight) * is_likely_label
        wide += proposal.LADDER_SHARE * proposal.normalized(steps)
        return cells, wide


class LineUrn(CellUrn):
    def __init__(self, cells: Cells, wide: Floats | None = None, share: float = 0.0) -> None:
        self.x = np.ascontiguousarray(cells.x.T)
        self.label, self.pole, self.side = cells.label, cells.pole, cells.side
        super().__init__(np.vstack([cells.weight_root, cells.loss]).T, cells.log_mass, wide, share)

    def inputs(self, cell: Indices, t: Floats) -> tuple[Floats, Floats]:
        x, y = out = np.empty((2, len(cell)))
        inputs(self.x, self.label, cell, t, out)
        if self.side.any():
            capped = np.flatnonzero(self.side[cell])
            x[capped] = poles.beside(self.pole[cell[capped]], self.side[cell[capped]], x[capped])
        return x[:, None], y


@np.errstate(all="ignore")
def _as_probabilities(cells: Cells, source: Domain) -> Cells:
    """The cells with masses that sum to 1, or an error if they were far from doing so."""
    total = np.exp(cells.log_mass).sum()
    centre, spread = source.bulk
    blur = np.spacing(abs(centre)) / spread
    if not (blur < _COARSEST_FLOATS and abs(total - 1) < _MOST_MISSING + blur):
        raise ValueError(
            f"problem cannot be sampled: over the points at which float64 can weigh it, "
            f"the density of {source.text} integrates to {total:.7g} and not to 1"
        )
    return replace(cells, log_mass=cells.log_mass - np.log(total))
