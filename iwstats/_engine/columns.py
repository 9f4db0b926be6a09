"""Records of arrays that are sliced and joined together."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from iwstats.arrays import Flags, Indices


@dataclass(frozen=True)
class Columns:
    """Every field is an array whose last axis runs over the same cells."""

    def __getitem__(self, chosen: Flags | Indices) -> Self:
        # Indexing would lay the result out cell by cell, which slows each later step.
        places = np.flatnonzero(chosen) if chosen.dtype == bool else chosen
        return type(self)(*(array.take(places, axis=-1) for array in vars(self).values()))

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        by_field = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*(np.concatenate(arrays, axis=-1) for arrays in by_field))


def expand(counts: Indices) -> tuple[Indices, Indices]:
    """For items of so many parts each, every part's item and its position within that item."""
    items = np.repeat(np.arange(len(counts)), counts)
    return items, np.arange(len(items)) - (np.cumsum(counts) - counts)[items]
