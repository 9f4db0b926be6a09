"""What `diagnose` and `select_model` return."""

import math
import textwrap
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from iwstats.arrays import Indices
from iwstats.text_tables import table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# How many of the rows that carry an estimate are named.
FEW_ROWS = 5
_TEXT_WIDTH = 88


class Interval(NamedTuple):
    """The limits `low` and `high`. One is infinite where the sample cannot place it."""

    low: float
    high: float

    def __str__(self) -> str:
        # Close limits get one digit more than those that tell them apart.
        apart = (d for d in range(3, 17) if f"{self.low:.{d}g}" != f"{self.high:.{d}g}")
        digits = next(apart, 3) + 1
        return f"{self.low:.{digits}g} to {self.high:.{digits}g}"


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
    rows
        The number of rows that count. Those of weight 0 count only if the weights are exact.
    effective_sample_size
        (Σ w)² / Σ w², over the rows or else over the groups' summed weights.
    pareto_k, pareto_k_weighted_loss
        The fitted tail shapes of w and of w |ℓ|; NaN where no tail can be fitted.
    top_share, top_rows
        The share of Σ w |ℓ| in its five largest terms, and their positions from 0, the largest
        first. If that sum is 0, they are NaN and empty.
    unreached_share
        The share of the target rows that weigh more than any labelled row; None without them.
    groups
        The number of groups that count, or None.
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
    reading: tuple[str, ...] = ()

    def to_frame(self) -> Any:
        """The figures as a pandas DataFrame of one row, with the interval as `low` and `high`."""
        import pandas as pd

        figures = {"estimate": self.estimate} | self.interval._asdict() | vars(self)
        return pd.DataFrame([figures]).drop(columns=["interval", "reading"])

    def text(self, lines: Sequence[int] | Indices | None = None) -> str:
        """The printed form. Given each row's line in a file, it names rows by their `lines`."""
        count = f"{self.rows:,}" if self.groups is None else f"{self.groups:,} groups"
        figures = {
            "estimate (self-normalised)": f"{self.estimate:.6g}",
            f"{percent(self.confidence)} interval": str(self.interval),
            "plain estimate, mean(w * loss)": f"{self.plain_estimate:.6g}",
            "effective sample size": f"{self.effective_sample_size:,.1f} of {count}",
            "Pareto k of the weights": _shown(self.pareto_k, ".2f"),
            "Pareto k of weight * loss": _shown(self.pareto_k_weighted_loss, ".2f"),
            f"share of the {FEW_ROWS} largest rows": _shown(self.top_share, ".1%"),
        }
        if self.top_rows and lines is None:
            figures["their positions, from 0"] = ", ".join(map(str, self.top_rows))
        elif self.top_rows and lines is not None:
            figures["their lines"] = ", ".join(str(lines[row]) for row in self.top_rows)
        if self.unreached_share is not None:
            figures["unreached share of the target"] = f"{self.unreached_share:.1%}"
        return _with_notes(table(figures.items()), self.reading)

    def __repr__(self) -> str:
        return self.text()


@dataclass(frozen=True)
class Candidate:
    """A candidate's `name`, its self-normalised `estimate`, and its `excess` over the least one.

    Its risk exceeds the truly best candidate's by at least `least_excess`, at the selection's
    confidence.
    """

    name: Hashable
    estimate: float
    excess: float
    least_excess: float


@dataclass(frozen=True, repr=False)
class ModelSelection:
    """The result of `select_model`.

    Attributes
    ----------
    best
        The name, or else the index, of the candidate with the least estimate.
    plausible
        `best`, then every candidate that the data cannot rule out, by rising estimate.
    candidates
        The figures of each candidate, in the order given.
    confidence
        How often `plausible` is meant to hold the truly best candidate.
    reading
        What the comparison rests on, a sentence or two an entry.
    """

    best: Hashable
    plausible: tuple[Hashable, ...]
    candidates: tuple[Candidate, ...]
    confidence: float
    reading: tuple[str, ...] = ()

    def ranked(self) -> list[Candidate]:
        """The candidates by rising estimate."""
        return sorted(self.candidates, key=lambda each: each.estimate)

    def to_frame(self) -> Any:
        """A pandas DataFrame with a row for each candidate, in the order given."""
        import pandas as pd

        rows = [vars(each) | {"plausible": each.name in self.plausible} for each in self.candidates]
        return pd.DataFrame(rows)

    def plot(self) -> "Figure":
        """A Matplotlib figure of each candidate's paired difference from the best."""
        from iwstats.diagnostics.plot import paired_differences

        return paired_differences(self)

    def __repr__(self) -> str:
        best, *others = self.ranked()
        rows = [
            ("candidate", "estimate", "excess", "at least", "verdict"),
            (str(best.name), f"{best.estimate:.6g}", "", "", "best"),
        ]
        for each in others:
            verdict = "cannot be told from the best" if each.name in self.plausible else "worse"
            figures = f"{each.estimate:.6g}", f"{each.excess:.4g}", f"{each.least_excess:.4g}"
            rows.append((str(each.name), *figures, verdict))
        note = (
            "The candidates not marked worse are meant to include the truly best one "
            f"{percent(self.confidence)} of the time. The winner's own estimate leans low, "
            "because it was chosen for being low."
        )
        return _with_notes(table(rows), [note, *self.reading])


def percent(share: float) -> str:
    return f"{100 * share:.10g}%"


def _shown(value: float, form: str) -> str:
    return "undefined" if math.isnan(value) else format(value, form)


def _with_notes(figures: str, notes: Iterable[str]) -> str:
    return "\n".join([figures, "", *(textwrap.fill(note, _TEXT_WIDTH) for note in notes)])
