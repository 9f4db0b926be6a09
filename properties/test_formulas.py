"""The three formulas against tail-boosted Monte Carlo, over random domains."""

import math
from functools import partial

import pytest
from hypothesis import assume, example, given
from hypothesis import strategies as st
from scipy import stats

from iwstats import Population, Problem, estimators, theory
from iwstats.testing import check_distribution, check_skewness, check_unbiased, check_variance
from iwstats.testing.strategies import (
    gaussian_problems,
    multivariate_problems,
    non_gaussian_problems,
    populations,
    problems,
    sample_sizes,
)

from suite import DEEP, assert_seldom, independent, monte_carlo

PAPER = Problem.paper()
# Its CDF has a step that is too steep for the theory to decide.
STEEP = Problem(stats.norm(23.81, 1.3927), stats.norm(26.69, 3), -0.38, "logistic", slope=0)
# The small terms part the sums that hold the large one by about a millionth.
CLOSE_STEPS = Population([1000, 0.001, 0.002, 0.004, 0.007], selection=[1, 1, 1, 1, 1.1])
ONE_DIMENSION = gaussian_problems() | non_gaussian_problems() | populations()
SKEW_SIZES = sample_sizes(1, 16 if DEEP else 8)
# The cost goes as 1 / rtol². The quick run's is just under the 1% that it has to catch.
check_mean = partial(check_unbiased, rtol=0.005 if DEEP else 0.009)


def with_tail_index(index):
    return Problem.paper(source=stats.norm(0, (1 - 1 / index) ** 0.5))


@monte_carlo(examples=40)
@given(problem=gaussian_problems(finite_moments=1), n=sample_sizes())
@example(problem=PAPER, n=8)
@example(problem=with_tail_index(1.25), n=8)
def test_the_estimator_is_unbiased(budget, problem, n):
    assert check_mean(estimators.weighted, problem, n, **budget(problem, n))


@monte_carlo(examples=40)
@given(problem=gaussian_problems(finite_moments=2), n=sample_sizes())
@example(problem=PAPER, n=8)
@example(problem=with_tail_index(2.25), n=8)
def test_variance_matches_the_formula(budget, problem, n):
    assert check_variance(estimators.weighted, problem, n, **budget(problem, n))


@monte_carlo(examples=40)
@given(problem=gaussian_problems(finite_moments=3), n=SKEW_SIZES)
@example(problem=Problem.paper(loss="zero_one"), n=8)
@example(problem=with_tail_index(3.25), n=8)
def test_skewness_matches_the_formula(budget, problem, n):
    assert check_skewness(estimators.weighted, problem, n, **budget(problem, n))


def test_the_papers_example_has_no_skewness_to_check():
    assert check_skewness(estimators.weighted, PAPER, 8).outcome == "undefined"


@pytest.mark.parametrize("family", [multivariate_problems, non_gaussian_problems])
@pytest.mark.parametrize("order", [1, 2, 3])
@monte_carlo(examples=10)
@given(data=st.data(), n=sample_sizes(1, 4))
def test_the_formulas_hold_beyond_one_gaussian(budget, family, order, data, n):
    check = (check_mean, check_variance, check_skewness)[order - 1]
    problem = data.draw(family(finite_moments=order))
    assert check(estimators.weighted, problem, n, **budget(problem, n))


@pytest.mark.monte_carlo
def test_a_check_settles_where_the_largest_weights_have_almost_no_logistic_loss(budget):
    source = stats.multivariate_normal([2.35, 0.96], [1.11, 2.47])
    target = stats.multivariate_normal([1.15, -0.43], [1.35, 3.49])
    problem = Problem(source, target, [-1.41, -0.4], "logistic", [0.47, -1.33])
    options = {"max_repetitions": 30_000_000, **budget(problem, 2)}
    assert check_skewness(estimators.weighted, problem, 2, **options)


@monte_carlo(examples=15)
@given(problem=gaussian_problems() | non_gaussian_problems(), n=sample_sizes(1, 16))
@example(problem=Population([0.5, -2, 7, 1], selection=[1, 20, 0.1, 3]), n=5)
@example(problem=PAPER, n=8)
@example(problem=with_tail_index(1.5), n=4)
@example(problem=Problem.paper(source=stats.norm(0, 1), loss="zero_one"), n=4)
@example(problem=STEEP, n=2)
@example(problem=CLOSE_STEPS, n=3)
def test_the_engine_draws_from_the_exact_distribution(budget, problem, n):
    assert check_distribution(estimators.weighted, problem, n, **budget(problem, n))


def fails_a_cdf_that_is_off_by_the_tolerance(exact, budget):
    options = {"reference": lambda t: (exact.cdf_or_nan(t) - 0.01).clip(0), "atol": 0.01}
    arguments = estimators.weighted, exact.problem, exact.n
    return check_distribution(*arguments, **options, **budget(exact, "off")).outcome == "fail"


@monte_carlo(examples=5)
@given(problem=gaussian_problems() | non_gaussian_problems(), n=sample_sizes(1, 16))
@example(problem=PAPER, n=8)
@example(problem=CLOSE_STEPS, n=3)
def test_a_distribution_that_is_off_by_the_tolerance_fails(budget, problem, n):
    assert fails_a_cdf_that_is_off_by_the_tolerance(
        theory.sampling_distribution(problem, n), budget
    )


