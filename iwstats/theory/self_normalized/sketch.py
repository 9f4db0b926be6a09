"""A rough view of the self-normalised moments: where each has its mass, and whether it exists."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from iwstats.arrays import Floats
from iwstats.definitions.problem import UndecidedError
from iwstats.theory.quadrature import around, log_sum
from iwstats.theory.term import Nodes, Term

# The values of ln(t w) outside which exp(-t w) is 1 or 0.
WINDOW = (-30.0, 4.5)
_NEGLIGIBLE = 1e-11  # the share of a moment that may lie outside the range of u
_MOST_LEFT_OUT = 1e-7  # the share that may lie past the last node
# A tail is read in two bells, clear of the bulk and of the last node. These are shares of the
# range of ln ℓ.
_BULK, _NEAR, _FAR, _WIDTH = 0.2, 0.45, 0.7, 1 / 24
_LEAST_FALL = 1e-4  # a tail that falls more slowly diverges


@dataclass(frozen=True, eq=False)
class Sketch:
    """Each node's rough part in each moment, taking Σ w to be the largest weight."""

    nodes: Nodes
    n: int

    def log_parts(self, order: int, loss: Floats | float) -> Floats:
        """ln of n · mass · E (|loss| w / largest w)^order."""
        log_weight = self.nodes.log_weight
        log_under, log_at = self._largest_other
        beaten = np.logaddexp.accumulate((log_at - order * log_weight)[::-1])[::-1]
        log_share = np.logaddexp(log_under, order * log_weight + np.append(beaten[1:], -np.inf))
        log_size = log_share + order * np.log(np.abs(loss))
        return np.asarray(math.log(self.n) + self.nodes.log_mass + log_size)

    def size(self, order: int, loss: Floats | float) -> float:
        return float(np.exp(log_sum(self.log_parts(order, loss)) / order))

    def breaks(self, orders: int) -> Floats:
        """Ends of panels in u. They widen away from the place where t Σ w is about 1."""
        log_weight, low, high = self.nodes.log_weight, math.inf, -math.inf
        for order, loss in (1, 1.0), (1, self.nodes.loss), (orders, self.nodes.loss):
            parts = self.log_parts(order, loss)
            kept = log_weight[parts >= parts.max() + math.log(_NEGLIGIBLE / len(parts))]
            low, high = min(low, -kept[-1]), max(high, -kept[0])
        low, high = low - math.log(self.n) + WINDOW[0], high + WINDOW[1]
        usual = self.log_parts(1, 1.0)
        median = np.searchsorted(np.logaddexp.accumulate(usual), log_sum(usual) - math.log(2))
        # Σ w is about that weight times the number of points that share the sum.
        centre = -log_weight[median] - max(float(log_sum(usual)), 0)
        steps = 2.0 ** np.arange(1, math.log2(high - low) + 1)
        return np.unique(around(np.array([centre]), steps).clip(low, high))

    @cached_property
    def _largest_other(self) -> tuple[Floats, Floats]:
        """The log chances that the largest of the other weights is at most, and is, a node's."""
        log_mass = self.nodes.log_mass
        log_cdf = np.logaddexp.accumulate(np.append(np.log(self.nodes.weightless), log_mass))[1:]
        over = sums_from(np.exp(log_mass))[1:]
        log_cdf = np.where(over < 0.5, np.log1p(-over), log_cdf)
        log_share = np.minimum(log_mass - log_cdf, 0)
        none_here = (self.n - 1) * np.log1p(-np.exp(log_share))
        log_under = (self.n - 1) * log_cdf
        return log_under, log_under + np.log(-np.expm1(none_here))


@dataclass(frozen=True)
class PowerTail:
    """Around ln ℓ = `place`, a moment has a density in ln ℓ that goes as exp(-fall · ln ℓ)."""

    place: float
    width: float
    fall: float
    log_share_left_out: float

    @classmethod
    def of(cls, sketch: Sketch, order: int) -> "PowerTail":
        nodes = sketch.nodes
        log_loss, parts = np.log(np.abs(nodes.loss)), sketch.log_parts(order, nodes.loss)
        usual = log_loss[np.where(log_loss > -np.inf, nodes.log_mass, -np.inf).argmax()]
        reach = log_loss.max() - usual
        depth = (log_loss - usual) / reach
        in_tail = np.where(depth > _BULK, parts, -np.inf)
        near, far = (log_sum(in_tail - ((depth - at) / _WIDTH) ** 2 / 2) for at in (_NEAR, _FAR))
        fall = float(near - far) / ((_FAR - _NEAR) * reach)
        left_out = far - fall * (1 - _FAR) * reach - log_sum(parts)
        return cls(usual + _FAR * reach, _WIDTH * reach, fall, float(left_out))

    def folded(self, nodes: Nodes) -> Nodes:
        """The nodes, with all the moment's far tail moved into a bell around `place`."""
        z = (np.log(np.abs(nodes.loss)) - self.place) / self.width
        bell = -z * z / 2 - math.log(self.fall * self.width * math.sqrt(math.tau))
        return replace(nodes, log_mass=nodes.log_mass + np.logaddexp(special.log_ndtr(-z), bell))


def finite_orders(sketch: Sketch, unweighted: Term) -> tuple[int, PowerTail | None]:
    """How many of the first three moments are finite, and the last one's tail if that is slow.

    The estimate is at most the largest loss, so it has every moment that the loss has in the
    source. It has more where large losses have small weights.
    """
    slow = None
    for order in 1, 2, 3:
        if unweighted.has_moment(order + 1):
            continue
        tail, is_bounded = PowerTail.of(sketch, order), unweighted.has_moment(order)
        if not is_bounded and tail.fall < _LEAST_FALL:
            return order - 1, slow
        if tail.log_share_left_out > math.log(_MOST_LEFT_OUT):
            # Folding is right only if one point in the tail makes the moment, and not several.
            if not (is_bounded and tail.fall > 0):
                raise UndecidedError(
                    "a self-normalised moment cannot be decided: it lies past the densities' range"
                )
            slow = tail
    return 3, slow


def sums_from(values: Floats) -> Floats:
    """The sum from each index on, and then 0."""
    return np.append(values[::-1].cumsum()[::-1], 0)
