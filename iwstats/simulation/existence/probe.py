"""Watching an estimator on data sets that a run would seldom meet."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from iwstats._engine.calling import Estimator, EstimatorError, EstimatorFunction
from iwstats._engine.pipeline import Pipeline
from iwstats._engine.proposal import OutOfReach
from iwstats._engine.sampler import N_TARGET, Sampler
from iwstats._engine.scheduling import Workers
from iwstats._engine.streams import as_generator, new_key
from iwstats._engine.tallies import Kept
from iwstats.arrays import Floats
from iwstats.definitions.problem import ShiftProblem
from iwstats.definitions.sample import Sample
from iwstats.simulation.existence.tails import YARDSTICKS, Tail

# A probe has between these numbers of data sets. It takes the larger where that is cheap: under
# so many points for a fast estimator, or beside a run that is so many times as long.
_LEAST_PROBED, _MOST_PROBED = 256, 2**15
_CHEAP_POINTS, _RUN_TO_PROBE = 2**17, 16
_LARGE_LOSS = 1e6  # as far out in a heavy-tailed source
_MOST_ROWS_TRIED = 1024  # in a data set that is made up, so that trying it costs next to nothing
# The weights' spread is shrunk by these factors. A pole shows at the first, and float32 still
# resolves the second. It is tried on several data sets, since any one may hide it.
_SQUEEZES, _SQUEEZED_DATA_SETS = (1e-2, 1e-4), 16


def boosted_within_reach(
    problem: ShiftProblem, n: int, highest: int = 3, strength: float = 1.0
) -> tuple[Sampler, list[int]]:
    """A sampler that boosts the plain estimator's finite moments up to `highest`, and their orders.

    It leaves out those that rest on weights beyond float64.
    """
    orders = [order for order in range(1, highest + 1) if problem.has_moment(order)]
    try:
        return Sampler.boosted(problem, n, orders, strength=strength), orders
    except OutOfReach:
        if not orders:
            raise
        return boosted_within_reach(problem, n, orders[-1] - 1, strength)


@dataclass(frozen=True, eq=False)
class Probe:
    """Tail-boosted data sets on which to watch estimators, beside a run of `repetitions`.

    They come from a seed of their own, so a judgement does not change with the run's.
    """

    problem: ShiftProblem
    n: int
    repetitions: int = 2**16
    n_target: int = N_TARGET
    workers: Workers = field(default_factory=Workers)

    @cached_property
    def _sampler(self) -> Sampler | None:
        try:
            return boosted_within_reach(self.problem, self.n)[0].supplying((), self.n_target)
        except OutOfReach:
            return None

    def tail(self, function: EstimatorFunction) -> Tail:
        """The estimator's behaviour on those of the data sets that it can take."""
        columns = np.empty((len(YARDSTICKS) + 2, 0))
        if self._sampler:
            estimator = _Forgiving(function)
            cheap = 0 if estimator.is_slow else _CHEAP_POINTS // self.n
            size = min(max(cheap, self.repetitions // _RUN_TO_PROBE, _LEAST_PROBED), _MOST_PROBED)
            key = new_key(as_generator(0))
            pipeline = Pipeline(self._sampler, (estimator,), _WithYardsticks(), key, size)
            columns = np.hstack(pipeline.total(self.workers))
        estimates, *sizes, log_ratios = columns[:, np.isfinite(columns).all(axis=0)]
        return Tail(self.problem, estimates, log_ratios, dict(zip(YARDSTICKS, sizes, strict=True)))

    def outlasts(self, function: EstimatorFunction, factor: float) -> bool:
        """Whether the estimate of large losses stays large when every weight is this small, as it
        does if the estimator normalises or ignores the weights."""
        estimator = _Forgiving(function)
        sample = self._ordinary(estimator, 1)
        steps = np.linspace(1, 2, sample.loss.size)[None]
        (estimate,) = estimator(replace(sample, loss=_LARGE_LOSS * steps, weights=factor / steps))
        return bool(abs(estimate) > _LARGE_LOSS / 2)

    @np.errstate(all="ignore")
    def pole_at_ties(self, function: EstimatorFunction) -> float:
        """The power of 1 / spread at which the estimate grows as the weights draw together.

        It is 0 or NaN for an estimator that has no pole there.
        """
        estimator = _Forgiving(function)
        sample = self._ordinary(estimator, _SQUEEZED_DATA_SETS)
        centre = sample.weights.mean(axis=1, keepdims=True)
        # The problem's own losses may be so rare that these data sets have none.
        steps = np.linspace(1, 2, sample.loss.shape[1])
        sizes = []
        for squeeze in _SQUEEZES:
            weights = centre + squeeze * (sample.weights - centre)
            squeezed = replace(sample, loss=np.tile(steps, (len(sample), 1)), weights=weights)
            sizes.append(np.fmax.reduce(np.abs(estimator(squeezed))))
        power = np.log(sizes[1] / sizes[0]) / math.log(_SQUEEZES[0] / _SQUEEZES[1])
        # Rounded, so that a power of exactly 1 decides a moment that lies on the boundary.
        return round(float(power), 1)

    def _ordinary(self, estimator: Estimator, data_sets: int) -> Sample:
        """At most that many data sets from the source, with what the estimator asks for."""
        sampler = Sampler.direct(self.problem, min(self.n, _MOST_ROWS_TRIED))
        samples = sampler.supplying(estimator.needs, self.n_target).samples
        return next(samples(new_key(as_generator(0)), 0, data_sets))


class _Forgiving(Estimator):
    """Gives NaN where the estimator fails. Its user never asked for such extreme data sets."""

    def __init__(self, function: EstimatorFunction) -> None:
        super().__init__(function)
        self.sums_code = None  # the yardsticks need whole data sets

    def __call__(self, sample: Sample) -> Floats:
        try:
            return self.unchecked(sample)
        except EstimatorError:
            if len(sample) == 1:
                return np.array([math.nan])
            return np.concatenate([self(sample[row : row + 1]) for row in range(len(sample))])


class _WithYardsticks(Kept):
    def reduce(self, estimates: Sequence[Floats], sample: Sample) -> list[Floats]:
        with np.errstate(all="ignore"):
            sizes = [yardstick.size(sample) for yardstick in YARDSTICKS]
        return super().reduce([*estimates, *sizes], sample)
