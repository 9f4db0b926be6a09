"""How rare the draws are that a moment rests on, by the theory."""

import math

import numpy as np

from iwstats.definitions.problem import ShiftProblem, UndecidedError
from iwstats.theory.term import Term

_FAR_APART = 100.0  # a loss is rare at one draw in this many, and light at one over this weight
_HEAVY = 10.0  # a tail is heavy if twice the order rests on losses this many times as large


@np.errstate(over="ignore")
def of_points(problem: ShiftProblem, order: int) -> float:
    """m₂ₖ / mₖ² at k = order: that moment of w ℓ rests on about one point in this many.

    It is NaN where theory cannot decide.
    """
    single, double = _log_moments(problem.terms.weighted, order, 2 * order)
    return float(np.exp(double - 2 * single))


@np.errstate(over="ignore")
def of_data_sets(problem: ShiftProblem, order: int, n: int) -> float:
    """If the loss is heavy-tailed, the moment of this order of the geometric mean of n losses
    rests on data sets that lie far out as a whole, about one in this many. Otherwise it is 1.
    """
    power = order / n
    half, single, double = _log_moments(problem.terms.unweighted, power / 2, power, 2 * power)
    if not double < math.inf:
        return math.inf
    # The log losses that the moments of the order `power`, and of twice that, rest on.
    nearer, farther = (single - half) / (power / 2), (double - single) / power
    is_heavy = farther - nearer > math.log(_HEAVY)
    return float(np.exp(n * (double - 2 * single))) if is_heavy else 1.0


def has_rare_light_losses(problem: ShiftProblem) -> bool:
    """Whether the source's losses are rare, and lie where the weights are small."""
    first, second = _log_moments(problem.terms.unweighted, 1, 2)
    (in_target,) = _log_moments(problem.terms.target, 1)
    return all(gap > math.log(_FAR_APART) for gap in (second - 2 * first, first - in_target))


def _log_moments(term: Term, *orders: float) -> list[float]:
    """All are NaN if theory cannot decide one of them."""
    try:
        return [term.log_moment(order) for order in orders]
    except UndecidedError:
        return [math.nan] * len(orders)
