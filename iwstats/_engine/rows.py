"""Drawing the rows of a finite population. Each row is a cell of one weight and one loss."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from iwstats._engine import proposal
from iwstats._engine.cells import CellUrn
from iwstats._engine.drawer import Drawer
from iwstats.arrays import Floats, Indices

if TYPE_CHECKING:
    from iwstats.problems.population import Population


class RowDrawer(Drawer):
    def __init__(self, population: "Population") -> None:
        self.weights, self.loss = population.weights, population.loss
        self.x, self.y = population.x, population.y
        self.log_masses = np.log(population.probabilities)
        self.dimension = population.dimension
        columns = {"x": self.x, "y": self.y, "x_target": self.x}
        self.offers = frozenset(name for name, column in columns.items() if column is not None)

    @cached_property
    def _direct(self) -> "RowUrn":
        return RowUrn(self, self.log_masses)

    def direct(self) -> "RowUrn":
        return self._direct

    def target(self) -> "RowUrn":
        return RowUrn(self, np.zeros(len(self.loss)))

    @np.errstate(divide="ignore")
    def boosted(self, orders: Sequence[int], share: float) -> "RowUrn":
        terms, risk = (self.weights * self.loss)[None], self.loss.mean()
        # Tempering would favour many small rows over the one that holds a moment.
        wide = proposal.following_moments(self.log_masses, terms, risk, orders, temper=1.0)
        wide += proposal.TARGET_SHARE / len(self.loss)
        wide += proposal.following_losses(self.log_masses, self.loss[None], temper=1.0)
        # Each row gets the step in the log weight that leads up to it, shared among its ties.
        levels, level, ties = np.unique(self.weights, return_inverse=True, return_counts=True)
        steps = np.diff(np.log(np.maximum(levels, 1)), prepend=0)
        wide += proposal.LADDER_SHARE * proposal.normalized((steps / ties)[level])
        return RowUrn(self, self.log_masses, wide, share)


class RowUrn(CellUrn):
    def __init__(
        self, rows: RowDrawer, log_masses: Floats, wide: Floats | None = None, share: float = 0.0
    ) -> None:
        super().__init__(np.column_stack([rows.weights, rows.loss]), log_masses, wide, share)
        self.x, self.y = rows.x, rows.y

    def inputs(self, cell: Indices, t: Floats) -> tuple[Floats | None, Floats | None]:
        x, y = (None if column is None else column[cell] for column in (self.x, self.y))
        return x, y
