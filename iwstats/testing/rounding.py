"""Whether rounding can explain the difference between two estimates of one data set.

An estimate can be a small difference of large terms, and then it has few right digits. Whether it
is depends on the estimator, so that is measured: the last digits of the input are nudged, and the
estimate is watched.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from iwstats._engine.calling import Estimator, EstimatorError
from iwstats.arrays import Flags, Floats
from iwstats.definitions.sample import Sample
from iwstats.testing.precision import Precision

_ULPS = 64  # the rounding of a short computation, in units of the last place
_NUDGES = 32  # enough to see noise that takes only two or three values
_SAFETY = 4  # a difference up to this many times the range of the noise is noise


@dataclass(frozen=True)
class Rounding:
    """The rule for estimators that compute in one precision, with a relative tolerance."""

    precision: Precision
    rtol: float

    @np.errstate(all="ignore")
    def differ(
        self,
        new: Floats,
        old: Floats,
        sample: Sample,
        estimators: Sequence[Estimator],
        known_noise: float = 0.0,
    ) -> Flags:
        """For each data set, whether the estimates differ by more than rounding.

        The noise is that of the `estimators`, plus any that was measured earlier.
        """
        gaps = np.abs(new - old)
        # A running sum can lose half of the last place at each row.
        summing = sample.loss.shape[1] * self.precision.epsilon / 2
        differs = gaps > max(self.rtol, self._short, summing) * np.maximum(np.abs(new), np.abs(old))
        if not differs.any():
            return np.asarray(differs)
        rows = np.flatnonzero(differs)
        differs[rows] = gaps[rows] > self._short * _smallest_loss(sample[rows])
        rows = np.flatnonzero(differs)
        rows = rows[gaps[rows] <= self.most(old[rows], sample[rows])]
        if len(rows):
            noise = known_noise + sum(self.noise(each, sample[rows]) for each in estimators)
            differs[rows] = gaps[rows] > _SAFETY * noise
        return np.asarray(differs)

    @np.errstate(all="ignore")
    def most(self, estimates: Floats, sample: Sample) -> Floats:
        """The largest noise that is put down to rounding. Beyond it, an estimator is making a
        jump or drawing random numbers."""
        loss, weights = _sizes(sample.loss), _sizes(sample.weights)
        cancelled = self._short * (loss * (1 + weights)).mean(axis=1)
        size = np.maximum(np.abs(estimates), loss.mean(axis=1))
        return np.asarray(cancelled + self.precision.most_amplified * size)

    def noise(self, estimator: Estimator, sample: Sample) -> Floats:
        """The range of each data set's estimates, as the last digits of its values change."""
        try:
            estimates = [estimator.unchecked(each) for each in self._nudged(sample)]
        except EstimatorError:
            return np.zeros(len(sample))
        with np.errstate(all="ignore"):
            return _sizes(np.ptp(estimates, axis=0))

    @property
    def _short(self) -> float:
        return _ULPS * self.precision.epsilon

    def _nudged(self, sample: Sample) -> Iterator[Sample]:
        """The sample and its neighbours. Equal values move together, so that ties stay ties."""
        yield sample
        random = np.random.default_rng(0)
        columns = np.array([sample.loss, sample.weights])
        values, places = np.unique(columns, return_inverse=True)
        for size in np.geomspace(2 * self.precision.epsilon, self.precision.nudge, _NUDGES):
            moved = values * (1 + random.uniform(-size, size, len(values)))
            loss, weights = moved[places].reshape(columns.shape)
            yield replace(sample, loss=loss, weights=weights)


def _smallest_loss(sample: Sample) -> Floats:
    """A right formula may add a loss and take it away again, which leaves its last digit."""
    sizes = _sizes(sample.loss)
    return _sizes(sizes.min(axis=1, where=sizes > 0, initial=np.inf))


def _sizes(values: Floats) -> Floats:
    """Absolute values, with 0 for what is not finite."""
    return np.where(np.isfinite(values), np.abs(values), 0.0)
