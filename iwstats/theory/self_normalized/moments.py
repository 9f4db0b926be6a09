"""The exact moments of the self-normalised estimate Σ w ℓ / Σ w, at any n.

Write 1 / S^k as ∫ t^(k-1) exp(-t S) dt / (k - 1)!, for S = Σ w. The n points then come apart, and
each moment of the estimate about a centre c is one integral over u = ln t, of products of

    a_j(u) = E_S[(t w (ℓ - c))^j exp(-t w)]
"""

import math
from dataclasses import dataclass

import numpy as np

from iwstats.arrays import Floats
from iwstats.definitions.problem import UndecidedError
from iwstats.theory.quadrature import GAUSS, LOBATTO, halves, log_sum, panels
from iwstats.theory.self_normalized.sketch import (
    WINDOW,
    PowerTail,
    Sketch,
    finite_orders,
    sums_from,
)
from iwstats.theory.term import Moments, Nodes, Points, Terms

# If every weight is zero the estimate is undefined. A chance under this is left out of account.
_NEVER = 1e-15
_TOLERANCE = 1e-8  # of one panel in u, relative to the moment
_MOST_PANELS = 2_000  # that are halved at once; more means that the halving does not settle
# A variance under this share of the mean square about the centre has lost too many digits.
_OFF_CENTRE, _MOST_CENTRES = 0.1, 4
_UNDERFLOWS = 1e-300  # a smaller mean loss is taken as 0
_LOG_LARGEST = 600  # only nodes of no weight pass this, where the source lacks a moment
_POWERS = np.arange(4.0)[:, None]
# Many nodes are gathered on a grid in ln w, by interpolation that is right to about 1e-10.
_GRID_STEP, _STENCIL = 1 / 64, np.arange(-2, 4)


@np.errstate(all="ignore")
def self_normalized_moments(terms: Terms, n: int) -> Moments:
    """The mean, variance and skewness of the self-normalised estimate from n points."""
    nodes = terms.points.nodes()
    if nodes.weightless**n > _NEVER:
        return Moments(math.nan, math.nan, math.nan)
    if n == 1:
        return terms.unweighted.moments(1)
    if np.ptp(nodes.loss) == 0:
        return Moments(float(nodes.loss[0]), 0.0, math.nan)
    sketch = Sketch(nodes, n)
    orders, tail = finite_orders(sketch, terms.unweighted)
    if not orders:
        return Moments(math.inf, math.nan, math.nan)
    mean, variance, skewness = _finite_moments(terms.points, sketch, orders, tail)
    if orders == 1:
        return Moments(mean, math.inf, math.nan)
    return Moments(mean, variance, skewness if orders == 3 else math.inf)


def _finite_moments(
    points: Points, sketch: Sketch, orders: int, tail: PowerTail | None
) -> tuple[float, float, float]:
    loss = sketch.nodes.loss
    parts = sketch.log_parts(1, 1.0)
    shares = np.exp(parts - log_sum(parts))
    centre, breaks = float(shares @ loss), sketch.breaks(orders)
    # The mean of a rare loss is far under its spread, and needs a tolerance of its own.
    mean_size = float(shares @ np.abs(loss))
    if mean_size < _UNDERFLOWS:
        return 0.0, 0.0, math.nan
    for _ in range(_MOST_CENTRES):
        unit = sketch.size(orders, loss - centre) or 1.0
        integrand = _Integrand(points, sketch.n, centre, unit, orders, tail)
        m1, m2, m3 = _integrate(integrand, breaks, mean_size / unit)
        centre += unit * m1
        variance = m2 - m1 * m1
        if orders == 1 or variance >= _OFF_CENTRE * m2:
            break
    else:  # a constant, seen from a rounded mean
        return float(centre), 0.0, math.nan
    third = m3 - m1 * (3 * variance + m1 * m1)
    return float(centre), float(unit * variance * unit), float(third / variance / np.sqrt(variance))


