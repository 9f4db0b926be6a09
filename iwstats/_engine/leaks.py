"""Finding a batched estimator whose data sets leak into each other, as through `weights.mean()`."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from iwstats.arrays import Floats
from iwstats.definitions.sample import Sample

# Relative gaps that rounding in float32 can explain. Arrays of another shape may be summed in
# another order, which an ill-conditioned estimator amplifies, so they get more room.
_SAME_SHAPE, _OTHER_SHAPE = 1e-4, 1e-2
# An estimator may draw random numbers, so a few strays of each set are left out. Two sets from one
# distribution then lie apart with probability 5e-14, which is the false-alarm rate of a comparison.
_REPEATS, _STRAYS = 48, 6
# One data set can be the very one that leaks into the others, such as that of the largest weight.
_SUSPECTS = 2

Estimate = Callable[[Sample], Floats]


@dataclass(frozen=True)
class Suspect:
    """A data set of a batch that got another estimate away from the others."""

    estimate: Estimate
    batch: Sample
    row: int

    def leak(self) -> tuple[float, float] | None:
        """Its estimates in the batch and alone, or None if chance or rounding explains the gap."""
        # Among copies of itself it keeps its place and the batch's shape. So it keeps its rounding
        # too, and any random numbers that come from a fixed seed.
        copies = self.batch[np.full(len(self.batch), self.row)]
        if found := self._apart(copies, self.row, _SAME_SHAPE):
            return found

        # What is left is that it depends on the size of the batch.
        alone = _alone(self.batch, self.row)
        once, again = self.estimate(copies), self.estimate(copies)
        if not np.array_equal(once, again):  # it draws fresh random numbers
            return self._apart(alone, 0, _SAME_SHAPE)
        if np.allclose(once, once[0], rtol=_SAME_SHAPE, atol=0):  # it draws none
            return self._apart(alone, 0, _OTHER_SHAPE)
        return None

    def _apart(self, other: Sample, place: int, rtol: float) -> tuple[float, float] | None:
        """Estimates in the batch and in `other`, if repeated calls seldom bring them together."""
        within, without = [], []
        for _ in range(_REPEATS):
            within.append(self.estimate(self.batch)[self.row])
            without.append(self.estimate(other)[place])
            if len(within) <= _STRAYS:
                continue
            gap = max(_lead(within, without), _lead(without, within))
            if not gap > rtol * _size(within[0], self.batch, self.row):
                return None
        return within[0], without[0]


def find_suspects(estimate: Estimate, batch: Sample, found: Floats, tries: int) -> list[Suspect]:
    """Estimate some data sets again alone, and return those whose estimates move most."""
    gaps = {}
    # From the last, because a running total leaves the first data set right.
    for row in np.linspace(len(batch) - 1, 0, min(tries, len(batch)), dtype=int).tolist():
        alone = estimate(_alone(batch, row))[0]
        with np.errstate(all="ignore"):
            gap = abs(alone - found[row]) / _size(found[row], batch, row)
        if gap > _SAME_SHAPE:
            gaps[row] = gap
    worst = sorted(gaps, key=lambda row: -gaps[row])[:_SUSPECTS]
    return [Suspect(estimate, batch, row) for row in worst]


def _lead(upper: list[float], lower: list[float]) -> float:
    """How far the one set lies above the other, but for their strays. More values only lower it."""
    return sorted(upper)[_STRAYS] - sorted(lower)[-1 - _STRAYS]


def _alone(batch: Sample, row: int) -> Sample:
    # Twice, because an estimator that squeezes its result cannot take a batch of one.
    return batch[[row, row]]


def _size(estimate: float, batch: Sample, row: int) -> float:
    """What rounding is relative to. An estimate can be a small difference of larger terms."""
    loss = np.abs(batch.loss[row])
    return float(max(abs(estimate), min(loss.sum(), loss @ batch.weights[row]) / len(loss)))
