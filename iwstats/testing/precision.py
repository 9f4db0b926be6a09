"""The range and the tolerance of a floating-point type, for estimators that compute in it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from iwstats.arrays import Flags, Floats
from iwstats.definitions.sample import Sample


@dataclass(frozen=True)
class Precision:
    """What can be asked of an estimator that computes in one floating-point type.

    Attributes
    ----------
    name
        The name of the type.
    rtol
        The relative difference between two right results that rounding can explain.
    smallest, largest
        The range of sizes for a loss or a weight, apart from 0.
    nudge
        The relative change that moves a value's last digits, and those of its logarithm.
    most_amplified
        The largest relative difference that counts as rounding on an ill-conditioned data set.
    """

    name: str
    rtol: float
    smallest: float
    largest: float
    nudge: float
    most_amplified: float

    @property
    def epsilon(self) -> float:
        """The gap between 1 and the next number."""
        return float(np.finfo(self.name).eps)

    @property
    def underflow(self) -> float:
        """The size under which a result has lost digits."""
        return float(np.finfo(self.name).tiny) / self.epsilon

    def holds(self, loss: Floats, weights: Floats) -> Flags:
        """For each data set, whether its finite values all lie in the range."""
        sizes = np.abs([loss, weights])
        too_small = (sizes > 0) & (sizes < self.smallest)
        too_large = np.isfinite(sizes) & (sizes > self.largest)
        return np.asarray(~(too_small | too_large).any(axis=(0, -1)))

    def fit(self, sample: Sample) -> Sample:
        """The nearest data sets whose losses and weights this type holds exactly."""
        if self == FLOAT64:
            return sample
        return replace(
            sample, loss=self._nearest(sample.loss), weights=self._nearest(sample.weights)
        )

    def _nearest(self, values: Floats) -> Floats:
        sizes = np.abs(values).clip(self.smallest, self.largest)
        return np.asarray((np.sign(values) * sizes).astype(self.name), dtype=np.float64)


FLOAT64 = Precision(
    "float64", rtol=1e-9, smallest=0.0, largest=np.inf, nudge=1e-13, most_amplified=1e-5
)
# The range is about the square root of float32's, so that a weight times a loss or a weight
# fits, and so does a sum of a million such products. Powers of two need no rounding.
FLOAT32 = Precision(
    "float32", rtol=1e-4, smallest=2.0**-53, largest=2.0**53, nudge=4e-6, most_amplified=1e-2
)
PRECISIONS = {precision.name: precision for precision in (FLOAT64, FLOAT32)}


def as_precision(dtype: Any) -> Precision:
    """Validate the argument `dtype`, which is whatever ``numpy.dtype`` takes."""
    try:
        return PRECISIONS[np.dtype(dtype).name]
    except (KeyError, TypeError, ValueError):
        raise ValueError(f"dtype must be float64 or float32, not {dtype!r}") from None
