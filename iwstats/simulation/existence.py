"""Which moments of an estimator exist, as far as theory can tell."""

from collections.abc import Callable

from iwstats import estimators, theory
from iwstats._engine.calling import EstimatorFunction
from iwstats.problems.linear import Problem
from iwstats.theory.formulas import rarity

_RARE, _SIGHTINGS = 100, 100

# For an order: True if that moment is finite, False if it is infinite, None if it is not known.
Existence = Callable[[int], bool | None]


def plain_existence(problem: Problem) -> Existence:
    def exists(order: int) -> bool | None:
        try:
            return theory.has_moment(problem, order)
        except theory.UndecidedError:
            return None

    return exists


def shares_plain_tail(estimator: EstimatorFunction) -> bool:
    # Truncation leaves each weight between w/√n and w.
    return estimator is estimators.weighted or estimator is estimators.truncated


def existence(problem: Problem, estimator: EstimatorFunction, declared: int) -> Existence:
    """What is known of our own estimators; for the rest, what the user has declared."""
    known: Existence = _unknown
    if shares_plain_tail(estimator):
        known = plain_existence(problem)
    elif estimator is estimators.unweighted:
        known = _loss_existence(problem)
    elif estimator is estimators.self_normalized:
        # It is at most the largest loss.
        known = _at_least(_loss_existence(problem))
    elif estimator is estimators.pareto_smoothed and problem.is_gaussian:
        # It is at most the largest weight times the largest loss, which has every moment.
        known = _at_least(plain_existence(problem.replace(loss="squared")))

    def exists(order: int) -> bool | None:
        answer = known(order)
        return True if answer is None and order <= declared else answer

    return exists


def unreached(problem: Problem, estimator: EstimatorFunction, points: int) -> Callable[[int], bool]:
    """Whether a moment rests on weights so rare that this many plain draws would miss them."""

    def is_unreached(order: int) -> bool:
        if not (shares_plain_tail(estimator) or estimator is estimators.pareto_smoothed):
            return False
        try:
            one_in = rarity(problem, order)
        except theory.UndecidedError:
            return False
        return one_in > _RARE and points < _SIGHTINGS * one_in

    return is_unreached


def _unknown(order: int) -> None:
    return None


def _loss_existence(problem: Problem) -> Existence:
    if problem.is_gaussian:
        return lambda order: True
    return plain_existence(problem.replace(target=problem.source))


def _at_least(bound: Existence) -> Existence:
    return lambda order: bound(order) or None
