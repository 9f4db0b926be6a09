"""Raw moments and tail indices on Gaussian domains.

E_S[(w ℓ)^k] = E_T[w^(k-1) ℓ^k], and ln w is quadratic. The loss sees x only through theta · x,
so every other direction integrates in closed form, and one smooth integral is left.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from iwstats.arrays import Floats
from iwstats.definitions.domains import Gaussian
from iwstats.definitions.problem import UndecidedError
from iwstats.theory import near_constant
from iwstats.theory.losses import KINKS, LABELS, log_loss, unit
from iwstats.theory.quadrature import BELL, around, log_panels, log_sum
from iwstats.theory.shift import Shift, below
from iwstats.theory.term import PositiveTerm

_LARGEST = 1e100  # its square must fit in float64
_LOG_ROOT_TAU = math.log(math.tau) / 2


@dataclass(frozen=True)
class _Marginal:
    """The tilted density exp(constant + pull·t - precision·t²/2) of the standardised theta · x.

    Given t, the label is +1 with probability Φ(bias + gain·t).
    """

    constant: float
    pull: float
    precision: float
    bias: float
    gain: float


@dataclass(frozen=True)
class GaussianTerm(PositiveTerm):
    """One term w · loss / unit of the estimate."""

    source: Gaussian
    target: Gaussian
    theta: Floats
    slope: Floats
    loss: str

    @property
    def unit(self) -> float:
        return unit(self.loss)

    @cached_property
    def shift(self) -> Shift:
        return Shift.between(self.source, self.target)

    def renyi_divergence(self, order: float) -> float:
        return self.shift.renyi_divergence(order)

    def tail_index(self) -> float:
        # These losses vanish on confident right answers, and wrong ones thin out.
        thins = self.loss in ("zero_one", "hinge") and self.theta.any()
        if len(self.theta) == 1:
            source, target = self.source.factor.item(), self.target.factor.item()
            gain = self.slope.item() * math.copysign(target, self.theta.item()) if thins else 0
            excess = (target - source) / source * (target + source) / source
            return 1 + (1 + max(gain, 0) * gain) / excess if excess > 0 else math.inf
        low = self.shift.tail_index
        if not thins or low == math.inf:
            return low
        high = low + (low - 1) * float(np.sum((self.slope @ self.target.factor) ** 2))
        while low < (middle := (low + high) / 2) < high:
            line = self._marginal(middle)
            finite = line and line.precision + max(line.gain, 0) ** 2 > 0
            low, high = (middle, high) if finite else (low, middle)
        return low

    @np.errstate(all="ignore")
    def has_moment(self, order: float) -> bool:
        index = self.tail_index()
        if order <= 1 or below(order, index):
            return True
        if below(index, order) or self.loss != "logistic":
            return False
        # At the index the tilted density is flat, and the loss's exp(-margin) may yet tame it.
        line = self._marginal(order)
        return bool(line and line.gain > 0 and below(abs(line.pull), order * self._score[1]))

    def finite_log_moment(self, order: int) -> float:
        if order == 1 and self.loss == "squared":
            return math.log(self._squared_risk())
        line = self._marginal(order)
        assert line is not None
        if self.loss == "logistic":  # at the tail index the precision is 0, rounded either way
            line = replace(line, precision=max(line.precision, math.ulp(1)))
        centre, spread = self._score
        if max(spread, abs(line.gain)) > _LARGEST:
            raise UndecidedError(f"theta · x and slope · x are limited to a spread of {_LARGEST:g}")

        def log_f(t: Floats) -> Floats:
            y = LABELS[:, None, None]
            density = line.constant + t * (line.pull - line.precision * t / 2)
            label = special.log_ndtr(y * (line.bias + line.gain * t))
            return np.asarray(
                density + label + order * log_loss(self.loss, y * (centre + spread * t))
            )

        breaks = self._breaks(line, order)
        return float(log_sum(log_panels(log_f, breaks[:-1], breaks[1:]).ravel()))

    def moments_about(self, log_mean: float) -> tuple[float, float, float]:
        score = float(self.theta @ self.source.mean), self.theta @ self.shift.axes
        latent = float(self.slope @ self.source.mean), self.slope @ self.shift.axes
        return near_constant.moments_about(log_mean, self.shift, score, latent, self.loss)

    @cached_property
    def _score(self) -> tuple[float, float]:
        """The mean and spread of theta · x in the target."""
        return float(self.theta @ self.target.mean), math.hypot(*self.theta @ self.target.factor)

    def _squared_risk(self) -> float:
        """E(1 - s·u)² + 4 E[s·u; y ≠ s], for u = theta · x and s the sign of its mean."""
        centre, spread = self._score
        sign, latent = math.copysign(1, centre), self.slope @ self.target.factor
        noise = math.hypot(1, *latent)
        z = sign * float(self.slope @ self.target.mean) / noise
        covariance = float(self.theta @ self.target.factor @ latent) / noise
        wrong = abs(centre) * math.erfc(z / math.sqrt(2)) / 2
        wrong -= covariance * math.exp(-z * z / 2 - _LOG_ROOT_TAU)
        return (1 - abs(centre)) * (1 - abs(centre)) + spread * spread + 4 * wrong

    @cached_property
    def _arrow(self) -> tuple[Floats, Floats, Floats]:
        """ln w's Hessian and gradient, and the slope, in standard coordinates of the target.

        The first is along theta, and the Hessian is diagonal in the rest.
        """
        shift, spreads = self.shift, np.sqrt(self.shift.ratio)
        score = self.theta @ shift.axes * spreads
        basis = np.linalg.qr(score[:, None], mode="complete").Q
        basis *= math.copysign(1, score @ basis[:, 0])
        rest = basis[:, 1:]
        basis[:, 1:] = rest @ np.linalg.eigh(rest.T * shift.excess @ rest).eigenvectors
        gradient, slope = shift.offset * spreads, self.slope @ shift.axes * spreads
        return basis.T * shift.excess @ basis, gradient @ basis, slope @ basis

    def _marginal(self, order: float) -> _Marginal | None:
        """None if the integral across theta diverges."""
        bias = float(self.slope @ self.target.mean)
        if order == 1:  # the target itself, at a fraction of the cost
            latent, spread = self.slope @ self.target.factor, self._score[1]
            along = self.theta @ self.target.factor / (spread or 1)
            gain = float(along @ latent)
            noise = math.hypot(1, *latent - gain * along)
            return _Marginal(-_LOG_ROOT_TAU, 0, 1, bias / noise, gain / noise)
        (hessian, gradient, slope), tilt = self._arrow, order - 1
        precisions = 1 - tilt * hessian.diagonal()[1:]
        if (precisions < 1e-14).any():
            return None
        cross, pulls = tilt * hessian[0, 1:], tilt * gradient[1:]
        noise = math.sqrt(1 + np.sum(slope[1:] ** 2 / precisions))
        constant = tilt * np.sum(self.shift.offset**2 - self.shift.log_ratio)
        return _Marginal(
            (constant + np.sum(pulls**2 / precisions - np.log(precisions))) / 2 - _LOG_ROOT_TAU,
            tilt * gradient[0] + cross @ (pulls / precisions),
            1 - tilt * hessian[0, 0] - cross @ (cross / precisions),
            float(bias + slope[1:] @ (pulls / precisions)) / noise,
            (slope[0] + slope[1:] @ (cross / precisions)) / noise,
        )

    def _breaks(self, line: _Marginal, order: int) -> Floats:
        """Panels around every place where the integrand can peak or bend."""
        centre, spread = self._score
        decays = {0, -order * spread, order * spread} if self.loss == "logistic" else {0}
        bells = [(line.pull, line.precision)]
        bells.append((line.pull - line.bias * line.gain, line.precision + line.gain**2))
        breaks = [
            around(np.array([pull + decay for decay in decays]) / precision, BELL / precision**0.5)
            for pull, precision in bells
            if precision > 0
        ]
        if line.gain:
            breaks.append(around(np.array([-line.bias / line.gain]), BELL / abs(line.gain)))
        if spread:
            kinks = np.array(KINKS[::2] if self.loss == "hinge" else [0.0])
            width = 1 / max(1, abs(line.gain), spread)
            # As the precision vanishes the integrand spreads out over many scales.
            reach = 2 + math.log(max(1, np.abs(breaks[0]).max() / 16) / width, 3)
            steps = width * 3.0 ** np.arange(-3, reach + 1)
            breaks.append(around((kinks - centre) / spread, steps))
        points = np.unique(np.concatenate(breaks))
        return points[np.abs(points) < _LARGEST]
