"""The file of `--population`."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import BinaryIO

import numpy as np

from iwstats.problems.population import Population
from iwstats.reading.columns import Role, words
from iwstats.reading.features import named_features
from iwstats.reading.losses import UsualLosses, checked_loss
from iwstats.reading.numerals import finite, refuse
from iwstats.reading.table import Table, read_table

_USUAL_X = re.compile(r"x|x\d+|x_.+")


def read_population(
    stream: BinaryIO,
    loss: str | None = None,
    selection: str | None = None,
    x: Sequence[str] = (),
    y: str | None = None,
    decimal: str | None = None,
) -> tuple[Population, list[str]]:
    """The population in a file, and notes on the lines that are not rows.

    Columns that are not named here are found by their usual names.
    """
    roles = [
        UsualLosses() if loss is None else Role("--loss", loss),
        Role("--selection", selection, usual=("selection", "propensity")),
    ]
    table = read_table(stream, roles, decimal)
    columns = [role.column(table.names) for role in roles]
    losses, chances = table.numbers(columns)
    finite(chances, "a selection")
    # Beside the largest, a selection under this rounds to a probability of 0.
    least = np.finfo(float).tiny * len(chances) * max(chances.max(), 0)
    refuse(chances, chances <= least, "this row can never be selected, as its selection is {}")
    label, notes = Role("--y", y, usual=("y",)), list(table.notes)
    inputs = labels = None
    if y is not None or label.candidates(table.names):
        with _optional("y", notes, is_named=y is not None):
            columns.append(label.column(table.names))
            # Beside the other numbers, which may be what shows the decimal mark.
            labels = finite(table.numbers(columns)[-1], "a label")
    if names := x or _usual_inputs(table, taken=columns):
        with _optional("x", notes, is_named=bool(x)):
            inputs = named_features(table, names).read(table)
    return Population(checked_loss(losses), chances, inputs, labels), notes


@contextmanager
def _optional(name: str, notes: list[str], *, is_named: bool) -> Iterator[None]:
    """Few estimators ask for x or y, so a faulty column that nobody named is left out."""
    try:
        yield
    except ValueError:
        if is_named:
            raise
        notes.append(
            f"{name} was left out, as some of its cells cannot be read. Only an estimator that "
            f"asks for {name} needs it; name its column with --{name} to see which cell."
        )


def _usual_inputs(table: Table, taken: list[int]) -> list[str]:
    free = [name for column, name in enumerate(table.names) if column not in taken]
    return [name for name in free if _USUAL_X.fullmatch(words(name))]
