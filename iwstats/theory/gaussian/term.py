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
from iwstats.definitions.losses import LABELS, Score
from iwstats.definitions.problem import UndecidedError
from iwstats.theory.gaussian import near_constant
from iwstats.theory.gaussian.shift import Linear, Shift, below
from iwstats.theory.positive import PositiveTerm
from iwstats.theory.quadrature import BELL, around, log_panels, log_sum

_LARGEST = 1e100  # its square must fit in float64
_FLAT = 1e-14  # a precision under this is zero, but for rounding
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
class _Frame:
    """The Hessian and gradient of ln w, and the slope, in standard coordinates of the target.

    The first coordinate is along theta, and the Hessian is diagonal in the rest.
    """

    hessian: Floats
    gradient: Floats
    slope: Floats


@dataclass(frozen=True, eq=False)
class GaussianTerm(PositiveTerm):
    """The term w ℓ of a linear classifier on Gaussian domains."""

    source: Gaussian
    target: Gaussian
    theta: Floats
    slope: Floats

    def renyi_divergence(self, order: float) -> float:
        return self._shift.renyi_divergence(order)

    @np.errstate(all="ignore")
    def has_moment(self, order: float) -> bool:
        if order <= 1 or below(order, self.tail_index):
            return True
        if below(self.tail_index, order) or not 0 < self.loss.decay < math.inf:
            return False
        # At the index the tilted density is flat, and the loss's own decay may yet tame it.
        line = self._marginal(order)
        taming = order * self.loss.decay * self._score.spread
        return bool(line and line.gain > 0 and below(abs(line.pull), taming))

    def finite_log_moment(self, order: float) -> float:
        if order == 1 and self.loss.gaussian_risk:
            return math.log(self.loss.gaussian_risk(self._score) / self.loss.unit)
        line = self._marginal(order)
        assert line is not None
        if self.loss.decay < math.inf:  # at the tail index the precision is 0, rounded either way
            line = replace(line, precision=max(line.precision, math.ulp(1)))
        if max(self._score.spread, abs(line.gain)) > _LARGEST:
            raise UndecidedError(f"theta · x and slope · x are limited to a spread of {_LARGEST:g}")

        def log_f(t: Floats) -> Floats:
            y = LABELS[:, None, None]
            density = line.constant + t * (line.pull - line.precision * t / 2)
            label = special.log_ndtr(y * (line.bias + line.gain * t))
            margin = y * (self._score.mean + self._score.spread * t)
            return np.asarray(density + label + order * self.loss.log_of_margin(margin))

        breaks = self._breaks(line, order)
        return float(log_sum(log_panels(log_f, breaks[:-1], breaks[1:]).ravel()))

    def moments_about(self, log_mean: float) -> tuple[float, float, float]:
        score, latent = (
            Linear(float(vector @ self.source.mean), vector @ self._shift.axes)
            for vector in (self.theta, self.slope)
        )
        return near_constant.moments_about(log_mean, self._shift, score, latent, self.loss)

    @cached_property
    def _shift(self) -> Shift:
        return Shift.between(self.source, self.target)

    @cached_property
    def _score(self) -> Score:
        """theta · x in the target."""
        score, latent = self.theta @ self.target.factor, self.slope @ self.target.factor
        noise = math.hypot(1, *latent)
        return Score(
            mean=float(self.theta @ self.target.mean),
            spread=math.hypot(*score),
            label_mean=float(self.slope @ self.target.mean) / noise,
            covariance=float(score @ latent) / noise,
        )

    @cached_property
    def tail_index(self) -> float:
        # A loss that vanishes on confident right answers rests on wrong ones, which thin out.
        thins = self.loss.decay == math.inf and self.theta.any()
        if len(self.theta) == 1:
            source, target = self.source.factor.item(), self.target.factor.item()
            gain = self.slope.item() * math.copysign(target, self.theta.item()) if thins else 0
            excess = (target - source) / source * (target + source) / source
            return 1 + (1 + max(gain, 0) * gain) / excess if excess > 0 else math.inf
        low = self._shift.tail_index
        if not thins or low == math.inf:
            return low
        high = low + (low - 1) * float(np.sum((self.slope @ self.target.factor) ** 2))
        while low < (middle := (low + high) / 2) < high:
            line = self._marginal(middle)
            is_finite = line and line.precision + max(line.gain, 0) ** 2 > 0
            low, high = (middle, high) if is_finite else (low, middle)
        return low

    @cached_property
    def _frame(self) -> _Frame:
        shift = self._shift
        spreads = np.sqrt(shift.ratio)
        score = self.theta @ shift.axes * spreads
        basis = np.linalg.qr(score[:, None], mode="complete").Q
        basis *= math.copysign(1, score @ basis[:, 0])
        rest = basis[:, 1:]
        basis[:, 1:] = rest @ np.linalg.eigh(rest.T * shift.excess @ rest).eigenvectors
        return _Frame(
            hessian=basis.T * shift.excess @ basis,
            gradient=shift.offset * spreads @ basis,
            slope=self.slope @ shift.axes * spreads @ basis,
        )

    def _marginal(self, order: float) -> _Marginal | None:
        """p_T · w^(order - 1), integrated across theta. None if that integral diverges."""
        bias = float(self.slope @ self.target.mean)
        if order == 1:  # the target itself, at a fraction of the cost
            latent = self.slope @ self.target.factor
            along = self.theta @ self.target.factor / (self._score.spread or 1)
            gain = float(along @ latent)
            noise = math.hypot(1, *latent - gain * along)
            return _Marginal(
                constant=-_LOG_ROOT_TAU, pull=0, precision=1, bias=bias / noise, gain=gain / noise
            )
        frame, tilt = self._frame, order - 1
        precisions = 1 - tilt * frame.hessian.diagonal()[1:]
        if (precisions < _FLAT).any():
            return None
        cross, pulls = tilt * frame.hessian[0, 1:], tilt * frame.gradient[1:]
        # Given t, the other coordinates are normal, with means centres + drifts · t.
        centres, drifts = pulls / precisions, cross / precisions
        noise = math.sqrt(1 + np.sum(frame.slope[1:] ** 2 / precisions))
        at_origin = tilt * np.sum(self._shift.offset**2 - self._shift.log_ratio)
        across = np.sum(pulls * centres - np.log(precisions))
        return _Marginal(
            constant=(at_origin + across) / 2 - _LOG_ROOT_TAU,
            pull=tilt * frame.gradient[0] + cross @ centres,
            precision=1 - tilt * frame.hessian[0, 0] - cross @ drifts,
            bias=float(bias + frame.slope[1:] @ centres) / noise,
            gain=(frame.slope[0] + frame.slope[1:] @ drifts) / noise,
        )

    def _breaks(self, line: _Marginal, order: float) -> Floats:
        """Ends of panels around every place where the integrand can peak or bend."""
        mean, spread = self._score.mean, self._score.spread
        # Where the loss is exponential it moves the peak.
        rates = [rate for rate in (0, self.loss.decay, self.loss.growth) if rate < math.inf]
        moves = order * spread * np.unique(np.outer(LABELS, rates))
        likely_label = line.pull, line.precision
        unlikely_label = line.pull - line.bias * line.gain, line.precision + line.gain**2
        breaks = [
            around((pull + moves) / precision, BELL / math.sqrt(precision))
            for pull, precision in (likely_label, unlikely_label)
            if precision > 0
        ]
        if line.gain:
            breaks.append(around(np.array([-line.bias / line.gain]), BELL / abs(line.gain)))
        if spread:
            finest = 1 / max(1, abs(line.gain), spread)
            # As the precision vanishes the integrand spreads out over many scales.
            widest = max(1, np.abs(breaks[0]).max() / 16)
            steps = finest * 3.0 ** np.arange(-3, 3 + math.log(widest / finest, 3))
            breaks.append(around((self.loss.turns - mean) / spread, steps))
        points = np.unique(np.concatenate(breaks))
        return points[np.abs(points) < _LARGEST]
