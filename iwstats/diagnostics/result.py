"""What `diagnose` returns."""

import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from iwstats.arrays import Indices
from iwstats.text_tables import table

FEW_ROWS = 5


class Interval(NamedTuple):
    """Two limits. One is infinite where the sample cannot place it."""

    low: float
    high: float

    def __str__(self) -> str:
        # Close limits get the digits that tell them apart.
        digits = next((d for d in range(3, 17) if self._shown(d)[0] != self._shown(d)[1]), 3) + 1
        return " to ".join(self._shown(digits))

    def _shown(self, digits: int) -> list[str]:
        return [f"{limit:.{digits}g}" for limit in self]


@dataclass(frozen=True, repr=False)
class Diagnosis:
    """The target risk according to one validation set.

    Attributes
    ----------
    estimate
        The self-normalised estimate, Σ w ℓ / Σ w.
    interval, confidence
        The limits `low` and `high`, and the coverage that they aim at.
    plain_estimate
        mean(w ℓ), which estimates the risk only if the weights are exact.
    rows, effective_sample_size
        The number of rows, and (Σ w)² / Σ w².
    pareto_k, pareto_k_weighted_loss
        The fitted tail shapes of w and of w |ℓ|; NaN where no tail can be fitted.
    top_share
        The share of Σ w |ℓ| in its five largest terms; NaN if that sum is 0.
    reading
        What the figures say, a sentence or two an entry.
    """

    estimate: float
    interval: Interval
    confidence: float
    plain_estimate: float
    rows: int
    effective_sample_size: float
    pareto_k: float
    pareto_k_weighted_loss: float
    top_share: float
    top_rows: tuple[int, ...]
    unreached_share: float | None
    groups: int | None
    reading: tuple[str, ...]

    def to_frame(self) -> Any:
        """The figures as a pandas DataFrame of one row."""
        import pandas as pd

        return pd.DataFrame([vars(self) | self.interval._asdict()]).drop(columns="interval")

    def __repr__(self) -> str:
        return self.text()

    def text(self, lines: Sequence[int] | Indices | None = None) -> str:
        """The printed form. `lines` gives each row's line in a file, to name it by."""
        named = self.top_rows if lines is None else [lines[row] for row in self.top_rows]
        figures = {
            "estimate (self-normalised)": f"{self.estimate:.6g}",
            f"{percent(self.confidence)} interval": str(self.interval),
            "plain estimate, mean(w * loss)": f"{self.plain_estimate:.6g}",
            "effective sample size": f"{self.effective_sample_size:,.1f} of {self.rows:,}",
            "Pareto k of the weights": _shown(self.pareto_k, ".2f"),
            "Pareto k of weight * loss": _shown(self.pareto_k_weighted_loss, ".2f"),
            f"share of the {FEW_ROWS} largest rows": _shown(self.top_share, ".1%"),
            "their positions" if lines is None else "their lines": ", ".join(map(str, named)),
        }
        return "\n".join([table(figures.items()), "", *(textwrap.fill(text, 88) for text in self.reading)])


def percent(share: float) -> str:
    return f"{100 * share:.10g}%"


def _shown(value: float, form: str) -> str:
    return "undefined" if math.isnan(value) else format(value, form)
