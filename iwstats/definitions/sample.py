"""The record that carries data sets from the sampler to an estimator and on to a tally."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import Any

from iwstats.arrays import Floats

# What an estimator may ask for beside losses and weights, by having a parameter of that name.
EXTRAS = ("x", "y", "x_target")


@dataclass(frozen=True, eq=False)
class Sample:
    """Data sets of n rows each. The first axis of every array runs over the data sets.

    Attributes
    ----------
    loss, weights
        Of shape (data sets, n).
    log_ratios
        Under tail-boosted sampling, each data set's log likelihood ratio.
    x, y
        On request, the inputs, of shape (data sets, n, d), and the labels.
    x_target
        On request, unlabelled inputs from the target, of shape (data sets, n_target, d).
    """

    loss: Floats
    weights: Floats
    log_ratios: Floats | None = None
    x: Floats | None = None
    y: Floats | None = None
    x_target: Floats | None = None

    def __len__(self) -> int:
        return len(self.loss)

    def __getitem__(self, data_sets: Any) -> "Sample":
        """The data sets that a slice or an array of indices picks."""
        return Sample(**{name: array[data_sets] for name, array in self.arrays().items()})

    def split(self, points: int) -> Iterator["Sample"]:
        """Consecutive parts of at most so many points, or of one data set if that has more."""
        step = max(1, points // self.loss.shape[1])
        return (self[first : first + step] for first in range(0, len(self), step))

    def arrays(self) -> dict[str, Floats]:
        """The arrays that are present, by name."""
        named = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: array for name, array in named.items() if array is not None}
