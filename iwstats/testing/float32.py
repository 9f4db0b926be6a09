"""Estimators that compute in float32, as those in JAX and PyTorch do by default."""

from dataclasses import replace

import numpy as np

from iwstats._engine.calling import Estimator, EstimatorError, NotFinite, Raised
from iwstats.arrays import Floats
from iwstats.definitions.sample import Sample
from iwstats.testing.precision import FLOAT32, FLOAT64, Precision

BEYOND_FLOAT32 = (
    "the estimator computes in float32, and breaks down on data sets beyond that range, "
    "which matter in this problem"
)
FLOAT32_ADVICE = (
    'it computes in float32: to allow for that, give dtype="float32" or --dtype float32'
)
# Relative changes: one that only float64 can see, and one that float32 can but float16 cannot.
_FINE, _COARSE = 2.0**-32, 2.0**-17
_TRIES = 5  # data sets, of which the majority decides


def working_precision(estimator: Estimator, like: Sample) -> Precision:
    """FLOAT32 if the estimator sees coarse changes of the losses or the weights, but no fine ones.

    It is tried on ordinary values, in data sets of the size and with the extras of `like`.
    """
    random = np.random.default_rng(0)
    sample = like[np.zeros(_TRIES, dtype=int)]
    loss, weights, noise = random.uniform(0.5, 1.5, (3, *sample.loss.shape))
    sample = FLOAT32.fit(replace(sample, loss=loss, weights=weights))

    def sees(column: str, change: float) -> bool:
        changed = replace(sample, **{column: getattr(sample, column) * (1 + change * noise)})
        return bool(np.mean(estimator.unchecked(changed) != estimates) > 0.5)

    try:
        estimates = estimator.unchecked(sample)
        is_coarse = any(not sees(c, _FINE) and sees(c, _COARSE) for c in ("loss", "weights"))
    except EstimatorError:  # the check itself will report it
        return FLOAT64
    return FLOAT32 if is_coarse else FLOAT64


class Excused(Estimator):
    """An estimator that may break down on a data set beyond float32's range, and then gives NaN."""

    def __call__(self, sample: Sample) -> Floats:
        try:
            return super().__call__(sample)
        except (NotFinite, Raised):
            within = FLOAT32.holds(sample.loss, sample.weights)
            if within.all():
                raise
        estimates = np.empty(len(sample))
        if within.any():
            estimates[within] = super().__call__(sample[within])
        estimates[~within] = self._where_it_works(sample[~within])
        return np.where(np.isfinite(estimates), estimates, np.nan)

    def _where_it_works(self, sample: Sample) -> Floats:
        try:
            return self.unchecked(sample)
        except Raised:
            if len(sample) == 1:
                return np.array([np.nan])
        half = len(sample) // 2
        return np.hstack([self._where_it_works(part) for part in (sample[:half], sample[half:])])


class Fitted(Estimator):
    """An estimator that is given the nearest data sets within float32's range."""

    def __call__(self, sample: Sample) -> Floats:
        return super().__call__(FLOAT32.fit(sample))
