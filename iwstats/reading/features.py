"""The features that a labelled and an unlabelled table share."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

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


@dataclass(frozen=True)
class FeatureNames:
    """The user's `--feature`, `--categorical` and `--ignore`."""

    chosen: Sequence[str] = ()
    categorical: Sequence[str] = ()
    ignored: Sequence[str] = ()


@dataclass(frozen=True)
class Features:
    """The names of the features, by kind, and why each other column is none."""

    numeric: list[str] = field(default_factory=list)
    categorical: list[str] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)

    @property
    def names(self) -> list[str]:
        return self.numeric + self.categorical

    def read(self, table: Table) -> pd.DataFrame:
        """Their values in a table."""

        def columns(names: list[str]) -> list[int]:
            return [Role("--feature", name).column(table.names) for name in names]

        numbers = table.numbers(columns(self.numeric)) if self.numeric else []
        for values in numbers:
            numerals.refuse(values, ~np.isfinite(values), "a feature must be finite, not {}")
        texts = table.texts(columns(self.categorical)) if self.categorical else []
        for cells in texts:
            numerals.refuse_empty(cells)
        categories = [cells.astype("category") for cells in texts]
        return pd.DataFrame(dict(zip(self.names, numbers + categories, strict=True)))


def choose_features(
    labelled: Table, target: Table, given: FeatureNames, taken: dict[int, str]
) -> Features:
    """The features that the user named, or else all the shared columns that can be one.

    `taken` says of some columns of `labelled` what else they are, such as "the loss".
    """
    names = labelled.names
    categorical = {Role("--categorical", name).column(names) for name in given.categorical}
    ignored = {Role("--ignore", name).column(names) for name in given.ignored}
    explicit = {Role("--feature", name).column(names) for name in given.chosen} | categorical
    columns = sorted(explicit) if given.chosen else list(range(len(names)))
    features = Features()
    for column, cells in zip(columns, labelled.texts(columns, SAMPLED_ROWS), strict=True):
        name = names[column]
        if column in ignored:
            features.left_out[name] = "--ignore"
        elif column not in explicit and (
            reason := taken.get(column) or _unfit(cells, target.names)
        ):
            features.left_out[name] = reason
        elif column in categorical or not _holds_numbers(cells):
            features.categorical.append(name)
        else:
            features.numeric.append(name)
    if not features.names:
        raise ValueError(
            f"the files share no feature; the target has {listed(target.names)}: "
            "name the features with --feature"
        )
    return features


def named_features(table: Table, names: Sequence[str]) -> Features:
    """These columns as features, each of the kind that its cells show."""
    features = Features()
    columns = [Role("--x", name).column(table.names) for name in dict.fromkeys(names)]
    for cells in table.texts(columns, SAMPLED_ROWS):
        kind = features.numeric if _holds_numbers(cells) else features.categorical
        kind.append(cells.name)
    return features


def _holds_numbers(cells: pd.Series) -> bool:
    """True of most cells is enough, so that a typing error is refused and makes no category."""
    filled = cells[~cells.str.lower().isin(_MISSING)]
    return bool(2 * numerals.is_numeral(filled).sum() >= len(filled))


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
    if not cells.is_unique or len(cells) < _ENOUGH_ROWS:
        return None
    if not _holds_numbers(cells):
        return "different in every row"
    if cells.str.fullmatch(r"\d+(\.0)?").all():
        raise ValueError(
            f"column {name!r} has another whole number in each row, so it may be a row number: "
            "leave it out with --ignore, or name the features with --feature"
        )
    return None