@pytest.mark.monte_carlo
def test_a_population_has_its_exact_distribution_and_no_other(budget):
    unsettled = []
    for population, n in independent(st.tuples(populations(), sample_sizes(1, 16)), 8):
        exact = theory.sampling_distribution(population, n)
        options = {"reference": exact.cdf_or_nan, **budget(exact)}
        verdict = check_distribution(estimators.weighted, population, n, **options)
        # The one excuse is a step that is too steep for the theory itself.
        assert verdict.outcome == "pass" or "CDF is not known" in verdict.reason, verdict
        assert fails_a_cdf_that_is_off_by_the_tolerance(exact, budget), exact
        unsettled.append(verdict.outcome != "pass")
    assert_seldom(unsettled)


def is_resolved(moments):
    """Whether a few percent of each moment is more than underflow, and the sampler's rounding."""
    return abs(moments.mean) > 1e-280 and moments.variance > max((1e-4 * moments.mean) ** 2, 1e-280)


@monte_carlo(examples=10)
@given(problem=problems(1), n=sample_sizes(1, 8), factor=st.sampled_from([0.99, 1.01]))
@example(problem=PAPER, n=8, factor=1.01)
def test_a_mean_that_is_one_percent_off_fails(budget, problem, n, factor):
    wrong = factor * theory.target_risk(problem)
    assume(wrong > 1e-280)
    verdict = check_mean(estimators.weighted, problem, n, expected=wrong, **budget(problem, n))
    assert verdict.outcome == "fail"


@monte_carlo(examples=10)
@given(problem=problems(2), n=sample_sizes(1, 8), factor=st.sampled_from([0.97, 1.03]))
@example(problem=PAPER, n=8, factor=0.97)
def test_a_variance_that_is_three_percent_off_fails(budget, problem, n, factor):
    exact = theory.moments(problem, n)
    assume(is_resolved(exact))
    options = {"expected": factor * exact.variance, **budget(problem, n)}
    assert check_variance(estimators.weighted, problem, n, **options).outcome == "fail"


@monte_carlo(examples=10)
@given(problem=problems(3), n=SKEW_SIZES, factor=st.sampled_from([0.85, 1.15]))
@example(problem=with_tail_index(3.25), n=8, factor=1.15)
def test_a_skewness_that_is_fifteen_percent_off_fails(budget, problem, n, factor):
    exact = theory.moments(problem, n)
    assume(is_resolved(exact) and abs(exact.skewness) * n**0.5 >= 0.5)
    options = {"expected": factor * exact.skewness, **budget(problem, n)}
    assert check_skewness(estimators.weighted, problem, n, **options).outcome == "fail"


EACH_MOMENT = pytest.mark.parametrize(
    ("moment", "check", "error"),
    [
        ("mean", check_mean, 0.01),
        ("variance", check_variance, 0.03),
        ("skewness", check_skewness, 0.15),
    ],
    ids=["mean", "variance", "skewness"],
)


def self_normalized_outcomes(moment, check, error, problem, n, budget):
    """The outcome against the formula, and then against values that are off on either side."""
    exact = theory.moments(problem, n, estimator="self_normalized")
    right = getattr(exact, moment)
    if not math.isfinite(right):
        return []
    size = abs(right)
    if moment == "mean" and isinstance(problem, Population):  # whose losses can cancel
        size = max(size, abs(problem.loss).mean())
    if moment == "skewness":  # which can be 0
        size = max(size, 0.5 / n**0.5)
    wrong = [right - error * size, right + error * size] if is_resolved(exact) else []
    run = partial(check, estimators.self_normalized, problem, n, max_repetitions=40_000_000)
    return [run(expected=value, **budget(problem, n, value)).outcome for value in [right, *wrong]]


@EACH_MOMENT
@pytest.mark.monte_carlo
@pytest.mark.parametrize(("problem", "n"), [(PAPER, 2), (PAPER, 8), (with_tail_index(1.1), 4)])
def test_the_self_normalized_formulas_hold_and_no_others(budget, moment, check, error, problem, n):
    outcomes = self_normalized_outcomes(moment, check, error, problem, n, budget)
    assert outcomes == ["pass", "fail", "fail"]


@EACH_MOMENT
@pytest.mark.monte_carlo
def test_the_self_normalized_formulas_hold_over_random_domains(budget, moment, check, error):
    # Boosting moves about one row and aims at the plain estimator's moments, so some are out of
    # its reach: of 200 examples, 3 means, 6 variances and 8 skewnesses were.
    unsettled = []
    for problem, n in independent(st.tuples(ONE_DIMENSION, SKEW_SIZES), 10):
        outcomes = self_normalized_outcomes(moment, check, error, problem, n, budget)
        assert "fail" not in outcomes[:1], (problem, n)
        assert "pass" not in outcomes[1:], (problem, n)
        unsettled.append("inconclusive" in outcomes)
    assert_seldom(unsettled, share=0.05)
