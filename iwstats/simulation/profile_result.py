"""What `profile` returns: its rows, as a table, a data frame, JSON and a figure."""

import json
import math
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from iwstats.files import write_figure
from iwstats.simulation.paired import FIGURES
from iwstats.text_tables import table

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

Row = dict[str, Any]

_MOST_DECIMALS = 7  # past this, an exponent is easier to read
_HEADINGS = ("estimator", "n", "bias", "std", "rmse", "skewness", "underestimates")


@dataclass(frozen=True, repr=False)
class Profile:
    """The result of `profile`.

    Attributes
    ----------
    rows
        A dict for each estimator and size, with the keys ``estimator``, ``n``, ``sampler`` and the
        figures ``bias``, ``std``, ``rmse``, ``skewness`` and ``underestimation_rate``. Each figure
        has three more keys, such as ``bias_error``, its standard error; ``bias_difference``, this
        estimator's figure less the first one's; and ``bias_difference_error``. They are None where
        they do not exist.
    target_risk, repetitions
        The true risk, and the number of data sets of each size.
    notes
        Why a figure or a standard error is missing.
    """

    rows: tuple[Row, ...]
    target_risk: float
    repetitions: int
    notes: tuple[str, ...]

    @classmethod
    def of(cls, rows: list[Row], target_risk: float, repetitions: int) -> "Profile":
        """Order rows by estimator, and gather the notes that they carry."""
        names = list(dict.fromkeys(row["estimator"] for row in rows))
        rows = sorted(rows, key=lambda row: names.index(row["estimator"]))
        sizes_of_note = defaultdict(list)
        for row in rows:
            for note in row.pop("notes"):
                sizes_of_note[row["estimator"], note].append(row["n"])
        notes = [
            f"{name}, {_spell(sizes)}: {note}" for (name, note), sizes in sizes_of_note.items()
        ]
        return cls(tuple(rows), target_risk, repetitions, tuple(notes))

    def to_frame(self) -> "pd.DataFrame":
        """The rows as a pandas data frame, with NaN for None."""
        import pandas as pd

        frame = pd.DataFrame(list(self.rows))
        numbers = frame.columns.difference(["estimator", "n", "sampler"])
        return frame.astype(dict.fromkeys(numbers, float))

    def to_dict(self) -> dict[str, Any]:
        """Everything in plain values. Numbers that JSON lacks are "inf", "-inf" and "nan"."""
        rows = [{key: _strict(value) for key, value in row.items()} for row in self.rows]
        return {
            "target_risk": self.target_risk,
            "repetitions": self.repetitions,
            "rows": rows,
            "notes": list(self.notes),
        }

    def to_json(self) -> str:
        """`to_dict` as strict JSON."""
        return json.dumps(self.to_dict(), indent=2, allow_nan=False)

    def plot(self, path: str | Path | None = None) -> "Figure":
        """A Matplotlib figure with a panel for each figure, and bars of two standard errors.

        Parameters
        ----------
        path
            A PNG, PDF or SVG file to write it to as well.
        """
        from iwstats.simulation.profile_figure import draw

        figure = draw(self.rows)
        if path is not None:
            write_figure(figure, path)
        return figure

    def __repr__(self) -> str:
        title = f"{self.repetitions:,} data sets of each size; target risk {self.target_risk:.6g}"
        if boosted := {row["n"] for row in self.rows if row["sampler"] == "tail_boosted"}:
            title += f"; tail-boosted at {_spell(sorted(boosted))}"
        parts = [f"{title}\n{_table(self.rows, '')}"]
        first = self.rows[0]["estimator"]
        if others := tuple(row for row in self.rows if row["estimator"] != first):
            heading = f"Differences from {first}, on the same data sets"
            parts.append(f"{heading}\n{_table(others, '_difference')}")
        return "\n\n".join(filter(None, [*parts, "\n".join(self.notes)]))


def _table(rows: tuple[Row, ...], suffix: str) -> str:
    lines: list[tuple[str, ...]] = [_HEADINGS]
    for row in rows:
        cells = [_cell(row[name + suffix], row[f"{name}{suffix}_error"]) for name in FIGURES]
        lines.append((row["estimator"], f"{row['n']:,}", *cells))
    return table(lines)


def _cell(value: float | None, error: float | None) -> str:
    """A value to the second digit of its error."""
    if value is None:
        return "-"
    if not error:
        return f"{value:.4g}"
    decimals = 1 - math.floor(math.log10(error))
    if 0 <= decimals <= _MOST_DECIMALS:
        return f"{value:.{decimals}f} ± {error:.{decimals}f}"
    return f"{value:.4g} ± {error:.2g}"


def _spell(sizes: list[int]) -> str:
    return "n = " + ", ".join(map(str, sizes))


def _strict(value: Any) -> Any:
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value
