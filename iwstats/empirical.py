"""Sample moments that are stable at any location and scale, and can be merged."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from iwstats import validation
from iwstats._kernels import central_moments
from iwstats._kernels.jit import frozen
from iwstats.arrays import Floats
from iwstats.layout import Layout

__all__ = ["EmpiricalMoments", "empirical_moments"]


@dataclass(frozen=True, eq=False)
class EmpiricalMoments:
    """The moments of a sample: floats, or arrays for a batch.

    Attributes
    ----------
    count
        The number of values in each sample.
    mean, variance, skewness, kurtosis
        See `empirical_moments`.
    """

    count: int
    mean: Any
    variance: Any
    skewness: Any
    kurtosis: Any
    _table: Floats = field(repr=False)
    _batch: Layout = field(repr=False)

    def merge(self, other: "EmpiricalMoments") -> "EmpiricalMoments":
        """The moments of both samples pooled, as one pass over them would give.

        Examples
        --------
        >>> empirical_moments([1, 2]).merge(empirical_moments([3, 6])).mean
        3.0
        """
        if not isinstance(other, EmpiricalMoments):
            raise ValueError(
                f"other must be a result of empirical_moments, not {type(other).__name__}"
            )
        if other._batch.shape != self._batch.shape:
            raise ValueError(
                f"other must be a batch of shape {self._batch.shape}, not {other._batch.shape}"
            )
        table = np.empty_like(self._table)
        central_moments.merge_tables(
            self._table, float(self.count), other._table, float(other.count), table
        )
        return _read(self.count + other.count, table, self._batch)


def empirical_moments(x: ArrayLike, axis: int = -1) -> EmpiricalMoments:
    """The mean, variance, skewness and kurtosis of a sample, in SciPy's conventions.

    With m_k = mean((x − mean(x))^k), the variance is m₂, the skewness m₃/m₂^(3/2) and the
    kurtosis m₄/m₂² − 3. A constant sample has NaN for the last two.

    Parameters
    ----------
    x
        Finite numbers: one sample, or a batch of them.
    axis
        The axis along which each sample lies.

    Examples
    --------
    >>> round(empirical_moments([1e10, 1e10, 1e10 + 1]).skewness, 8)
    0.70710678
    """
    values = validation.floats("x", x)
    batch = Layout("x", values, axis)
    values = batch.pack(values)
    table, finite = central_moments.tabulate(frozen(values))
    if not finite:
        batch.refuse("x", "finite", values, np.isfinite(values))
    return _read(batch.n, table, batch)


def _read(count: int, table: Floats, batch: Layout) -> EmpiricalMoments:
    # The fields are views of what a later merge reads.
    table.flags.writeable = False
    return EmpiricalMoments(
        count,
        batch.result(table[central_moments.MEAN]),
        batch.result(table[central_moments.VARIANCE]),
        batch.result(table[central_moments.THIRD]),
        batch.result(table[central_moments.FOURTH]) - 3,
        table,
        batch,
    )


class Summary:
    """Reads a state of `_kernels.central_moments`. The variance divides by the count."""

    def __init__(self, state: Floats) -> None:
        self._fields: list[float] = state.tolist()
        self.count = int(self._fields[central_moments.COUNT])
        self.mean = self._fields[central_moments.MEAN]
        self.variance = self._fields[central_moments.VARIANCE]
        self.std = self._fields[central_moments.STD]
        self.minimum = self._fields[central_moments.MINIMUM]
        self.maximum = self._fields[central_moments.MAXIMUM]

    def standardized(self, k: int) -> float:
        """The central moment of order 3 to 6 over std^k; NaN for a constant."""
        return self._fields[k + 1]
