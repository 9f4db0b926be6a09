"""Problems on which a run's own figures would mislead."""

import math

import numpy as np
import pytest
from scipy import stats

from iwstats import Population, Problem, estimators, simulate, testing, theory

from suite import SEED

pytestmark = pytest.mark.needs_jit
each_sampler = pytest.mark.parametrize("sampler", ["direct", "tail_boosted"])


def normalized(loss, weights, axis=-1):
    return (loss * weights).sum(axis) / weights.sum(axis)


def first_row(loss, weights, axis=-1):
    return loss[..., 0] * weights[..., 0]


@pytest.mark.parametrize("estimator", [estimators.self_normalized, normalized])
@pytest.mark.parametrize(("freedom", "n"), [(2.5, 2), (1.8, 2), (2, 3), (2.5, 3), (3, 8)])
def test_a_moment_that_diverges_where_all_rows_are_far_out_is_not_finite(estimator, freedom, n):
    problem = Problem(stats.t(freedom), stats.t(30))
    exact = theory.moments(problem, n, estimator="self_normalized")
    run = simulate(problem, n, 1000, estimator, rng=SEED)
    assert math.isfinite(run.variance) == math.isfinite(exact.variance)
    assert math.isfinite(run.skewness) == math.isfinite(exact.skewness)


@each_sampler
@pytest.mark.parametrize(
    "problem", [Problem(stats.t(2.2), stats.t(30)), Problem(stats.lognorm(2), stats.lognorm(1))]
)
def test_a_finite_moment_that_rests_on_such_data_sets_has_no_error_bar(problem, sampler):
    run = simulate(problem, 3, 10_000, estimators.self_normalized, sampler=sampler, rng=SEED)
    assert run.standard_errors.skewness is None


@pytest.mark.monte_carlo
@pytest.mark.parametrize(
    "problem",
    [
        Problem(stats.t(2.2), stats.t(30)),
        Problem(stats.logistic(50.2, 0.35), stats.norm(50.5, 1.65), 1.0, "hinge", slope=1.7),
    ],
)
def test_nor_does_a_check_of_it_fail(problem, budget):
    exact = theory.moments(problem, 3, estimator="self_normalized").skewness
    options = {"expected": exact, "max_repetitions": 3 * 10**6, **budget(problem)}
    assert testing.check_skewness(normalized, problem, 3, **options).outcome != "fail"


@each_sampler
@pytest.mark.parametrize("rows", [([3.0], [1.0]), ([0.1, 0.2, 0.3], [1, 2, 3])])
def test_estimates_that_differ_by_rounding_have_no_skewness(rows, sampler):
    run = simulate(Population(*rows), 3, 10_000, sampler=sampler, rng=SEED)
    assert run.variance == 0
    assert math.isnan(run.skewness)
    assert run.standard_errors.skewness is None


def test_a_tie_with_a_risk_of_zero_is_no_underestimate():
    run = simulate(Population([0.1, 0.2, -0.3], [1, 1, 1]), 3, 1000, keep=True, rng=SEED)
    assert run.underestimation_rate == np.mean(run.estimates < -1e-9)


@pytest.mark.monte_carlo
@pytest.mark.parametrize("check", [testing.check_variance, testing.check_distribution])
@pytest.mark.parametrize(
    "problem",
    [
        Problem(stats.norm(), stats.norm(), theta=1e-7),
        Population(1e7 + np.array([0, 1, 3]), [1, 1, 1]),
    ],
)
def test_terms_that_hardly_vary_are_still_checked(check, problem, budget):
    assert check(estimators.weighted, problem, 4, **budget(problem, 0))
    assert check(first_row, problem, 4, **budget(problem, 1)).outcome == "fail"


def test_supports_that_differ_by_a_rounding_are_the_same():
    problem = Problem(stats.uniform(0, 0.3), stats.uniform(0.1, 0.2))
    assert math.isfinite(simulate(problem, 2, 100).mean)
