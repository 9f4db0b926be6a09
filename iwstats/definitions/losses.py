"""The losses, each a function of the margin m = y · theta · x."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from iwstats.arrays import Floats


@dataclass(frozen=True)
class Loss:
    """All that iwstats knows of a loss.

    Attributes
    ----------
    name
        What `Problem` and `--loss` call it.
    of_margin
        The loss at each of an array of margins. Sampling uses it.
    kinks
        The margins at which it jumps, bends or touches zero.
    """

    name: str
    of_margin: Callable[[Floats], Floats]
    kinks: tuple[float, ...]


def _squared(margin: Floats) -> Floats:
    return np.square(1 - margin)


def _zero_one(margin: Floats) -> Floats:
    return (margin <= 0).astype(np.float64)


def _hinge(margin: Floats) -> Floats:
    return np.maximum(1 - margin, 0)


def _logistic(margin: Floats) -> Floats:
    return np.log1p(np.exp(-np.abs(margin))) - np.minimum(margin, 0)


LOSSES = {
    loss.name: loss
    for loss in (
        Loss("squared", _squared, kinks=(1.0,)),
        Loss("zero_one", _zero_one, kinks=(0.0,)),
        Loss("hinge", _hinge, kinks=(1.0,)),
        Loss("logistic", _logistic, kinks=()),
    )
}
