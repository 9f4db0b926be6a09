"""What every kind of problem can do."""

import math
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from iwstats._engine.drawer import Drawer
    from iwstats.theory.term import Term, Terms


class UndecidedError(ValueError):
    """The theory cannot tell whether a quantity exists, or cannot reach its stated accuracy."""


class ShiftProblem(ABC):
    """A source, a target and a loss. It draws samples, and knows its risk and its moments."""

    is_finite = False  # whether the source has finitely many points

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
