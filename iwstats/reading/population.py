"""The file of `--population`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np

from iwstats.problems.population import Population
from iwstats.reading.columns import Role, words
from iwstats.reading.features import named_features
from iwstats.reading.losses import UsualLosses, checked_loss
from iwstats.reading.numerals import refuse
from iwstats.reading.table import Table, read_table

_USUAL_X = re.compile(r"x|x\d+|x_.+")


@dataclass(frozen=True)
class PopulationColumns:
    """The names that the user gave. Columns left unnamed are found by their usual names."""

    loss: str | None = None
    selection: str | None = None
    x: Sequence[str] = ()
    y: str | None = None
    decimal: str | None = None


def read_population(stream: BinaryIO, given: PopulationColumns) -> tuple[Population, list[str]]:
    """The population in a file, and notes on the lines that are not rows."""
    roles = [
        UsualLosses() if given.loss is None else Role("--loss", given.loss),
        Role("--selection", given.selection, usual=("selection", "propensity")),
    ]
    table = read_table(stream, roles, given.decimal)
    label = Role("--y", given.y, usual=("y",))
    if given.y is not None or label.candidates(table.names):
        roles.append(label)
    columns = [role.column(table.names) for role in roles]
    loss, selection, *labels = table.numbers(columns)
    for values in (selection, *labels):
        refuse(values, ~np.isfinite(values), "the number must be finite, not {}")
    # Beside the largest, a selection under this rounds to a probability of 0.
    least = np.finfo(float).tiny * len(selection) * max(selection.max(), 0)
    refuse(selection, selection <= least, "this row can never be selected, as its selection is {}")
    inputs = given.x or _usual_inputs(table, taken=columns)
    x = named_features(table, inputs).read(table) if inputs else None
    y = labels[0] if labels else None
    return Population(checked_loss(loss), selection, x, y), table.notes


def _usual_inputs(table: Table, taken: list[int]) -> list[str]:
    free = [name for column, name in enumerate(table.names) if column not in taken]
    return [name for name in free if _USUAL_X.fullmatch(words(name))]
