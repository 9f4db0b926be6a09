"""The proposal in d dimensions: a mixture of tilts, each with a table of cells along the score."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import optimize

from iwstats._engine import proposal, tabulation
from iwstats._engine.columns import expand
from iwstats._engine.fitting import MIDDLE, Cells
from iwstats._engine.integrands import Integrand
from iwstats._engine.tilt import Tilt
from iwstats._kernels import tilted
from iwstats._kernels.alias import alias_table
from iwstats._kernels.space import CURVATURE, LOG_WEIGHT, MAX_LOG_WEIGHT
from iwstats.arrays import Floats, Indices
from iwstats.definitions.losses import Loss

_RUNGS = (0.4, 0.8)  # the mean log weights of the ladder's tilts, as shares of its top
_HIGHEST_POWER = 1e6  # past it, rounding takes the digits of a tilt's density
_NO_DENSITY = -1e300  # finite, so that differences of logarithms are never NaN
_GUIDED = 6.0  # the spreads of the score within which a search is quick
_GUIDE_STEPS = 2**14  # about twice as many as there are edges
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
    cells_of = partial(_tabulated, form, loss, gain)
    shares = proposal.order_shares(orders)

    # Where the weights hardly vary, the target's cells also hold each central moment of the loss.
    # They get half of every moment's share, and the moment's own tilt gets the other half.
    tilt, cells = cells_of(power=1, loss_powers=[0, *orders], order=1 if 1 in orders else None)
    risk = np.exp(cells.log_mass) @ cells.node_loss[MIDDLE]
    wide = proposal.following_moments(cells.log_mass, cells.node_loss, risk, orders) / 2
    wide += proposal.TARGET_SHARE * proposal.following(cells.log_mass)
    # The mean's own tilt is the target.
    wide += shares.pop(1, 0) / 2 * proposal.following(Integrand(0, 1).of(cells))
    parts = [TiltCells(tilt, cells, wide)]

    for order, share in shares.items():
        tilt, cells = cells_of(power=order, loss_powers=[order], order=order)
        wide = share / 2 * proposal.following(Integrand(0, order).of(cells))
        parts.append(TiltCells(tilt, cells, wide))

    tilt, cells = cells_of(power=0)
    wide = proposal.following_losses(cells.log_mass, cells.node_loss)
    parts.append(TiltCells(tilt, cells, wide))

    for rung in _RUNGS:
        if power := _power_for(form, rung * proposal.LADDER_TOP):
            tilt, cells = cells_of(power=power)
            wide = proposal.LADDER_SHARE / len(_RUNGS) * proposal.following(cells.log_mass)
            parts.append(TiltCells(tilt, cells, wide))
    return parts


def _tabulated(
    form: Floats,
    loss: Loss,
    gain: float,
    power: float,
    loss_powers: Sequence[int] = (0,),
    order: int | None = None,
) -> tuple[Tilt, Cells]:
    """One tilt and its cells. They must reach the moment of any `order`."""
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
    return tilt, cells[usable]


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

    guide, guide_start, guide_step = _guide(edges, *parts[0].tilt.bulk)
    # Each field of the laws becomes an array with a row for each tilt.
    by_field = zip(*(part.tilt.law for part in parts), strict=True)
    return tilted.Proposal(
        alias=alias_table(np.append(rest, wide)),
        tilts=np.append(0, tilts),
        labels=after_source(cells.label),
        cubics=after_source(cells.x.T),
        ends=after_source(np.column_stack([cells.left, np.nextafter(cells.right, -np.inf)])),
        conditionals=tilted.Conditionals(*map(np.array, by_field)),
        thresholds=np.array([part.tilt.threshold for part in parts]),
        powers=np.array(powers),
        edges=np.append(edges, np.inf),
        heights=heights.reshape(-1, len(parts)),
        guide=guide,
        guide_start=guide_start,
        guide_step=guide_step,
    )


def _guide(edges: Floats, centre: float, spread: float) -> tuple[Indices, float, float]:
    """The number of edges under each point of an even grid, and that grid's start and step."""
    reach = _GUIDED * spread
    grid, step = np.linspace(centre - reach, centre + reach, _GUIDE_STEPS, retstep=True)
    # A hundredth of a step covers the rounding of a point's position.
    guide = np.searchsorted(edges, grid - step / 100)
    guide[0] = 0
    return guide, grid[0], float(step)
