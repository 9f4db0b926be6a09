"""The points of a problem in one dimension, as quadrature nodes and as the law of their terms."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from iwstats.arrays import Flags, Floats
from iwstats.definitions.domains import Domain
from iwstats.definitions.losses import LABELS
from iwstats.theory.quadrature import LOBATTO, lobatto, log_integral, panels, subdivide
from iwstats.theory.sums.laws import Law
from iwstats.theory.term import Nodes, Points
from iwstats.theory.univariate.cells import law_of
from iwstats.theory.univariate.ladders import Ladder, ladders, panel_ends
from iwstats.theory.univariate.term import UnivariateTerm

# Near a level, the log weight may change by this much on one panel.
_STEEPEST = 3.0
# A level's neighbourhood in ln w. Under it exp(-w / level) is 1, and over it 0.
_UNDER, _OVER = 22.0, 4.0
# Log weights further than this under the usual one are drawn in, so that they keep their digits.
# Their order stays, and two of them are almost never near enough for more than that to matter.
_DEEPEST = 1e7
_PROBES = lobatto(3, inset=1e-9)  # a panel's ends and middle
_LOG_LARGEST_LOSS = 700.0  # a larger loss would overflow
_LOG_NO_MASS = -2000.0  # no loss that fits in float64 makes up for so small a mass


@dataclass(frozen=True, eq=False)
class LinePoints(Points):
    term: UnivariateTerm

    @cached_property
    def law(self) -> Law:
        return law_of(self.term)

    def nodes(self, near: Floats | None = None) -> Nodes:
        low, high = self._panels
        if near is not None:
            low, high = subdivide(low, high, partial(self._steep, near))
        x, widths = (array.ravel() for array in panels(low, high))
        source, log_weight = self.term.densities(x)
        inner = np.array([x, source + np.log(widths), log_weight])
        x, log_mass, log_weight = np.hstack([inner, self._slivers])
        label, log_loss = self.term.given(x, LABELS[:, None])
        log_mass = log_mass + label
        log_weight = np.broadcast_to(self._relative(log_weight), log_mass.shape)
        held = (log_mass > _LOG_NO_MASS) & (log_loss < _LOG_LARGEST_LOSS)
        loss = self.term.loss.unit * np.exp(log_loss[held])
        return Nodes.sorted(log_mass[held], log_weight[held], loss)

    def _relative(self, log_weight: Floats) -> Floats:
        depth = self._usual_log_weight - log_weight
        return np.where(depth > _DEEPEST, -_DEEPEST * (1 + np.log(depth / _DEEPEST)), -depth)

    @cached_property
    def _ladders(self) -> list[Ladder]:
        return ladders(self.term.source, self.term.source, self.term.target.poles)

    @cached_property
    def _slivers(self) -> Floats:
        """The place, log mass and log weight of what lies between each ladder and its pole."""
        found = []
        for ladder in self._ladders:
            source, target = (
                ladder.log_mass_beyond(domain) for domain in (self.term.source, self.term.target)
            )
            found.append([ladder.x[-1], source, target - source])
        return np.transpose(found)

    @cached_property
    def _usual_log_weight(self) -> float:
        log_weight = self.term.densities(self.term.source.landmarks)[1]
        centre, spread = self.term.source.bulk
        inside = np.abs(self.term.source.landmarks - centre) <= spread
        usual = log_weight[inside & np.isfinite(log_weight)]
        return float(usual.max()) if len(usual) else 0.0

    @cached_property
    def _panels(self) -> tuple[Floats, Floats]:
        """Panels that resolve both densities, with and without the loss."""
        term = self.term
        low, high = panel_ends(self._ladders, term.breaks)
        cuts = [term.breaks]
        for domain in term.source, term.target:
            for power in 0, 1, 3:

                def log_f(x: Floats, domain: Domain = domain, power: int = power) -> Floats:
                    label, log_loss = term.given(x, LABELS[:, None, None])
                    loss = np.logaddexp(*label + power * log_loss) if power else 0
                    return np.fmax(domain.logpdf(x) + loss, -np.inf)

                cuts.append(log_integral(log_f, low, high)[1])
        low, high = panel_ends(self._ladders, np.concatenate(cuts))
        x, widths = panels(low, high, LOBATTO)
        held = (np.log(widths) + term.source.logpdf(x) > _LOG_NO_MASS).any(axis=1)
        return low[held], high[held]

    def _steep(self, levels: Floats, low: Floats, high: Floats) -> tuple[Flags, Floats]:
        """Which panels have a weight that changes fast near a level, and the ends of them all."""
        log_weight = self._relative(self.term.densities(panels(low, high, _PROBES)[0])[1])
        least, most = log_weight.min(axis=1), log_weight.max(axis=1)
        first, last = np.searchsorted(levels, [least - _OVER, most + _UNDER])
        return (most - least > _STEEPEST) & (first < last), np.array([low, high])