@dataclass(frozen=True, eq=False)
class _Integrand:
    """The densities in u of E D⁰, E D, E D² and E D³, for D = (estimate - centre) / unit."""

    points: Points
    n: int
    centre: float
    unit: float
    orders: int
    tail: PowerTail | None

    def __call__(self, u: Floats) -> tuple[Floats, Floats]:
        """The four densities, and the integral of the first from u on."""
        nodes = self.points.nodes(near=np.sort(-u.ravel()))
        if self.tail:
            nodes = self.tail.folded(nodes)
        log_a0, (plain, a1, a2, a3) = self._transforms(nodes, u.ravel())
        n = float(self.n)

        def others(taken: int) -> Floats:
            """The ways to pick that many points in order, times a₀ for each of the rest."""
            ways = math.prod(n - i for i in range(taken))
            return ways * (np.exp((n - taken) * log_a0) if n > taken else np.ones_like(log_a0))

        one, two, three = others(1), others(2), others(3)
        densities = np.array(
            [
                plain * one,
                a1 * one,
                a2 * one + a1 * two * a1,
                (a3 * one + 3 * a2 * two * a1 + a1 * three * a1 * a1) / 2,
            ]
        )
        densities[self.orders + 1 :] = 0
        return densities.reshape(4, *u.shape), others(0).reshape(u.shape)

    def _transforms(self, nodes: Nodes, u: Floats) -> tuple[Floats, Floats]:
        """ln a₀, and E_S[t w exp(-t w)] beside a₁, a₂ and a₃."""
        gaps = (nodes.loss - self.centre) / self.unit
        mass = np.exp(nodes.log_mass)
        # A mass can underflow where its product with a power of the loss does not.
        logs = nodes.log_mass + _POWERS[1:] * np.log(np.abs(gaps))
        table = np.vstack([mass, np.exp(np.minimum(logs, _LOG_LARGEST))])
        table[1::2] *= np.sign(gaps)
        log_weight, table = _gathered(nodes.log_weight, table)
        mass_under = nodes.weightless + np.append(0, table[0].cumsum())
        mass_over = sums_from(table[0])

        powers = np.maximum(_POWERS, 1)
        log_a0, found = np.empty(len(u)), np.empty((4, len(u)))
        # As t falls the window moves up the nodes. Those under it only shrink by powers of t.
        under, passed, previous = np.zeros(4), 0, u.max()
        for i in np.argsort(-u):
            start, stop = np.searchsorted(log_weight, np.subtract(WINDOW, u[i]))
            under *= np.exp(powers[:, 0] * (u[i] - previous))
            newly = slice(passed, start)
            under += np.vecdot(table[:, newly], np.exp(powers * (log_weight[newly] + u[i])))
            passed, previous = start, u[i]

            inside, tw = table[:, start:stop], np.exp(log_weight[start:stop] + u[i])
            damping = np.exp(-tw)
            once = tw * damping
            found[:, i] = under + np.vecdot(inside, [once, once, tw * once, tw * tw * once])
            # a₀ is raised to the n-th power, so near 1 it is found from its shortfall.
            shortfall = under[0] - inside[0] @ np.expm1(-tw) + mass_over[stop]
            if shortfall < 0.5:
                log_a0[i] = math.log1p(-shortfall)
            else:
                log_a0[i] = np.log(max(mass_under[start] + inside[0] @ damping, 0))
        return log_a0, found


def _integrate(integrand: _Integrand, breaks: Floats, mean_size: float) -> Floats:
    """E D, E D² and E D³. Each panel is halved until two rules agree on it."""
    low, high, total = breaks[:-1], breaks[1:], np.zeros(4)
    while 0 < len(low) < _MOST_PANELS:
        (u, weights), (check_u, check_weights) = (
            panels(low, high, rule) for rule in (GAUSS, LOBATTO)
        )
        densities, beyond = integrand(np.hstack([u, check_u]))
        split = u.shape[1]
        values = np.vecdot(densities[..., :split], weights)
        checks = np.vecdot(densities[..., split:], check_weights)
        # The first integral is known, which shows up a peak that both rules step over.
        checks[0] = beyond[:, split] - beyond[:, -1]
        whole = total + values.sum(axis=1)
        spread = np.sqrt(abs(whole[2])) or mean_size
        sizes = np.array([1, min(spread, mean_size), spread**2, spread**3 + abs(whole[3])])
        rough = ~(np.abs(values - checks) <= _TOLERANCE * sizes[:, None]).all(axis=0)
        total += values[:, ~rough].sum(axis=1)
        low, high = halves(low[rough], high[rough])
    if len(low):
        raise UndecidedError(
            "a self-normalised moment cannot be decided: the weights are too rough"
        )
    return total[1:]


def _gathered(log_weight: Floats, table: Floats) -> tuple[Floats, Floats]:
    """The same sums on a grid of log weights, if that has far fewer points."""
    first = log_weight[0] + _STENCIL[0] * _GRID_STEP
    size = int((log_weight[-1] - log_weight[0]) / _GRID_STEP) + len(_STENCIL) + 1
    if 4 * size > len(log_weight):
        return log_weight, table
    place, cell = np.modf((log_weight - log_weight[0]) / _GRID_STEP)
    starts = np.flatnonzero(np.diff(cell, prepend=-1))
    cells, gathered = cell[starts].astype(np.intp) - _STENCIL[0], np.zeros((len(table), size))
    for knot in _STENCIL:
        lagrange = math.prod((place - k) / (knot - k) for k in _STENCIL if k != knot)
        gathered[:, cells + knot] += np.add.reduceat(table * lagrange, starts, axis=1)
    return first + _GRID_STEP * np.arange(size), gathered
