"""The interval of `diagnose`: its guarantee, and what holds for any rows."""

import math

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy import stats

from iwstats import Problem, diagnose, select_model
from iwstats.testing import check_coverage
from iwstats.testing.strategies import data_sets, populations, problems, sample_sizes

import calibration_methods
from suite import monte_carlo

# Its risk is the loss's upper bound, and is found by quadrature beside a pole.
ALWAYS_WRONG = Problem(
    stats.gamma(1.15, 2.32, 1.56), stats.gamma(0.5, 2.32, 1.56), -0.258, "zero_one", slope=2048
)
NARROW_SOURCE = Problem.paper(source=stats.norm(0, 0.3), loss="zero_one")
# The shortfall that must not pass. A smaller one costs more data sets.
ATOL = 0.03


def exact_interval(bounds):
    """`diagnose` with exact weights, for many data sets at once."""

    def interval(loss, weights, axis=-1):
        lines = np.atleast_2d(loss), np.atleast_2d(weights)
        low, high = calibration_methods.ours(*lines, bounds, exact=True)
        return low.reshape(loss.shape[:-1]), high.reshape(loss.shape[:-1])

    return interval


@monte_carlo(8)
@example(problem=NARROW_SOURCE, n=32)
@example(problem=ALWAYS_WRONG, n=53)
@given(problem=problems(loss=st.just("zero_one")), n=sample_sizes())
def test_exact_weights_and_bounds_cover_under_any_shift(problem, n, budget):
    assert check_coverage(exact_interval((0, 1)), problem, n, atol=ATOL, **budget(problem, n))


@monte_carlo(5)
@given(population=populations(), n=sample_sizes())
def test_exact_weights_and_bounds_cover_any_population(population, n, budget):
    least, most = float(population.loss.min()), float(population.loss.max())
    bounds = least, most + 1e-6 * max(abs(most), 1)
    interval = exact_interval(bounds)
    assert check_coverage(interval, population, n, atol=ATOL, **budget(population, n))


@pytest.mark.monte_carlo
def test_the_check_catches_an_interval_without_the_guarantee(budget):
    def student(loss, weights, axis=-1):
        low, high = calibration_methods.student(np.atleast_2d(loss), np.atleast_2d(weights))
        return low.reshape(loss.shape[:-1]), high.reshape(loss.shape[:-1])

    verdict = check_coverage(student, NARROW_SOURCE, 32, atol=ATOL, **budget("t"))
    assert verdict.outcome == "fail"


@given(data=data_sets(), exact=st.booleans(), bounded=st.booleans(), has_target=st.booleans())
def test_intervals_nest_around_the_estimate(data, exact, bounded, has_target):
    loss, weights = data
    options = {
        "exact_weights": exact,
        "bounds": (loss.min() - 1, 2 * abs(loss.max()) + 1) if bounded else None,
        "target_weights": weights * 1.5 if has_target else None,
    }
    narrow, wide = (diagnose(loss, weights, confidence=level, **options) for level in (0.6, 0.99))
    rounding = 1e-6 * abs(loss).max()
    assert wide.interval.low - rounding <= narrow.interval.low <= narrow.estimate
    assert narrow.estimate <= narrow.interval.high <= wide.interval.high + rounding


@given(data=data_sets())
def test_the_best_candidate_is_plausible_and_no_limit_passes_an_excess(data):
    loss, weights = data
    chosen = select_model([loss, loss[::-1], 2 * loss], weights, axis=1)
    assert chosen.plausible[0] == chosen.best
    for each in chosen.candidates:
        assert -math.inf <= each.least_excess <= each.excess + 1e-9 * abs(loss).max()
