"""What every kind of problem can do."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from iwstats._engine.drawer import Drawer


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

    @abstractmethod
    def risk(self) -> float:
        """The target risk, or NaN where theory cannot decide it."""

    @abstractmethod
    def has_moment(self, order: float) -> bool | None:
        """Whether E_S[|w ℓ|^order] is finite, or None where theory cannot decide."""


def as_problem(problem: Any) -> ShiftProblem:
    """Validate the argument `problem`."""
    if not isinstance(problem, ShiftProblem):
        raise ValueError(
            f"problem must be an iwstats.Problem or Population, not a {type(problem).__name__}"
        )
    return problem
