"""The proposal in d dimensions: a mixture of tilts, each with a table of cells along the score."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import optimize

from iwstats._engine import proposal, tabulation
from iwstats._engine.columns import expand
from iwstats._engine.fitting import MIDDLE, Cells
from iwstats._engine.integrands import SOURCE, Integrand
from iwstats._engine.tilt import Tilt
from iwstats._kernels import tilted
from iwstats._kernels.alias import alias_table
from iwstats._kernels.space import CURVATURE, LOG_WEIGHT, MAX_LOG_WEIGHT
from iwstats.arrays import Floats
from iwstats.definitions.losses import Loss

_RUNGS = (0.4, 0.8)  # the mean log weights of the ladder's tilts, as shares of its top
_HIGHEST_POWER = 1e6  # past it, rounding takes the digits of a tilt's density
_NO_DENSITY = -1e300  # finite, so that differences of logarithms are never NaN
_GUIDED = 6.0  # the spreads of the score within which a search is quick
_GUIDE_STEPS = 16384
_ENDLESS = (-np.inf, np.inf)


class TiltCells(NamedTuple):
    """One tilt's cells, and their probabilities in the wide distribution."""

    tilt: Tilt
    cells: Cells
    wide: Floats


@np.errstate(all="ignore")
def wide_distribution(
    form: Floats, loss: Loss, gain: float, orders: Sequence[int]
) -> list[TiltCells]:
    """The tilt of power k for each moment, those of the target and the source, and the ladder's."""

    tabulated = partial(_tabulated, form, loss, gain)
    # Where the weights hardly vary, the target's cells also hold each central moment of the loss.
    # They get half of every moment's share, and the moment's own tilt gets the other half.
    target = tabulated(1, [0, *orders], 1 if 1 in orders else None)
    cells = target.cells
    risk = np.exp(cells.log_mass) @ cells.node_loss[MIDDLE]
    target.wide[:] = proposal.following_moments(cells.log_mass, cells.node_loss, risk, orders) / 2
    target.wide[:] += proposal.TARGET_SHARE * proposal.following(cells.log_mass)
    parts = [target]
    for order, share in proposal.order_shares(orders).items():
        if order > 1:
            parts.append(tabulated(order, [order], order))
        own = parts[-1] if order > 1 else target
        own.wide[:] += share / 2 * proposal.following(Integrand(0, order).of(own.cells))
    source = tabulated(0, [0], None)
    source.wide[:] = proposal.following_losses(source.cells.log_mass, source.cells.node_loss)
    parts.append(source)
    for power in filter(None, (_power_for(form, rung * proposal.LADDER_TOP) for rung in _RUNGS)):
        rung = tabulated(power, [0], None)
        rung.wide[:] = (
            proposal.LADDER_SHARE / len(_RUNGS) * proposal.following(SOURCE.of(rung.cells))
        )
        parts.append(rung)
    return parts


def _tabulated(
    form: Floats,
    loss: Loss,
    gain: float,
    power: float,
    loss_powers: Sequence[int],
    order: int | None,
) -> TiltCells:
    """One tilt's cells, as yet without probability. They must reach the moment of any `order`."""
    tilt = Tilt.of(form, power)
    if tilt is None:
        raise proposal.OutOfReach(order or 1)
    line = tilt.line(loss, gain)
    table = tabulation.tabulate(line, [Integrand(0, k) for k in loss_powers])
    cells = table.cells
    usable = tilt.highest_log_weights(cells.x[0], cells.label) < MAX_LOG_WEIGHT
    if order:
        moment = Integrand(0, order)
        beyond = proposal.following(moment.of(cells), temper=1.0)[~usable].sum()
        if beyond > proposal.NEGLIGIBLE or not table.reaches(moment, line.centre, _ENDLESS):
            raise proposal.OutOfReach(order)
    return TiltCells(tilt, cells[usable], np.zeros(usable.sum()))


def _power_for(form: Floats, log_weight: float) -> float | None:
    """The power whose tilt has this mean log weight, or None if no weights are so large."""
    linear, curvature = form[LOG_WEIGHT, :-1], form[CURVATURE, :-1]

    def excess(power: float) -> float:
        variances = 1 / (1 - 2 * power * curvature)
        means = power * linear * variances
        mean = form[LOG_WEIGHT, -1] + linear @ means + curvature @ (means**2 + variances)
        return float(mean - log_weight)

    # Just under the power at which a variance becomes infinite.
    highest = (1 - 1 / _HIGHEST_POWER) / max(2 * curvature.max(), 1 / _HIGHEST_POWER)
    return float(optimize.brentq(excess, 0, highest)) if excess(highest) > 0 else None


@np.errstate(divide="ignore")
def mixture(parts: list[TiltCells], share: float) -> tilted.Proposal:
    """The proposal that gives this share of the points to the wide distribution."""
    wide = share * proposal.normalized(np.concatenate([part.wide for part in parts]))
    tilts = np.repeat(np.arange(len(parts)), [len(part.wide) for part in parts])[wide > 0]
    cells = Cells.join([part.cells for part in parts])[wide > 0]
    wide = wide[wide > 0]
    rest = 1 - wide.sum()

    edges = np.union1d(cells.left, cells.right)
    heights = np.full((len(edges) + 1, 2, len(parts)), _NO_DENSITY)
    # Other tilts' edges cut a cell into several intervals, which all have its height.
    first, stop = np.searchsorted(edges, [cells.left, cells.right], side="right")
    cell, position = expand(stop - first)
    side = (cells.label > 0).astype(int)
    log_heights = np.log(wide) - cells.log_mass
    heights[first[cell] + position, side[cell], tilts[cell]] = log_heights[cell]
    # The source itself is a tilt of power 0, and so adds to the one that there is.
    powers = [float(part.tilt.power) for part in parts]
    of_source = heights[..., powers.index(0)]
    np.logaddexp(of_source, np.log(rest), out=of_source)

    def after_source(values: Floats) -> Floats:
        return np.ascontiguousarray(np.insert(values, 0, 0, axis=0))

    centre, spread = parts[0].tilt.bulk
    reach = _GUIDED * spread
    grid, step = np.linspace(centre - reach, centre + reach, _GUIDE_STEPS, retstep=True)
    # A hundredth of a step covers the rounding of a point's position.
    guide = np.searchsorted(edges, grid - step / 100)
    guide[0] = 0
    return tilted.Proposal(
        alias=alias_table(np.append(rest, wide)),
        tilts=np.append(0, tilts),
        labels=after_source(cells.label),
        cubics=after_source(cells.x.T),
        ends=after_source(np.column_stack([cells.left, np.nextafter(cells.right, -np.inf)])),
        conditionals=tilted.Conditionals(
            *map(np.array, zip(*(p.tilt.law for p in parts), strict=True))
        ),
        thresholds=np.array([part.tilt.threshold for part in parts]),
        powers=np.array(powers),
        edges=np.append(edges, np.inf),
        heights=heights.reshape(-1, len(parts)),
        guide=guide,
        guide_start=grid[0],
        guide_step=float(step),
    )
