"""What `simulate_selection` returns."""

import math
from dataclasses import dataclass

from iwstats.arrays import Flags, Floats
from iwstats.text_tables import table


@dataclass(frozen=True, eq=False)
class Choices:
    """The λ that each of some data sets chose, and its regret in target risk."""

    chosen: Floats
    regret: Floats


@dataclass(frozen=True, eq=False, repr=False)
class Selection(Choices):
    """The result of `simulate_selection`.

    Attributes
    ----------
    chosen, regret
        For each data set, its λ, and that λ's target risk less the least on the grid.
    in_body
        For each data set, whether its estimate at λ = 0 is under the target risk there.
    body, tail
        `chosen` and `regret` for the data sets in the body, and for the rest.
    lambdas, risks, optimum
        The grid, the target risk at each of its points, and the best of them.
    """

    in_body: Flags
    lambdas: Floats
    risks: Floats
    optimum: float

    @property
    def body(self) -> Choices:
        return Choices(self.chosen[self.in_body], self.regret[self.in_body])

    @property
    def tail(self) -> Choices:
        return Choices(self.chosen[~self.in_body], self.regret[~self.in_body])

    def __repr__(self) -> str:
        rows = [("", "share", "mean lambda", "mean regret")]
        for name, part in (("body", self.body), ("tail", self.tail), ("all", self)):
            share = len(part.chosen) / len(self.chosen)
            rows.append((name, f"{share:.3f}", _mean(part.chosen), _mean(part.regret)))
        title = f"{len(self.chosen):,} data sets; the best lambda is {self.optimum:.4g}"
        lines = [title, table(rows)]
        if len(self.lambdas) > 2 and self.optimum in (self.lambdas.min(), self.lambdas.max()):
            lines.append(
                "The best lambda is at an end of the grid, so a better one may lie beyond."
            )
        return "\n".join(lines)


def _mean(values: Floats) -> str:
    if len(values) < 2:
        return f"{values[0]:.4g}" if len(values) else "none"
    return f"{values.mean():.4g} ± {values.std(ddof=1) / math.sqrt(len(values)):.2g}"
