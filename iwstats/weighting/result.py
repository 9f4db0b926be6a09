"""The result of `estimate_weights`."""

import textwrap
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from iwstats.arrays import Floats
from iwstats.text_tables import table
from iwstats.weighting.balance import balance_table
from iwstats.weighting.features import Features

_LINES_SHOWN = 12


@dataclass(frozen=True, eq=False, repr=False)
class EstimatedWeights(NDArrayOperatorsMixin):
    """Estimated importance weights. It acts as an array of the source rows' weights.

    Attributes
    ----------
    source
        The weight of each source row. It estimates the ratio of densities and is not rescaled,
        so a mean far under 1 shows that the source rows miss part of the target.
    target
        The weight of each target row, on the same scale. None if the method gives none.
    index
        The index of `x` if that was a pandas object, and else None. `diagnose` and
        `select_model` refuse losses that have another.
    """

    source: Floats
    target: Floats | None
    index: Any
    _table: Features

    @property
    def features(self) -> tuple[Hashable, ...]:
        """The names of the columns that were used, or their positions in an array."""
        return tuple(feature.name for feature in self._table.columns)

    @cached_property
    def balance(self) -> Any:
        """A pandas DataFrame with a row for each numeric feature and each category.

        `source_mean`, `weighted_mean` and `target_mean` are means, or a category's shares.
        `before` and `after` are the source mean less the target mean, without and with the
        weights, in pooled standard deviations. `spread_before` and `spread_after` are the source's
        standard deviation over the target's. Good weights bring these to 0 and to 1.
        """
        return balance_table(self._table, self.source)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.array(self.source, dtype=dtype, copy=copy)

    def __array_ufunc__(self, ufunc: np.ufunc, method: Any, *inputs: Any, **options: Any) -> Any:
        if any(isinstance(each, EstimatedWeights) for each in options.get("out", ())):
            return NotImplemented  # rescaled in place, they would no longer match the target's
        arrays = (each.source if isinstance(each, EstimatedWeights) else each for each in inputs)
        return getattr(ufunc, method)(*arrays, **options)

    def __len__(self) -> int:
        return len(self.source)

    def __iter__(self) -> Iterator[float]:
        return iter(self.source)

    def __getitem__(self, rows: Any) -> Any:
        return self.source[rows]

    def __getattr__(self, name: str) -> Any:
        # The attributes of an array, such as shape and mean().
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(f"EstimatedWeights has no attribute {name!r}")
        return getattr(self.source, name)

    def __repr__(self) -> str:
        relative = self.source / self.source.max()
        effective_size = relative.sum() ** 2 / (relative**2).sum()
        heading = (
            f"Weights for {len(self):,} source rows, from {self._table.is_target.sum():,} target "
            f"rows. Their mean is {self.source.mean():.3g}, the largest is "
            f"{self.source.max():.3g}, and the effective sample size is {effective_size:,.0f}."
        )
        gaps = self.balance[["before", "after", "spread_before", "spread_after"]]
        worst = np.argsort(-gaps[["before", "after"]].abs().max(axis=1).to_numpy(), kind="stable")
        lines = [["feature", "gap before", "gap after", "spread before", "spread after"]]
        for name, before, after, *spreads in gaps.iloc[worst[:_LINES_SHOWN]].itertuples():
            ratios = [f"{spread:.2f}" if np.isfinite(spread) else "-" for spread in spreads]
            lines.append([name, f"{before:+.2f}", f"{after:+.2f}", *ratios])
        note = (
            "A gap is the source mean less the target mean, in standard deviations. A spread is "
            "the source's standard deviation over the target's."
        )
        if len(gaps) > _LINES_SHOWN:
            note += f" These are the largest gaps of the {len(gaps):,} in .balance."
        return "\n\n".join([textwrap.fill(heading, 88), table(lines), textwrap.fill(note, 88)])
