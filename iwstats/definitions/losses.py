"""The losses, each a function of the margin m = y · theta · x.

Each is written twice, once for sampling and once in logs for the theory, so that either can
witness the other. To add a loss, write the two functions and give it a row in `LOSSES`.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from iwstats.arrays import Floats

LABELS = np.array([1.0, -1.0])
# At so large a margin, a power of it adds nothing to these digits of ln(loss) / margin.
_FAR, _SLOPE_DIGITS = 2.0**100, 15


@dataclass(frozen=True)
class Score:
    """A normal score u = theta · x. The label is the sign of a normal v, of unit variance."""

    mean: float
    spread: float
    label_mean: float
    covariance: float  # of u and v


@dataclass(frozen=True)
class Loss:
    """All that iwstats knows of a loss. It is never negative, and is positive on wrong answers.

    Attributes
    ----------
    name
        What `Problem` and `--loss` call it.
    of_margin
        The loss at each of an array of margins. Sampling uses it.
    log_of_margin
        ln(loss / unit), with no overflow at huge margins. The theory uses it.
    kinks
        The margins at which it jumps, bends sharply or touches zero.
    unit
        The loss at a margin of zero. Dividing by it keeps the digits of a loss that barely varies.
    polynomial
        Its coefficients in the margin, the constant first, if it is a polynomial.
    is_convex, is_sign_only
        Whether it is convex, or depends on the margin's sign alone. Either speeds up selection.
    gaussian_risk
        The risk on a Gaussian domain, if that has a closed form.
    """

    name: str
    of_margin: Callable[[Floats], Floats]
    log_of_margin: Callable[[Floats], Floats]
    kinks: tuple[float, ...]
    unit: float = 1.0
    polynomial: tuple[float, ...] = ()
    is_convex: bool = False
    is_sign_only: bool = False
    gaussian_risk: Callable[[Score], float] | None = None

    @cached_property
    def decay(self) -> float:
        """On confident right answers the loss goes as exp(-decay · m), times a power of m at most.

        It is inf for a loss that is zero past some margin.
        """
        return 0.0 - self._far_slope(_FAR)

    @cached_property
    def growth(self) -> float:
        """On confident wrong answers it goes as exp(growth · |m|), times a power of m at most."""
        return self._far_slope(-_FAR)

    def _far_slope(self, margin: float) -> float:
        with np.errstate(all="ignore"):
            return round(float(self.log_of_margin(np.array([margin]))[0]) / _FAR, _SLOPE_DIGITS)

    @property
    def turns(self) -> Floats:
        """The values of theta · x around which the loss of either label changes its form."""
        return np.unique(np.outer(LABELS, [0.0, *self.kinks]))


def _squared(margin: Floats) -> Floats:
    shortfall = 1 - margin
    shortfall *= shortfall
    return shortfall


def _log_squared(margin: Floats) -> Floats:
    return 2 * np.log1p(np.maximum(-margin, margin - 2))


def _squared_risk(score: Score) -> float:
    """E(1 - s·u)² + 4 E[s·u; y ≠ s], for s the sign of the mean of u."""
    size, z = abs(score.mean), math.copysign(1, score.mean) * score.label_mean
    wrong = size * math.erfc(z / math.sqrt(2)) / 2
    wrong -= score.covariance * math.exp(-z * z / 2) / math.sqrt(math.tau)
    return (1 - size) * (1 - size) + score.spread * score.spread + 4 * wrong


def _zero_one(margin: Floats) -> Floats:
    return (margin <= 0).astype(np.float64)


def _log_zero_one(margin: Floats) -> Floats:
    return np.where(margin <= 0, 0.0, -np.inf)


def _hinge(margin: Floats) -> Floats:
    shortfall = np.asarray(1 - margin)
    return shortfall.clip(0, np.inf, out=shortfall)


def _log_hinge(margin: Floats) -> Floats:
    return np.log1p(-np.minimum(margin, 1))


def _logistic(margin: Floats) -> Floats:
    # In place, since model selection calls this on each batch for every candidate.
    loss = np.asarray(-np.abs(margin))
    np.log1p(np.exp(loss, out=loss), out=loss)
    loss -= np.minimum(margin, 0)
    return loss


def _log_logistic(margin: Floats) -> Floats:
    unit = math.log(2)
    near_zero = np.log1p(np.log1p(np.expm1(-np.clip(margin, -1, 1)) / 2) / unit)
    # In every digit, the loss is exp(-margin) past a margin of 40, and -margin under one of -40.
    loss = np.maximum(np.log1p(np.exp(-np.clip(margin, -40, 40))), -margin)
    far = np.where(margin > 40, -margin, np.log(loss)) - math.log(unit)
    return np.where(np.abs(margin) < 1, near_zero, far)


# Leaves the weight alone as the term.
NO_LOSS = Loss("constant", np.ones_like, np.zeros_like, kinks=())

LOSSES = {
    loss.name: loss
    for loss in (
        Loss(
            "squared",
            _squared,
            _log_squared,
            kinks=(1.0,),
            polynomial=(1.0, -2.0, 1.0),
            is_convex=True,
            gaussian_risk=_squared_risk,
        ),
        Loss("zero_one", _zero_one, _log_zero_one, kinks=(0.0,), is_sign_only=True),
        Loss("hinge", _hinge, _log_hinge, kinks=(1.0,), is_convex=True),
        Loss("logistic", _logistic, _log_logistic, kinks=(), unit=math.log(2), is_convex=True),
    )
}
