"""The theory of a finite table of rows, where every expectation is a sum."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from iwstats.arrays import Floats
from iwstats.theory.quadrature import log_sum
from iwstats.theory.sums.discrete import DiscreteLaw
from iwstats.theory.sums.grid import Grid
from iwstats.theory.sums.laws import ROUNDING, Atoms
from iwstats.theory.term import (
    NEAR_ORDER_ONE,
    Moments,
    Nodes,
    Points,
    Term,
    Terms,
    divergence_from_growth,
)


@dataclass(frozen=True, eq=False)
class FiniteTerm(Term, Points):
    """The term of a row that is drawn with the given probability."""

    probabilities: Floats
    weights: Floats
    loss: Floats

    @cached_property
    def values(self) -> Floats:
        return self.weights * self.loss

    def mean(self) -> float:
        # Losses of both signs can cancel, so the sum is taken in extended precision.
        shares = self.probabilities * self.weights
        return float(np.sum(shares * self.loss.astype(np.longdouble)))

    @np.errstate(all="ignore")
    def moments(self, n: int) -> Moments:
        mean = self.mean()
        if np.ptp(self.values) <= ROUNDING * abs(mean):
            return Moments(mean, 0.0, math.nan)
        gaps = self.values - mean
        gaps -= np.sum(self.probabilities * gaps)  # the rounding of the mean
        # A rare row's term can overflow when cubed, although its share of the moment does not.
        shares = np.sqrt(self.probabilities) * gaps
        largest = np.abs(shares).max()
        std = largest * np.linalg.norm(shares / largest)
        skewness = np.sum((shares / std) ** 2 * (gaps / std))
        return Moments(mean, float(std * std / n), float(skewness / math.sqrt(n)))

    def has_moment(self, order: float) -> bool:
        return True

    @np.errstate(all="ignore")
    def log_moment(self, order: float) -> float:
        return float(log_sum(np.log(self.probabilities) + order * np.log(np.abs(self.values))))

    @property
    def tail_index(self) -> float:
        return math.inf

    def renyi_divergence(self, order: float) -> float:
        log_weights = np.log(self.weights)
        if order == math.inf:
            return max(float(log_weights.max()), 0.0)
        shares, tilt = self.probabilities * self.weights, order - 1
        if abs(tilt) > NEAR_ORDER_ONE:
            return max(float(log_sum(tilt * log_weights, shares)) / tilt, 0.0)
        growth = float(np.sum(shares * log_weights * special.exprel(tilt * log_weights)))
        return divergence_from_growth(growth, tilt)

    def nodes(self, near: Floats | None = None) -> Nodes:
        return self._nodes

    @cached_property
    def _nodes(self) -> Nodes:
        return Nodes.sorted(np.log(self.probabilities), np.log(self.weights), self.loss)

    @cached_property
    def law(self) -> DiscreteLaw:
        order = np.argsort(self.values)
        values = self.values[order]
        starts = np.flatnonzero(np.diff(values, prepend=-np.inf) > ROUNDING * np.abs(values))
        atoms = Atoms(values[starts], np.add.reduceat(self.probabilities[order], starts))
        return DiscreteLaw.of(atoms, Grid.of_strata(self.loss, self.weights, self.probabilities))


def terms_of(probabilities: Floats, weights: Floats, loss: Floats) -> Terms:
    """The terms of a table whose rows the source draws with these probabilities."""
    ones = np.ones(len(loss))
    weighted = FiniteTerm(probabilities, weights, loss)
    return Terms(
        weighted=weighted,
        target=FiniteTerm(ones / len(ones), ones, loss),
        unweighted=FiniteTerm(probabilities, ones, loss),
        weight=FiniteTerm(probabilities, weights, ones),
        joint=weighted,
    )
