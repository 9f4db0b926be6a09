from math import inf

import numpy as np
import pytest

from iwstats.theory import UndecidedError, tails
from iwstats.theory.tails import Tail

LOG_R = np.arange(12.0)
R = 2**LOG_R
REASON = "cannot be decided: the densities give out before their tails settle$"


def power(index):
    return Tail(-index * LOG_R, LOG_R)


def drifting(earlier, last):
    """A tail whose last two windows read these indices."""
    return Tail(np.array([0, 0, -earlier, -2 * earlier - last]), np.array([0.0, 0, 1, 3]))


@pytest.mark.parametrize(
    ("tail", "index"),
    [
        (power(2.5), 2.5),
        (power(100), 100),
        (power(101), 101),
        (power(9e5), 9e5),
        (power(2e6), inf),
        (Tail(-LOG_R, 0 * LOG_R), inf),
        (Tail(-LOG_R, -LOG_R), inf),
        # Powers of r do not count beside an exponential.
        (Tail(-3 * R + 5 * LOG_R, 2 * R + LOG_R), 1.5),
        (Tail(-R, LOG_R), inf),
        (Tail(-R * R, R), inf),
        (Tail(-0.5 * LOG_R - 7e-5 * LOG_R**2, LOG_R), inf),
        # Only the last four points count, and a bend that is slight beside the slope does not.
        (Tail(-2 * LOG_R + (LOG_R < 8), LOG_R), 2),
        (Tail(-1e4 * LOG_R - 1e-3 * (LOG_R == 9), LOG_R), 1e4),
        (Tail(-LOG_R, R), 0),
        # Rounding is taken off a plain index, and only off that.
        (power(2.001 + 3.8e-7), 2.001),
        (power(2 + 4.5e-7), 2 + 4.5e-7),
        (power(2.0001 + 1e-7), 2.0001 + 1e-7),
        (drifting(2, 2 + 1e-6), 2 + 1e-6),
        (drifting(67, 101), inf),
    ],
)
def test_a_settled_tail_gives_its_index(tail, index):
    assert tail.bounds() == pytest.approx((index, index), rel=1e-12)


@pytest.mark.parametrize(
    ("tail", "bounds"),
    [
        (drifting(2, 2.5), (2, 12.5)),
        (drifting(2, 3), (2, 23)),
        (drifting(50, 100), (50, 1100)),
        (drifting(100, 150), (100, 1150)),
        (drifting(3, 2.9), (0.9, 3)),
        (drifting(2, 2 + 3e-6), (2, 2 + 63e-6)),
        (Tail(-2 * LOG_R + (LOG_R < 9), LOG_R), (-inf, inf)),
        (Tail(-LOG_R[:3], LOG_R[:3]), (0, inf)),
    ],
)
def test_an_unsettled_tail_gives_a_range(tail, bounds):
    assert tail.bounds() == pytest.approx(bounds, rel=1e-12)


def test_a_moment_is_decided_outside_the_range():
    answers = [drifting(2, 2.5).has_moment(order) for order in (1.99, 2, 12.5, 12.51)]
    assert answers == [True, None, None, False]


@pytest.mark.parametrize("order", [2 - 1e-6, 2, 2 + 1e-6])
def test_an_order_within_rounding_of_a_power_laws_index_diverges(order):
    assert power(2).has_moment(order) is False
    assert power(2).has_moment(order - 4e-6) is True


@pytest.mark.parametrize(("decay", "finite"), [(0.002, True), (0.0005, False), (-1, False)])
def test_at_the_index_the_next_term_decides(decay, finite):
    steps = np.arange(80.0)
    assert Tail(-(2**steps) * 2 - decay * steps, 2**steps).has_moment(2) is finite


def test_a_next_term_that_is_lost_in_rounding_decides_nothing():
    assert Tail(-6e9 * R - LOG_R, 3e9 * R).has_moment(2) is None
    assert Tail(-4e9 * R - LOG_R, 2e9 * R).has_moment(2) is True


def test_the_heaviest_tail_decides():
    assert tails.tail_index([]) == inf
    assert tails.tail_index([power(3), power(2), drifting(2, 2.5)]) == 2
    assert tails.has_moment([power(4), power(5)], 3) is True
    assert tails.has_moment([power(2), power(5), drifting(2, 2.5)], 3) is False


def test_what_cannot_be_decided_says_so():
    unsettled = [power(4), drifting(2, 2.5)]
    with pytest.raises(UndecidedError, match=f"^the tail index {REASON}"):
        tails.tail_index(unsettled)
    with pytest.raises(UndecidedError, match=f"^whether the moment of order 3 is finite {REASON}"):
        tails.has_moment(unsettled, 3.0)
