"""The source times a power of the weight, in d dimensions, taken apart along the score.

Such a tilt is Gaussian given the score, even where its whole mass is infinite. The loss depends
only on the score and the label, so all that is left is a problem along one line.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from iwstats._engine import proposal
from iwstats._engine.line import Line
from iwstats._kernels.space import CURVATURE, LATENT, LOG_WEIGHT, SCORE
from iwstats._kernels.tilted import Conditionals
from iwstats.arrays import Floats
from iwstats.definitions.losses import Loss

_FRAME = np.exp2(np.arange(-1, 7))  # in spreads, the landmarks either side of the centre


@dataclass(frozen=True)
class Tilt:
    """The density exp(power · ln w) times the source's, for points v as in `_kernels.space`.

    Attributes
    ----------
    law
        The law of v given the score, with one vector in each field.
    root
        The matrix that turns ξ into v's deviation from its mean given the score.
    log_determinant
        The logarithm of the volume that `root` gives to a unit of score.
    """

    form: Floats
    power: float
    law: Conditionals
    root: Floats
    log_determinant: float

    @classmethod
    def of(cls, form: Floats, power: float) -> "Tilt | None":
        """None if the mass is infinite even for a given score, as every such moment then is."""
        precision, pull = _natural_parameters(form, power)
        along, offset = form[SCORE, :-1], form[SCORE, -1]
        # The score fixes one coordinate, given the others. It must be the one whose precision is
        # not positive, if any, and else the one that moves the score the most.
        pivot = np.argmax(np.where(precision > 0, along**2 / precision, np.inf))
        is_free = np.arange(len(along)) != pivot
        if not along[pivot] or (precision[is_free] <= 0).any():
            return None
        scale = np.where(is_free, 1 / np.sqrt(np.abs(precision)), 0.0)
        mix = along * scale
        # Over the free coordinates, once scaled, the precision is I + coupling · mix mixᵀ.
        coupling = precision[pivot] / along[pivot] ** 2
        stiffness = 1 + coupling * (mix @ mix)
        if stiffness <= 0:
            return None
        shrink = 1 / math.sqrt(stiffness)
        spread = -coupling * shrink**2 / (1 + shrink) * scale * mix
        spread[pivot] = -shrink / along[pivot]
        root = np.diag(scale) + np.outer(spread, mix)

        unit = np.where(is_free, 0.0, 1 / along[pivot])
        drift = unit - root @ ((precision * unit) @ root)
        mean = root @ (pull @ root) - offset * drift
        aim = form[LATENT, :-1] @ root
        aim /= np.linalg.norm(aim)
        law = Conditionals(mean, drift, scale, spread, mix, aim, push=root @ aim)
        log_determinant = np.log(scale[is_free]).sum() + math.log(shrink / abs(along[pivot]))
        return cls(form, power, law, root, float(log_determinant))

    @cached_property
    def threshold(self) -> tuple[float, float]:
        """(a, b) such that the label is +1 where aim · ξ > a + b · score."""
        latent = self.form[LATENT, :-1]
        deviation = latent @ self.law.push
        intercept = self.form[LATENT, -1] + latent @ self.law.mean
        return float(-intercept / deviation), float(-(latent @ self.law.drift) / deviation)

    def _mean_at(self, score: float) -> Floats:
        return self.law.mean + score * self.law.drift

    @cached_property
    def _log_density_terms(self) -> tuple[float, float, float]:
        """The log density of the score as a polynomial about the source's mean score."""
        precision, pull = _natural_parameters(self.form, self.power)
        mean, drift = self._mean_at(self.form[SCORE, -1]), self.law.drift
        constant = self.power * self.form[LOG_WEIGHT, -1] + self.log_determinant
        constant += (pull - precision * mean / 2) @ mean - math.log(math.tau) / 2
        linear = (pull - precision * mean) @ drift
        quadratic = -(precision * drift) @ drift / 2
        return float(constant), float(linear), float(quadratic)

    def log_density(self, score: Floats) -> Floats:
        constant, linear, quadratic = self._log_density_terms
        distance = score - self.form[SCORE, -1]
        return np.asarray(constant + distance * (linear + distance * quadratic))

    @property
    def bulk(self) -> tuple[float, float]:
        """The score's mean and standard deviation under the source."""
        return float(self.form[SCORE, -1]), float(np.linalg.norm(self.form[SCORE, :-1]))

    def line(self, loss: Loss, gain: float) -> Line:
        centre, spread = self.bulk
        return Line(
            self.log_density,
            self.log_density,
            loss,
            gain=gain,
            slope=-self.threshold[1],
            intercept=-self.threshold[0],
            centre=centre,
            spread=spread,
            landmarks=centre + spread * np.concatenate([-_FRAME, [0], _FRAME]),
        )

    def highest_log_weights(self, scores: Floats, labels: Floats) -> Floats:
        """Laurent and Massart's bound on all but a negligible share of these cells' log weights."""
        linear, curvature = self.form[LOG_WEIGHT, :-1], self.form[CURVATURE, :-1]
        # An unlikely label pushes a point as far as the threshold.
        steps = labels * np.maximum(labels * (self.threshold[0] + self.threshold[1] * scores), 0)
        basis = np.array([self.law.mean, self.law.drift, self.law.push])
        amounts = np.array([np.ones_like(scores), scores, steps]).T
        middle = self.form[LOG_WEIGHT, -1] + curvature @ (self.root**2).sum(axis=1)
        middle += amounts @ (basis @ linear)
        middle += np.vecdot(amounts @ (basis * curvature @ basis.T), amounts)
        gradients = 2 * basis * curvature
        gradients[0] += linear
        gradients = gradients @ self.root
        slopes = np.vecdot(amounts @ (gradients @ gradients.T), amounts)
        squares = np.linalg.eigvalsh(self.root.T * curvature @ self.root)
        level = -math.log(proposal.NEGLIGIBLE)
        spread = 2 * np.sqrt(level * (squares @ squares + np.abs(slopes) / 2))
        return np.asarray(middle + spread + 2 * level * max(squares.max(), 0))


def _natural_parameters(form: Floats, power: float) -> tuple[Floats, Floats]:
    """The tilt's log density is pull · v - precision · v² / 2, but for a constant."""
    return 1 - 2 * power * form[CURVATURE, :-1], power * form[LOG_WEIGHT, :-1]
