"""What the theory and a probe say together of one estimator's moments."""

import math
from collections.abc import Sequence
from functools import cache, cached_property, partial

from iwstats._engine.calling import EstimatorFunction
from iwstats.definitions.estimator import LARGEST_LOSS
from iwstats.estimators.table import record_of
from iwstats.simulation.existence import rarity
from iwstats.simulation.existence.probe import Probe
from iwstats.simulation.existence.tails import Tail

# A moment that rests on under one draw in _RARE needs a run that meets _SIGHTINGS such draws.
_RARE, _SIGHTINGS = 100, 100
# Far out in a heavy-tailed source, weights are small, or next to nothing.
_SMALL_WEIGHT, _VANISHED_WEIGHT = 1e-9, 1e-200
_STEEPEST_POLE = 4  # no estimator is taken to divide by a higher power of the weights' spread


class Existence:
    """What is known of an estimator's moments on the probe's problem.

    Its record answers first. Only what that leaves open is judged by the probe, and only what the
    probe cannot tell is taken from `declared`, the number of moments that its user vouches for.
    """

    def __init__(self, function: EstimatorFunction, probe: Probe, declared: int = 0) -> None:
        self._record, self._probe, self._declared = record_of(function), probe, declared
        self._problem = probe.problem
        # Each is asked for many times, and may run the estimator.
        self.has_moment = cache(self._judge)
        self._outlasts = cache(partial(probe.outlasts, self._record.function))

    @cached_property
    def _tail(self) -> Tail:
        return self._probe.tail(self._record.function)

    @cached_property
    def _pole(self) -> float:
        return self._probe.pole_at_ties(self._record.function)

    def _judge(self, order: int) -> bool | None:
        """Whether the moment of this order is finite, or None where that cannot be told."""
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
        if answer is None or (answer and (not lower or self._is_lost_to_ties(order))):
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
            one_in, draws = rarity.of_points(self._problem, order), repetitions * self._probe.n
        elif self._is_recorded(2 * order) and not rarity.of_points(self._problem, 1) > _RARE:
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
        if (
            self._probe.n > 1
            and not ignores_weights
            and rarity.has_rare_light_losses(self._problem)
        ):
            return True
        one_in = rarity.of_data_sets(self._problem, order, self._probe.n)
        return one_in > _RARE and repetitions < _SIGHTINGS * one_in

    def is_tamed(self, order: int, boosted_orders: Sequence[int]) -> bool:
        """Whether a finite moment's terms have a variance when these orders are boosted."""
        if self._follows_plain(order):
            return order in boosted_orders
        # The ladder of large weights tames any other tail that comes from the weights.
        comes_from_weights = self._problem.loss_has_moment(2 * order)
        if comes_from_weights and not self._is_lost_to_ties(2 * order):
            return True
        return bool(self.has_moment(2 * order))

    def _is_lost_to_ties(self, order: int) -> bool:
        """Whether a pole where all the weights are equal may take this moment away.

        n weights lie within ε of each other with a chance of about ε^(n - 1). An estimate that
        grows there as ε^-p therefore lacks the moments from order (n - 1) / p on.
        """
        freedom = self._probe.n - 1
        if self._problem.is_finite or self._is_recorded(order):
            return False
        return 0 < freedom <= order * _STEEPEST_POLE and freedom <= order * self._pole

    def _is_recorded(self, order: int) -> bool:
        return self._record.has_moment(self._problem, order) is not None

    def _follows_plain(self, order: int) -> bool:
        return self._record.follows_plain if self._is_recorded(order) else self._tail.follows_plain
