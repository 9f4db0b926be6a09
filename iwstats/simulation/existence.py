"""Which moments an estimator has, and which of them a run can give a standard error."""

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
from iwstats.definitions.estimator import LARGEST_LOSS
from iwstats.definitions.problem import ShiftProblem
from iwstats.definitions.sample import Sample
from iwstats.estimators.table import record_of
from iwstats.simulation.tails import YARDSTICKS, Tail

# A probe has between these numbers of data sets. It takes the larger where that is cheap: under
# so many points for a fast estimator, or beside a run that is so many times as long.
_LEAST_PROBED, _MOST_PROBED = 256, 2**15
_CHEAP_POINTS, _RUN_TO_PROBE = 2**17, 16
# A moment that rests on under one draw in _RARE needs a run that meets _SIGHTINGS such draws.
_RARE, _SIGHTINGS = 100, 100
# Far out in a heavy-tailed source, losses are large and weights small, or next to nothing.
_LARGE_LOSS, _SMALL_WEIGHT, _VANISHED_WEIGHT = 1e6, 1e-9, 1e-200
_MOST_ROWS_TRIED = 1024


def boosted_within_reach(problem: ShiftProblem, n: int, highest: int) -> tuple[Sampler, list[int]]:
    """A sampler that boosts the plain estimator's finite moments up to `highest`, and their orders.

    It leaves out those that rest on weights beyond float64.
    """
    orders = [order for order in range(1, highest + 1) if problem.has_moment(order)]
    try:
        return Sampler.boosted(problem, n, orders), orders
    except OutOfReach:
        if not orders:
            raise
        return boosted_within_reach(problem, n, orders[-1] - 1)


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
            return boosted_within_reach(self.problem, self.n, 3)[0].supplying((), self.n_target)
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
        """Whether the estimate of large losses stays large when every weight is this small."""
        estimator = _Forgiving(function)
        sampler = Sampler.direct(self.problem, min(self.n, _MOST_ROWS_TRIED))
        samples = sampler.supplying(estimator.needs, self.n_target).samples
        sample = next(samples(new_key(as_generator(0)), 0, 1))
        steps = np.linspace(1, 2, sample.loss.size)[None]
        (estimate,) = estimator(replace(sample, loss=_LARGE_LOSS * steps, weights=factor / steps))
        return bool(abs(estimate) > _LARGE_LOSS / 2)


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


class Existence:
    """What is known of an estimator's moments on the probe's problem.

    Its record answers first. Only what that leaves open is judged by the probe, and only what the
    probe cannot tell is taken from `declared`, the number of moments that its user vouches for.
    """

    def __init__(self, function: EstimatorFunction, probe: Probe, declared: int = 0) -> None:
        self._record, self._probe, self._declared = record_of(function), probe, declared
        self._problem = probe.problem
        self._answers: dict[int, bool | None] = {}
        self._outlasted: dict[float, bool] = {}

    @cached_property
    def _tail(self) -> Tail:
        return self._probe.tail(self._record.function)

    def has_moment(self, order: int) -> bool | None:
        """Whether the moment of this order is finite, or None where that cannot be told."""
        if order not in self._answers:
            self._answers[order] = self._judge(order)
        return self._answers[order]

    def _judge(self, order: int) -> bool | None:
        answer = self._record.has_moment(self._problem, order)
        if answer is not None:
            return answer
        lower = self.has_moment(order - 1) if order > 1 else True
        answer = False if lower is False else self._tail.has_moment(order)
        # The probe boosts about one row, so it never meets a data set whose rows are all far out.
        least_loss_has_it = self._problem.loss_has_moment(order / self._probe.n)
        if answer is not False and not least_loss_has_it and self._outlasts(_SMALL_WEIGHT):
            is_certain = least_loss_has_it is False and self._outlasts(_VANISHED_WEIGHT)
            answer = False if is_certain else None
        if answer is None or (answer and not lower):
            return True if order <= self._declared else None
        return answer

    def divergent_value(self, order: int) -> float:
        """What a moment that is not finite comes to: inf, -inf, or NaN if it is undefined."""
        if self.has_moment(order) is None or (order > 1 and not self.has_moment(order - 1)):
            return math.nan
        is_positive = order % 2 == 0 or self._record.has_moment(self._problem, order) is False
        is_positive |= self._problem.loss_has_moment(order / self._probe.n) is False
        return math.inf if is_positive else math.inf * self._tail.sign

    def is_too_rare(self, order: int, repetitions: int) -> bool:
        """Whether the moment rests on draws so rare that a direct run would miss them."""
        if self._follows_plain(order):
            one_in, draws = self._problem.rarity(order), repetitions * self._probe.n
        elif self._is_recorded(2 * order) and not self._problem.rarity(1) > _RARE:
            return False  # it is bounded by the losses, and those are not rare
        else:
            one_in, draws = self._tail.rarity(order), repetitions
        return one_in > _RARE and draws < _SIGHTINGS * one_in

    def needs_far_data_sets(self, order: int, repetitions: int) -> bool:
        """Whether the moment rests on data sets whose rows all have large losses, and which a run
        would miss. Boosting does not help, since it moves about one row of a data set."""
        if self._record.follows_plain or not self._outlasts(_SMALL_WEIGHT):
            return False
        # Once weights are normalised, a light row's loss counts only beside other light rows.
        ignores_weights = self._record.at_least == LARGEST_LOSS
        if self._probe.n > 1 and not ignores_weights and self._problem.has_rare_light_losses():
            return True
        one_in = self._problem.joint_rarity(order, self._probe.n)
        return one_in > _RARE and repetitions < _SIGHTINGS * one_in

    def _outlasts(self, factor: float) -> bool:
        """Whether it still follows the losses when all weights shrink by this factor, as one that
        normalises or ignores the weights does."""
        if factor not in self._outlasted:
            self._outlasted[factor] = self._probe.outlasts(self._record.function, factor)
        return self._outlasted[factor]

    def is_tamed(self, order: int, boosted_orders: Sequence[int]) -> bool:
        """Whether a finite moment's terms have a variance when these orders are boosted."""
        if self._follows_plain(order):
            return order in boosted_orders
        # The ladder of large weights tames any other tail that comes from the weights.
        return bool(self.has_moment(2 * order) or self._problem.loss_has_moment(2 * order))

    def _is_recorded(self, order: int) -> bool:
        return self._record.has_moment(self._problem, order) is not None

    def _follows_plain(self, order: int) -> bool:
        return self._record.follows_plain if self._is_recorded(order) else self._tail.follows_plain
