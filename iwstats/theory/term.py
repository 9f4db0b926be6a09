"""What the theory needs to know of a problem: the law of one term of an estimate."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from iwstats.arrays import Floats
from iwstats.definitions.problem import UndecidedError
from iwstats.theory.quadrature import log_sum
from iwstats.theory.sums.laws import Law

# Within this of order 1, the logarithm of E w^order would lose a divergence's digits.
NEAR_ORDER_ONE = 0.01


@dataclass(frozen=True)
class Moments:
    """An estimate's `mean`, `variance` and `skewness`: inf where one diverges, nan if undefined."""

    mean: float
    variance: float
    skewness: float


class Term(ABC):
    """The product w ℓ at one point drawn from the source."""

    @abstractmethod
    def mean(self) -> float:
        """E[w ℓ], or inf."""

    @abstractmethod
    def moments(self, n: int) -> Moments:
        """Those of the mean of n independent terms."""

    @abstractmethod
    def has_moment(self, order: float) -> bool:
        """Whether E[|w ℓ|^order] is finite."""

    @abstractmethod
    def log_moment(self, order: float) -> float:
        """ln E[|w ℓ|^order], or inf."""

    @property
    @abstractmethod
    def tail_index(self) -> float:
        """The order at which the moments stop being finite."""

    @abstractmethod
    def renyi_divergence(self, order: float) -> float:
        """ln E[w^order] / (order - 1), with its limits at the orders 1 and inf."""


@dataclass(frozen=True, eq=False)
class Nodes:
    """Source points that stand for them all, in order of weight. Weights are known up to a factor.

    Those of no weight are left out, and `weightless` is their mass.
    """

    log_mass: Floats
    log_weight: Floats
    loss: Floats
    weightless: float

    @classmethod
    def sorted(cls, log_mass: Floats, log_weight: Floats, loss: Floats) -> "Nodes":
        log_mass = log_mass - log_sum(log_mass)
        order = np.argsort(log_weight)
        weightless, order = np.split(order, [np.count_nonzero(log_weight == -np.inf)])
        rest = float(np.exp(log_mass[weightless]).sum())
        return cls(log_mass[order], log_weight[order], loss[order], rest)


class Points(ABC):
    """The joint law of the weight and the loss at a source point."""

    @property
    @abstractmethod
    def law(self) -> Law:
        """The law of their product."""

    @abstractmethod
    def nodes(self, near: Floats | None = None) -> Nodes:
        """Nodes for functions of ln w that change fast only near these sorted levels."""


@dataclass(frozen=True)
class Terms:
    """All that the theory knows of a problem.

    Attributes
    ----------
    weighted
        w ℓ at a source point.
    target
        ℓ at a target point.
    unweighted
        ℓ at a source point.
    weight
        w alone at a source point.
    joint
        w and ℓ together, or None if there is no method for that.
    """

    weighted: Term
    target: Term
    unweighted: Term
    weight: Term
    joint: Points | None

    @property
    def points(self) -> Points:
        """`joint`, for a result that cannot do without it."""
        if self.joint is None:
            raise UndecidedError(
                "an exact result needs a problem in one dimension: use iwstats.simulate"
            )
        return self.joint


def divergence_from_growth(growth: float, tilt: float) -> float:
    """The Rényi divergence of order 1 + tilt, from E_T (w^tilt - 1) / tilt."""
    return max(math.log1p(tilt * growth) / tilt if tilt else growth, 0.0)
