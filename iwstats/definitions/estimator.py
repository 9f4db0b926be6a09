"""The record of an estimator: how to call it, and what is known of its moments."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from iwstats.arrays import Floats
from iwstats.definitions.problem import ShiftProblem
from iwstats.definitions.sample import EXTRAS, Sample

EstimatorFunction = Callable[..., Any]


@dataclass(frozen=True)
class Yardstick:
    """A statistic whose moments theory knows, and against which an estimator's tail is measured.

    Attributes
    ----------
    size
        Its value on each data set of a sample.
    has_moment
        Whether its moment of an order is finite on a problem, or None where that is undecided.
    is_loss
        Whether it has the units of a loss.
    """

    size: Callable[[Sample], Floats]
    has_moment: Callable[[ShiftProblem, float], bool | None]
    is_loss: bool = True


WEIGHTED_LOSS = Yardstick(
    lambda sample: np.abs(sample.loss * sample.weights).mean(axis=1),
    lambda problem, order: problem.has_moment(order),
)
LARGEST_LOSS = Yardstick(
    lambda sample: np.abs(sample.loss).max(axis=1),
    lambda problem, order: problem.loss_has_moment(order),
)
MEAN_WEIGHT = Yardstick(
    lambda sample: sample.weights.mean(axis=1),
    lambda problem, order: problem.weight_has_moment(order),
    is_loss=False,
)


@dataclass(frozen=True, eq=False)
class EstimatorRecord:
    """All that iwstats knows of an estimator. Only the first two fields are required.

    Attributes
    ----------
    name
        What commands and tables call it.
    function
        ``f(loss, weights)``. With an `axis` parameter it is given whole batches.
    kernel
        A faster, thread-safe ``kernel(loss, weights, out)`` for batches that need no validation.
    sums_code
        The code under which `_kernels.estimators.ratios` computes it from Σwℓ and Σw alone.
    denominator
        With a `sums_code`, what it divides by, as a function of the weights. The pieces of a long
        data set count in proportion to it.
    is_linear
        Whether, for given weights, it is a linear function of the losses.
    is_monotone
        Whether it never falls when a loss rises.
    ranks_as_plain
        Whether, for given weights, it is a positive multiple of the plain estimate.
    at_most, at_least
        Yardsticks that bound it, up to a constant factor. It has every moment that the first has,
        and lacks every one that the second lacks. What they leave open is judged by sampling.
    """

    name: str
    function: EstimatorFunction
    kernel: Callable[[Floats, Floats, Floats], None] | None = None
    sums_code: int | None = None
    denominator: Callable[[Floats], float] = np.size
    is_linear: bool = False
    is_monotone: bool = False
    ranks_as_plain: bool = False
    at_most: Yardstick | None = None
    at_least: Yardstick | None = None

    @property
    def needs(self) -> tuple[str, ...]:
        """Which of x, y and x_target it asks for, in its own order."""
        # The first two are the losses and weights, whatever they are called.
        later = list(parameters(self.function).items())
        by_position = [name for name, each in later[:2] if each.kind is not each.KEYWORD_ONLY]
        return tuple(name for name, _ in later if name in EXTRAS and name not in by_position)

    @property
    def follows_plain(self) -> bool:
        """Whether its large values are in proportion to the plain estimator's."""
        return self.at_most == self.at_least == WEIGHTED_LOSS

    def has_moment(self, problem: ShiftProblem, order: float) -> bool | None:
        """Whether its moment of this order is finite, or None where its bounds do not say."""
        if self.at_most and self.at_most.has_moment(problem, order):
            return True
        if self.at_least and self.at_least.has_moment(problem, order) is False:
            return False
        return None


def parameters(function: EstimatorFunction) -> dict[str, inspect.Parameter]:
    """The parameters that a call can reach, in order.

    A wrapper has those of the function inside it only if it passes keywords on.
    """
    if isinstance(function, functools.partial):
        unbound = list(parameters(function.func).items())[len(function.args) :]
        return {name: each for name, each in unbound if name not in function.keywords}
    own = own_parameters(function)
    passes_keywords = not own or any(each.kind is each.VAR_KEYWORD for each in own.values())
    if passes_keywords and hasattr(function, "__wrapped__"):
        return parameters(function.__wrapped__) | own
    return own


def own_parameters(function: EstimatorFunction) -> dict[str, inspect.Parameter]:
    """The parameters that the function itself declares, whatever it wraps."""
    try:
        return dict(inspect.signature(function, follow_wrapped=False).parameters)
    except ValueError:  # compiled functions may have no signature
        return {}
