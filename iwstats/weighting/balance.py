"""How far each feature of the source rows is from the target, before and after weighting."""

from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

import numpy as np

from iwstats.arrays import Flags, Floats
from iwstats.weighting.features import Feature, Features

# Rarer categories share one line, so that a column of identifiers cannot swamp the table.
_MOST_LEVELS = 30
_LEAST_ROWS_AMONG_MANY = 10


class Balance(NamedTuple):
    """One line of the table. `EstimatedWeights.balance` explains the columns."""

    source_mean: float
    weighted_mean: float
    target_mean: float
    before: float
    after: float
    spread_before: float
    spread_after: float


def balance_table(features: Features, weights: Floats) -> Any:
    import pandas as pd

    names, lines = [], []
    for feature in features.columns:
        for name, values in _measures(feature):
            names.append(name)
            lines.append(_balance(values, features.is_target, weights / weights.max()))
    return pd.DataFrame(lines, index=pd.Index(names, name="feature", tupleize_cols=False))


def _measures(feature: Feature) -> Iterator[tuple[Hashable, Floats]]:
    if feature.levels is None:
        yield feature.name, feature.values
        return
    codes = feature.codes
    least_rows = 1 if len(feature.levels) <= _MOST_LEVELS else _LEAST_ROWS_AMONG_MANY
    common = feature.commonest(_MOST_LEVELS, least_rows)
    for code in common:
        yield f"{feature.name} = {feature.levels[code]}", (codes == code).astype(np.float64)
    if others := len(feature.levels) - len(common):
        yield (
            f"{feature.name} = ({others:,} rarer values)",
            np.where(np.isin(codes, common), 0.0, 1.0),
        )


def _balance(values: Floats, is_target: Flags, weights: Floats) -> Balance:
    if values.min() == values.max():
        return Balance(values[0], values[0], values[0], 0.0, 0.0, 1.0, 1.0)
    unit = abs(values).max()  # keeps the squares finite
    source, target = values[~is_target] / unit, values[is_target] / unit
    weighted_mean = np.average(source, weights=weights)
    weighted_spread = np.sqrt(np.average((source - weighted_mean) ** 2, weights=weights))
    pooled_spread = np.sqrt((source.var() + target.var()) / 2)
    # A column can be constant within a domain. Its ratios are then infinite or undefined.
    with np.errstate(divide="ignore", invalid="ignore"):
        return Balance(
            source_mean=source.mean() * unit,
            weighted_mean=weighted_mean * unit,
            target_mean=target.mean() * unit,
            before=(source.mean() - target.mean()) / pooled_spread,
            after=(weighted_mean - target.mean()) / pooled_spread,
            spread_before=source.std() / target.std(),
            spread_after=weighted_spread / target.std(),
        )
