"""The features that a labelled and an unlabelled table share."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd

from iwstats.reading import numerals
from iwstats.reading.columns import Role, alike, listed, words
from iwstats.reading.losses import is_loss
from iwstats.reading.table import SAMPLED_ROWS, Table
from iwstats.reading.weights import USUAL_WEIGHTS

# What people, pandas, Parquet and R call a column of row numbers or identifiers.
_IDENTIFIER = re.compile(
    r"_?|unnamed:?_?\d*|_index_level_\d+_|level_0|\.\.\.1|index|idx|no\.?|nr"
    r"|(row|line|obs|record|case)_?(names?|n[or]|num|number|index|idx)?|(.*_)?(id|uuid)|id_.*"
)
# In fewer rows than this, the values of a real feature may well all differ.
_ENOUGH_ROWS = 10
_MISSING = ["", "na", "n/a", "nan", "null", "none", "-", "?", "#n/a"]
_DATE = r"\d{4}-\d\d-\d\d"
Kind = Literal["number", "category", "date"]


@dataclass(frozen=True)
class FeatureNames:
    """The user's `--feature`, `--categorical` and `--ignore`."""

    chosen: Sequence[str] = ()
    categorical: Sequence[str] = ()
    ignored: Sequence[str] = ()


@dataclass(frozen=True)
class Features:
    """The kind of each feature, and why each other column is none."""

    kinds: dict[str, Kind]
    left_out: dict[str, str] = field(default_factory=dict)

    def named(self, kind: Kind) -> list[str]:
        return [name for name, its_kind in self.kinds.items() if its_kind == kind]

    def read(self, table: Table) -> pd.DataFrame:
        """Their values in a table."""

        def of_kind(kind: Kind, read: Callable[[list[int]], list[pd.Series]]) -> Iterator[Any]:
            names = self.named(kind)
            columns = [Role("--feature", name).column(table.names) for name in names]
            return zip(names, read(columns) if columns else [], strict=True)

        found = {name: _finite(values) for name, values in of_kind("number", table.numbers)}
        found |= {name: as_labels(cells) for name, cells in of_kind("category", table.texts)}
        found |= {name: _as_dates(cells) for name, cells in of_kind("date", table.texts)}
        return pd.DataFrame({name: found[name] for name in self.kinds})

    def unseen(self, x: pd.DataFrame, x_target: pd.DataFrame) -> Iterator[str]:
        """Notes on categories that only the target has, which may be other spellings."""
        for name in self.named("category"):
            if new := list(x_target[name].cat.categories.difference(x[name].cat.categories)):
                yield f"In column {name!r}, no labelled row has {listed(new)}."


def as_labels(cells: pd.Series) -> pd.Series:
    """Cells as categories, alike however their accents are encoded."""
    numerals.refuse_empty(cells)
    return cells.str.normalize("NFKC").astype("category")


def _finite(values: pd.Series) -> pd.Series:
    numerals.refuse(values, ~np.isfinite(values), "a feature must be finite, not {}")
    return values


def _as_dates(cells: pd.Series) -> pd.Series:
    """Dates as days since 1970."""
    dates = pd.to_datetime(cells, format="ISO8601", utc=True, errors="coerce")
    numerals.refuse(cells, dates.isna(), "{!r} is not a date such as 2024-12-31")
    return (dates - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)


def choose_features(
    labelled: Table, target: Table, given: FeatureNames, taken: dict[int, str]
) -> Features:
    """The features that the user named, or else all the shared columns that can be one.

    `taken` says of some columns of `labelled` what else they are, such as "a loss".
    """
    names = labelled.names
    categorical = {Role("--categorical", name).column(names) for name in given.categorical}
    ignored = {Role("--ignore", name).column(names) for name in given.ignored}
    explicit = {Role("--feature", name).column(names) for name in given.chosen} | categorical
    columns = sorted(explicit) if given.chosen else list(range(len(names)))
    kinds: dict[str, Kind] = {}
    left_out = {}
    for column, cells in zip(columns, labelled.texts(columns, SAMPLED_ROWS), strict=True):
        if column in ignored:
            left_out[cells.name] = "--ignore"
        elif column not in explicit and (why := taken.get(column) or _unfit(cells, target.names)):
            left_out[cells.name] = why
        else:
            kinds[cells.name] = "category" if column in categorical else _kind(cells)
    if not kinds:
        raise ValueError(
            f"the files share no feature; the target has {listed(target.names)}: "
            "name the features with --feature"
        )
    return Features(kinds, left_out)


def named_features(table: Table, names: Sequence[str]) -> Features:
    """These columns as features, each of the kind that its cells show."""
    columns = [Role("--x", name).column(table.names) for name in names]
    return Features({cells.name: _kind(cells) for cells in table.texts(columns, SAMPLED_ROWS)})


def _kind(cells: pd.Series) -> Kind:
    """What most of the cells are, so that a typing error is refused and makes no category."""
    filled = cells[~cells.str.lower().isin(_MISSING)]
    if 2 * numerals.is_numeral(filled).sum() >= len(filled):
        return "number"
    return "date" if 2 * filled.str.match(_DATE).sum() >= len(filled) else "category"


def _unfit(cells: pd.Series, target_names: Sequence[str]) -> str | None:
    """Why a column that the user did not name is no feature. It raises where that is unclear."""
    name = cells.name
    if _IDENTIFIER.fullmatch(words(name)):
        return "an identifier"
    if is_loss(name):
        return "a loss"
    if not alike(target_names, name):
        return "not in the target"
    if USUAL_WEIGHTS.candidates([name]):
        raise ValueError(
            f"both files have a column {name!r}: give --weight or --log-weight if it holds "
            "importance weights, or else name the features with --feature"
        )
    if (cells == "").all():
        return "empty"
    kind = _kind(cells)
    if kind == "date":
        # The target's rows are often simply the later ones, which no weight could make up for.
        return "a date"
    if not cells.is_unique or len(cells) < _ENOUGH_ROWS:
        return None
    if kind == "category":
        return "different in every row"
    if cells.str.fullmatch(r"\d+(\.0)?").all():
        raise ValueError(
            f"column {name!r} has another whole number in each row, so it may be a row number: "
            "leave it out with --ignore, or name the features with --feature"
        )
    return None
