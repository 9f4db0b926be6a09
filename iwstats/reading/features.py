"""The features that a labelled and an unlabelled table share."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NoReturn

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
    r"|(user|customer|client|patient|subject|person|account|order)_?(id|n[or])"
)
# In fewer rows than this, the values of a real feature may well all differ.
_ENOUGH_ROWS = 10
_MISSING = ["", "na", "n/a", "nan", "null", "none", "-", "?", "#n/a"]
_DATE = re.compile(r"\d{4}([-/.])\d\d?\1\d\d?(?!\d)|\d\d?([-/.])\d\d?\2(\d{4}|\d\d)(?!\d)")
_DATE_NAME = re.compile(r"(.*_)?(date|datetime|timestamp)")
# Codes of which the labelled rows span under this share in the target may only name rows.
_LEAST_OVERLAP = 0.05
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

        found = {
            name: numerals.finite(values, "a feature")
            for name, values in of_kind("number", table.numbers)
        }
        found |= {name: as_labels(cells) for name, cells in of_kind("category", table.texts)}
        found |= {name: _as_dates(cells) for name, cells in of_kind("date", table.texts)}
        return pd.DataFrame({name: found[name] for name in self.kinds})

    def unseen(self, x: pd.DataFrame, x_target: pd.DataFrame) -> Iterator[str]:
        """Notes on categories that only the target has, which may be other spellings."""
        for name in self.named("category"):
            if new := list(x_target[name].cat.categories.difference(x[name].cat.categories)):
                yield f"In column {name!r}, no labelled row has {listed(new)}."


def as_labels(cells: pd.Series) -> pd.Series:
    """Cells as categories, alike however their accents are encoded, and 1.0 alike to 1."""
    numerals.refuse_empty(cells)
    labels = cells.str.normalize("NFKC").str.replace(r"^(-?\d+)\.0+$", r"\1", regex=True)
    return labels.astype("category")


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
        elif column not in explicit and (why := taken.get(column) or _unfit(cells, target)):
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
    if 2 * filled.map(_DATE.match).notna().sum() >= len(filled) > 0:
        return "date"
    return "number" if 2 * numerals.is_numeral(filled).sum() >= len(filled) else "category"


def _unfit(cells: pd.Series, target: Table) -> str | None:
    """Why a column that the user did not name is no feature. It raises where that is unclear."""
    name = cells.name
    if _IDENTIFIER.fullmatch(words(name)):
        return "an identifier"
    if is_loss(name):
        return "a loss"
    if not alike(target.names, name):
        return "not in the target"
    if USUAL_WEIGHTS.candidates([name]):
        raise ValueError(
            f"both files have a column {name!r}: give --weight or --log-weight if it holds "
            "importance weights, or else name the features with --feature"
        )
    if (cells == "").all():
        return "empty"
    kind = _kind(cells)
    if kind == "date" or _DATE_NAME.fullmatch(words(name)):
        # The target's rows are often simply the later ones, which no weight could make up for.
        return "a date"
    if len(cells) < _ENOUGH_ROWS:
        return None
    if cells.is_unique and kind == "category":
        return "different in every row"
    is_whole = cells.str.fullmatch(r"\d+(\.0)?").all()
    if is_whole and cells.is_unique:
        _ask(name, "has another whole number in each row, so it may be a row number")
    if (is_whole or kind == "category") and _overlap(cells, target, kind) < _LEAST_OVERLAP:
        _ask(name, "has hardly a value in common with the target's, so it may be an identifier")
    return None


def _overlap(cells: pd.Series, target: Table, kind: Kind) -> float:
    """The share of the target's cells that are among these categories, or within these numbers."""
    (others,) = target.texts([Role("--feature", cells.name).column(target.names)], SAMPLED_ROWS)
    if kind == "category":
        return float(others.str.lower().isin(cells.str.lower()).mean())
    numbers, other_numbers = (pd.to_numeric(each, errors="coerce") for each in (cells, others))
    # A cell that is no number is refused later, with its line.
    return float(1 - ((other_numbers < numbers.min()) | (other_numbers > numbers.max())).mean())


def _ask(name: str, doubt: str) -> NoReturn:
    raise ValueError(
        f"column {name!r} {doubt}: leave it out with --ignore, or name the features with --feature"
    )
