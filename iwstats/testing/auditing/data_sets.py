"""The data sets on which the exact laws are searched, and the problems of the statistical ones."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import stats

from iwstats.arrays import Floats
from iwstats.definitions.sample import Sample
from iwstats.problems.linear import Problem
from iwstats.testing.samples import data_set

# Both have bounded weights, so that plain sampling meets all that matters: 1.3 and 24 at most.
# Each comes with the 0-1 loss too, for an estimator that takes no loss over 1.
MILD = {
    loss: Problem(stats.norm(0, 1.3), stats.norm(0, 1), theta=0.5, loss=loss)
    for loss in ("squared", "zero_one")
}
STRONG = {loss: problem.replace(target=stats.norm(2, 1)) for loss, problem in MILD.items()}

# From 129 on they lie just past the usual minibatches, and leave a short last one.
SIZES = (1, 2, 3, 4, 5, 8, 16, 32, 129, 257, 1031, 4099, 16_411, 100_003)

# Weights are never all tiny, so that a guard of 1e-8 in a denominator counts as rounding.
_LEAST_TOP_WEIGHT = 0.25

Column = Callable[[np.random.Generator, int], Floats]


class Kind(NamedTuple):
    """A kind of data set. An estimator may refuse those that are not ordinary."""

    name: str
    loss: Column
    weights: Column
    is_ordinary: bool = False

    def draw(self, random: np.random.Generator, n: int) -> Sample:
        loss, weights = self.loss(random, n), self.weights(random, n)
        return data_set(loss, weights * max(1.0, _LEAST_TOP_WEIGHT / weights.max()))


def _positive(random: np.random.Generator, n: int) -> Floats:
    return random.exponential(size=n)


def _lognormal(random: np.random.Generator, n: int) -> Floats:
    return random.lognormal(-0.5, 1, n)


def _with_zeros(random: np.random.Generator, n: int) -> Floats:
    weights = _lognormal(random, n)
    weights[random.permutation(n)[: n // 2]] = 0.0
    return weights


def _among(*values: float) -> Column:
    return lambda random, n: random.choice(values, n)


def _up_to(power: int) -> Column:
    return lambda random, n: 10 ** random.uniform(0, power, n)


# Tied weights are powers of two, so that their mean and variance are exact however computed.
KINDS = (
    Kind("continuous losses", _positive, _lognormal, is_ordinary=True),
    Kind("negative losses", lambda random, n: random.normal(size=n), _lognormal),
    Kind("0-1 losses", _among(0.0, 1.0), _lognormal, is_ordinary=True),
    Kind("uneven weights", _positive, lambda r, n: r.lognormal(0, 2.5, n), is_ordinary=True),
    Kind("tied weights", _positive, _among(0.25, 0.5, 1.0, 4.0)),
    Kind("weights of 0", _positive, _with_zeros),
    Kind("equal losses", _among(0.5), _lognormal),
    Kind("losses up to 1e6", _up_to(6), _lognormal),
    Kind("weights up to 1e6", _positive, _up_to(6)),
    Kind("weights up to 1e12", _positive, _up_to(12)),
)
