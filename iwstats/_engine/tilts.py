"""The proposal in d dimensions: a mixture of exponential tilts of the source.

With v = (coordinates, label noise) standard normal, a tilt multiplies the density by

    exp(power · ln w + widening · (score - middle)² - damping · (score - edge) · latent
        + lean · (score, latent))

where latent = signal + noise. It is Gaussian, and its ratio to the source costs O(1) a point.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg, optimize

from iwstats._engine import proposal
from iwstats._engine.sources import GaussianSource
from iwstats._engine.streams import BOOST, CHOICE, Streams
from iwstats._kernels import losses
from iwstats._kernels.boosting import choose
from iwstats._kernels.weighing import CURVATURE, LOG_WEIGHT, SCORE, SIGNAL, weigh
from iwstats.arrays import Floats

# These losses vanish unless (score - edge) · latent ≤ 0 for one of the edges. There damping only
# raises the tilt, so it still covers the moment, even where an undamped tilt has infinite mass.
# Logistic loss does not vanish elsewhere, but leaning tilts cover the rest of it.
_EDGES = {losses.ZERO_ONE: (0.0,), losses.HINGE: (1.0, -1.0), losses.LOGISTIC: (0.0,)}
_SCORE_VARIANCE = 2.25  # the factor on it, to cover the loss's polynomial growth


@dataclass(frozen=True)
class _Tilt:
    power: float
    damping: float = 0.0
    edge: float = 0.0
    widening: float = 0.0
    middle: float = 0.0
    lean: tuple[float, float] = (0.0, 0.0)

    def exponent(self, log_weight: Floats, score: Floats, latent: Floats) -> Floats:
        return (
            self.power * log_weight
            + self.widening * (score - self.middle) ** 2
            + self.lean[0] * score
            + (self.lean[1] - self.damping * (score - self.edge)) * latent
        )


@dataclass(frozen=True)
class _Component:
    tilt: _Tilt
    log_mass: float
    mean: Floats
    root: Floats  # of the covariance


class TiltProposal(proposal.Proposal):
    def __init__(self, source: GaussianSource, orders: Sequence[int], share: float) -> None:
        super().__init__(share)
        self.source = source
        # The form over v: the last column turns from the constants into the noise.
        self.constants, self.linear = source.form[:, -1], source.form.copy()
        self.linear[:, -1] = 0.0
        self.linear[SIGNAL, -1] = 1.0

        rungs = [self._power_for(level * proposal.LADDER_TOP) for level in (0.4, 0.8)]
        fixed = [(1.0, proposal.TARGET_SHARE), *((p, proposal.LADDER_SHARE / 2) for p in rungs)]
        parts = [(c, part) for power, part in fixed if (c := self._component(_Tilt(power)))]
        for order, part in zip(orders, proposal.order_shares(orders), strict=True):
            components = self._cover(order)
            parts += [(component, part / len(components)) for component in components]
        self.components = [component for component, _ in parts]
        self.shares = np.array([part for _, part in parts]) / sum(part for _, part in parts)

    def _component(self, tilt: _Tilt) -> _Component | None:
        """The normalised tilt, or None if its mass is infinite."""
        theta, slope = self.linear[SCORE], self.linear[SIGNAL]
        log_weight, score, signal = self.constants[:3]
        cross = np.outer(theta, tilt.damping * slope - tilt.widening * theta)
        precision = np.diag(1 - 2 * tilt.power * self.linear[CURVATURE]) + cross + cross.T
        pull = (
            tilt.power * self.linear[LOG_WEIGHT]
            + (2 * tilt.widening * (score - tilt.middle) - tilt.damping * signal) * theta
            + tilt.lean[0] * theta
            + (tilt.lean[1] - tilt.damping * (score - tilt.edge)) * slope
        )
        try:
            upper = linalg.cholesky(precision)
        except linalg.LinAlgError:
            return None
        root = linalg.lapack.dtrtri(upper)[0]
        mean = root @ (pull @ root)
        log_mass = tilt.exponent(log_weight, score, signal) + pull @ mean / 2
        return _Component(tilt, float(log_mass + np.log(root.diagonal()).sum()), mean, root)

    def _cover(self, order: int) -> list[_Component]:
        """Components that together bound the integrand of a moment."""
        code = self.source.loss_code
        found = [self._damped(order, edge) for edge in _EDGES.get(code, (0.0,))]
        if code == losses.LOGISTIC:
            found += [self._leaning(order, label) for label in (1, -1)]
        cover = list(filter(None, found))
        if len(cover) < len(found):
            raise proposal.OutOfReach(order)
        largest = max(component.log_mass for component in cover)
        cover = [component for component in cover if component.log_mass > largest - proposal.CUT]
        if max(map(self._highest_log_weight, cover), default=math.inf) > proposal.MAX_LOG_WEIGHT:
            raise proposal.OutOfReach(order)
        return list(map(self._widened, cover))

    def _damped(self, order: int, edge: float) -> _Component | None:
        """The tilt of least mass that bounds the moment on one edge's side."""
        theta, slope = self.linear[SCORE], self.linear[SIGNAL]
        scale = math.sqrt((theta @ theta) * (slope @ slope))
        dampings = [0.0]
        if self.source.loss_code in _EDGES and scale > 0:
            dampings += list(np.geomspace(0.02, 200, 64) / scale)
        finite = filter(None, (self._component(_Tilt(order, each, edge)) for each in dampings))
        return min(finite, key=lambda component: component.log_mass, default=None)

    def _leaning(self, order: int, label: int) -> _Component | None:
        """The tilt of least mass that bounds a logistic moment where `label` is rightly predicted.

        There the loss is under exp(-|score|), and leaning further to that label only raises a tilt.
        """
        least = np.array([-label * order, 0.0])
        if not (start := self._component(_Tilt(order, lean=tuple(least)))):
            return None
        # The log mass is quadratic in the lean, so its least value is a least-squares problem.
        axes = label * self.linear[[SCORE, SIGNAL]] @ start.root
        means = label * (
            self.constants[[SCORE, SIGNAL]] + self.linear[[SCORE, SIGNAL]] @ start.mean
        )
        further = optimize.nnls(axes.T, -np.linalg.pinv(axes) @ means)[0]
        return self._component(_Tilt(order, lean=tuple(least + label * further)))

    def _widened(self, component: _Component) -> _Component:
        theta = self.linear[SCORE]
        variance = ((theta @ component.root) ** 2).sum()
        wider = replace(
            component.tilt,
            widening=(1 - 1 / _SCORE_VARIANCE) / (2 * variance) if variance else 0.0,
            middle=self.constants[SCORE] + theta @ component.mean,
        )
        return self._component(wider) or component

    def _log_weight_at(self, mean: Floats, variances: Floats) -> float:
        """The mean log weight under a Gaussian."""
        curved = self.linear[CURVATURE] @ (mean**2 + variances)
        return float(self.constants[LOG_WEIGHT] + self.linear[LOG_WEIGHT] @ mean + curved)

    def _highest_log_weight(self, component: _Component) -> float:
        """Laurent and Massart's bound on all but a negligible share of the log weights."""
        curvature, mean, root = self.linear[CURVATURE], component.mean, component.root
        squares = np.linalg.eigvalsh(root.T * curvature @ root)
        slopes = (self.linear[LOG_WEIGHT] + 2 * curvature * mean) @ root
        level = -math.log(proposal.NEGLIGIBLE)
        spread = 2 * math.sqrt(level * (squares @ squares + slopes @ slopes / 2))
        middle = self._log_weight_at(mean, (root**2).sum(axis=1))
        return float(middle + spread + 2 * level * max(squares.max(), 0))

    def _power_for(self, log_weight: float) -> float:
        """The power whose tilt has this mean log weight, or comes nearest to it."""

        def excess(power: float) -> float:
            variances = 1 / (1 - 2 * power * self.linear[CURVATURE])
            mean = power * self.linear[LOG_WEIGHT] * variances
            return self._log_weight_at(mean, variances) - log_weight

        highest = (1 - 1e-6) / max(2 * self.linear[CURVATURE].max(), 1e-6)
        return float(optimize.brentq(excess, 0, highest) if excess(highest) > 0 else highest)

    def boost(self, streams: Streams, points: Floats) -> tuple[Floats, Floats]:
        random, size = streams.generator(BOOST), self.source.dimension + 1
        chosen = choose(streams.key, streams.number(CHOICE), points.shape[1], self.share)
        picks = random.choice(len(self.shares), len(chosen), p=self.shares)
        for index, component in enumerate(self.components):
            moved = chosen[picks == index]
            # Unlike BLAS, einsum gives the same bits on any number of threads.
            spread = np.einsum("ij,jk->ik", component.root, points[:size, moved])
            points[:size, moved] = component.mean[:, None] + spread
        features = self.source.features(points)
        log_weight, latent = features[LOG_WEIGHT], features[SIGNAL] + points[size - 1]
        logs = np.full((len(self.shares) + 1, len(latent)), math.log1p(-self.share))
        for row, component, part in zip(logs, self.components, self.shares, strict=False):
            row[:] = component.tilt.exponent(log_weight, features[SCORE], latent)
            row += math.log(self.share * part) - component.log_mass
        highest = logs.max(axis=0)
        np.minimum(log_weight, proposal.MAX_LOG_WEIGHT, out=log_weight)
        both = weigh(features, points[size - 1], self.source.loss_code)
        return both, -highest - np.log(np.exp(logs - highest).sum(axis=0))
