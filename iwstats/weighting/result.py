"""The result of `estimate_weights`."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from iwstats.arrays import Floats
from iwstats.weighting.features import Features


@dataclass(frozen=True, eq=False)
class EstimatedWeights:
    """Estimated importance weights."""

    source: Floats
    target: Floats | None
    index: Any
    _table: Features = field(repr=False)

    @property
    def features(self) -> tuple[Hashable, ...]:
        return tuple(feature.name for feature in self._table.columns)

    @cached_property
    def balance(self) -> Any:
        import pandas as pd

        rows = {}
        is_target = self._table.is_target
        for feature in self._table.columns:
            columns = {feature.name: feature.values}
            if feature.levels is not None:
                columns = {
                    f"{feature.name} = {level}": feature.values == code
                    for code, level in enumerate(feature.levels[:30])
                }
            for name, values in columns.items():
                source, target = values[~is_target], values[is_target]
                spread = np.sqrt((source.var() + target.var()) / 2) or 1.0
                means = source.mean(), np.average(source, weights=self.source)
                rows[name] = [(mean - target.mean()) / spread for mean in means]
        return pd.DataFrame.from_dict(rows, "index", columns=["before", "after"])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.array(self.source, dtype=dtype, copy=copy)

    def __len__(self) -> int:
        return len(self.source)
