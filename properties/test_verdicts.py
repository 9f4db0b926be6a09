"""The checks never fail the plain estimator, and the formulas hold on populations."""

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy import stats

from iwstats import Population, Problem, estimators, theory
from iwstats.testing import check_skewness, check_unbiased, check_variance
from iwstats.testing.strategies import populations, problems, sample_sizes

import inconclusive
from suite import assert_seldom, independent, monte_carlo

FAR = stats.multivariate_normal([2.5, 2.5], 0.1)
PLANE = stats.multivariate_normal([0, 0], 0.8), stats.multivariate_normal([0, 0])
NO_RISK = Population(loss=[-2, -1, 1, 2], selection=[1, 2, 3, 400])
# Each tail of these adds 30 to 2,000 times as much to the skewness as both together do.
CANCELLING = [
    Population(loss=[2.5, -2.5, 0], selection=[3e-5, 3e-5, 1]),
    Population(loss=[-1, 2.5, 1, -2.5, 0], selection=[0.36, 1e-6, 1e-6, 1e-6, 1e-6]),
    Population(loss=[1000, 2.5, -1000, -2.5, 0], selection=[1e-6, 1, 1e-6, 1e-3, 1]),
]


def outcomes_without_a_failure(problem, n, budget):
    verdicts = inconclusive.verdicts(problem, n, budget).values()
    assert not [verdict for verdict in verdicts if verdict.outcome == "fail"]
    return {verdict.outcome for verdict in verdicts}


@monte_carlo(examples=25)
@given(problem=problems(finite_moments=0), n=sample_sizes(1, 8))
@example(problem=Problem(FAR, FAR, theta=0.2), n=8)
@example(problem=Problem.paper(loss="zero_one", slope=1e5), n=8)
@example(problem=Problem(*PLANE, loss="zero_one", slope=1e4), n=8)
@example(problem=Problem(stats.pareto(2.5), stats.pareto(2.5)), n=4)
def test_the_plain_estimator_never_fails(budget, problem, n):
    outcomes_without_a_failure(problem, n, budget)


@pytest.mark.monte_carlo
def test_the_plain_estimator_is_seldom_inconclusive(budget):
    examples = independent(st.tuples(problems(), sample_sizes(1, 8)), 20)
    outcomes = [outcomes_without_a_failure(problem, n, budget) for problem, n in examples]
    assert_seldom(["inconclusive" in each for each in outcomes])


@monte_carlo(examples=15)
@given(population=populations(), n=sample_sizes())
@example(population=NO_RISK, n=8)
def test_the_estimator_is_unbiased_on_a_population(budget, population, n):
    assert check_unbiased(estimators.weighted, population, n, rtol=0.01, **budget(population, n))


@monte_carlo(examples=15)
@given(population=populations(), n=sample_sizes())
@example(population=NO_RISK, n=8)
def test_variance_matches_the_formula_on_a_population(budget, population, n):
    assert check_variance(estimators.weighted, population, n, **budget(population, n))


@monte_carlo(examples=15)
@given(population=populations(), n=sample_sizes(1, 8))
@example(population=NO_RISK, n=8)
@example(population=CANCELLING[0], n=8)
@example(population=CANCELLING[1], n=5)
@example(population=CANCELLING[2], n=2)
def test_skewness_matches_the_formula_on_a_population(budget, population, n):
    assert check_skewness(estimators.weighted, population, n, **budget(population, n))


@monte_carlo(examples=10)
@given(population=populations(), n=sample_sizes(1, 8), side=st.sampled_from([-1, 1]))
@example(population=CANCELLING[0], n=8, side=1)
@example(population=CANCELLING[1], n=5, side=-1)
@example(population=CANCELLING[2], n=2, side=-1)
def test_a_skewness_that_is_fifteen_percent_off_fails_on_a_population(budget, population, n, side):
    right = theory.moments(population, n).skewness
    wrong = right + side * 0.15 * max(abs(right), 0.5 / n**0.5)
    options = {"expected": wrong, **budget(population, n)}
    assert check_skewness(estimators.weighted, population, n, **options).outcome == "fail"


@pytest.mark.monte_carlo
@pytest.mark.parametrize("population", CANCELLING)
def test_a_slight_fault_in_one_of_two_cancelling_tails_fails(budget, population):
    def lopsided(loss, weights, axis=-1):
        return (loss * weights * np.where(loss > 0, 1.01, 1)).mean(axis)

    assert check_skewness(lopsided, population, 4, **budget(population)).outcome == "fail"


@pytest.mark.monte_carlo
@pytest.mark.parametrize("check", [check_unbiased, check_variance, check_skewness])
def test_the_same_checks_fail_without_the_weights(budget, check):
    assert check(estimators.unweighted, NO_RISK, 8, **budget(check)).outcome == "fail"
