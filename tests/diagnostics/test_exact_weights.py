"""What `exact_weights` changes in a diagnosis. properties/test_intervals.py has its coverage."""

import math

import numpy as np
import pytest
from scipy import optimize, stats

from iwstats import diagnose

GRID = (np.arange(1000) + 0.5) / 1000
ERRORS = np.arange(1000) * 37 % 1000 < 300
WEIGHTS = stats.lognorm(0.5, scale=math.exp(-1 / 8)).ppf(GRID)
GUARANTEED = {"exact_weights": True, "bounds": (0, 1)}


def gaffkes_limit(terms):
    """By the exact law of a Dirichlet mean of distinct terms and 0."""
    knots = np.append(terms, 0)

    def above(t):
        gaps = knots - t
        return sum(np.prod(gap / (gap - gaps[gaps != gap])) for gap in gaps[gaps > 0])

    return optimize.brentq(lambda t: above(t) - 0.975, 1e-9, terms.max() - 1e-9)


@pytest.mark.parametrize("weights", [[0.4, 0.7, 1.1, 0.9, 1.6], [0.01, 0.02, 0.03, 0.05, 2.5]])
def test_the_limits_are_just_outside_gaffkes(weights):
    loss = np.array([0.1, 0.8, 0.35, 0.55, 0.4])
    low, high = gaffkes_limit(weights * loss), 1 - gaffkes_limit(weights * (1 - loss))
    found = diagnose(loss, weights, **GUARANTEED).interval
    assert found.low <= low
    assert found.high >= high
    assert np.ptp(found) < 1.05 * (high - low)


def test_the_guarantee_moves_with_the_bounds():
    found = diagnose(ERRORS * 6 - 2, WEIGHTS, exact_weights=True, bounds=(-2, 4))
    expected = np.multiply(diagnose(ERRORS, WEIGHTS, **GUARANTEED).interval, 6) - 2
    assert found.interval == pytest.approx(expected)
    assert "holds under any shift" in found.reading[-1]


@pytest.mark.parametrize(
    ("loss", "weights"), [(ERRORS, WEIGHTS / 2), ([*ERRORS, *ERRORS], [*WEIGHTS, *WEIGHTS * 0])]
)
def test_a_mean_weight_of_a_half_is_half_the_target_missed(loss, weights):
    found = diagnose(loss, weights, **GUARANTEED)
    assert found.interval == pytest.approx((0.15, 0.65), abs=0.04)
    assert "missed about 50%" in found.reading[0]


def test_weights_too_small_for_a_float_leave_only_the_bounds():
    assert diagnose(ERRORS, GRID - 5000, log=True, **GUARANTEED).interval == (0, 1)


@pytest.mark.parametrize("bounds", [None, (0, 1)])
@pytest.mark.parametrize("huge", [30, 300, 1e4])
@pytest.mark.parametrize("its_loss", [0, 1])
def test_one_huge_weight_leaves_real_limits(its_loss, huge, bounds):
    loss, weights = [*ERRORS, its_loss], [*WEIGHTS, huge]
    narrow, wide = (
        diagnose(loss, weights, exact_weights=True, bounds=bounds, confidence=level)
        for level in (0.5, 0.95)
    )
    assert narrow.interval.low < narrow.estimate < narrow.interval.high
    assert wide.interval.low < narrow.interval.low or wide.interval.low == 0


@pytest.mark.parametrize("weights", [WEIGHTS / WEIGHTS.mean(), 3 * WEIGHTS, 1e300 * WEIGHTS])
def test_doubted_weights_get_at_least_the_default_interval(weights):
    found, default = (
        diagnose(ERRORS, weights, **GUARANTEED),
        diagnose(ERRORS, weights, bounds=(0, 1)),
    )
    assert found.interval.low <= default.interval.low
    assert found.interval.high >= default.interval.high
    assert "not taken as exact" in found.reading[0]


def test_copies_of_a_row_count_once_in_a_group():
    loss, weights, groups = (np.repeat(each, 3) for each in (ERRORS, WEIGHTS, np.arange(1000)))
    found = diagnose(loss, weights, groups=groups, **GUARANTEED)
    assert found.interval == pytest.approx(diagnose(ERRORS, WEIGHTS, **GUARANTEED).interval)
