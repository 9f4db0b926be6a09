"""What every kind of problem can do."""

import math
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from iwstats._engine.drawer import Drawer
    from iwstats.theory.term import Term, Terms

_FAR_APART = 100.0  # a loss is rare at one draw in this many, and light at one over this weight
_HEAVY = 10.0  # a tail is heavy if twice the order rests on losses this many times as large


class UndecidedError(ValueError):
    """The theory cannot tell whether a quantity exists, or cannot reach its stated accuracy."""


class ShiftProblem(ABC):
    """A source, a target and a loss. It draws samples, and knows its risk and its moments."""

    @property
    @abstractmethod
    def dimension(self) -> int:
        """The number of columns of x."""

    @property
    @abstractmethod
    def drawer(self) -> "Drawer":
        """The engine's way of drawing this problem's points."""

    @property
    @abstractmethod
    def terms(self) -> "Terms":
        """The theory's view of this problem's points."""

    def risk(self) -> float:
        """The target risk, or NaN where theory cannot decide it."""
        try:
            return self.terms.target.mean()
        except UndecidedError:
            return math.nan

    def has_moment(self, order: float) -> bool | None:
        """Whether E_S[|w ℓ|^order] is finite, or None where theory cannot decide."""
        return _has_moment(self.terms.weighted, order)

    def loss_has_moment(self, order: float) -> bool | None:
        """Whether E_S[|ℓ|^order] is finite, or None where theory cannot decide."""
        return _has_moment(self.terms.unweighted, order)

    def weight_has_moment(self, order: float) -> bool | None:
        """Whether E_S[w^order] is finite, or None where theory cannot decide."""
        return _has_moment(self.terms.weight, order)

    def rarity(self, order: int) -> float:
        """m₂ₖ / mₖ² at k = order: that moment of w ℓ rests on about one point in this many.

        It is NaN where theory cannot decide.
        """
        term = self.terms.weighted
        try:
            log_rarity = term.log_moment(2 * order) - 2 * term.log_moment(order)
        except UndecidedError:
            return math.nan
        with np.errstate(over="ignore"):
            return float(np.exp(log_rarity))

    def joint_rarity(self, order: int, n: int) -> float:
        """If the loss is heavy-tailed, the moment of this order of the geometric mean of n losses
        rests on data sets that lie far out as a whole, about one in this many. Otherwise it is 1.
        """
        power = order / n
        try:
            half, single, double = (
                self.terms.unweighted.log_moment(k * power) for k in (0.5, 1, 2)
            )
        except UndecidedError:
            return math.inf
        # The log losses that the moments of the order `power`, and of twice that, rest on.
        nearer, farther = (single - half) / (power / 2), (double - single) / power
        if double < math.inf and not farther - nearer > math.log(_HEAVY):
            return 1.0
        with np.errstate(over="ignore"):
            return float(np.exp(n * (double - 2 * single))) if double < math.inf else math.inf

    def has_rare_light_losses(self) -> bool:
        """Whether the source's losses are rare, and lie where the weights are small."""
        try:
            first, second = map(self.terms.unweighted.log_moment, (1, 2))
            in_target = self.terms.target.log_moment(1)
        except UndecidedError:
            return False
        return min(second - 2 * first, first - in_target) > math.log(_FAR_APART)


def as_problem(problem: Any) -> ShiftProblem:
    """Validate the argument `problem`."""
    if not isinstance(problem, ShiftProblem):
        raise ValueError(
            f"problem must be an iwstats.Problem or Population, not a {type(problem).__name__}"
        )
    return problem


def _has_moment(term: "Term", order: float) -> bool | None:
    try:
        return term.has_moment(order)
    except UndecidedError:
        return None
