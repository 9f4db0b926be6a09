"""The files of `iwstats diagnose`: labelled source rows, and perhaps unlabelled target rows."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from typing import BinaryIO

import pandas as pd

from iwstats.reading.columns import Role
from iwstats.reading.features import FeatureNames, Features, as_labels, choose_features
from iwstats.reading.losses import UsualLosses, checked_loss
from iwstats.reading.table import Table, errors_in, read_table
from iwstats.reading.weights import WeightColumn


@dataclass(frozen=True)
class Wanted:
    """What the user said of the files. Columns left unnamed are found by their usual names."""

    losses: Sequence[str] = ()
    weight: WeightColumn = field(default_factory=WeightColumn)
    group: str | None = None
    features: FeatureNames = field(default_factory=FeatureNames)
    decimal: str | None = None
    bounds: tuple[float, float] | None = None


@dataclass(frozen=True, eq=False)
class ValidationSet:
    """Columns indexed by their lines. There are weights, or features to estimate them from."""

    losses: dict[str, pd.Series]
    groups: pd.Series | None
    notes: list[str]
    weights: pd.Series | None = None
    target_weights: pd.Series | None = None
    log: bool = False
    features: Features | None = None
    x: pd.DataFrame | None = None
    x_target: pd.DataFrame | None = None

    @property
    def lines(self) -> pd.Index:
        return next(iter(self.losses.values())).index


def read_validation_set(
    labelled: BinaryIO, wanted: Wanted, target: BinaryIO | None = None
) -> ValidationSet:
    """Read the files, or raise a ValueError that names the line and the column at fault."""
    has_weights = target is None or wanted.weight.is_given
    if has_weights and wanted.features != FeatureNames():
        raise ValueError("features are for estimating weights: give --target, and no weight column")
    roles = [Role("--loss", name) for name in wanted.losses] or [UsualLosses()]
    roles += [wanted.weight.role] if has_weights else []
    with nullcontext() if target is None else errors_in(labelled.name):
        table = read_table(labelled, roles, wanted.decimal)
        found = _read_labelled(table, wanted, has_weights)
    if target is None:
        return found
    if has_weights:
        return _with_target_weights(found, target, wanted)
    with errors_in(target.name):
        # Its header is known by any name that it shares with the labelled file.
        shared = Role("--feature", usual=tuple(filter(None, table.names)))
        unlabelled = read_table(target, [shared], wanted.decimal)
    with errors_in(labelled.name):
        taken = dict.fromkeys(_loss_columns(table, wanted), "a loss")
        taken |= dict.fromkeys(_group_columns(table, wanted), "the group")
        features = choose_features(table, unlabelled, wanted.features, taken)
        x = features.read(table)
    with errors_in(target.name):
        x_target = features.read(unlabelled)
    notes = [*found.notes, *_notes(unlabelled, target), *features.unseen(x, x_target)]
    return replace(found, features=features, x=x, x_target=x_target, notes=notes)


def _read_labelled(table: Table, wanted: Wanted, has_weights: bool) -> ValidationSet:
    loss_columns = _loss_columns(table, wanted)
    weight_columns = [wanted.weight.role.column(table.names)] if has_weights else []
    if both := set(loss_columns) & set(weight_columns):
        raise ValueError(f"column {table.names[both.pop()]!r} cannot be both a loss and the weight")
    numbers = table.numbers(loss_columns + weight_columns)
    losses = {loss.name: checked_loss(loss, wanted.bounds) for loss in numbers[: len(loss_columns)]}
    groups = None
    if group_columns := _group_columns(table, wanted):
        groups = as_labels(*table.texts(group_columns))
    if not has_weights:
        return ValidationSet(losses, groups, table.notes)
    weights = wanted.weight.weights(numbers[-1])
    return ValidationSet(
        losses, groups, table.notes, weights, log=wanted.weight.is_log(weights.name)
    )


def _with_target_weights(found: ValidationSet, target: BinaryIO, wanted: Wanted) -> ValidationSet:
    with errors_in(target.name):
        table = read_table(target, [wanted.weight.role], wanted.decimal)
        (values,) = table.numbers([wanted.weight.role.column(table.names)])
        weights = wanted.weight.weights(values)
    return replace(found, target_weights=weights, notes=found.notes + _notes(table, target))


def _loss_columns(table: Table, wanted: Wanted) -> list[int]:
    named = [Role("--loss", name).column(table.names) for name in wanted.losses]
    return named or UsualLosses().columns(table.names)


def _group_columns(table: Table, wanted: Wanted) -> list[int]:
    return [] if wanted.group is None else [Role("--group", wanted.group).column(table.names)]


def _notes(table: Table, file: BinaryIO) -> list[str]:
    return [f"{file.name}: {note}" for note in table.notes]
